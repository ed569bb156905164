/** A directed graph: each node with the nodes that it depends on. */
export type Graph = ReadonlyMap<string, readonly string[]>;

export function graphOf(nodes: readonly string[], edges: readonly { from: string; to: string }[]): Graph {
  const graph = new Map<string, string[]>(nodes.map((node) => [node, []]));
  for (const { from, to } of edges) graph.get(from)?.push(to);
  return graph;
}

export function reversed(graph: Graph): Graph {
  const edges = [...graph].flatMap(([to, needs]) => needs.map((from) => ({ from, to })));
  return graphOf([...graph.keys()], edges);
}

/** All that can be reached from these nodes by one edge or more. The walk goes on only past nodes that `through` takes. */
export function reachable(graph: Graph, from: readonly string[], through?: (node: string) => boolean): Set<string> {
  const found = new Set(from.flatMap((node) => graph.get(node) ?? []));
  for (const node of found) {
    if (through?.(node) ?? true) graph.get(node)?.forEach((next) => found.add(next));
  }
  return found;
}

/** Each node's height above the nodes that need nothing, lowest first. Nodes on or above a cycle are left out. */
export function levels(graph: Graph): Map<string, number> {
  const dependents = reversed(graph);
  const unmet = new Map([...graph].map(([node, needs]) => [node, needs.length]));
  const level = new Map([...graph.keys()].filter((node) => unmet.get(node) === 0).map((node) => [node, 0]));
  for (const [node, height] of level) {
    for (const above of dependents.get(node) ?? []) {
      unmet.set(above, (unmet.get(above) ?? 0) - 1);
      if (unmet.get(above) === 0) level.set(above, height + 1);
    }
  }
  return level;
}

/** A path that ends where it began, if there is one. */
export function findCycle(graph: Graph): string[] | undefined {
  const acyclic = levels(graph);
  const firstCyclic = (nodes: Iterable<string>): string | undefined => [...nodes].find((node) => !acyclic.has(node));
  const path: string[] = [];
  for (let node = firstCyclic(graph.keys()); node !== undefined; node = firstCyclic(graph.get(node) ?? [])) {
    if (path.includes(node)) return [...path.slice(path.indexOf(node)), node];
    path.push(node);
  }
  return undefined;
}
