/** Opens a stack's secrets, and seals a short text with its secrets provider. */
import { mkdtemp, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { textAt } from "../core/state/properties.js";
import { holdsSecrets, parseRevealed } from "../core/state/secrets.js";
import { fullName } from "../core/state/stack-names.js";
import { isEmpty, type State } from "../core/state/state.js";
import type { StackExport } from "./backend.js";
import type { CloudApi } from "./cloud/api.js";
import { decrypt, encrypt } from "./cloud/service-key.js";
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
    const open = await unlock(passphrase, salt);
    if (!open) throw parseFailure(stack, "incorrect passphrase");
    if (workspace.env.PULUMI_CONFIG_PASSPHRASE_FILE) conceal(passphrase);
    return holdsSecrets(text) ? (parseRevealed(text, { conceal, decrypt: open }) as State) : sealed;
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
  const { backend, name, secretsProvider } = workspace;
  const api = await serviceOf(workspace, signal);
  if (api && (secretsProvider?.type ?? "service") === "service") {
    return JSON.stringify({ config: { [KEY]: { secure: await encrypt(api, name, secret, signal) } } });
  }
  // Pulumi Cloud's stacks may keep their config in ESC, and `pulumi config set` then refuses to write a file.
  const [secretsprovider, encryptedkey] = ["url", "encryptedkey"].map((key) => textAt(secretsProvider, "state", key));
  const isApart = backend.isCloud && encryptedkey !== undefined;
  const path = await workspace.scratchFile(
    "sealed.yaml",
    JSON.stringify(isApart ? { secretsprovider, encryptedkey } : {}),
  );
  const set = ["config", "set", "--secret", KEY, "--config-file", path];
  await (isApart ? runApart(workspace, set, path, signal, secret) : workspace.run(set, { signal, input: secret }));
  return readFile(path, "utf8");
}

/** Opens what `seal` made. */
export async function unseal(workspace: Workspace, sealed: string, signal: AbortSignal): Promise<string> {
  const path = await workspace.scratchFile("sealed.yaml", sealed);
  const get = ["config", "get", KEY, "--config-file", path];
  // Pulumi opens a secret only for a stack that exists, and this one may have been removed.
  if (sealed.includes("encryptedkey")) return (await runApart(workspace, get, path, signal)).trim();
  const api = sealed.includes("encryptionsalt") ? undefined : await serviceOf(workspace, signal);
  const ciphertext = api && textAt(parse(sealed), "config", KEY, "secure");
  return ciphertext ? decrypt(api, workspace.name, ciphertext, signal) : (await workspace.run(get, { signal })).trim();
}

const serviceOf = async ({ backend: { api } }: Workspace, signal: AbortSignal): Promise<CloudApi | undefined> =>
  (await api?.isAvailable(signal)) ? api : undefined;

/** A key service needs nothing of the stack, so a throwaway stack in a scratch backend beside `path` can stand in. */
async function runApart(
  workspace: Workspace,
  args: readonly string[],
  path: string,
  signal: AbortSignal,
  input?: string,
): Promise<string> {
  const { cli } = workspace.backend;
  const call = await workspace.call({ signal, inScratch: true });
  const env = { ...call.env, PULUMI_BACKEND_URL: `file://${await mkdtemp(join(dirname(path), "backend-"))}` };
  const throwaway = ["--stack", "unwind-throwaway"];
  const anyPassphrase = { ...env, PULUMI_CONFIG_PASSPHRASE: "unused" };
  await cli.run(["stack", "init", "--no-select", ...throwaway], { ...call, env: anyPassphrase });
  return cli.run([...args, ...throwaway], { ...call, env, input });
}
