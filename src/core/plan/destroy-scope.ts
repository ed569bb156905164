/** Joins the facts of all stacks into what a destroy means for each: whether it goes, when, and what goes with it. */
import { graphOf, levels, reachable, type Graph } from "../collections/graph.js";
import { isManagedService } from "../endpoints/address.js";
import { decideDeadEndpoint, type ForgetDecision, type HostProof } from "../endpoints/dead-endpoints.js";
import { dataKeptBy, Hosting } from "../endpoints/hosting.js";
import { rankOf } from "../provider/phases.js";
import type { DestroyContext, KeptStore, Provider } from "../provider/provider.js";
import { deadEndpointsOf, endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import { providerOf, resourcesOf, type State } from "../state/state.js";
import { findEdges, orderedGraph, type Edge } from "./edges.js";
import { selectWithPreserved } from "./preserve.js";
import type { Selected, Selection } from "./select.js";
import { assignStages } from "./stages.js";

/** A live stack of the same backend that the config doesn't list. */
export interface UnlistedStack {
  readonly name: string;
  readonly state: State;
}

/** What a live stack shows to the others. It is worked out once, since a thousand stacks each look at all the rest. */
interface LiveStack {
  readonly stack: InspectedStack;
  readonly name: string;
  readonly stage: number | undefined;
  /** The rank of the earliest phase among the providers that found an endpoint in it. */
  readonly earliestRank: number;
}

export interface DestroyScope extends Selected {
  readonly stacks: readonly InspectedStack[];
  readonly edges: readonly Edge[];
  readonly graph: Graph;
  readonly hosting: Hosting;
  readonly liveStacks: readonly LiveStack[];
  readonly backends: readonly string[];
  /** The stage of each live stack that goes, by id. */
  readonly stages: ReadonlyMap<string, number>;
}

export function scopeDestroy(stacks: readonly InspectedStack[], selection: Selection): DestroyScope {
  const hosting = new Hosting(stacks);
  const found = findEdges(stacks, hosting);
  orderedGraph(stacks, found);
  const selected = selectWithPreserved(stacks, found, hosting, selection);
  const going = stacks.filter((stack) => isLive(stack) && !selected.kept.has(stack.id));
  const edges = withDrainEdges(stacks, found, going, hosting);
  const graph = orderedGraph(stacks, edges);
  const stages = assignStages(graph, new Set(going.map(({ id }) => id)), "destroy");
  const liveStacks = stacks.filter(isLive).map((stack) => ({
    stack,
    name: fullName(stack.name),
    stage: stages.get(stack.id),
    earliestRank: Math.min(
      ...stack.facts.filter(({ facts }) => facts.uses?.length).map(({ provider }) => rankOf(provider)),
    ),
  }));
  const backends = [...new Set(stacks.map(({ backend }) => backend))];
  return { ...selected, stacks, edges, graph, hosting, stages, liveStacks, backends };
}

/**
 * A cluster that goes is drained while its controllers still run, but after the services on it have been unconfigured.
 * Any stack on the cluster may hold those controllers. So each such stack goes after the stacks that configure a service,
 * unless an edge says otherwise.
 */
function withDrainEdges(
  stacks: readonly InspectedStack[],
  found: Edge[],
  going: InspectedStack[],
  hosting: Hosting,
): Edge[] {
  const edges = [...found];
  const ids = stacks.map(({ id }) => id);
  const clusterGoes = (url: string): boolean => hosting.clusterOwners(url).some((host) => going.includes(host));
  const onCluster = going.filter((it) =>
    endpointsOf(it).some(({ kind, url }) => kind === "cluster" && clusterGoes(url)),
  );
  const services = going.filter((it) =>
    endpointsOf(it).some(({ kind, url }) => kind === "service" && !isManagedService(url)),
  );
  let graph = graphOf(ids, edges);
  let level = levels(graph);
  for (const { id: from } of services) {
    for (const { id: to } of onCluster.filter((it) => !services.includes(it))) {
      if ((level.get(to) ?? 0) < (level.get(from) ?? 0) || reachable(graph, [to]).has(from)) continue;
      edges.push({ from, to, source: "the cluster is drained after its services are unconfigured" });
      graph = graphOf(ids, edges);
      level = levels(graph);
    }
  }
  return edges;
}

export function decideDeadEndpoints(
  stack: InspectedStack,
  { hosting, stages }: Pick<DestroyScope, "hosting" | "stages">,
  proof: HostProof,
): ForgetDecision[] {
  const input = { ...proof, hosting, goes: ({ id }: InspectedStack) => stages.has(id) };
  return deadEndpointsOf(stack).map((endpoint) => decideDeadEndpoint(stack, endpoint, input));
}

/** The URNs that these decisions forget: the dead endpoints' providers, and their resources. */
export function forgottenBy(stack: InspectedStack, decisions: readonly ForgetDecision[]): Set<string> {
  const providers = new Set(decisions.flatMap(({ endpoint }) => endpoint.providers));
  const managed = resourcesOf(stack.state).filter((resource) => providers.has(providerOf(resource) ?? ""));
  return new Set([...providers, ...managed.map(({ urn }) => urn)]);
}

/** Whether a state proves that the cluster at this address is destroyed in this run. */
export const clusterEnds = ({ hosting, stages }: Pick<DestroyScope, "hosting" | "stages">, url: string): boolean =>
  hosting.clusterOwners(url).some(({ id }) => stages.has(id));

/** Without a `dataIn`, the data is known to be in the host only where that exposes the address. */
function keptStoreOf(stack: InspectedStack, url: string, { hosting, stages }: DestroyScope): KeptStore | undefined {
  const { dataIn, hostedBy } = stack.config;
  const flag = `${dataIn && hostedBy && dataIn !== hostedBy ? "--preserve" : "--except"} ${stack.component}`;
  if (dataIn === "external") return { name: "its external store", flag };
  const exposing = hosting.exposuresOf(url).map((it) => it.stack);
  const stores = dataIn ? hosting.ofComponent(dataIn) : exposing.slice(0, 1).filter((it) => it !== stack);
  const kept = stores.find((it) => isLive(it) && (!stages.has(it.id) || dataKeptBy(it).length > 0));
  return kept && { name: stages.has(kept.id) ? `the storage that ${kept.id} retains` : kept.id, flag };
}

export function destroyContextFor(
  stack: InspectedStack,
  provider: Provider,
  scope: DestroyScope,
  {
    unlisted,
    forgotten,
    fullOnly,
  }: Pick<DestroyContext, "forgotten" | "fullOnly"> & { readonly unlisted: readonly UnlistedStack[] },
): DestroyContext {
  const own = scope.stages.get(stack.id) ?? 0;
  const when = (stage: number | undefined): DestroyContext["otherStacks"][number]["goes"] =>
    stage === undefined ? "never" : stage < own ? "earlier" : stage === own ? "alongside" : "later";
  const others = scope.liveStacks.filter((other) => other.stack !== stack);
  const rank = rankOf(provider);
  return {
    otherStacks: others
      .map((other) => ({ name: other.name, state: other.stack.state ?? {}, goes: when(other.stage) }))
      .concat(unlisted.map(({ name, state }) => ({ name, state, goes: "never" }))),
    backends: scope.backends,
    ends: (url) => clusterEnds(scope, url),
    keptStore: (url) => keptStoreOf(stack, url, scope),
    sweepsVolume: (id) =>
      scope.liveStacks.some(
        (it) => it.stage !== undefined && it.stack.facts.some((found) => found.provider.sweepsVolume?.(id)),
      ),
    earlierPhaseFollows:
      rank < Infinity && others.some(({ stage = -1, earliestRank }) => stage >= own && earliestRank < rank),
    forgotten,
    fullOnly,
  };
}
