/** What isn't the stack's, but would be harmed by its destroy or would hold it up. */
import type { Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import type { DestroyContext } from "../../core/provider/provider.js";
import { pluralize, truncateList } from "../../core/text.js";
import type { DrainTarget } from "../../kubernetes/drain/targets.js";
import { resourceOf, type Cluster } from "../../kubernetes/client/discovery.js";
import { describeWithOwner } from "../../kubernetes/drain/stall-causes.js";
import { describe, type KubeObject } from "../../kubernetes/objects/objects.js";
import { ancestryIn } from "../../kubernetes/objects/owners.js";
import { isInScope, type DrainScope } from "../../kubernetes/drain/scope.js";
import { mountsOf } from "../../kubernetes/objects/volumes.js";
import { sight } from "./holdings.js";
import type { Matcher } from "./neighbours.js";
import { placeOf, recordsOf } from "./records.js";

/** Instances of the stack's CRDs that neither it nor another stack of this run accounts for. */
export function foreignInstances(scope: DrainScope, entries: readonly DrainTarget[], goesAnyway: Matcher): Blocker[] {
  const isOurs = (object: KubeObject): boolean =>
    scope.namespaces.has(object.namespace ?? "") || scope.rankOf?.(object) !== undefined || goesAnyway(object);
  const foreign = entries
    .filter(({ object, owners }) => scope.crds?.has(resourceOf(object.kind)) && ![object, ...owners].some(isOurs))
    .map(({ object }) => object);
  return groupBy(foreign, ({ kind }) => resourceOf(kind)).map((instances) => ({
    code: "kubernetes-foreign-instances",
    object: `CustomResourceDefinition ${resourceOf(instances[0].kind)}`,
    cause: `it would take with it ${pluralize(instances.length, "object")} of someone else's: ${truncateList(instances.map(describe).sort(), 5)}`,
    next: "Have their owners remove them, or set retainOnDelete on the CRD; --force foreign deletes them.",
    force: "foreign",
  }));
}

export async function sharedNamespaces(
  cluster: Cluster,
  scope: DrainScope,
  { otherStacks: others }: DestroyContext,
): Promise<Blocker[]> {
  const found = others
    .filter(({ goes }) => goes === "never")
    .map(async ({ name, state }) => {
      const inside = recordsOf(state).objects.filter(
        (record) => scope.namespaces.has(placeOf(record)) && record.fate !== "read" && record.fate !== "patched",
      );
      const objects = (await sight(cluster, inside)).same.map(({ object }) => object);
      const harmed = objects.filter((object) => scope.namespaces.has(placeOf(object)));
      return groupBy(harmed, placeOf).map((group): Blocker => ({
        code: "kubernetes-namespace-shared",
        object: `Namespace ${placeOf(group[0])}`,
        cause: `stack ${name} stays, and has objects in it: ${truncateList(group.map(describe).sort())}`,
        next: "Destroy that stack first, or set retainOnDelete on the namespace; --force foreign deletes them with it.",
        force: "foreign",
      }));
    });
  return (await Promise.all(found)).flat();
}

/** A Job's pod may be gone by the time that it matters, so it is left for the wait to name. */
export async function claimsInUse(
  cluster: Cluster,
  scope: DrainScope,
  entries: readonly DrainTarget[],
  goesInTime: Matcher,
): Promise<Blocker[]> {
  const claims = entries
    .filter(({ wave, object }) => wave === "claims" && !scope.namespaces.has(object.namespace ?? ""))
    .map(({ object }) => object);
  const ownersOf = ancestryIn(cluster);
  const blockers: Blocker[] = [];
  for (const { pod, node, claims: names } of await mountsOf(cluster.client, claims)) {
    if (!node || pod.terminating || pod.owner?.kind === "Job") continue;
    if ([pod, ...(await ownersOf(pod))].some((it) => isInScope(scope, it) || goesInTime(it))) continue;
    blockers.push({
      code: "kubernetes-claim-in-use",
      object: `PersistentVolumeClaim ${pod.namespace}/${names.join(", ")}`,
      cause: `it is mounted by ${await describeWithOwner(cluster, pod)}, which isn't this stack's`,
      next: "Delete that workload, or set retainOnDelete on the claim.",
    });
  }
  return blockers;
}
