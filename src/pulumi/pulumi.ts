/** One run's access to Pulumi: it opens backends and stacks, and holds what they share. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SemVer } from "semver";
import coerce from "semver/functions/coerce.js";
import { absoluteBackend, fingerprintOf, type Variables } from "../config/environment.js";
import { withAbsolutePaths } from "../config/path-variables.js";
import { memo, type Once } from "../core/collections/memo.js";
import { UnwindError } from "../core/errors.js";
import type { StackName } from "../core/state/stack-names.js";
import { Backend, type ListedStack } from "./backend.js";
import { Cli, type Call, type CliOptions } from "./cli.js";
import { fileLogin } from "./login.js";
import type { Project } from "./project.js";
import { StackHandle } from "./stack.js";
import { Workspace } from "./workspace.js";

/** The first release whose destroy can run an inline program. */
const OLDEST = "3.181.0";

export class Pulumi {
  /** Set once something has needed the version. */
  knownVersion: SemVer | undefined;
  readonly #cli: Cli;
  readonly #once: Once;
  readonly #backends = memo();
  #scratch: Promise<string> | undefined;

  /** `once` may be shared with other runs that have the same variables. */
  constructor(options: CliOptions, once: Once = memo()) {
    this.#once = once;
    this.#cli = new Cli(options);
  }

  /** A private folder with no project in it, removed by `close`. */
  readonly #scratchFolder = (): Promise<string> => (this.#scratch ??= mkdtemp(join(tmpdir(), "unwind-")));

  async #call(object: string, signal: AbortSignal): Promise<Call> {
    return { cwd: await this.#scratchFolder(), object, signal };
  }

  async version(signal: AbortSignal): Promise<SemVer> {
    return (this.knownVersion = await this.#once("version", async () => {
      const text = await this.#cli.run(["version"], await this.#call("pulumi", signal));
      const version = coerce(text);
      if (version && version.compare(OLDEST) >= 0) return version;
      const cause = `this is version ${text.trim()}, and unwind needs ${OLDEST} or later`;
      throw new UnwindError({ code: "no-pulumi", object: "pulumi", cause, next: "Upgrade the Pulumi CLI." });
    }));
  }

  /**
   * The variables come first, then the project's own `backend`, then the login. Pulumi gets `variables` for every stack
   * that is opened through the result.
   */
  async backendOf(
    { dir = process.cwd(), backend }: Project,
    signal: AbortSignal,
    variables: Variables = this.#cli.options.env,
  ): Promise<Backend> {
    const env = withAbsolutePaths(variables, [dir, process.cwd()]);
    const given = env.PULUMI_BACKEND_URL || backend || (await fileLogin(env));
    // Pulumi reads a relative path, even that of a login, from the folder that it runs in.
    const url = given && absoluteBackend(given, dir);
    return this.#backends(`${url} ${fingerprintOf(variables)}`, async () =>
      Backend.open(new Cli({ ...this.#cli.options, env: variables }), url, {
        ...(await this.#call("pulumi", signal)),
        env,
      }),
    );
  }

  list(backend: Backend, signal: AbortSignal): Promise<ListedStack[]> {
    const key = `list ${backend.url} ${backend.folder ? "" : fingerprintOf(backend.cli.options.env)}`;
    return this.#once(key, async () => backend.list(await this.#call(backend.shown, signal)));
  }

  /** Without a project, the stack is known by its state alone. */
  stack(
    backend: Backend,
    name: StackName,
    project: Project = { name: name.project, workDir: process.cwd() },
  ): StackHandle {
    return new StackHandle(new Workspace(backend, project, name, this.#scratchFolder));
  }

  async close(): Promise<void> {
    if (this.#scratch) await rm(await this.#scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
