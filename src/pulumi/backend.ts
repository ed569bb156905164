/** Where stacks are kept: the user's own backend, exactly as Pulumi would find it. */
import { existsSync } from "node:fs";
import { access, constants, mkdir, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { UnwindError } from "../core/errors.js";
import { DIY_ORGANIZATION, fullName, type StackName } from "../core/state/stack-names.js";
import { withoutPasswords } from "../core/state/secrets.js";
import type { State } from "../core/state/state.js";
import type { Call, Cli } from "./cli.js";
import { folderOf } from "./locks.js";

/** What `pulumi stack export` prints. */
export interface StackExport {
  readonly version: number;
  readonly features?: readonly string[];
  readonly deployment?: State | null;
}

export interface ListedStack {
  readonly name: StackName;
  /** False where it is known to hold nothing. */
  readonly live: boolean;
}

const STATE_FILE = /^(.+)\.json(\.gz|\.zst)?$/;

const isSelfManaged = (url: string): boolean => /^(?!https?:)\w+:/.test(url);

export class Backend {
  /** The URL without its password. */
  readonly shown: string;
  readonly isCloud: boolean;
  readonly #folder: string | undefined;

  private constructor(
    readonly cli: Cli,
    readonly url: string,
    /** Where a name without an organisation belongs. */
    readonly organization: string,
    /** What makes `pulumi` use this backend from any folder. */
    readonly env: Call["env"] = { PULUMI_BACKEND_URL: url },
  ) {
    this.shown = withoutPasswords(url).replace(/([?&]password=)[^&]*/, "$1[secret]");
    this.isCloud = !isSelfManaged(url);
    this.#folder = folderOf(url);
  }

  /** `url` is what the variables or the project say; without one, the current login counts. */
  static async open(cli: Cli, url: string | undefined, call: Call): Promise<Backend> {
    if (url && isSelfManaged(url)) return new Backend(cli, url, DIY_ORGANIZATION);
    const asked = { ...call, env: { PULUMI_BACKEND_URL: url } };
    // For Pulumi Cloud this gives the console's address, if there is one: it is for show alone.
    const who = await cli.json<{ user: string; url?: string }>(["whoami"], asked);
    if (who.url && isSelfManaged(who.url)) return new Backend(cli, who.url, DIY_ORGANIZATION);
    const preferred = (await cli.run(["org", "get-default"], asked)).trim();
    return new Backend(
      cli,
      url || who.url || "Pulumi Cloud",
      /^\S+$/.test(preferred) ? preferred : who.user,
      asked.env,
    );
  }

  /** A folder that doesn't exist holds no stacks, and no Pulumi is needed to say so. */
  get isVoid(): boolean {
    return this.#folder !== undefined && !existsSync(this.#folder);
  }

  async create(): Promise<void> {
    if (this.#folder !== undefined) await mkdir(this.#folder, { recursive: true });
  }

  /** Undefined where only a write can tell. */
  async isWritable(): Promise<boolean | undefined> {
    if (this.#folder === undefined) return undefined;
    const writable = access(join(this.#folder, ".pulumi", "stacks"), constants.W_OK);
    return writable.then(() => true).catch(() => false);
  }

  /** Every stack that the caller may see. `call.cwd` must hold no project, or Pulumi shortens its names. */
  async list(call: Call): Promise<ListedStack[]> {
    if (this.isVoid) return [];
    const root = this.#stacksFolder;
    if (root !== undefined) {
      const paths = (await readdir(root, { recursive: true }).catch(() => [])).map((path) => path.split("/"));
      const names = paths.flatMap(([project = "", file = ""]) => {
        const stack = STATE_FILE.exec(file)?.[1];
        return stack ? [{ organization: DIY_ORGANIZATION, project, stack }] : [];
      });
      return [...new Map(names.map((name) => [fullName(name), { name, live: true }])).values()];
    }
    type Row = { name: string; resourceCount?: number };
    const rows = await this.cli.json<Row[]>(["stack", "ls", "--all"], { ...call, env: this.env });
    return rows.map(({ name, resourceCount }) => {
      const [stack = "", project, organization = this.organization] = name.split("/").reverse();
      if (project) return { name: { organization, project, stack }, live: resourceCount !== 0 };
      const [cause, next] = ["it doesn't keep projects apart, so it can't be searched", "Run `pulumi state upgrade`."];
      throw new UnwindError({ code: "wrong-project", object: this.shown, cause, next });
    });
  }

  /** A file backend that keeps projects apart. Older ones are left to the CLI. */
  get #stacksFolder(): string | undefined {
    const root = this.#folder === undefined ? undefined : join(this.#folder, ".pulumi");
    return root && existsSync(join(root, "meta.yaml")) ? join(root, "stacks") : undefined;
  }

  /** The state straight from a file backend, sparing a process. Undefined where only `pulumi stack export` can tell. */
  async peek({ project, stack }: StackName): Promise<StackExport | undefined> {
    const root = this.#stacksFolder;
    const paths = root ? ["", ".gz", ".zst"].map((ending) => join(root, project, `${stack}.json${ending}`)) : [];
    const [path, ...others] = paths.filter((path) => existsSync(path));
    if (path === undefined || others.length > 0) return undefined;
    try {
      const bytes = await readFile(path);
      const text = (path.endsWith(".gz") ? await promisify(gunzip)(bytes) : bytes).toString();
      const { version, features, checkpoint } = JSON.parse(text) as StackExport & { checkpoint: { latest?: State } };
      return version === 3 || version === 4 ? { version, features, deployment: checkpoint.latest } : undefined;
    } catch {
      return undefined;
    }
  }
}
