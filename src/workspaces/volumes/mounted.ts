/** A user's folder in a file system that this process has mounted. */
import { lstat, stat } from "node:fs/promises";
import { join, resolve, sep } from "node:path";
import { messageOf } from "../../core/errors.js";
import { listEntries, removeEntries } from "./folder.js";
import { MAX_ENTRIES, volumeFailure, type WorkspaceVolume } from "./volume.js";

/** Undefined where the user has no folder. The part above `{namespace}` is the operator's: it must exist. */
export async function mountedVolume(
  dir: string,
  namespace: string,
  signal: AbortSignal,
): Promise<WorkspaceVolume | undefined> {
  const parts = resolve(dir).split(sep);
  const first = parts.findIndex((part) => part.includes("{namespace}"));
  const steps = first < 0 ? [] : parts.splice(first).map((part) => part.replaceAll("{namespace}", namespace));
  const base = parts.join(sep) || sep;
  const name = join(base, ...steps);

  function fail(error: NodeJS.ErrnoException): never {
    signal.throwIfAborted();
    const isLink = error.code === "ELOOP" || error.code === "ENOTDIR";
    const cause = isLink ? "its path holds a symbolic link or a file" : messageOf(error);
    throw volumeFailure(name, cause, "Check --volume-dir, and that the volume is mounted there.");
  }

  await stat(base).catch(fail);
  if (first < 0 && (await lstat(join(base, namespace)).catch(() => false))) {
    const cause = `it has a folder ${namespace}, so the rest may be other users' folders`;
    throw volumeFailure(base, cause, "Put {namespace} at the end of --volume-dir.");
  }
  if (!(await lstat(name).catch((error: NodeJS.ErrnoException) => error.code !== "ENOENT"))) return undefined;
  return {
    name,
    list: () => listEntries(base, steps, MAX_ENTRIES + 1).catch(fail),
    remove: (keys) => removeEntries(base, steps, keys, signal).catch(fail),
  };
}
