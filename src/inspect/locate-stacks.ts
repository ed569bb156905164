/** Finds the stacks that make up an environment. */
import { resolve } from "node:path";
import { stackPattern } from "../config/environment.js";
import type { AccessConfig, ComponentConfig } from "../core/config.js";
import { UnwindError, type Blocker } from "../core/errors.js";
import { DIY_ORGANIZATION, isGlob, matches, parseName } from "../core/state/stack-names.js";
import { usageError } from "../core/usage.js";
import type { Backend } from "../pulumi/backend.js";
import { readProject, type Project } from "../pulumi/project.js";
import type { StackHandle } from "../pulumi/stack.js";
import type { With } from "./context.js";

export interface LocatedStack {
  readonly id: string;
  readonly component: string;
  readonly config: ComponentConfig;
  readonly handle: StackHandle;
  /** Its name is a glob that matched nothing. */
  readonly unmatched: boolean;
}

type Context = With<"config" | "environment" | "baseDir" | "pulumi" | "signal" | "variablesOf">;

export const projectOf = async (
  component: string,
  { dir, project }: ComponentConfig,
  baseDir: string,
): Promise<Project> =>
  dir === undefined ? { name: project ?? component, workDir: baseDir } : readProject(resolve(baseDir, dir));

/** Tells stacks apart across backends. */
export const stackKey = ({ backend, fullName }: StackHandle): string => `${backend.shown} ${fullName}`;

export async function locateStacks(context: Context): Promise<LocatedStack[]> {
  const components = Object.entries(context.config.components);
  const found = (await Promise.all(components.map((entry) => locateComponent(context, ...entry)))).flat();
  const owners = new Map<string, string>();
  for (const { component, handle } of found) {
    const owner = owners.get(stackKey(handle));
    if (owner !== undefined) {
      const cause = `components ${owner} and ${component} both name this stack`;
      const next = "Give one of them another `stack`, or remove it.";
      throw new UnwindError({ code: "config", object: handle.fullName, cause, next });
    }
    owners.set(stackKey(handle), component);
  }
  return found;
}

async function locateComponent(context: Context, component: string, config: ComponentConfig): Promise<LocatedStack[]> {
  const { pulumi, signal } = context;
  const project = await projectOf(component, config, context.baseDir);
  const backend = await pulumi.backendOf(project, signal, context.variablesOf(component));
  const home = { organization: backend.organization, project: project.name };
  const wanted = backend.spelled(parseName(stackPattern(context.config, context.environment, component), home));
  if (!backend.isCloud && wanted.organization !== DIY_ORGANIZATION) {
    throw usageError("stack", `${backend.shown} has no organisations`, `Leave out "${wanted.organization}/".`);
  }
  const located = (id: string, stack: string, unmatched = false): LocatedStack => {
    return { id, component, config, unmatched, handle: pulumi.stack(backend, { ...wanted, stack }, project) };
  };
  if (!isGlob(wanted.stack)) return [located(component, wanted.stack)];

  const names = (await pulumi.list(backend, signal))
    .map(({ name }) => name)
    .filter((name) => name.organization === wanted.organization && name.project === wanted.project)
    .filter(({ stack }) => matches(wanted.stack, stack))
    .map(({ stack }) => stack);
  if (names.length === 0) return [located(component, wanted.stack, true)];
  return names.sort().map((stack) => located(`${component}[${stack}]`, stack));
}

/** The backend, or all of them where projects differ. */
export const backendsOf = (stacks: readonly Pick<LocatedStack, "handle">[]): string =>
  [...new Set(stacks.map(({ handle }) => handle.backend.shown))].join(", ");

/**
 * A backend folder that doesn't exist may be a slip, or a disk that isn't mounted, and Pulumi refuses it too. The config's
 * own `backend` is the exception: that folder is made by the first deploy, so until then it holds no stack.
 */
export const missingBackend = (backend: Backend, ...settings: AccessConfig[]): Blocker | undefined =>
  backend.isMissing && settings.every((it) => it.backend === undefined)
    ? {
        code: "missing-backend",
        object: backend.shown,
        cause: "there is no such folder, so nothing shows that the stacks are gone",
        next: "Check PULUMI_BACKEND_URL, the project's `backend` and `pulumi whoami -v`. If it was never used, create the folder.",
      }
    : undefined;
