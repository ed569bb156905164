/**
 * The drain: deletes the objects that need a controller's help to go, while that controller still runs. What needs no
 * help is left to go with its namespace or CRD; `delete-namespaces.ts` deletes the namespaces afterwards. Running a
 * drain again is always safe. Its steps:
 *
 * 1. Remove dead webhooks and APIServices that call a Service in scope, as they would fail the requests below.
 * 2. List the targets: custom resources and other objects with finalizers, load balancers, claims and node pools.
 * 3. Suspend Argo CD and Flux, which would put them back.
 * 4. Delete them wave by wave (see `waves.ts`). Each wave is gone, by UID, before the next begins.
 * 5. Remove the remaining webhooks and APIServices that call a Service in scope.
 *
 * For example, the namespace `shop` holds an operator, its Widget with a finalizer, a LoadBalancer Service, a database
 * that mounts a claim, and a ConfigMap. The first wave deletes the Widget and the Service, and waits until the operator
 * and the cloud's controller have cleaned up. The claims wave deletes the database's workload, then its claim, and waits
 * for the volume. The operator and the ConfigMap stay, and go with the namespace.
 */
import { UnwindError } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import type { Kind } from "../client/discovery.js";
import { CLAIM, DISRUPTION_BUDGET, isKind } from "../objects/kinds.js";
import { describe, listObjects, remove } from "../objects/objects.js";
import type { Drain } from "./delete-and-wait.js";
import { Deleter } from "./deleter.js";
import { suspendSyncingApplications } from "./gitops.js";
import { isDead, removeRegistrations } from "./registrations.js";
import { ifAllowed, isInScope } from "./scope.js";
import { awaitVolumeDeletion, claimsToDelete, podsToDelete, volumesInScope } from "./storage.js";
import {
  dataBlocker,
  isDeclared,
  isUndeclaredCloudResource,
  leakedCloudResource,
  listDrainTargets,
  withOwners,
  type DrainTarget,
  type DrainTargets,
} from "./targets.js";
import { WAVES, type Wave } from "./waves.js";

export interface DrainOptions {
  /** Stop after this wave. The webhooks and APIServices that are alive then stay registered. */
  readonly through?: Wave;
  /** Groups of UIDs that go before the waves, one group after another, because they depend on an earlier wave's objects. */
  readonly beforeWaves?: readonly ReadonlySet<string>[];
  /** Sees all targets before any is deleted, and may throw. */
  readonly check?: (targets: readonly DrainTarget[]) => void;
}

type TargetFilter = (target: DrainTarget) => boolean;

/** An API takes a moment to recover once its dead webhook is gone. */
const LIST_RECOVERY = 10_000;

export async function drainScope(drain: Drain, { through, beforeWaves = [], check }: DrainOptions = {}): Promise<void> {
  const { cluster, scope, context } = drain;
  const { client } = cluster;
  await removeRegistrations(client, scope, context, (it) => isDead(client, it, context));
  let targets = await findTargets(drain);
  check?.(targets);
  await suspendSyncingApplications(cluster, scope, context);
  const deleter = new Deleter(drain);

  /** Deletes the last of these waves, and whatever a controller has put back of the earlier ones. */
  async function deleteWave(wavesSoFar: readonly Wave[], isIncluded: TargetFilter): Promise<void> {
    if (wavesSoFar.at(-1) === "claims") {
      const claims = targets.filter((it) => it.wave === "claims" && isIncluded(it));
      await drainClaims(drain, deleter, claims, isIncluded);
      if (claims.length > 0) targets = await findTargets(drain);
    }
    function earliestRemaining(): DrainTarget[] {
      const remaining = targets.filter((it) => it.wave !== "claims" && isIncluded(it) && deleter.stillTries(it));
      const earliest = wavesSoFar.find((wave) => remaining.some((it) => it.wave === wave));
      return earliest ? remaining.filter(({ wave }) => wave === earliest) : [];
    }
    await deleter.deleteAll(earliestRemaining(), async () => {
      targets = await findTargets(drain);
      return earliestRemaining();
    });
  }

  for (const uids of beforeWaves) {
    // Undeclared custom resources still go first: the group may hold the operator that serves them.
    const isIncluded: TargetFilter = (it) =>
      withOwners(it).some(({ uid }) => uids.has(uid)) || (it.wave === "resources" && !isDeclared(scope, it));
    for (const wave of WAVES) await deleteWave(wavesThrough(wave), isIncluded);
  }
  for (const wave of through ? wavesThrough(through) : WAVES) {
    if (wave === "nodes" && scope.cluster?.nodes) await ifAllowed(deleteDisruptionBudgets(drain), context);
    await deleteWave(wavesThrough(wave), () => true);
  }
  if (!through) await removeRegistrations(client, scope, context);
}

const wavesThrough = (last: Wave): Wave[] => WAVES.slice(0, WAVES.indexOf(last) + 1);

/** What may be deleted now. Throws for a list that keeps failing, and for a cloud resource that isn't ours to delete. */
async function findTargets({ cluster, scope, context }: Drain, only?: (kind: Kind) => boolean): Promise<DrainTarget[]> {
  let listed: DrainTargets = { targets: [], failures: [] };
  await waitFor(
    async () => {
      listed = await listDrainTargets(cluster, scope, context, only);
      const [failure] = listed.failures;
      return failure && `${failure.blocker.object}: ${failure.blocker.cause}`;
    },
    {
      within: Math.min(LIST_RECOVERY, context.deleteTimeoutMs),
      signal: cluster.client.signal,
      onWaiting: (what) => context.waiting(what),
    },
  );
  if (listed.failures[0]) throw new UnwindError(listed.failures[0].blocker);
  if (context.forced("data")) return [...listed.targets];
  const cloudResources = listed.targets.filter((target) => isUndeclaredCloudResource(scope, target));
  const inScope = cloudResources.find(({ object }) => isInScope(scope, object));
  if (inScope) throw new UnwindError(dataBlocker(inScope.object));
  if (cloudResources.length > 0) context.report({ leaks: cloudResources.map(leakedCloudResource) });
  return listed.targets.filter((target) => !isUndeclaredCloudResource(scope, target));
}

/** Deletes the workloads that mount the claims, then the claims. Nothing is evicted, so no disruption budget applies. */
async function drainClaims(
  drain: Drain,
  deleter: Deleter,
  found: readonly DrainTarget[],
  isIncluded: TargetFilter,
): Promise<void> {
  const { cluster, scope, context } = drain;
  const volumes = await volumesInScope(cluster, scope, context, found);
  const claims = claimsToDelete(scope, found, volumes);
  const findPods = (): Promise<DrainTarget[]> => podsToDelete(cluster, scope, context, claims);
  await deleter.deleteAll(await findPods(), findPods);
  await deleter.deleteAll(claims, async () => {
    const remaining = await findTargets(drain, (kind) => isKind(kind, CLAIM));
    return claimsToDelete(scope, remaining.filter(isIncluded), volumes);
  });
  await awaitVolumeDeletion(drain, volumes);
}

/** Nodes are emptied by eviction, which a budget can refuse for ever. */
async function deleteDisruptionBudgets({ cluster: { client }, context }: Drain): Promise<void> {
  const budgets = await listObjects(client, DISRUPTION_BUDGET);
  await Promise.all(budgets.map((budget) => remove(client, budget)));
  if (budgets.length > 0) context.report({ notes: [`Drained ${truncateList(budgets.map(describe), 5)}`] });
}
