import { declaredDependencies, listOf } from "../config.js";
import { UnwindError } from "../errors.js";
import { findCycle, graphOf, reachable, type Graph } from "../collections/graph.js";
import { indexBy } from "../collections/groups.js";
import { endpointsOf, servedBy, type InspectedStack } from "../state/inspected-stack.js";
import { foldOrganization, fullName, parseName } from "../state/stack-names.js";
import { referencesOf } from "../state/state.js";
import { normalizeAddress } from "../endpoints/address.js";
import { Hosting, urlsOf } from "../endpoints/hosting.js";

/** `from` depends on `to`: it is deployed after it, and destroyed before it. */
export interface Edge {
  readonly from: string;
  readonly to: string;
  /** Where it comes from: a key of the config, or what the state shows. */
  readonly source: string;
}

/** The declared edges, and those that the states show. A pair of stacks gets one edge, and a declared one wins. */
export function findEdges(stacks: readonly InspectedStack[], hosting = new Hosting(stacks)): Edge[] {
  const certain = certainEdges(stacks, hosting);
  return [...certain, ...inferredEdges(stacks, hosting, certain)];
}

/** From a stack that uses a service to each stack that exposes its address, unless that would close a cycle. */
function inferredEdges(stacks: readonly InspectedStack[], hosting: Hosting, certain: readonly Edge[]): Edge[] {
  const ids = stacks.map(({ id }) => id);
  const graph = new Map(graphOf(ids, certain));
  const edges: Edge[] = [];
  for (const stack of stacks) {
    const services = endpointsOf(stack).filter(({ kind }) => kind === "service");
    for (const url of services.flatMap(urlsOf)) {
      for (const { stack: host, object } of hosting.exposuresOf(url)) {
        const needs = graph.get(stack.id) ?? [];
        if (host === stack || needs.includes(host.id) || listOf(stack.config.independentOf).includes(host.component))
          continue;
        if (reachable(graph, [host.id]).has(stack.id)) continue;
        graph.set(stack.id, [...needs, host.id]);
        edges.push({ from: stack.id, to: host.id, source: `${object} exposes ${url}` });
      }
    }
  }
  return edges;
}

function certainEdges(stacks: readonly InspectedStack[], hosting: Hosting): Edge[] {
  const named = indexBy(stacks, ({ backend, name }) => [`${backend} ${foldOrganization(fullName(name))}`]);
  const serving = indexBy(stacks, (stack) => servedBy(stack).map(({ url }) => normalizeAddress(url)));
  const owning = indexBy(stacks, ({ facts }) => facts.flatMap(({ facts }) => facts.owns ?? []));

  return stacks.flatMap((stack) => {
    const edges = new Map<string, Edge>();
    const add = (targets: readonly InspectedStack[], source: string, switchedOff: readonly string[] = []): void => {
      for (const { id, component } of targets) {
        if (id !== stack.id && !edges.has(id) && !switchedOff.includes(component)) {
          edges.set(id, { from: stack.id, to: id, source });
        }
      }
    };
    const switchedOff = listOf(stack.config.independentOf);
    for (const { name, key } of declaredDependencies(stack.config)) add(hosting.ofComponent(name), key);
    for (const { url } of endpointsOf(stack)) {
      if (!hosting.isTunnel(url)) add(serving(normalizeAddress(url)), `hosted at ${url}`, switchedOff);
    }
    for (const { name } of referencesOf(stack.state)) {
      const referenced = foldOrganization(fullName(parseName(name, stack.name)));
      add(named(`${stack.backend} ${referenced}`), "StackReference", switchedOff);
    }
    for (const key of stack.facts.flatMap(({ facts }) => facts.inhabits ?? [])) {
      // Two stacks that both record a container as theirs aren't ordered by it.
      if (!owning(key).includes(stack)) add(owning(key), `objects in ${key}`, switchedOff);
    }
    return [...edges.values()];
  });
}

/** Throws where the edges form a cycle. */
export function orderedGraph(stacks: readonly InspectedStack[], edges: readonly Edge[]): Graph {
  const graph = graphOf(
    stacks.map(({ id }) => id),
    edges,
  );
  const cycle = findCycle(graph);
  if (!cycle) return graph;
  const sources = cycle.slice(1).map((to, index) => {
    const edge = edges.find((edge) => edge.from === cycle[index] && edge.to === to);
    return `${cycle[index]} → ${to}: ${edge?.source}`;
  });
  throw new UnwindError({
    code: "cycle",
    object: cycle.join(" → "),
    cause: `these components depend on each other (${sources.join("; ")})`,
    next: "Remove a declared edge, or switch off one that state adds with independentOf.",
  });
}
