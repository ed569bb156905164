/**
 * The drain: deletes the objects that need a controller's help to go, while that controller still runs. What needs no
 * help is left to go with its namespace or CRD; `delete-namespaces.ts` deletes the namespaces afterwards. Running a
 * drain again is always safe. Its steps:
 *
 * 1. Remove dead webhooks and APIServices that call a Service in scope, as they would fail the requests below.
 * 2. List the targets: custom resources and other objects with finalizers, load balancers, claims and node pools.
 * 3. Judge what deleting them takes along (see `cascades.ts`).
 * 4. Pause what would put them back. The caller resumes that once the scope is gone (see `pauses.ts`).
 * 5. Delete them wave by wave (see `waves.ts`). Each wave is gone, by UID, before the next begins. An object that the
 *    caller declared goes after the declared objects that depend on it.
 * 6. Remove the remaining webhooks and APIServices that call a Service in scope.
 *
 * For example, the namespace `shop` holds an operator, its Widget with a finalizer, a LoadBalancer Service, a database
 * that mounts a claim, and a ConfigMap. The first wave deletes the Widget and the Service, and waits until the operator
 * and the cloud's controller have cleaned up. The claims wave deletes the database's workload, then its claim, and waits
 * for the volume. The operator and the ConfigMap stay, and go with the namespace.
 */
import { UnwindError } from "../../core/errors.js";
import { waitFor } from "../../core/time/wait.js";
import type { Kind } from "../client/discovery.js";
import { CLAIM, isKind } from "../objects/kinds.js";
import { cascadeBlockers, findCascades, judgeExternalResources, leakedCloudResource } from "./cascades.js";
import { deletedFor, Deleter } from "./deleter.js";
import { awaitDnsCleanup, findDnsRecords } from "./dns-records.js";
import { listSyncingObjects } from "./gitops.js";
import { allowEviction } from "./nodes.js";
import { pauseAll, planPauses } from "./pauses.js";
import { isDead, removeRegistrations } from "./registrations.js";
import { awaitVolumeDeletion, claimsToDelete, podsToDelete, volumesInScope } from "./storage.js";
import { isDeclared, listDrainTargets, withOwners, type DrainTarget, type DrainTargets } from "./targets.js";
import { WAVES, type Wave } from "./waves.js";
import type { Drain } from "./scope.js";

export interface DrainOptions {
  /** Stop after this wave. The webhooks and APIServices that are alive then stay registered. */
  readonly through?: Wave;
  /** Groups of UIDs that go before the waves, one group after another, because they depend on an earlier wave's objects. */
  readonly beforeWaves?: readonly ReadonlySet<string>[];
  /** The UIDs of the objects that the plan has judged. What made one the caller's own may be gone by now. */
  readonly judged?: ReadonlySet<string>;
  /** Sees all targets before any is deleted, and may throw. */
  readonly check?: (targets: readonly DrainTarget[]) => void;
}

type TargetFilter = (target: DrainTarget) => boolean;

/** An API takes a moment to recover once its dead webhook is gone. */
const LIST_RECOVERY = 10_000;

export async function drainScope(drain: Drain, options: DrainOptions = {}): Promise<void> {
  const { through, beforeWaves = [], judged, check } = options;
  const { cluster, scope, context } = drain;
  const { client } = cluster;
  await removeRegistrations(client, scope, context, (it) => isDead(client, it, context));
  let targets = await findTargets(drain);
  check?.(targets);
  const syncing = await listSyncingObjects(cluster, scope.namespaces, context);
  const cascades = findCascades(scope, syncing, targets).filter(({ source }) => !judged?.has(source.object.uid));
  const refusal = cascades.flatMap(cascadeBlockers).find(({ force }) => !(force && context.forced(force)));
  if (refusal) throw new UnwindError(refusal);
  await pauseAll(drain, planPauses(scope, syncing));
  let dnsRecords = await findDnsRecords(cluster, scope, context, targets);
  const deleter = new Deleter(drain);

  /** Deletes the last of these waves, and whatever a controller has put back of the earlier ones. */
  async function deleteWave(wavesSoFar: readonly Wave[], isIncluded: TargetFilter): Promise<void> {
    if (
      wavesSoFar.at(-1) === "nodes" &&
      scope.clusterEnds &&
      targets.some((it) => it.wave === "nodes" && isIncluded(it))
    ) {
      await allowEviction(drain);
    }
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
    if (dnsRecords.length === 0) return;
    const present = new Set(targets.map(({ object }) => object.uid));
    await awaitDnsCleanup(
      drain,
      dnsRecords.filter(({ source }) => !present.has(source.uid)),
    );
    dnsRecords = dnsRecords.filter(({ source }) => present.has(source.uid));
  }

  for (const uids of beforeWaves) {
    // Undeclared custom resources still go first: the group may hold the operator that serves them.
    const isIncluded: TargetFilter = (it) =>
      withOwners(it).some(({ uid }) => uids.has(uid)) || (it.wave === "resources" && !isDeclared(scope, it));
    for (const wave of WAVES) await deleteWave(wavesThrough(wave), isIncluded);
  }
  for (const wave of through ? wavesThrough(through) : WAVES) await deleteWave(wavesThrough(wave), () => true);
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
  const { blockers, left } = judgeExternalResources(scope, listed.targets, (it) => deletedFor(scope, context, it));
  if (blockers[0]) throw new UnwindError(blockers[0]);
  if (left.length > 0) context.report({ leaks: left.map(leakedCloudResource) });
  const leaked = new Set(left);
  return listed.targets.filter((target) => !leaked.has(target));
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
