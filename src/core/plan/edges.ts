import { declaredDependencies, listOf } from "../config.js";
import { UnwindError } from "../errors.js";
import { findCycle, graphOf, type Graph } from "../collections/graph.js";
import { indexBy } from "../collections/groups.js";
import { endpointsOf, servedBy, type InspectedStack } from "../state/inspected-stack.js";
import { fullName, parseName } from "../state/stack-names.js";
import { referencesOf } from "../state/state.js";
import { normalizeAddress } from "../endpoints/address.js";

/** `from` stands on `to`: it is deployed after it, and destroyed before it. */
export interface Edge {
  readonly from: string;
  readonly to: string;
  /** Where it comes from: a key of the config, or what the state shows. */
  readonly source: string;
}

/** The declared edges, and those that state adds. One per pair; a declared one wins. */
export function findEdges(members: readonly InspectedStack[]): Edge[] {
  const ofComponent = indexBy(members, ({ component }) => [component]);
  const named = indexBy(members, ({ backend, name }) => [`${backend} ${fullName(name)}`]);
  const serving = indexBy(members, (member) => servedBy(member).map(({ url }) => normalizeAddress(url)));
  const owning = indexBy(members, ({ facts }) => facts.flatMap(({ facts }) => facts.owns ?? []));

  return members.flatMap((member) => {
    const edges = new Map<string, Edge>();
    const add = (targets: readonly InspectedStack[], source: string, off: readonly string[] = []): void => {
      for (const { id, component } of targets) {
        if (id !== member.id && !edges.has(id) && !off.includes(component)) {
          edges.set(id, { from: member.id, to: id, source });
        }
      }
    };
    const off = listOf(member.config.independentOf);
    for (const { name, key } of declaredDependencies(member.config)) add(ofComponent(name), key);
    for (const { url } of endpointsOf(member)) add(serving(normalizeAddress(url)), `hosted at ${url}`, off);
    for (const { name } of referencesOf(member.state)) {
      add(named(`${member.backend} ${fullName(parseName(name, member.name))}`), "StackReference", off);
    }
    for (const key of member.facts.flatMap(({ facts }) => facts.inhabits ?? [])) {
      // Two stacks that both record a container as theirs aren't ordered by it.
      if (!owning(key).includes(member)) add(owning(key), `objects in ${key}`, off);
    }
    return [...edges.values()];
  });
}

/** Throws where the edges allow no order. */
export function orderedGraph(members: readonly InspectedStack[], edges: readonly Edge[]): Graph {
  const graph = graphOf(
    members.map(({ id }) => id),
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
