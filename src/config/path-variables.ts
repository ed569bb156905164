import { existsSync } from "node:fs";
import { delimiter, isAbsolute, resolve } from "node:path";

export type Variables = Readonly<Record<string, string | undefined>>;

const NAMES_A_PATH = /(_FILE|_CREDENTIALS|_CA_BUNDLE|^KUBECONFIG|^PULUMI_HOME|^PULUMI_CREDENTIALS_PATH)$/;

/**
 * Pulumi, its providers and our own probes run in different folders, so a variable with a relative path would name a
 * different file for each. This makes such paths absolute, by the first of the folders that has the file.
 */
export function withAbsolutePaths(env: Variables, folders: readonly string[]): Variables {
  const absolute = (path: string): string =>
    path === "" || isAbsolute(path) ? path : (folders.map((it) => resolve(it, path)).find(existsSync) ?? path);
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [
      name,
      NAMES_A_PATH.test(name) ? value?.split(delimiter).map(absolute).join(delimiter) : value,
    ]),
  );
}
