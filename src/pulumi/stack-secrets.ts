/** Opens a stack's secrets, and seals a short text with its secrets provider. */
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { holdsSecrets, parseRevealed } from "../core/state/secrets.js";
import { fullName } from "../core/state/stack-names.js";
import { isEmpty, type State } from "../core/state/state.js";
import type { StackExport } from "./backend.js";
import { parseFailure } from "./failures.js";
import { isKnownSalt, passphraseIn, unlock } from "./passphrase.js";
import type { Workspace } from "./workspace.js";

const KEY = "unwind:key";

/** The state with its secrets as plain values. Throws where they, or the stack's key, can't be opened. */
export async function revealState(
  workspace: Workspace,
  sealed: State,
  signal: AbortSignal,
  conceal: (secret: string) => void,
): Promise<State> {
  if (isEmpty(sealed)) return sealed;
  const stack = fullName(workspace.name);
  const text = JSON.stringify(sealed);
  const salt = sealed.secrets_providers?.state?.salt;
  if (isKnownSalt(salt)) {
    const passphrase = await passphraseIn(workspace.env);
    if (passphrase === undefined) throw parseFailure(stack, "its passphrase must be set");
    const decrypt = await unlock(passphrase, salt);
    if (!decrypt) throw parseFailure(stack, "incorrect passphrase");
    if (workspace.env.PULUMI_CONFIG_PASSPHRASE_FILE) conceal(passphrase);
    return holdsSecrets(text) ? (parseRevealed(text, { conceal, decrypt }) as State) : sealed;
  }
  if (!holdsSecrets(text)) return sealed;
  const shown = await workspace.run(["stack", "export", "--show-secrets"], { signal });
  // Where it can't decrypt, Pulumi prints null for each secret, and succeeds.
  if (shown.includes('"plaintext"') && !/"plaintext": (?!"null")"/.test(shown)) {
    throw parseFailure(stack, "failed to decrypt its secrets");
  }
  return (parseRevealed(shown, { conceal }) as StackExport).deployment ?? {};
}

/** Tells `conceal` of the state's secrets, as far as they can be opened. */
export async function concealSecrets(
  workspace: Workspace,
  sealed: State | undefined,
  signal: AbortSignal,
  conceal: (secret: string) => void,
): Promise<void> {
  if (!sealed || !holdsSecrets(JSON.stringify(sealed))) return;
  await revealState(workspace, sealed, signal, conceal).catch(() => signal.throwIfAborted());
}

/** Resolves to a settings file that holds the text as a secret, and names the provider that can open it. */
export async function seal(workspace: Workspace, secret: string, signal: AbortSignal): Promise<string> {
  const path = await workspace.scratchFile("sealed.yaml", "{}");
  await workspace.run(["config", "set", "--secret", KEY, "--config-file", path], { signal, input: secret });
  return readFile(path, "utf8");
}

/**
 * Opens what `seal` made. Pulumi opens a secret only for a stack that exists, and this one may have been removed. But a
 * key service needs nothing of the stack, so there a throwaway stack in a scratch backend stands in.
 */
export async function unseal(workspace: Workspace, sealed: string, signal: AbortSignal): Promise<string> {
  const path = await workspace.scratchFile("sealed.yaml", sealed);
  const get = ["config", "get", KEY, "--config-file", path];
  if (!sealed.includes("encryptedkey")) return (await workspace.run(get, { signal })).trim();

  const { cli } = workspace.backend;
  const call = await workspace.call({ signal, inScratch: true });
  const env = { ...call.env, PULUMI_BACKEND_URL: `file://${dirname(path)}` };
  const throwaway = ["--stack", "unwind-throwaway"];
  const anyPassphrase = { ...env, PULUMI_CONFIG_PASSPHRASE: "unused" };
  await cli.run(["stack", "init", "--no-select", ...throwaway], { ...call, env: anyPassphrase });
  return (await cli.run([...get, ...throwaway], { ...call, env })).trim();
}
