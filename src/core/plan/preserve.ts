/**
 * `--preserve NAME` keeps a component's state and its data, but lets its host go.
 *
 * 1. NAME stays. So does all that it depends on, its `dataIn` included, except through its own `hostedBy`.
 * 2. The run is refused where NAME's entries would then stand for something that is gone.
 *
 * For example, `keycloak` has `hostedBy: apps` and `dataIn: database`. `apps` runs on `cluster`, and `cluster` and
 * `database` both depend on `network`. Preserving `keycloak` destroys `apps` and `cluster`, and keeps the other three.
 */
import { graphOf, reachable, type Graph } from "../collections/graph.js";
import type { Hosting } from "../endpoints/hosting.js";
import type { Blocker } from "../errors.js";
import { endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import type { Edge } from "./edges.js";
import { selectForDestroy, type Selected, type Selection } from "./select.js";

const clustersOf = (stack: InspectedStack): string[] =>
  endpointsOf(stack).flatMap(({ kind, url }) => (kind === "cluster" ? [url] : []));

/** Decides which stacks stay. Without `preserve`, that is `selectForDestroy` alone. */
export function selectWithPreserved(
  stacks: readonly InspectedStack[],
  edges: readonly Edge[],
  hosting: Hosting,
  selection: Selection,
): Selected {
  const preserved = stacks.filter(({ component }) => selection.preserve?.includes(component));
  const graphWithout = (cutOf: (stack: InspectedStack) => InspectedStack[]): Graph => {
    const cut = new Map(preserved.map((stack) => [stack.id, cutOf(stack).map(({ id }) => id)]));
    return graphOf(
      stacks.map(({ id }) => id),
      edges.filter(({ from, to }) => !cut.get(from)?.includes(to)),
    );
  };
  const graph = graphWithout((stack) => hosting.declaredHosts(stack));
  const selected = selectForDestroy(stacks, graph, selection);
  if (preserved.length === 0) return selected;

  // A cluster that stays only because NAME has objects in it is one that the user means to rebuild.
  const clusterOwners = (stack: InspectedStack): InspectedStack[] =>
    clustersOf(stack).flatMap((url) => hosting.clusterOwners(url));
  const { kept } = selectForDestroy(
    stacks,
    graphWithout((stack) => [...hosting.declaredHosts(stack), ...clusterOwners(stack)]),
    selection,
  );
  const goes = (stack: InspectedStack): boolean => isLive(stack) && !kept.has(stack.id);
  const whole = graphWithout(() => []);
  const blockers = new Map(selected.blockers);
  for (const stack of preserved) {
    const refusal =
      checkSelection(stack, selection) ??
      checkData(stack, hosting, whole, selected) ??
      checkObjects(stack, stacks, hosting, goes);
    if (refusal) blockers.set(stack.id, { code: "not-preservable", object: stack.id, ...refusal });
  }
  return { kept: selected.kept, blockers };
}

type Refusal = Pick<Blocker, "cause" | "next">;

const orExcept = ({ component }: InspectedStack): string => `--except ${component} keeps it together with its host.`;

function checkSelection(stack: InspectedStack, { only }: Selection): Refusal | undefined {
  if (only?.includes(stack.component)) {
    return { cause: "both --only and --preserve name it", next: "Take it out of one of them." };
  }
  if (stack.unreadable) {
    const cause = "its state can't be read, so nothing shows what it would lose with its host";
    return { cause, next: `Fix what keeps it from being read. ${orExcept(stack)}` };
  }
  if (stack.config.hostedBy !== undefined) return undefined;
  const next = `Name what runs it in hostedBy, and what holds its data in dataIn. Or ${orExcept(stack)}`;
  return { cause: "it has no hostedBy, so no host is known that could go without it", next };
}

function checkData(stack: InspectedStack, hosting: Hosting, graph: Graph, { kept }: Selected): Refusal | undefined {
  const { dataIn, hostedBy } = stack.config;
  if (dataIn === "external") return undefined;
  const next = `If its data lives outside ${hostedBy}, name that component in dataIn, or write dataIn: external. Otherwise ${orExcept(stack)}`;
  if (dataIn === undefined || dataIn === hostedBy) return { cause: `its data is in its host, ${hostedBy}`, next };

  const stores = hosting.ofComponent(dataIn);
  const beneath = reachable(
    graph,
    stores.map(({ id }) => id),
  );
  if (hosting.declaredHosts(stack).some(({ id }) => beneath.has(id))) {
    return { cause: `its data is in ${dataIn}, which stands on its host, ${hostedBy}`, next };
  }
  if (stores.some(({ id }) => !kept.has(id))) {
    return { cause: `its data is in ${dataIn}, which this run destroys`, next: `Take ${dataIn} out of --only.` };
  }
  if (!isLive(stack) || stores.some(isLive)) return undefined;
  const cause = `its data is in ${dataIn}, whose stack is empty or missing`;
  return { cause, next: "If the data was retained, write dataIn: external. Otherwise leave out --preserve." };
}

function checkObjects(
  stack: InspectedStack,
  stacks: readonly InspectedStack[],
  hosting: Hosting,
  goes: (stack: InspectedStack) => boolean,
): Refusal | undefined {
  const next = `Move them to a stack that is destroyed. Or ${orExcept(stack)}`;
  // Where no state shows who owns a cluster, a `hostedBy` of any stack on it may name its owner.
  const possibleOwners = (url: string): InspectedStack[] =>
    hosting.clusterOwners(url).length > 0
      ? hosting.clusterOwners(url)
      : stacks
          .filter((it) => clustersOf(it).includes(url))
          .flatMap((it) => hosting.declaredHosts(it))
          .filter((host) => !clustersOf(host).includes(url));
  for (const url of clustersOf(stack)) {
    const owner = possibleOwners(url).find(goes);
    if (owner) return { cause: `it has Kubernetes resources at ${url}, which would go with ${owner.id}`, next };
  }
  const inhabited = stack.facts.flatMap(({ facts }) => facts.inhabits ?? []);
  for (const host of hosting.declaredHosts(stack).filter(goes)) {
    const container = host.facts.flatMap(({ facts }) => facts.owns ?? []).find((key) => inhabited.includes(key));
    if (container) return { cause: `it has resources in ${container}, which would go with ${host.id}`, next };
  }
  return undefined;
}
