/**
 * Lists and removes the entries at the top of a volume, without following a symbolic link.
 *
 * The same code runs in the pod, which gets the text of these functions: they may use `fs`, globals and each other,
 * and nothing else of this module.
 */
import * as fs from "node:fs/promises";

export interface Entry {
  /** The name's bytes in base64url: a name need not be UTF-8, and Kubernetes would expand variables in it. */
  readonly key: string;
  readonly isFolder: boolean;
}

/** By key, why an entry is still there. */
export type Failures = Record<string, string>;

/**
 * Holds the folder open while `work` runs. On Linux, `work` reaches the folder through that handle, so replacing the
 * folder with a symbolic link midway can't redirect it.
 */
async function withOpenFolder<T>(path: Buffer, work: (at: Buffer, handle: fs.FileHandle) => Promise<T>): Promise<T> {
  const handle = await fs.open(path, fs.constants.O_RDONLY | fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW);
  try {
    return await work(process.platform === "linux" ? Buffer.from(`/proc/self/fd/${handle.fd}`) : path, handle);
  } finally {
    await handle.close();
  }
}

function join(folder: Buffer, name: Buffer): Buffer {
  return Buffer.concat([folder, Buffer.from("/"), name]);
}

/** Opens each of `steps` in turn, starting from `base`. Only `base` may be a symbolic link. */
function descend<T>(base: Buffer, steps: readonly string[], work: (at: Buffer) => Promise<T>): Promise<T> {
  const [step, ...rest] = steps;
  return step === undefined
    ? work(base)
    : withOpenFolder(join(base, Buffer.from(step)), (at) => descend(at, rest, work));
}

/** Resolves to false for a folder. A missing path counts as unlinked, as Che's own cleanup may run beside ours. */
async function tryUnlink(path: Buffer): Promise<boolean> {
  try {
    await fs.unlink(path);
    return true;
  } catch (error) {
    const stats = await fs.lstat(path).catch((missing: NodeJS.ErrnoException) => missing);
    if (stats instanceof Error ? stats.code === "ENOENT" : stats.isDirectory()) return stats instanceof Error;
    throw error;
  }
}

async function removeFolder(path: Buffer, depth: number, signal?: AbortSignal): Promise<void> {
  if (depth > 1000) throw new Error("it is more than 1000 folders deep");
  try {
    await withOpenFolder(path, async (at, handle) => {
      // Some folders, such as Go's module cache, are read-only. A failed chmod is ignored: root can delete without it.
      if (!((await handle.stat()).mode & 0o200)) await handle.chmod(0o700).catch(() => {});
      const paths = (await fs.readdir(at, "buffer")).map((name) => join(at, name));
      while (paths.length > 0) {
        signal?.throwIfAborted();
        const batch = paths.splice(-64);
        // Every unlink must end before the handle closes, or it could act on the next file that gets this descriptor.
        const results = await Promise.allSettled(batch.map(tryUnlink));
        for (const [index, result] of results.entries()) {
          if (result.status === "rejected") throw result.reason;
          if (!result.value) await removeFolder(batch[index] as Buffer, depth + 1, signal);
        }
      }
    });
    await fs.rmdir(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || (await fs.lstat(path).catch(() => false))) throw error;
  }
}

/** Returns at most `limit` entries. */
export function listEntries(base: string, steps: readonly string[], limit: number): Promise<Entry[]> {
  return descend(Buffer.from(base), steps, async (at) => {
    const entries: Entry[] = [];
    for (const name of (await fs.readdir(at, "buffer")).slice(0, limit)) {
      const stats = await fs.lstat(join(at, name)).catch(() => undefined);
      entries.push({ key: name.toString("base64url"), isFolder: stats?.isDirectory() ?? false });
    }
    return entries;
  });
}

export function removeEntries(
  base: string,
  steps: readonly string[],
  keys: readonly string[],
  signal?: AbortSignal,
): Promise<Failures> {
  return descend(Buffer.from(base), steps, async (at) => {
    const failures: [string, string][] = [];
    for (const key of keys) {
      signal?.throwIfAborted();
      const name = Buffer.from(key, "base64url");
      try {
        if (/^\.{0,2}$|\//.test(name.toString("latin1"))) throw new Error("it is not a valid entry name");
        if (!(await tryUnlink(join(at, name)))) await removeFolder(join(at, name), 1, signal);
      } catch (error) {
        signal?.throwIfAborted();
        // The rest of a system error's message is a path that means nothing outside this process.
        failures.push([key, (error as Error).message.split(",")[0] ?? ""]);
      }
    }
    return Object.fromEntries(failures);
  });
}

/** For `node -e PROGRAM list FOLDER MOST` and `node -e PROGRAM remove FOLDER KEY…`, which print JSON. */
export const PROGRAM = [
  'const fs = require("node:fs/promises");',
  ...[withOpenFolder, join, descend, tryUnlink, removeFolder, listEntries, removeEntries].map(String),
  "const [, task, folder, ...rest] = process.argv;",
  // Process 1 of a container ignores a signal that it has no handler for.
  'process.on("SIGTERM", () => process.exit(143));',
  'const done = task === "remove" ? removeEntries(folder, [], rest) : listEntries(folder, [], Number(rest[0]));',
  "done.then(JSON.stringify, (error) => ((process.exitCode = 1), error.message)).then(console.log);",
].join("\n");
