import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { appendFile, mkdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { lock } from "proper-lockfile";
import { LabError } from "../errors.js";
import { logTail } from "../log.js";
import type { InstallProgress } from "./progress.js";

/** One thing that the lab installs, into a folder of its own. */
export interface Part {
  readonly name: string;
  readonly title: string;
  /** All that decides the folder's contents. Other pins give another folder, so versions live side by side. */
  readonly pins: unknown;
  install(context: InstallContext): Promise<void>;
}

export interface InstallContext {
  /** The part's folder, empty at first. */
  readonly dir: string;
  /** Installs another part unless it is there, and resolves to its folder. */
  need(part: Part): Promise<string>;
  /** Runs a command in the part's folder, with its output in the part's log. */
  run(file: string, args: string[], options?: { cwd?: string; env?: NodeJS.ProcessEnv }): Promise<void>;
}

const COMPLETE = ".complete";

export function cacheFolder(env: NodeJS.ProcessEnv = process.env): string {
  return resolve(env.LAB_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pulumi-unwind"));
}

export function folderOf(part: Part, cache: string): string {
  return join(
    cache,
    `${part.name}-${createHash("sha256").update(JSON.stringify(part.pins)).digest("hex").slice(0, 8)}`,
  );
}

export function isInstalled(part: Part, cache: string): boolean {
  return existsSync(join(folderOf(part, cache), COMPLETE));
}

/**
 * Installs a part once, however many processes ask at a time, and resolves to its folder. A part that was cut off
 * is begun again; what it had downloaded or compiled is still in its package manager's cache.
 */
export async function ensure(part: Part, cache: string, progress: InstallProgress): Promise<string> {
  const dir = folderOf(part, cache);
  if (isInstalled(part, cache)) return dir;

  await mkdir(cache, { recursive: true });
  const release = await lock(dir, {
    realpath: false,
    stale: 30_000,
    update: 2_000,
    retries: { retries: 3_600, factor: 1, minTimeout: 1_000 },
  });
  try {
    if (!isInstalled(part, cache)) await progress.track(part.title, () => install(part, cache, progress));
  } finally {
    await release();
  }
  return dir;
}

async function install(part: Part, cache: string, progress: InstallProgress): Promise<void> {
  const dir = folderOf(part, cache);
  const log = `${dir}.log`;
  await rm(dir, { recursive: true, force: true });
  await mkdir(dir);
  await writeFile(log, "");
  await part.install({
    dir,
    need: (other) => ensure(other, cache, progress),
    async run(file, args, options) {
      await appendFile(log, `$ ${file} ${args.join(" ")}\n`);
      const output = { file: log, append: true };
      const result = await execa(file, args, {
        cwd: dir,
        ...options,
        stdio: ["ignore", output, output],
        buffer: false,
        reject: false,
      });
      if (result.failed) {
        throw new LabError(
          `Could not install ${part.title}: ${result.shortMessage}\n${await logTail(log)}\n` +
            "Run the command again to go on; the parts that are finished are kept.",
        );
      }
    },
  });
  await writeFile(join(dir, COMPLETE), "");
}
