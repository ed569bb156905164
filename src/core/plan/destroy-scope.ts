/** Joins the facts of all stacks into what a destroy means for each. Pure: the same facts give the same plan. */
import { decideDeadEndpoint, type HostProof, type ForgetDecision } from "../endpoints/dead-endpoints.js";
import { findEdges, orderedGraph, type Edge } from "./edges.js";
import { graphOf, levels, reachable, type Graph } from "../collections/graph.js";
import { Hosting } from "../endpoints/hosting.js";
import { endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import { rankOf } from "../provider/phases.js";
import type { DestroyContext, Provider } from "../provider/provider.js";
import { selectForDestroy, type Selected, type Selection } from "./select.js";
import { assignStages } from "./stages.js";
import { providerOf, resourcesOf, type State } from "../state/state.js";

/** A live stack of the same backend that the environment doesn't list. */
export interface UnlistedStack {
  readonly name: string;
  readonly state: State;
}

export interface DestroyScope extends Selected {
  readonly stacks: readonly InspectedStack[];
  readonly edges: readonly Edge[];
  readonly graph: Graph;
  readonly hosting: Hosting;
  readonly liveStacks: readonly LiveStack[];
  /** The live members that go, by id. */
  readonly stages: ReadonlyMap<string, number>;
}

/** Which members go, and in which stage. */
export function scopeDestroy(members: readonly InspectedStack[], selection: Selection): DestroyScope {
  const found = findEdges(members);
  const selected = selectForDestroy(members, orderedGraph(members, found), selection);
  const going = members.filter((member) => isLive(member) && !selected.kept.has(member.id));
  const hosting = new Hosting(members);
  const edges = withDrainEdges(members, found, going, hosting);
  const graph = orderedGraph(members, edges);
  const stages = assignStages(graph, new Set(going.map(({ id }) => id)), "destroy");
  const liveStacks = members.filter(isLive).map((member) => ({
    member,
    name: fullName(member.name),
    stage: stages.get(member.id),
    lowestPass: lowestPass(member),
  }));
  return { ...selected, stacks: members, edges, graph, hosting, stages, liveStacks };
}

/** The lowest pass among the providers that found an endpoint in this member. */
const lowestPass = ({ facts }: InspectedStack): number =>
  facts.reduce(
    (lowest, { provider, facts }) => Math.min(lowest, facts.uses?.length ? rankOf(provider) : Infinity),
    Infinity,
  );

/**
 * A cluster that goes is drained after the last service on it is unconfigured, but while its controllers live. Any
 * stack on it may hold those, so each is held back behind the stacks of a lower pass, where no edge forbids it.
 */
function withDrainEdges(
  members: readonly InspectedStack[],
  found: Edge[],
  going: InspectedStack[],
  hosting: Hosting,
): Edge[] {
  const edges = [...found];
  const ids = members.map(({ id }) => id);
  const ending = (url: string): boolean => hosting.clusterOwners(url).some((host) => going.includes(host));
  const tenants = going.filter((it) => endpointsOf(it).some(({ kind, url }) => kind === "cluster" && ending(url)));
  const services = going.filter((it) => endpointsOf(it).some(({ kind }) => kind === "service"));
  let graph = graphOf(ids, edges);
  let level = levels(graph);
  for (const { id: from } of services) {
    for (const { id: to } of tenants.filter((it) => !services.includes(it))) {
      if ((level.get(to) ?? 0) < (level.get(from) ?? 0) || reachable(graph, [to]).has(from)) continue;
      edges.push({ from, to, source: "the cluster is drained after its services are unconfigured" });
      graph = graphOf(ids, edges);
      level = levels(graph);
    }
  }
  return edges;
}

export function decideDeadEndpoints(
  member: InspectedStack,
  { hosting, stages }: DestroyScope,
  evidence: HostProof,
): ForgetDecision[] {
  const situation = { ...evidence, hosting, goes: ({ id }: InspectedStack) => stages.has(id) };
  return endpointsOf(member)
    .filter(({ status, kind }) => status === "dead" && kind !== "cloud")
    .map((endpoint) => decideDeadEndpoint(member, endpoint, situation));
}

/** The URNs that these verdicts forget: the dead endpoints' providers, and their resources. */
export function forgottenBy(member: InspectedStack, verdicts: readonly ForgetDecision[]): Set<string> {
  const providers = new Set(verdicts.flatMap(({ endpoint }) => endpoint.providers));
  const managed = resourcesOf(member.state).filter((resource) => providers.has(providerOf(resource) ?? ""));
  return new Set([...providers, ...managed.map(({ urn }) => urn)]);
}

/** What each live member shows to the others. Made once, since a thousand members each look at all the rest. */
interface LiveStack {
  readonly member: InspectedStack;
  readonly name: string;
  readonly stage: number | undefined;
  readonly lowestPass: number;
}

export function destroyContextFor(
  member: InspectedStack,
  provider: Provider,
  { liveStacks, stages, hosting }: DestroyScope,
  rest: Pick<DestroyContext, "forgotten" | "fullOnly"> & { readonly outsiders: readonly UnlistedStack[] },
): DestroyContext {
  const own = stages.get(member.id) ?? 0;
  const when = (stage: number | undefined): DestroyContext["otherStacks"][number]["goes"] =>
    stage === undefined ? "never" : stage < own ? "earlier" : stage === own ? "alongside" : "later";
  const others = liveStacks.filter((other) => other.member !== member);
  return {
    otherStacks: others
      .map(({ name, member, stage }) => ({ name, state: member.state ?? {}, goes: when(stage) }))
      .concat(rest.outsiders.map(({ name, state }) => ({ name, state, goes: "never" }))),
    ends: (url) => hosting.clusterOwners(url).some(({ id }) => stages.has(id)),
    earlierPhaseFollows: others.some(
      ({ stage = -1, lowestPass }) => stage >= own && lowestPass < rankOf(provider) && rankOf(provider) < Infinity,
    ),
    backends: [...new Set(liveStacks.map(({ member }) => member.backend))],
    forgotten: rest.forgotten,
    fullOnly: rest.fullOnly,
  };
}
