/**
 * Reads a `file://` backend directly, which spares a process per stack. It answers only where it has recognised the URL
 * and the layout for certain. Everywhere else it gives undefined, and Pulumi is asked.
 */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { access, constants, mkdir, readdir, readFile } from "node:fs/promises";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { DIY_ORGANIZATION, fullName, type StackName } from "../core/state/stack-names.js";
import type { State } from "../core/state/state.js";

/** What `pulumi stack export` prints. */
export interface StackExport {
  readonly version: number;
  readonly features?: readonly string[];
  readonly deployment?: State | null;
}

export type Tags = Readonly<Record<string, string>>;

/** Pulumi parses the path as a URL, so `%` and `#` may move it; so may any parameter but this one. */
const PLAIN_URL = /^file:\/\/((?:\/|~$|~\/)[^?#%]*)(\?no_tmp_dir=\w+)?$/;
const STATE_FILE = /^(.+)\.json(\.gz|\.zst)?$/;

const HISTORY_FILE = /\.history\.json(\.gz|\.zst)?$/;

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

/** By default it reads synchronously, which is far cheaper for the thousands of tiny files that a list reads. */
async function parseFile(path: string, bytes: Buffer = readFileSync(path)): Promise<unknown> {
  return JSON.parse((path.endsWith(".gz") ? await promisify(gunzip)(bytes) : bytes).toString());
}

export class FolderBackend {
  /** A backend never leaves this layout, so it is recognised once. */
  #isByProject = false;

  private constructor(readonly path: string) {}

  static at(url: string): FolderBackend | undefined {
    const path = PLAIN_URL.exec(url)?.[1];
    try {
      // For `~`, Pulumi asks the system's user database rather than HOME.
      return path === undefined ? undefined : new FolderBackend(path.replace(/^~/, () => userInfo().homedir));
    } catch {
      return undefined;
    }
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  async create(): Promise<void> {
    await mkdir(this.path, { recursive: true });
  }

  /** The folder with a sub-folder for each project. Undefined in the legacy layout, or in one that we don't know. */
  get #projects(): string | undefined {
    const meta = join(this.path, ".pulumi/meta.yaml");
    this.#isByProject ||= existsSync(meta) && readFileSync(meta, "utf8").trim() === "version: 1";
    return this.#isByProject ? join(this.path, ".pulumi/stacks") : undefined;
  }

  async listStacks(): Promise<StackName[] | undefined> {
    const paths = this.#projects && (await readdir(this.#projects, { recursive: true }).catch(() => undefined));
    if (!paths) return undefined;
    const names = paths.flatMap((path) => {
      const [project = "", file = ""] = path.split("/");
      const stack = STATE_FILE.exec(file)?.[1];
      return stack ? [{ organization: DIY_ORGANIZATION, project, stack }] : [];
    });
    return [...new Map(names.map((name) => [fullName(name), name])).values()];
  }

  /** Never says that a stack is missing: only Pulumi does. */
  async readState({ project, stack }: StackName, signal: AbortSignal): Promise<StackExport | undefined> {
    const root = this.#projects;
    const paths = root ? ["", ".gz", ".zst"].map((ending) => join(root, project, `${stack}.json${ending}`)) : [];
    const [path, ...others] = paths.filter((it) => existsSync(it));
    if (path === undefined || others.length > 0) return undefined;
    try {
      type Saved = StackExport & { checkpoint: { latest?: State } };
      const { version, features, checkpoint } = (await parseFile(path, await readFile(path, { signal }))) as Saved;
      return version === 3 || version === 4 ? { version, features, deployment: checkpoint.latest } : undefined;
    } catch {
      signal.throwIfAborted();
      return undefined;
    }
  }

  async readTags({ project, stack }: StackName): Promise<Tags | undefined> {
    const root = this.#projects;
    if (root === undefined) return undefined;
    try {
      const file = (await parseFile(join(root, project, `${stack}.pulumi-tags`))) as { version?: number; tags?: Tags };
      return file.version === 1 ? (file.tags ?? {}) : undefined;
    } catch (error) {
      return isMissing(error) ? {} : undefined;
    }
  }

  /** When the newest `up` began, in milliseconds. `time` is absent where the history has none. */
  async lastUp({ project, stack }: StackName): Promise<{ time?: number } | undefined> {
    if (this.#projects === undefined) return undefined;
    const folder = join(this.path, ".pulumi/history", project, stack);
    try {
      // The names end in the time of writing, and Pulumi orders its history by them too.
      const oldestFirst = readdirSync(folder)
        .filter((name) => HISTORY_FILE.test(name))
        .sort();
      for (const name of oldestFirst.reverse()) {
        const { kind, startTime } = (await parseFile(join(folder, name))) as { kind: string; startTime: number };
        if (kind === "update") return Number.isFinite(startTime) ? { time: startTime * 1000 } : undefined;
      }
      return {};
    } catch (error) {
      return isMissing(error) && !existsSync(folder) ? {} : undefined;
    }
  }

  /** Whether the project's stacks can be written. Undefined where only a write can tell. */
  async isWritable({ project }: StackName): Promise<boolean | undefined> {
    if (this.#projects === undefined) return undefined;
    return access(join(this.#projects, project), constants.W_OK).then(
      () => true,
      () => false,
    );
  }

  /** The keys that begin with this prefix, within its last folder. */
  async list(prefix: string): Promise<string[]> {
    const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const names = await readdir(join(this.path, folder)).catch((error: Error) =>
      isMissing(error) ? [] : Promise.reject(error),
    );
    return names.map((name) => folder + name).filter((key) => key.startsWith(prefix));
  }

  read(key: string): Promise<string> {
    return readFile(join(this.path, key), "utf8");
  }
}
