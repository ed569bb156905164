/**
 * The dependency graph of one state, as Pulumi's engine orders a destroy by it. An entry depends on all that it refers
 * to. Depending on a component also means depending on the component's descendants that come earlier in the state.
 *
 * For example, a role has `dependsOn: [chart]`, and the chart is a component with a Service among its children. The
 * role's entry names only the chart, but Pulumi deletes the role before the Service.
 */
import { isProvider, providerOf, type Resource } from "./state.js";

/** The URNs that the entry itself names. `--target-dependents` follows these and no others. */
export const referencedUrns = (resource: Resource): string[] =>
  [resource.parent, providerOf(resource), resource.viewOf, ...declaredUrns(resource)].filter(
    (urn) => urn !== undefined,
  );

const declaredUrns = (resource: Resource): string[] =>
  [
    resource.deletedWith,
    ...(resource.dependencies ?? []),
    ...(resource.replaceWith ?? []),
    ...Object.values(resource.propertyDependencies ?? {}).flat(),
  ].filter((urn): urn is string => Boolean(urn));

/** Each entry, in the state's order, with every URN that must outlive it. */
export function dependenciesIn(resources: readonly Resource[]): Map<Resource, string[]> {
  const parents = new Map<string, string | undefined>();
  /** The descendants so far of each component. */
  const descendants = new Map<string, string[]>();
  const graph = new Map<Resource, string[]>();
  for (const resource of resources) {
    const throughComponents = [...new Set(declaredUrns(resource))].flatMap((urn) => descendants.get(urn) ?? []);
    graph.set(resource, [...referencedUrns(resource), ...throughComponents]);
    if (parents.has(resource.urn)) continue;
    for (let urn = resource.parent; urn && urn !== resource.urn; urn = parents.get(urn)) {
      descendants.get(urn)?.push(resource.urn);
    }
    // A parent that isn't there yet is left out, so that a damaged state can't make a loop.
    parents.set(resource.urn, parents.has(resource.parent ?? "") ? resource.parent : undefined);
    if (!resource.custom) descendants.set(resource.urn, []);
  }
  return graph;
}

/** The given URNs and all that depends on them. One sweep is enough, as Pulumi keeps a state in dependency order. */
export function withDependents(resources: readonly Resource[], urns: Iterable<string>): Set<string> {
  const found = new Set(urns);
  for (const [{ urn }, dependencies] of dependenciesIn(resources)) {
    if (dependencies.some((it) => found.has(it))) found.add(urn);
  }
  return found;
}

/** The given URNs and all that they depend on. */
export function withDependencies(resources: readonly Resource[], urns: Iterable<string>): Set<string> {
  const found = new Set(urns);
  for (const [{ urn }, dependencies] of [...dependenciesIn(resources)].reverse()) {
    if (found.has(urn)) dependencies.forEach((it) => found.add(it));
  }
  return found;
}

/** The given URNs, and the entries whose delete Pulumi skips because they are `deletedWith` one of those, or such an entry. */
export function withDeletedWith(resources: readonly Resource[], urns: Iterable<string>): Set<string> {
  const found = new Set(urns);
  for (const it of resources) if (!isProvider(it) && found.has(it.deletedWith ?? "")) found.add(it.urn);
  return found;
}
