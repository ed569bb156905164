/** A stack's settings file, `Pulumi.STACK.yaml`. We look at a few of its keys, and never rewrite it. */
import { readFile } from "node:fs/promises";
import { parseDocument } from "yaml";
import { textAt, valueAt } from "../core/state/properties.js";
import type { Project } from "./project.js";

export interface Settings {
  readonly bytes: Buffer;
  readonly secretsProvider?: string;
  readonly salt?: string;
  readonly encryptedKey?: string;
  /** The ESC environments that it opens. */
  readonly environment?: unknown;
}

/** Undefined where there is no such file. A file that doesn't parse is Pulumi's to complain about. */
export async function readSettings({ settingsPath }: Project, stack: string): Promise<Settings | undefined> {
  const bytes = settingsPath && (await readFile(settingsPath(stack)).catch(() => undefined));
  if (!bytes) return undefined;
  const document = parseDocument(new TextDecoder().decode(bytes), { logLevel: "silent", uniqueKeys: false });
  const settings: unknown = document.errors.length === 0 ? document.toJS({ maxAliasCount: -1 }) : undefined;
  return {
    bytes,
    secretsProvider: textAt(settings, "secretsprovider"),
    salt: textAt(settings, "encryptionsalt"),
    encryptedKey: textAt(settings, "encryptedkey"),
    environment: valueAt(settings, "environment") ?? undefined,
  };
}

/** Whether they name one secrets provider in full. If they don't, Pulumi completes the file, even in a preview. */
export const namesSecretsProvider = ({ secretsProvider, salt, encryptedKey }: Settings): boolean =>
  salt ? !secretsProvider && !encryptedKey : Boolean(secretsProvider?.includes("://") && encryptedKey);
