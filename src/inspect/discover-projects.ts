/** Finds a repository's Pulumi projects, and the stacks of theirs that make up one environment. */
import { readdir } from "node:fs/promises";
import { basename, dirname, relative, resolve } from "node:path";
import { glob } from "tinyglobby";
import { componentFor, stacksOfEnvironment, type DiscoveredComponent } from "../core/plan/discovered-components.js";
import { messageOf } from "../core/errors.js";
import { groupBy, indexBy } from "../core/collections/groups.js";
import { fullName, parseName, type StackName } from "../core/state/stack-names.js";
import { referencesOf, resourcesOf } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { Backend } from "../pulumi/backend.js";
import { readProject, type Project } from "../pulumi/project.js";
import type { With } from "./context.js";

export interface DiscoveredProjects {
  readonly components: readonly DiscoveredComponent[];
  /** What was left out, and why. */
  readonly notes: readonly string[];
}

const NOT_OURS = ["node_modules", "vendor", "venv", "site-packages"].map((name) => `**/${name}/**`);
const ENVIRONMENT_TYPE = "pulumi-nodejs:dynamic/unwind:Environment";

async function findProjects(folders: readonly string[], notes: string[]): Promise<Project[]> {
  const options = { ignore: NOT_OURS, absolute: true, followSymbolicLinks: false };
  const files = await Promise.all(folders.map((cwd) => glob("**/Pulumi.{yaml,yml,json}", { ...options, cwd })));
  const dirs = [...new Set(files.flat().map((file) => dirname(file)))].sort();
  const read = dirs.map((dir) => readProject(dir).catch((error) => void notes.push(`Left out: ${messageOf(error)}.`)));
  return (await Promise.all(read)).filter((project) => project !== undefined);
}

/** The stacks that have a settings file where Pulumi looks for this project's. */
async function stacksWithSettings({ settingsPath }: Project): Promise<string[]> {
  if (!settingsPath) return [];
  const files = await readdir(dirname(settingsPath("any"))).catch(() => []);
  return files.flatMap((file) => {
    const stack = /^Pulumi\.([\w.-]+)\.\w+$/.exec(file)?.[1];
    return stack && basename(settingsPath(stack)) === file ? [stack] : [];
  });
}

export async function discoverProjects(
  context: With<"pulumi" | "signal" | "baseDir" | "environment">,
  folders: readonly string[],
): Promise<DiscoveredProjects> {
  const { pulumi, signal, baseDir, environment } = context;
  const notes: string[] = [];
  const shown = ({ dir = "" }: Project): string => relative(baseDir, dir) || ".";
  const projects = await findProjects(
    folders.map((folder) => resolve(baseDir, folder)),
    notes,
  );
  const named = indexBy(projects, ({ name }) => [name]);
  const settings = new Map(await Promise.all(projects.map(async (it) => [it, await stacksWithSettings(it)] as const)));
  /** Projects that share a name are told apart by the folder that has the stack's settings. */
  const foldersOf = ({ project, stack }: StackName): Project[] =>
    named(project).filter((it) => named(project).length === 1 || settings.get(it)?.includes(stack));

  const seen = new Set<string>();
  const found: { name: StackName; home: StackName; project?: Project }[] = [];
  const visit = async (backend: Backend, name: StackName, home: StackName): Promise<void> => {
    if (seen.has(fullName(name))) return;
    seen.add(fullName(name));
    const project = foldersOf(name).length === 1 ? foldersOf(name)[0] : undefined;
    const state = await pulumi.stack(backend, name, project).read(signal);
    if (!state || resourcesOf(state).some(({ type }) => type === ENVIRONMENT_TYPE)) return;
    found.push({ name, home, project });
    await Promise.all(referencesOf(state).map((it) => visit(backend, parseName(it.name, name), home)));
  };
  const ambiguous = new Set<Project>();
  await Promise.all(
    projects.map(async (project) => {
      const sharesName = named(project.name).length > 1;
      const backend = await pulumi.backendOf(project, signal);
      const home = parseName(environment, { organization: backend.organization, project: project.name });
      const names = stacksOfEnvironment(settings.get(project) ?? [], home.stack, sharesName).map((stack) => ({
        ...home,
        stack,
      }));
      const own = names.filter((name) => foldersOf(name).length === 1);
      const isSettled = named(project.name).some((it) => settings.get(it)?.length);
      if (own.length < names.length || (sharesName && !isSettled)) ambiguous.add(project);
      await Promise.all(own.map((name) => visit(backend, name, home)));
    }),
  );
  for (const same of groupBy(
    projects.filter((it) => ambiguous.has(it)),
    ({ name }) => name,
  )) {
    notes.push(
      `The folders ${truncateList(same.map(shown), 10)} all hold a project named ${same[0].name}, and their settings ` +
        "files don't tell them apart. Add a component with the `dir` that you deploy.",
    );
  }
  const without = projects.filter((project) => !ambiguous.has(project) && !found.some((it) => it.project === project));
  if (without.length > 0)
    notes.push(`Left out, having no stack in ${environment}: ${truncateList(without.map(shown), 100)}.`);

  // The environment's own stacks come first, so that they get the plain names.
  const rank = ({ name, home }: (typeof found)[number]): string =>
    `${Number(name.stack !== home.stack)} ${fullName(name)}`;
  const taken = new Set<string>();
  const components = found
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))
    .map(({ name, home, project }) => componentFor(name, project && shown(project), home, taken));
  return { components, notes };
}
