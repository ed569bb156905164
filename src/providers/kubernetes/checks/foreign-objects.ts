/** Objects that this stack doesn't own, but that its destroy would delete or that would hold it up. */
import { groupBy, indexBy } from "../../../core/collections/groups.js";
import type { Blocker } from "../../../core/errors.js";
import type { DestroyContext } from "../../../core/provider/provider.js";
import { pluralize, truncateList } from "../../../core/text.js";
import { resourceOf, type Cluster } from "../../../kubernetes/client/discovery.js";
import { isInScope, type DrainScope } from "../../../kubernetes/drain/scope.js";
import { describeWithOwner } from "../../../kubernetes/drain/stall-causes.js";
import { withOwners, type DrainTarget } from "../../../kubernetes/drain/targets.js";
import { describe, keyOf, type KubeObject, type Named } from "../../../kubernetes/objects/objects.js";
import { ownerLookup } from "../../../kubernetes/objects/owners.js";
import { mountsOf } from "../../../kubernetes/objects/volumes.js";
import { containingNamespace, matchLiveObjects, type Match } from "../cluster/live-objects.js";
import {
  namespaceOf,
  ownerUidsOf,
  recordedIn,
  type HelmRelease,
  type ObjectMatcher,
  type RecordedObject,
} from "../state/recorded-objects.js";

/** Instances of the stack's CRDs that neither it nor another stack of this run accounts for. */
export function foreignInstanceBlockers(
  scope: DrainScope,
  targets: readonly DrainTarget[],
  isDeletedAnyway: ObjectMatcher,
): Blocker[] {
  const isOurs = (object: KubeObject): boolean =>
    scope.namespaces.has(object.namespace ?? "") || scope.rankOf?.(object) !== undefined || isDeletedAnyway(object);
  const foreign = targets
    .filter((target) => scope.crds?.has(resourceOf(target.object.kind)) && !withOwners(target).some(isOurs))
    .map(({ object }) => object);
  return groupBy(foreign, ({ kind }) => resourceOf(kind)).map((instances) => ({
    code: "kubernetes-foreign-instances",
    object: `CustomResourceDefinition ${resourceOf(instances[0].kind)}`,
    cause: `deleting it would delete ${pluralize(instances.length, "object")} that this stack doesn't own: ${truncateList(instances.map(describe).sort(), 5)}`,
    next: "Have their owners remove them, or set retainOnDelete on the CRD; --force foreign deletes them.",
    force: "foreign",
  }));
}

const releaseKey = ({ namespace, name }: HelmRelease): string => `${namespace}/${name}`;

/**
 * The objects of stacks that stay which this destroy would delete: with a namespace, because both stacks record them,
 * with their owner, or as part of `inventory`, which a GitOps object deletes. `ownReleases` are this stack's, here.
 */
export async function sharedObjectBlockers(
  cluster: Cluster,
  scope: DrainScope,
  {
    owned,
    inventory,
    ownReleases,
  }: { owned: readonly Match[]; inventory: readonly Named[]; ownReleases: readonly HelmRelease[] },
  { otherStacks }: DestroyContext,
): Promise<Blocker[]> {
  const keys = new Set([...owned.map(({ object }) => object), ...inventory].map(keyOf));
  const uids = new Set(owned.map(({ object }) => object.uid));
  const inNamespace = (object: Named): boolean => scope.namespaces.has(namespaceOf(object));
  const mayBeDeleted = (record: RecordedObject): boolean =>
    inNamespace(record) ||
    keys.has(keyOf({ ...record, namespace: containingNamespace(cluster, record) })) ||
    ownerUidsOf(record).some((uid) => uids.has(uid));

  // Helm records no UIDs. A release with the name of one that goes in this run is its twin in another cluster.
  const going = otherStacks.filter(({ goes }) => goes !== "never").flatMap(({ state }) => recordedIn(state).releases);
  const goingReleases = new Set([...ownReleases, ...going].map(releaseKey));
  const staying = otherStacks
    .filter(({ goes }) => goes === "never")
    .map(({ name, state }) => ({
      name,
      records: recordedIn(state)
        .objects.filter(({ onDestroy }) => onDestroy === "deleted" || onDestroy === "retained")
        .filter((it) => mayBeDeleted(it) && !(it.release && goingReleases.has(releaseKey(it.release)))),
    }));
  const { same } = await matchLiveObjects(
    cluster,
    staying.flatMap(({ records }) => records),
  );
  const stackOf = new Map(staying.flatMap(({ name, records }) => records.map((record) => [record, name] as const)));
  const matchesOf = indexBy(same, ({ record }) => [stackOf.get(record) ?? ""]);
  return staying.flatMap(({ name }) => {
    const objects = matchesOf(name).map(({ object }) => object);
    const byNamespace = groupBy(objects.filter(inNamespace), namespaceOf).map((group): Blocker => ({
      code: "kubernetes-namespace-shared",
      object: `Namespace ${namespaceOf(group[0])}`,
      cause: `stack ${name} stays, and has objects in it, such as ${group.map(describe).sort().slice(0, 3).join(", ")}`,
      next: "Destroy that stack first, or set retainOnDelete on the namespace; --force foreign deletes them with it.",
      force: "foreign",
    }));
    const single = objects
      .filter((it) => !inNamespace(it) && (keys.has(keyOf(it)) || uids.has(it.owner?.uid ?? "")))
      .map((object): Blocker => {
        const owner = keys.has(keyOf(object)) ? undefined : `${object.owner?.kind} ${object.owner?.name}`;
        return {
          code: "kubernetes-object-shared",
          object: describe(object),
          cause: `this destroy would delete it${owner ? ` with its owner, ${owner}` : ""}, but stack ${name} stays, and records it too`,
          next: "Destroy that stack first, or set retainOnDelete in this one; --force foreign deletes it.",
          force: "foreign",
        };
      });
    return [...byNamespace, ...single];
  });
}

/** A pod that mounts claims which the drain deletes, but that the drain may not delete itself. */
export interface OutsideMount extends DrainTarget {
  readonly claims: readonly string[];
}

/** A Job's pod may be gone by the time that it matters, so it is left out; the wait names it if it isn't. */
export async function findOutsideMounts(
  cluster: Cluster,
  scope: DrainScope,
  targets: readonly DrainTarget[],
): Promise<OutsideMount[]> {
  const claims = targets
    .filter(({ wave, object }) => wave === "claims" && !scope.namespaces.has(object.namespace ?? ""))
    .map(({ object }) => object);
  const ownersOf = ownerLookup(cluster);
  const mounts = (await mountsOf(cluster.client, claims))
    .filter(({ pod }) => !pod.terminating && pod.owner?.kind !== "Job")
    .filter(({ node }) => node)
    .map(async ({ pod, claims }) => ({ object: pod, owners: await ownersOf(pod), claims }));
  return (await Promise.all(mounts)).filter((mount) => !withOwners(mount).some((it) => isInScope(scope, it)));
}

export const claimInUseBlocker = async (cluster: Cluster, { object, claims }: OutsideMount): Promise<Blocker> => ({
  code: "kubernetes-claim-in-use",
  object: `PersistentVolumeClaim ${object.namespace}/${claims.join(", ")}`,
  cause: `it is mounted by ${await describeWithOwner(cluster, object)}, which this stack doesn't own`,
  next: "Delete that workload, or set retainOnDelete on the claim.",
});
