/** One run's way to Pulumi: it opens backends and stacks, and holds what they share. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PulumiFn } from "@pulumi/pulumi/automation/index.js";
import type { SemVer } from "semver";
import coerce from "semver/functions/coerce.js";
import { absoluteBackend } from "../config/environment.js";
import { UnwindError } from "../core/errors.js";
import { memo, type Once } from "../core/collections/memo.js";
import type { StackName } from "../core/state/stack-names.js";
import { Backend, type ListedStack } from "./backend.js";
import { Cli, type Call, type CliOptions } from "./cli.js";
import { fileLogin } from "./login.js";
import { readSettings, type Project } from "./project.js";
import { StackHandle } from "./stack.js";

/** The first release whose destroy can run an inline program. */
const OLDEST = "3.181.0";

export class Pulumi {
  readonly #cli: Cli;
  readonly #once: Once;
  readonly #backends = memo();
  #scratch: Promise<string> | undefined;

  /** `once` may be shared with other runs that have the same variables. */
  constructor(setting: CliOptions, once: Once = memo()) {
    this.#once = once;
    this.#cli = new Cli(setting);
  }

  /** A private folder with no project in it, removed by `close`. */
  scratch(): Promise<string> {
    return (this.#scratch ??= mkdtemp(join(tmpdir(), "unwind-")));
  }

  async #call(object: string, signal: AbortSignal): Promise<Call> {
    return { cwd: await this.scratch(), object, signal };
  }

  version(signal: AbortSignal): Promise<SemVer> {
    return this.#once("version", async () => {
      const text = await this.#cli.run(["version"], await this.#call("pulumi", signal));
      const version = coerce(text);
      if (version && version.compare(OLDEST) >= 0) return version;
      const cause = `this is version ${text.trim()}, and unwind needs ${OLDEST} or later`;
      throw new UnwindError({ code: "no-pulumi", object: "pulumi", cause, next: "Upgrade the Pulumi CLI." });
    });
  }

  /** The variables come first, then the project's own `backend`, then the login. */
  async backendOf({ dir, backend }: Pick<Project, "dir" | "backend">, signal: AbortSignal): Promise<Backend> {
    const { env } = this.#cli.options;
    const given = env.PULUMI_BACKEND_URL || backend || (await fileLogin(env));
    // Pulumi reads a relative path, even that of a login, from the folder that it runs in.
    const url = given && absoluteBackend(given, dir ?? process.cwd());
    return this.#backends(`${url}`, async () => Backend.open(this.#cli, url, await this.#call("pulumi", signal)));
  }

  list(backend: Backend, signal: AbortSignal): Promise<ListedStack[]> {
    return this.#once(`list ${backend.url}`, async () => backend.list(await this.#call(backend.shown, signal)));
  }

  async stack(backend: Backend, project: Project, name: StackName, program?: PulumiFn): Promise<StackHandle> {
    return new StackHandle(this, backend, project, name, await readSettings(project, name.stack), program);
  }

  async close(): Promise<void> {
    if (this.#scratch) await rm(await this.#scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
