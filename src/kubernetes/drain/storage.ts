/** The drain's part with volumes: which claims go, and whether their disks went too. */
import type { Findings } from "../../core/provider/provider.js";
import type { DrainTarget } from "./targets.js";
import type { Cluster } from "../client/discovery.js";
import { awaitGone, type Drain } from "./delete-and-wait.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { describeVolume, listVolumes, type Volume } from "../objects/volumes.js";

/** Time enough for a volume that nothing can delete to be marked as failed. */
const FIRST_WAIT = 15_000;

/** The volumes whose claims are, or were, in scope. Each disk's fate is recorded, and those that stay are reported. */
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

/** Where the cluster alone is the reason to take a claim, one whose disk stays anyway is left in peace. */
export function claimsToTake(
  scope: DrainScope,
  claims: readonly DrainTarget[],
  volumes: readonly Volume[],
): DrainTarget[] {
  const staying = new Set(volumes.filter(({ deletes }) => !deletes).map(({ claim }) => claim?.uid));
  return claims.filter(({ object }) => isInScope(scope, object) || !staying.has(object.uid));
}

/** A disk that outlasts the wait is a leak to report. It holds nothing up, so the teardown goes on. */
export async function awaitDisks(drain: Drain, volumes: readonly Volume[]): Promise<void> {
  const { cluster, scope, context } = drain;
  const { finalizerGraceMs: finalizerGrace, deleteTimeoutMs: patience } = context;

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

  // The caller deletes a volume that it declared, and has its own way with the disk.
  const going = volumes.filter((it) => it.deletes && it.phase !== "Available" && !isInScope(scope, it.object));
  const impatient = context.forced("finalizers") || context.forced("leftovers");
  const slow = await wait(going, Math.min(impatient ? finalizerGrace : FIRST_WAIT, patience));
  const hopeless = slow.filter(({ phase }) => impatient || phase === "Failed");
  const late = await wait(
    slow.filter((it) => !hopeless.includes(it)),
    Math.max(patience - FIRST_WAIT, 0),
  );
  for (const volume of [...hopeless, ...late]) context.report(leakOf(drain, volume));
}

function leakOf({ scope, context }: Drain, volume: Volume): Findings {
  const object = describeVolume(volume);
  const reason = volume.message ?? `its claim is gone, but ${volume.driver ?? "its provisioner"} has not deleted it`;
  // An EBS disk that was seen with `Delete` is among the leftovers that the cloud's own check deletes, or names.
  const swept = scope.cluster && context.forced("leftovers") && volume.disk?.startsWith("vol-");
  return swept ? { warnings: [`${object}: ${reason}`] } : { leaks: [{ object, reason }] };
}
