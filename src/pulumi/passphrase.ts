import { createDecipheriv, pbkdf2 } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { messageOf, UnwindError } from "../core/errors.js";
import type { CliOptions } from "./cli.js";

/** File access shares Node's four worker threads with this slow work, and would otherwise queue behind it. */
const stretching = pLimit(2);

/** The passphrase, found as Pulumi finds it. An empty one counts as set. */
export async function passphraseIn(env: CliOptions["env"]): Promise<string | undefined> {
  const { PULUMI_CONFIG_PASSPHRASE: given, PULUMI_CONFIG_PASSPHRASE_FILE: file } = env;
  if (given || !file) return given;
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    const next = "Set PULUMI_CONFIG_PASSPHRASE_FILE to a file that holds the stack's passphrase.";
    throw new UnwindError({ code: "secrets", object: file, cause: messageOf(error), next });
  });
  return text.trim();
}

/** `v1:NONCE:DATA`, under AES-256-GCM. Throws if the key is another. */
function open(key: Buffer, sealed: string): string {
  const [, nonce = "", data = ""] = sealed.split(":");
  const bytes = Buffer.from(data, "base64");
  const decipher = createDecipheriv("aes-256-gcm", key, Buffer.from(nonce, "base64")).setAuthTag(bytes.subarray(-16));
  return Buffer.concat([decipher.update(bytes.subarray(0, -16)), decipher.final()]).toString();
}

/** The format that Pulumi has always written: `v1:SEED:`, and then a known text sealed with the key. */
export const isKnownSalt = (salt: unknown): salt is string =>
  typeof salt === "string" && /^v1:[^:]+:v1:[^:]+:[^:]+$/.test(salt);

/**
 * Resolves to what opens a stack's secrets, or to undefined if the passphrase is wrong. Pulumi can't be asked
 * that: `stack export --show-secrets` prints null for each secret and succeeds.
 */
export async function unlock(passphrase: string, salt: string): Promise<((sealed: string) => string) | undefined> {
  const [, seed = "", ...check] = salt.split(":");
  const key = await stretching(promisify(pbkdf2), passphrase, Buffer.from(seed, "base64"), 1_000_000, 32, "sha256");
  try {
    open(key, check.join(":"));
    return (sealed) => open(key, sealed);
  } catch {
    return undefined;
  }
}
