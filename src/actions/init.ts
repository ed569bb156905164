/** Writes a first config from what the projects' states show. It says what they don't show, and guesses nothing. */
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { renderConfig } from "../config/first-config.js";
import { ignoreUnwindFolder } from "../config/gitignore.js";
import { CONFIG_NAMES } from "../config/load.js";
import type { DiscoveredComponent } from "../core/plan/discovered-components.js";
import { findEdges, type Edge } from "../core/plan/edges.js";
import { listOf } from "../core/config.js";
import { UnwindError } from "../core/errors.js";
import { findCycle, graphOf } from "../core/collections/graph.js";
import { isManagedService } from "../core/endpoints/address.js";
import { Hosting } from "../core/endpoints/hosting.js";
import { endpointsOf, type InspectedStack } from "../core/state/inspected-stack.js";
import { assignStages } from "../core/plan/stages.js";
import type { Endpoint } from "../core/provider/provider.js";
import { truncateList } from "../core/text.js";
import { discoverProjects } from "../inspect/discover-projects.js";
import { withExposedAddresses } from "../inspect/exposed-addresses.js";
import { inspectStacks, type OpenedStack } from "../inspect/inspect-stacks.js";
import { backendsOf, locateStacks } from "../inspect/locate-stacks.js";
import type { CommonOptions } from "../config/options.js";
import { newShared, Run } from "../run/run.js";

export interface InitOptions extends Omit<CommonOptions, "config"> {
  /** Where the config goes. */
  readonly dir: string;
  /** Where to inspect for projects, from `dir`. */
  readonly folders: readonly string[];
  /** Asked whether the host that exposes these addresses ends their servers and data. Only a yes writes `hostedBy`. */
  readonly confirmHost?: (question: { component: string; host: string; urls: readonly string[] }) => Promise<boolean>;
}

export interface InitResult {
  readonly file: string;
  /** The components of each stage of a destroy. */
  readonly stages: readonly (readonly string[])[];
  readonly notes: readonly string[];
}

const SCHEMA = fileURLToPath(new URL("../../schema/config.schema.json", import.meta.url));

export async function init({ dir, folders, confirmHost, ...options }: InitOptions): Promise<InitResult> {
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
  const inspect = async (run: Run): Promise<readonly OpenedStack[]> => {
    const located = await locateStacks(run);
    run.emit({ type: "start", operation: "init", backend: backendsOf(located) });
    return withExposedAddresses(run, await inspectStacks(run, located, { probe: true, wait: false }));
  };
  const stacks = await Run.with({ ...options, config }, inspect, shared);

  const names = discovered.map(({ name }) => name);
  const hosting = new Hosting(stacks);
  const { edges, notes: cycles } = withoutCycles(names, findEdges(stacks, hosting));
  const components: DiscoveredComponent[] = [];
  for (const [index, component] of discovered.entries()) {
    components.push(await placeComponent(component, stacks[index] as InspectedStack, edges, hosting, confirmHost));
  }
  const stageOf = assignStages(graphOf(names, edges), new Set(names), "destroy");
  const stages = [...new Set(stageOf.values())]
    .sort((a, b) => a - b)
    .map((n) => names.filter((it) => stageOf.get(it) === n));

  const file = join(dir, "unwind.yaml");
  const inDeployOrder = components.toSorted((a, b) => (stageOf.get(b.name) ?? 0) - (stageOf.get(a.name) ?? 0));
  const text = renderConfig({
    components: inDeployOrder,
    edges,
    notes: [...leftOut, ...cycles],
    schema: relative(dir, SCHEMA),
    requireExisting: stacks.some(({ handle }) => handle.backend.isCloud) ? options.stack : undefined,
  });
  await writeFile(file, text, { flag: "wx" });
  const notIgnored = await ignoreUnwindFolder(dir);
  const own = components.flatMap(({ name, notes }) => notes.map((note) => `${name}: ${note}`));
  return { file, stages, notes: [...leftOut, ...cycles, ...own, ...listOf(notIgnored)] };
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

/** Gives a component its `hostedBy` and `dependsOn`, and a note for each endpoint whose host nothing shows. */
export async function placeComponent(
  { name, config, notes }: DiscoveredComponent,
  stack: InspectedStack,
  edges: readonly Edge[],
  hosting: Hosting,
  confirmHost: InitOptions["confirmHost"],
): Promise<DiscoveredComponent> {
  const needs = edges.filter(({ from }) => from === name).map(({ to }) => to);
  const endpoints = endpointsOf(stack).filter(({ kind }) => kind !== "cloud");
  const ownersOf = ({ url }: Endpoint): string[] => hosting.clusterOwners(url).map(({ id }) => id);
  const inferredOf = (endpoint: Endpoint): string[] =>
    endpoint.kind === "service" ? hosting.inferredHosts(endpoint).map(({ id }) => id) : [];
  const only = (ids: readonly string[]): string | undefined => {
    const [first, ...others] = new Set(ids.filter((id) => needs.includes(id)));
    return others.length === 0 ? first : undefined;
  };

  // `hostedBy` speaks for every endpoint of the stack, except those whose host must also expose their address.
  const unowned = endpoints.filter((it) => ownersOf(it).length === 0 && !inferredOf(it).includes(name));
  const services = unowned.filter(({ kind }) => kind === "service");
  const candidate = only(services.flatMap(inferredOf));
  const exposed = services.filter((it) => inferredOf(it).includes(candidate ?? ""));
  const likelyHost = services.every((it) => it.hostMustExpose || exposed.includes(it)) ? candidate : undefined;
  const urls = [...new Set(exposed.map(({ url }) => url))];
  const isConfirmed = likelyHost !== undefined && (await confirmHost?.({ component: name, host: likelyHost, urls }));
  // Naming the cluster's owner would also allow forgetting a service that it exposes, and only the user can vouch for that.
  const owner = only(endpoints.flatMap(ownersOf));
  const isUntouchedByOwner = (it: Endpoint): boolean =>
    it.hostMustExpose === true && !inferredOf(it).includes(owner ?? "");
  const certainHost = likelyHost === undefined && unowned.every(isUntouchedByOwner) ? owner : undefined;
  const hostedBy = isConfirmed ? likelyHost : certainHost;

  const dependsOn = needs.filter((need) => need !== hostedBy);
  const questions = [
    ...(likelyHost && !isConfirmed
      ? [
          `${likelyHost} exposes ${truncateList(urls)}. If its destroy ends that server and its data, name it in hostedBy.`,
        ]
      : []),
    ...unowned
      .filter((it) => inferredOf(it).length === 0 && !isManagedService(it.url))
      .map(({ url, kind }) =>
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
    likelyHost: isConfirmed ? undefined : likelyHost,
  };
}
