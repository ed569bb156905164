/** Seals a short text with the key that Pulumi Cloud keeps for a stack, as `pulumi config set --secret` does. */
import { UnwindError } from "../../core/errors.js";
import { fullName, type StackName } from "../../core/state/stack-names.js";
import type { CloudApi } from "./api.js";
import { stackPath } from "./stack-record.js";

const noKey = (name: StackName): UnwindError =>
  new UnwindError({
    code: "secrets",
    object: fullName(name),
    cause: "Pulumi Cloud keeps the backup's key with the stack, and shows no such stack",
    next: "Check the token's rights. If the stack was deleted, have an administrator restore it in the console first.",
  });

/** Resolves to what a settings file holds under `secure`. */
export async function encrypt(api: CloudApi, name: StackName, text: string, signal: AbortSignal): Promise<string> {
  const plaintext = Buffer.from(text).toString("base64");
  const answer = await api.post<{ ciphertext: string }>(`${stackPath(name)}/encrypt`, { plaintext }, signal);
  if (!answer) throw noKey(name);
  return answer.ciphertext;
}

export async function decrypt(
  api: CloudApi,
  name: StackName,
  ciphertext: string,
  signal: AbortSignal,
): Promise<string> {
  const answer = await api.post<{ plaintext: string }>(`${stackPath(name)}/decrypt`, { ciphertext }, signal);
  if (!answer) throw noKey(name);
  return Buffer.from(answer.plaintext, "base64").toString();
}
