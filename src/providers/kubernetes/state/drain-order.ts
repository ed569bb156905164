/**
 * Keeps a drain in line with Pulumi's dependency graph. A drain deletes recorded objects itself, so each entry that
 * depends on one must be gone by then, if its own deletion may need it. There are four cases:
 *
 * 1. The dependent is no object of this cluster, or has a delete hook: Pulumi destroys it first (`dependentsForPulumi`).
 * 2. The drain deletes it in the same wave: ranks order the two (`ranksOf`).
 * 3. The drain deletes it in a later wave: it goes before the waves (`groupsBeforeWaves`).
 * 4. It is an object that needs no controller's help: the drain deletes it just before (`dependentFinder`).
 *
 * For example, a claim depends on a storage operator's custom resource, and a database role on a LoadBalancer Service.
 * Pulumi destroys the role. The drain then deletes the claim, and only after it the custom resource and the Service. A
 * ConfigMap that depends on either goes right before that object.
 */
import { groupBy } from "../../../core/collections/groups.js";
import { dependenciesIn, withDependents } from "../../../core/state/dependencies.js";
import { hasDeleteHook, isDeleted, packageOf, type Resource } from "../../../core/state/state.js";
import type { PlannedDeletion } from "../../../kubernetes/drain/preview.js";
import { isIngressOrGateway, WAVES } from "../../../kubernetes/drain/waves.js";
import { CLAIM, isCustom, isKind, NAMESPACE, SERVICE } from "../../../kubernetes/objects/kinds.js";
import { keyOf, type KubeObject } from "../../../kubernetes/objects/objects.js";
import { isWorkload, recordFinder, urnOf, type Recorded, type RecordedObject } from "./recorded-objects.js";

const deletedAmong = (records: readonly RecordedObject[]): RecordedObject[] =>
  records.filter(({ onDestroy }) => onDestroy === "deleted");

/** One deletion, with the entries whose place in the graph it takes. */
interface PlacedDeletion {
  readonly uid: string;
  /** Its index in `WAVES`. */
  readonly wave: number;
  /** The object's own entry, if the state has one. */
  readonly entry?: string;
  /** Its own entry, and its namespace's: Pulumi would delete it with the namespace at the latest. */
  readonly deletedBy: readonly string[];
}

/** The deletions that need a controller, each in the earliest wave that reaches it. */
function placeDeletions(records: readonly RecordedObject[], deletions: readonly PlannedDeletion[]): PlacedDeletion[] {
  const deleted = deletedAmong(records);
  const find = recordFinder(deleted);
  const namespaces = new Map(deleted.filter(({ kind }) => isKind(kind, NAMESPACE)).map((it) => [it.name, urnOf(it)]));
  const needingController = deletions.filter(({ needsController }) => needsController);
  return groupBy(needingController, ({ object }) => object.uid).map((group) => {
    const [{ object }] = group;
    const entry = find(object)?.resource.urn;
    const wave = group.reduce<number>((earliest, it) => Math.min(earliest, WAVES.indexOf(it.wave)), WAVES.length);
    const deletedBy = [entry, namespaces.get(object.namespace ?? "")].filter((urn) => urn !== undefined);
    return { uid: object.uid, wave, entry, deletedBy };
  });
}

/** For each entry, the length of the longest chain of Kubernetes objects that depend on it. */
function heightsOf(
  resources: readonly Resource[],
  records: readonly RecordedObject[],
  placed: readonly PlacedDeletion[],
): (urn: string) => number {
  const counted = new Set([...records.map(urnOf), ...placed.flatMap(({ deletedBy }) => deletedBy)]);
  const heights = new Map<string, number>();
  for (const [{ urn }, dependencies] of [...dependenciesIn(resources)].reverse()) {
    const height = (heights.get(urn) ?? 0) + (counted.has(urn) ? 1 : 0);
    for (const dependency of dependencies) heights.set(dependency, Math.max(heights.get(dependency) ?? 0, height));
  }
  return (urn) => heights.get(urn) ?? 0;
}

/** A `DrainScope.rankOf`: each recorded object ranks after those that depend on it. */
export function ranksOf(
  resources: readonly Resource[],
  records: readonly RecordedObject[],
  deletions: readonly PlannedDeletion[] = [],
): (object: KubeObject) => number | undefined {
  const heightOf = heightsOf(resources, records, placeDeletions(records, deletions));
  const find = recordFinder(deletedAmong(records));
  return (object) => {
    const record = find(object);
    return record && heightOf(urnOf(record));
  };
}

/** For `DrainOptions.beforeWaves`: what depends on an object of an earlier wave, with its own dependents, by rank. */
export function groupsBeforeWaves(
  resources: readonly Resource[],
  records: readonly RecordedObject[],
  deletions: readonly PlannedDeletion[],
): Set<string>[] {
  const placed = placeDeletions(records, deletions);
  const outOfOrder = WAVES.flatMap((_, wave) => {
    const earlier = placed.flatMap((it) => (it.wave < wave && it.entry ? it.entry : []));
    const dependents = dependentsOf(resources, earlier);
    return placed.filter((it) => it.wave === wave).flatMap((it) => it.deletedBy.filter((urn) => dependents.has(urn)));
  });
  const early = withDependents(resources, outOfOrder);
  const heightOf = heightsOf(resources, records, placed);
  const ranked = placed.flatMap(({ uid, deletedBy }) => {
    const heights = deletedBy.filter((urn) => early.has(urn)).map(heightOf);
    return heights.length > 0 ? { uid, rank: Math.min(...heights) } : [];
  });
  return groupBy(ranked, ({ rank }) => String(rank))
    .sort(([a], [b]) => a.rank - b.rank)
    .map((group) => new Set(group.map(({ uid }) => uid)));
}

/** A `DrainScope.dependentsOf`. `deletable` has the live objects that the drain may delete as dependents, by URN. */
export function dependentFinder(
  resources: readonly Resource[],
  records: readonly RecordedObject[],
  deletable: ReadonlyMap<string, KubeObject>,
): (objects: readonly KubeObject[]) => KubeObject[][] {
  const heightOf = heightsOf(resources, records, []);
  const find = recordFinder(deletedAmong(records));
  return (objects) => {
    const entries = objects.flatMap((object) => find(object)?.resource.urn ?? []);
    const urns = [...dependentsOf(resources, entries)].filter((urn) => deletable.has(urn));
    return groupBy(urns, (urn) => String(heightOf(urn)))
      .sort(([a], [b]) => heightOf(a) - heightOf(b))
      .map((group) => group.flatMap((urn) => deletable.get(urn) ?? []));
  };
}

/** All that depends on any of these entries. One of them is included only if it depends on another. */
export function dependentsOf(resources: readonly Resource[], urns: readonly string[]): Set<string> {
  const found = new Set<string>();
  const given = new Set(urns);
  if (given.size === 0) return found;
  for (const [{ urn }, dependencies] of dependenciesIn(resources)) {
    if (dependencies.some((it) => given.has(it) || found.has(it))) found.add(urn);
  }
  return found;
}

/** The entries of the recorded objects that a drain deletes, without those that are retained. */
export function drainedEntries(records: readonly RecordedObject[], deletions: readonly PlannedDeletion[]): string[] {
  const find = recordFinder(deletedAmong(records));
  return [...new Set(deletions.flatMap(({ object }) => find(object)?.resource.urn ?? []))];
}

/**
 * The entries that depend on a drained one, and whose deletion may need it: those with delete hooks, and all that
 * Pulumi deletes except the `selfSufficient` ones, which are drained too or need no help.
 */
export function dependentsForPulumi(
  resources: readonly Resource[],
  drained: readonly string[],
  selfSufficient: ReadonlySet<string>,
): string[] {
  const dependents = dependentsOf(resources, drained);
  return resources
    .filter((it) => dependents.has(it.urn) && (hasDeleteHook(it) || (isDeleted(it) && !selfSufficient.has(it.urn))))
    .map(({ urn }) => urn);
}

/**
 * Other providers' resources that depend on something which runs here, such as a database's roles on its StatefulSet.
 * A drain may stop such a server by deleting an object that the state doesn't record. A resource that only took a name
 * from a namespace or a service account is left out, since operators often depend on those.
 */
export function clientsOfWorkloads(resources: readonly Resource[], { objects, releases }: Recorded): string[] {
  const mayServe = (it: RecordedObject): boolean =>
    isWorkload(it) ||
    isCustom(it.kind) ||
    isIngressOrGateway(it.kind) ||
    isKind(it.kind, SERVICE) ||
    isKind(it.kind, CLAIM);
  const dependents = withDependents(resources, [...objects.filter(mayServe), ...releases].map(urnOf));
  return resources
    .filter((it) => dependents.has(it.urn) && isDeleted(it) && packageOf(it) !== "kubernetes")
    .map(({ urn }) => urn);
}

/** Entries that Pulumi must delete while their object exists: a hook would miss it, and undoing a patch re-creates it. */
export function entriesNeedingTheirObject(
  records: readonly RecordedObject[],
  deletions: readonly PlannedDeletion[],
): string[] {
  const keys = new Set(deletions.map(({ object }) => keyOf(object)));
  return records
    .filter((it) => it.onDestroy === "patched" || hasDeleteHook(it.resource))
    .filter((it) => isDeleted(it.resource) && keys.has(keyOf(it)))
    .map(urnOf);
}
