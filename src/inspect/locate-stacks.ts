/** Finds the stacks that make up an environment. */
import { resolve } from "node:path";
import { stackPattern } from "../config/environment.js";
import type { ComponentConfig } from "../core/config.js";
import { UnwindError } from "../core/errors.js";
import { DIY_ORGANIZATION, isGlob, matches, parseName } from "../core/state/stack-names.js";
import { usageError } from "../core/usage.js";
import { readProject, type Project } from "../pulumi/project.js";
import type { StackHandle } from "../pulumi/stack.js";
import type { Run } from "../run/run.js";

export interface LocatedStack {
  readonly id: string;
  readonly component: string;
  readonly config: ComponentConfig;
  readonly stack: StackHandle;
  /** Its name is a glob that matched nothing. */
  readonly unmatched: boolean;
}

export const projectOf = async (
  component: string,
  { dir, project }: ComponentConfig,
  base: string,
): Promise<Project> => (dir === undefined ? { name: project ?? component } : readProject(resolve(base, dir)));

export async function locateStacks(run: Run): Promise<LocatedStack[]> {
  const found = await Promise.all(Object.entries(run.config.components).map((entry) => locateOne(run, ...entry)));
  const owners = new Map<string, string>();
  for (const { component, stack } of found.flat()) {
    const key = `${stack.backend.url} ${stack.fullName}`;
    if (owners.has(key)) {
      const cause = `components ${owners.get(key)} and ${component} both name this stack`;
      const next = "Give one of them another `stack`, or remove it.";
      throw new UnwindError({ code: "config", object: stack.fullName, cause, next });
    }
    owners.set(key, component);
  }
  return found.flat();
}

async function locateOne(run: Run, component: string, config: ComponentConfig): Promise<LocatedStack[]> {
  const { pulumi, signal } = run;
  const project = await projectOf(component, config, run.baseDir);
  const backend = await pulumi.backendOf(project, signal);
  const home = { organization: backend.organization, project: project.name };
  const wanted = parseName(stackPattern(run.config, run.environment, component), home);
  if (!backend.isCloud && wanted.organization !== DIY_ORGANIZATION) {
    throw usageError("stack", `${backend.shown} has no organisations`, `Leave out "${wanted.organization}/".`);
  }
  const open = async (id: string, stack: string, unmatched = false): Promise<LocatedStack> => ({
    ...{ id, component, config, unmatched },
    stack: await pulumi.stack(backend, project, { ...wanted, stack }, config.program),
  });
  if (!isGlob(wanted.stack)) return [await open(component, wanted.stack)];

  const names = (await pulumi.list(backend, signal))
    .map(({ name }) => name)
    .filter((name) => name.organization === wanted.organization && name.project === wanted.project)
    .filter(({ stack }) => matches(wanted.stack, stack))
    .map(({ stack }) => stack);
  if (names.length === 0) return [await open(component, wanted.stack, true)];
  return Promise.all(names.sort().map((stack) => open(`${component}[${stack}]`, stack)));
}

/** The backend, or all of them where projects differ. */
export const backendsOf = (stacks: readonly LocatedStack[]): string =>
  [...new Set(stacks.map(({ stack }) => stack.backend.shown))].join(", ");
