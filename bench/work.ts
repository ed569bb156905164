/** The work that is timed, and the ways of doing it with Pulumi's state. */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { waitFor } from "../src/core/time/wait.js";
import type { Copy, Replicas } from "../test/support/replicas.js";
import type { Contender } from "./contest.js";
import { unwind } from "./driver.js";

export interface Work extends Copy {
  readonly kind: "realm" | "namespace";
  /** Independent stacks, each with a container of its own. */
  readonly stacks: number;
}

export class Bench {
  constructor(
    readonly replicas: Replicas,
    readonly env: Record<string, string>,
  ) {}

  #ask({ kind }: Work, method: string, path: string): Promise<unknown> {
    return kind === "realm" ? this.replicas.keycloak(method, path) : this.replicas.kube(method, path);
  }

  async isGone(work: Work, names: readonly string[]): Promise<boolean> {
    const paths = names.map((name) => (work.owned === false ? `/${name}/groups` : `/${name}`));
    const found = await Promise.all(paths.map((path) => this.#ask(work, "GET", path)));
    return found.every((it) => it === undefined || (Array.isArray(it) && it.length === 0));
  }

  /** Stages the work in these environments, and runs `act` on it. */
  #contender(
    work: Work,
    environments: readonly string[],
    act: (staged: {
      dir: string;
      env: Record<string, string>;
      projects: string[];
      names: string[];
    }) => Promise<number | void>,
  ): Contender {
    return async (dir) => {
      const projects = Array.from({ length: work.stacks }, (_, index) => `part${index}`);
      const names: string[] = [];
      for (const project of projects) {
        await mkdir(join(dir, project));
        await writeFile(join(dir, project, "Pulumi.yaml"), `name: ${project}\nruntime: nodejs\n`);
        for (const stack of environments)
          names.push(await this.replicas[work.kind]({ backendDir: dir, project, stack }, work));
      }
      const components = Object.fromEntries(projects.map((project) => [project, { dir: project }]));
      await writeFile(join(dir, "unwind.json"), JSON.stringify({ components }));
      const env = { ...this.env, PULUMI_BACKEND_URL: `file://${dir}` };
      return { run: () => act({ dir, env, projects, names }), isGone: () => this.isGone(work, names) };
    };
  }

  product(work: Work, environments = 1): Contender {
    const stacks = Array.from({ length: environments }, (_, index) => `pr-${index}`);
    const args = ["destroy", "--yes", "--stack", environments > 1 ? "pr-*" : "pr-0"];
    return this.#contender(work, stacks, async ({ dir, env }) => (await unwind(args, { cwd: dir, env })).megabytes);
  }

  loop(work: Work): Contender {
    return this.#contender(work, ["dev"], async ({ dir, env, projects }) => {
      for (const project of projects) {
        const args = ["destroy", "--yes", "--skip-preview", "--non-interactive", "--stack", "dev"];
        await execa("pulumi", args, { cwd: join(dir, project), env, extendEnv: false });
      }
    });
  }

  bareCall(work: Work): Contender {
    return this.#contender(work, ["dev"], async ({ names }) => {
      await Promise.all(names.map((name) => this.#ask(work, "DELETE", `/${name}`)));
      const look = async (): Promise<string | undefined> =>
        (await this.isGone(work, names)) ? undefined : "the delete";
      await waitFor(look, { within: 120_000, maxPause: 50 });
    });
  }
}
