/**
 * The steps that drain what one connection of a stack owns: its namespaces, the instances of its CRDs, and its objects
 * elsewhere. Usually that is one step. Where Pulumi must destroy some resources first (see `state/drain-order.ts`), it
 * may remove an operator with them. So an earlier step then drains the custom resources and load balancers that those
 * resources don't depend on.
 */
import { UnwindError, type Blocker } from "../../../core/errors.js";
import type { ProviderStep } from "../../../core/provider/provider.js";
import { withDependencies, withDependents } from "../../../core/state/dependencies.js";
import { isDeleted, resourcesOf, type Resource } from "../../../core/state/state.js";
import { pluralize, truncateList } from "../../../core/text.js";
import { drainScope } from "../../../kubernetes/drain/drain.js";
import { previewDrain, type PlannedDeletion } from "../../../kubernetes/drain/preview.js";
import { ifAllowed, type DrainScope } from "../../../kubernetes/drain/scope.js";
import { withOwners, type DrainTarget } from "../../../kubernetes/drain/targets.js";
import type { Wave } from "../../../kubernetes/drain/waves.js";
import { isContainer } from "../../../kubernetes/objects/kinds.js";
import {
  claimInUseBlocker,
  findOutsideMounts,
  foreignInstanceBlockers,
  sharedObjectBlockers,
} from "../checks/foreign-objects.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { deletedByEarlierStacks, recordsOfOthers, withNamespaceContents } from "../cluster/other-stacks.js";
import {
  clientsOfWorkloads,
  dependentsForPulumi,
  dependentsOf,
  drainedEntries,
  entriesNeedingTheirObject,
  groupsBeforeWaves,
  ranksOf,
} from "../state/drain-order.js";
import {
  isDeletedByPulumi,
  matcherOf,
  mergeRecorded,
  recordFinder,
  urnOf,
  type Recorded,
} from "../state/recorded-objects.js";
import { stackScopeOf, type StackDrainInput } from "./drain-scope.js";
import type { Planning } from "./planning.js";

export interface StackDrain {
  readonly group: LiveResources;
  /** All that the stack records in this cluster, through any of its connections. */
  readonly inCluster: Recorded;
  readonly scope: DrainScope;
  readonly targets: readonly DrainTarget[];
  /** URNs whose objects the drain deletes or empties. */
  readonly deletes: readonly string[];
  /** The whole cluster is drained next, so these steps leave the claims and later waves to that drain. */
  readonly clusterDrainFollows: boolean;
  /** It pauses something, or an earlier run has. */
  readonly pauses: boolean;
  readonly steps: readonly ProviderStep[];
}

export async function planStackDrain(input: StackDrainInput, planning: Planning): Promise<StackDrain> {
  const { group, sameCluster, clusterEnds } = input;
  const { stack, destroy, context } = planning;
  const { api } = group.live;
  const cluster = clusterOf(api, context);
  const resources = resourcesOf(stack.state);
  const inCluster = mergeRecorded(sameCluster.map(({ recorded }) => recorded));
  const clusterDrainFollows = clusterEnds && !destroy.earlierPhaseFollows && !destroy.fullOnly;

  const unranked = await stackScopeOf(input, inCluster, planning);
  const deletedEarlier = await deletedByEarlierStacks(api, destroy, context);
  const { targets, deletions, details, cascades, pauses } = await previewDrain(
    cluster,
    unranked,
    context,
    deletedEarlier,
  );
  const scope = { ...unranked, rankOf: ranksOf(resources, inCluster.objects, deletions) };

  const laterRecords = [...recordsOfOthers(destroy, "later"), ...inCluster.objects].filter(isDeletedByPulumi);
  const deletedLater = await withNamespaceContents(api, laterRecords, context);
  const foreignInstances = (found: readonly DrainTarget[]): Blocker[] =>
    clusterEnds ? [] : foreignInstanceBlockers(scope, found, (it) => deletedLater.has(it) || deletedEarlier.has(it));

  // The drain of a whole cluster deletes any workload that mounts a claim.
  const mounts = clusterDrainFollows ? [] : await ifAllowed(findOutsideMounts(cluster, scope, targets), context);
  const findRecord = recordFinder(inCluster.objects.filter(isDeletedByPulumi));
  const mountingEntries = (mounts ?? []).flatMap(withOwners).flatMap((it) => findRecord(it)?.resource.urn ?? []);
  const foreignMounts = (mounts ?? []).filter(
    (mount) => !withOwners(mount).some((it) => findRecord(it) ?? deletedEarlier.has(it)),
  );
  const inventory = cascades.flatMap(({ source, outside }) => (source.remote ? [] : outside));
  context.report({
    blockers: [
      ...foreignInstances(targets),
      ...(await sharedObjectBlockers(
        cluster,
        scope,
        { owned: group.live.objects.owned, inventory, ownReleases: inCluster.releases },
        destroy,
      )),
      ...(await Promise.all(foreignMounts.map((mount) => claimInUseBlocker(cluster, mount)))),
    ],
  });

  const hasWork = deletions.some(({ needsController }) => needsController) || clusterDrainFollows;
  const destroyFirst = [
    ...(hasWork ? [...releasesWithHooks(sameCluster), ...clientsOfWorkloads(resources, inCluster)] : []),
    ...dependentsToDestroyFirst(input, resources, inCluster, deletions),
    ...entriesNeedingTheirObject(inCluster.objects, deletions),
    ...mountingEntries,
  ];
  const containers = group.live.objects.owned.map(({ record }) => record).filter(isContainer);
  const entriesOf = (found: readonly PlannedDeletion[]): string[] => [
    ...new Set([...containers.map(urnOf), ...drainedEntries(inCluster.objects, found)]),
  ];
  const destroyedFirst = withDependents(resources, destroyFirst);
  const deletes = entriesOf(deletions).filter((urn) => !destroyedFirst.has(urn));
  const drain = { group, inCluster, scope, targets, deletes, clusterDrainFollows, pauses };
  if (containers.length + details.length + destroyFirst.length === 0) return { ...drain, steps: [] };

  const beforeWaves = groupsBeforeWaves(resources, inCluster.objects, deletions);
  const judged = new Set(targets.map(({ object }) => object.uid));
  const goneByThen = matcherOf(inCluster.objects.filter((record) => destroyedFirst.has(urnOf(record))));
  const remainingDependents: DrainScope["dependentsOf"] = (objects) =>
    (scope.dependentsOf?.(objects) ?? []).map((found) => found.filter((it) => !goneByThen(it)));
  const stepFor = (part: DrainScope, through?: Wave): Pick<ProviderStep, "kind" | "runsBefore" | "run"> => ({
    kind: "drain",
    runsBefore: group.recorded.objects.filter(isContainer).map(urnOf),
    run(step) {
      function check(found: readonly DrainTarget[]): void {
        const [blocker] = step.forced("foreign") ? [] : foreignInstances(found);
        if (blocker) throw new UnwindError(blocker);
      }
      const work = {
        cluster: clusterOf(api, step),
        scope: { ...part, dependentsOf: remainingDependents },
        context: step,
      };
      return drainScope(work, { through, beforeWaves, judged, check });
    },
  });
  const title = `drain ${titleOf(scope)}`;
  const main = { ...stepFor(scope, clusterDrainFollows ? "held" : undefined), title, details, destroyFirst, deletes };

  const needed = withDependencies(resources, destroyFirst);
  const spares = matcherOf(inCluster.objects.filter((record) => needed.has(urnOf(record)) && !isContainer(record)));
  const canGoEarly = (target: DrainTarget): boolean => target.wave === "resources" && !withOwners(target).some(spares);
  if (destroyFirst.length === 0 || !targets.some(canGoEarly)) return { ...drain, steps: [main] };
  const early = {
    ...stepFor({ ...scope, spares }, "resources"),
    title: `drain the custom resources and load balancers of ${titleOf(scope)}`,
    deletes: entriesOf(deletions.filter(({ object }) => !spares(object))),
  };
  return { ...drain, steps: [early, main] };
}

/** The releases whose delete hook needs a claim or a load balancer of their own. */
const releasesWithHooks = (groups: readonly LiveResources[]): string[] =>
  groups
    .flatMap(({ live }) => [...live.releases])
    .filter(([{ resource }, { hookNeedsItsObjects }]) => isDeleted(resource) && hookNeedsItsObjects)
    .map(([release]) => urnOf(release));

function dependentsToDestroyFirst(
  { group, sameCluster, clusterEnds }: StackDrainInput,
  resources: readonly Resource[],
  inCluster: Recorded,
  deletions: readonly PlannedDeletion[],
): string[] {
  const drained = drainedEntries(inCluster.objects, deletions);
  // The drain deletes this connection's dependents itself. Another connection may lead through a drained Service, and a
  // Helm hook may need anything.
  const selfSufficient = new Set([...drained, ...group.recorded.objects.map(urnOf)]);
  // In a cluster that goes, any release may hold a controller that the drain of the whole cluster needs.
  const declared = inCluster.objects.filter(({ release }) => !release && !clusterEnds);
  const dependents = dependentsOf(
    resources,
    drainedEntries(
      declared,
      deletions.filter((it) => it.needsController),
    ),
  );
  for (const [release, { hasDeleteHook }] of sameCluster.flatMap(({ live }) => [...live.releases])) {
    if (hasDeleteHook !== false || dependents.has(urnOf(release))) selfSufficient.delete(urnOf(release));
  }
  return dependentsForPulumi(resources, drained, selfSufficient);
}

export const namespacesTitle = (names: readonly string[]): string =>
  `${names.length > 1 ? "namespaces" : "namespace"} ${truncateList(names.toSorted())}`;

function titleOf({ namespaces, crds }: DrainScope): string {
  const parts = [
    namespaces.size > 0 && namespacesTitle([...namespaces]),
    crds?.size && `the instances of ${pluralize(crds.size, "CRD")}`,
  ];
  return parts.filter(Boolean).join(" and ") || "the stack's objects";
}
