/** Which claims and pods a drain deletes, and whether the disks behind those claims were deleted too. */
import type { Findings } from "../../core/provider/provider.js";
import { withOwners, type DrainTarget } from "./targets.js";
import type { Cluster } from "../client/discovery.js";
import { awaitGone } from "./delete-and-wait.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope, type Drain } from "./scope.js";
import { ownerLookup } from "../objects/owners.js";
import { describeVolume, listVolumes, mountsOf, type Volume } from "../objects/volumes.js";

/** Time enough for a volume that nothing can delete to be marked as failed. */
const FIRST_WAIT = 15_000;

/** The volumes whose claims are, or were, in scope. Reports their disks, and which of those are retained. */
export async function volumesInScope(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report">,
  claims: readonly DrainTarget[],
): Promise<Volume[]> {
  if (!scope.cluster && scope.namespaces.size === 0 && claims.length === 0) return [];
  const going = new Set(claims.map(({ object }) => object.uid));
  const volumes = ((await ifAllowed(listVolumes(cluster.client), context)) ?? []).filter(
    ({ claim, phase, deletes }) => {
      if (!claim) return scope.cluster && !deletes;
      if (scope.spares?.(claim)) return false;
      return going.has(claim.uid) || (phase !== "Bound" && (scope.cluster || isInScope(scope, claim)));
    },
  );
  const disks = volumes.flatMap(({ disk, deletes }) => (disk ? [{ id: disk, retained: !deletes }] : []));
  const retained = volumes
    .filter(({ deletes }) => !deletes)
    .map((volume) => ({ object: describeVolume(volume), reason: "its reclaim policy is Retain" }));
  if (volumes.length > 0) context.report({ retained, volumes: disks });
  return volumes;
}

/** The drain of a whole cluster deletes a claim only to free its disk, so it skips one whose volume is retained. */
export function claimsToDelete(
  scope: DrainScope,
  claims: readonly DrainTarget[],
  volumes: readonly Volume[],
): DrainTarget[] {
  const retained = new Set(volumes.filter(({ deletes }) => !deletes).map(({ claim }) => claim?.uid));
  return claims.filter(({ object }) => isInScope(scope, object) || !retained.has(object.uid));
}

/** The pods that keep these claims in use, as far as the drain may delete them. */
export async function podsToDelete(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report">,
  claims: readonly DrainTarget[],
): Promise<DrainTarget[]> {
  const ownersOf = ownerLookup(cluster);
  const objects = claims.map(({ object }) => object);
  const mounts = (await ifAllowed(mountsOf(cluster.client, objects), context)) ?? [];
  const pods = await Promise.all(mounts.map(async ({ pod }) => ({ object: pod, owners: await ownersOf(pod) })));
  return pods
    .filter((pod) => scope.cluster ?? withOwners(pod).some((it) => isInScope(scope, it)))
    .filter((pod) => !withOwners(pod).some((it) => scope.spares?.(it)));
}

/** A disk that outlasts the wait is a leak to report. It holds nothing up, so the teardown goes on. */
export async function awaitVolumeDeletion(drain: Drain, volumes: readonly Volume[]): Promise<void> {
  const { cluster, scope, context } = drain;
  const { finalizerGraceMs, deleteTimeoutMs } = context;

  /** Resolves to those that are still there afterwards, as they are then. */
  async function wait(awaited: readonly Volume[], within: number): Promise<Volume[]> {
    const stall = await awaitGone(
      drain,
      awaited.map(({ object }) => object),
      { within },
    );
    const left = new Set(stall?.objects.map(({ uid }) => uid));
    return stall ? (await listVolumes(cluster.client)).filter(({ object }) => left.has(object.uid)) : [];
  }

  // A volume that the caller declared isn't awaited: the caller deletes it later.
  const going = volumes.filter((it) => it.deletes && it.phase !== "Available" && !isInScope(scope, it.object));
  const forced = context.forced("finalizers") || context.forced("leftovers");
  const slow = await wait(going, Math.min(forced ? finalizerGraceMs : FIRST_WAIT, deleteTimeoutMs));
  const givenUp = slow.filter(({ phase }) => forced || phase === "Failed");
  const late = await wait(
    slow.filter((it) => !givenUp.includes(it)),
    Math.max(deleteTimeoutMs - FIRST_WAIT, 0),
  );
  for (const volume of [...givenUp, ...late]) context.report(leakOf(drain, volume));
}

function leakOf({ scope, context }: Drain, volume: Volume): Findings {
  const object = describeVolume(volume);
  const reason = volume.message ?? `its claim is gone, but ${volume.driver ?? "its provisioner"} has not deleted it`;
  // With `--force leftovers`, the cloud's provider deletes such a disk after the cluster, or reports the leak itself.
  const swept = context.forced("leftovers") && volume.disk !== undefined && scope.cluster?.sweepsVolume?.(volume.disk);
  return swept ? { warnings: [`${object}: ${reason}`] } : { leaks: [{ object, reason }] };
}
