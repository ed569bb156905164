/** Writes a first config from what the projects' states show. It says what they don't show, and guesses nothing. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { Document, type YAMLMap } from "yaml";
import { CONFIG_NAMES } from "../config/load.js";
import type { DiscoveredComponent } from "../core/plan/discovered-components.js";
import { findEdges, type Edge } from "../core/plan/edges.js";
import { UnwindError } from "../core/errors.js";
import { findCycle, graphOf } from "../core/collections/graph.js";
import { Hosting } from "../core/endpoints/hosting.js";
import { endpointsOf, type InspectedStack } from "../core/state/inspected-stack.js";
import { assignStages } from "../core/plan/stages.js";
import { discoverProjects } from "../inspect/discover-projects.js";
import { inspectStacks } from "../inspect/inspect-stacks.js";
import { backendsOf, locateStacks } from "../inspect/locate-stacks.js";
import type { CommonOptions } from "../config/options.js";
import { newShared, Run } from "../run/run.js";

export interface InitOptions extends Omit<CommonOptions, "config"> {
  /** Where the config goes. */
  readonly dir: string;
  /** Where to inspect for projects, from `dir`. */
  readonly folders: readonly string[];
}

export interface InitResult {
  readonly file: string;
  /** The components of each stage of a destroy. */
  readonly stages: readonly (readonly string[])[];
  readonly notes: readonly string[];
}

const SCHEMA = fileURLToPath(new URL("../../schema/config.schema.json", import.meta.url));

export async function init({ dir, folders, ...options }: InitOptions): Promise<InitResult> {
  const refuse = (object: string, cause: string, next: string): never => {
    throw new UnwindError({ code: "usage", object, cause, next });
  };
  const existing = CONFIG_NAMES.find((name) => existsSync(join(dir, name)));
  if (existing) refuse(existing, "it exists already", "Edit it, or move it away to start again.");
  const missing = folders.find((folder) => !existsSync(join(dir, folder)) && !existsSync(folder));
  if (missing) refuse(missing, "there is no such folder", "Check its name.");

  const shared = newShared();
  const blank = { ...options, config: { baseDir: dir, components: { none: { project: "none" } } } };
  const { components: discovered, notes: leftOut } = await Run.with(
    blank,
    (run) => discoverProjects(run, folders),
    shared,
  );
  if (discovered.length === 0) {
    const cause = [`no Pulumi project here has a stack ${options.stack}.`, ...leftOut].join("\n");
    refuse(folders.join(", "), cause, "Check the stack's name, the folders and `pulumi whoami -v`.");
  }
  const config = { baseDir: dir, components: Object.fromEntries(discovered.map(({ name, config }) => [name, config])) };
  const inspect = async (run: Run): Promise<InspectedStack[]> => {
    const located = await locateStacks(run);
    run.emit({ type: "start", operation: "init", backend: backendsOf(located) });
    return inspectStacks(run, located, { probe: true, wait: false });
  };
  const stacks = await Run.with({ ...options, config }, inspect, shared);

  const names = discovered.map(({ name }) => name);
  const { edges, notes: cycles } = withoutCycles(names, findEdges(stacks));
  const hosting = new Hosting(stacks);
  const components = discovered.map((it, index) => place(it, stacks[index] as InspectedStack, edges, hosting));
  const stageOf = assignStages(graphOf(names, edges), new Set(names), "destroy");
  const stages = [...new Set(stageOf.values())]
    .sort((a, b) => a - b)
    .map((n) => names.filter((it) => stageOf.get(it) === n));

  const file = join(dir, "unwind.yaml");
  const inDeployOrder = components.toSorted((a, b) => (stageOf.get(b.name) ?? 0) - (stageOf.get(a.name) ?? 0));
  await writeFile(file, render(inDeployOrder, edges, [...leftOut, ...cycles], relative(dir, SCHEMA)), { flag: "wx" });
  const own = components.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`));
  return { file, stages, notes: [...leftOut, ...cycles, ...own] };
}

function withoutCycles(names: readonly string[], found: Edge[]): { edges: Edge[]; notes: string[] } {
  const cycle = findCycle(graphOf(names, found));
  if (!cycle) return { edges: found, notes: [] };
  const rest = withoutCycles(
    names,
    found.filter(({ from, to }) => !(cycle.includes(from) && cycle.includes(to))),
  );
  const note = `State shows a cycle, ${cycle.join(" → ")}. Break it with independentOf; until then a destroy refuses.`;
  return { edges: rest.edges, notes: [note, ...rest.notes] };
}

function place(
  { name, config, notes }: DiscoveredComponent,
  stack: InspectedStack,
  edges: readonly Edge[],
  hosting: Hosting,
): DiscoveredComponent {
  const needs = edges.filter(({ from }) => from === name).map(({ to }) => to);
  const endpoints = endpointsOf(stack).filter(({ kind }) => kind !== "cloud");
  const hostsOf = ({ url }: { url: string }): string[] => hosting.clusterOwners(url).map(({ id }) => id);
  const [host, ...otherHosts] = new Set(endpoints.flatMap(hostsOf).filter((id) => needs.includes(id)));
  const unplaced = endpoints.filter((endpoint) => hostsOf(endpoint).length === 0);
  // `hostedBy` would speak for the endpoints whose host is unknown too.
  const hostedBy = otherHosts.length === 0 && unplaced.length === 0 ? host : undefined;
  const dependsOn = needs.filter((need) => need !== hostedBy);
  const questions = [
    ...unplaced.map(({ url, kind }) =>
      kind === "cluster"
        ? `No state holds the cluster at ${url}. If a component here makes it, name that in hostedBy.`
        : `No state shows what runs ${url}. If a component here does, name it in hostedBy (and its database in dataIn).`,
    ),
    ...(stack.findings.blockers ?? []).map(({ cause }) => `Only its references could be read: ${cause.split("\n")[0]}`),
  ];
  return {
    name,
    config: { ...config, ...(hostedBy && { hostedBy }), ...(dependsOn.length > 0 && { dependsOn }) },
    notes: [...notes, ...new Set(questions)],
  };
}

function render(
  components: readonly DiscoveredComponent[],
  edges: readonly Edge[],
  notes: readonly string[],
  schema: string,
): string {
  const comment = (lines: readonly string[]): string => lines.map((line) => ` ${line.replace(/\s+/g, " ")}`).join("\n");
  const document = new Document({ version: 1, components: {} });
  document.commentBefore = comment([
    `yaml-language-server: $schema=${schema}`,
    "Components are deployed from the top down, and destroyed from the bottom up. Check with `unwind plan`.",
    ...notes.map((note) => `TODO: ${note}`),
  ]);
  for (const { name, config, notes } of components) {
    const key = document.createNode(name);
    const sources = edges.filter(({ from }) => from === name).map(({ to, source }) => `On ${to}: ${source}.`);
    key.commentBefore = comment([...sources, ...notes.map((note) => `TODO: ${note}`)]);
    (document.get("components") as YAMLMap).add(document.createPair(key, config));
  }
  (document.get("components") as YAMLMap).flow = false;
  return `${document.toString()}\n# environments:\n#   prod: { protect: true } # a destroy then needs --force environment\n`;
}
