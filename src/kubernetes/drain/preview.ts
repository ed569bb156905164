/** What a drain would do, and what would stop it. Changes nothing. */
import type { Blocker } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { resourceOf, type Cluster } from "../client/discovery.js";
import { API_SERVICE, CRD } from "../objects/kinds.js";
import { describe, type KubeObject, type Named } from "../objects/objects.js";
import {
  cascadeBlockers,
  describeCascade,
  findCascades,
  judgeExternalResources,
  leakedCloudResource,
  type Cascade,
} from "./cascades.js";
import { deletableOwners, deletedFor } from "./deleter.js";
import { describeDnsCleanup, findDnsRecords } from "./dns-records.js";
import { listSyncingObjects } from "./gitops.js";
import { describePause, planPauses } from "./pauses.js";
import { callsInto, describeRegistration, isRemovable, listRegistrations, type Registration } from "./registrations.js";
import type { DrainContext, DrainScope } from "./scope.js";
import { claimsToDelete, podsToDelete, volumesInScope } from "./storage.js";
import { listDrainTargets, withOwners, type DrainTarget } from "./targets.js";
import { WAVE_TITLES, WAVES, type Wave } from "./waves.js";

export interface PlannedDeletion {
  readonly object: KubeObject;
  readonly wave: Wave;
  /** False for what needs no controller's help, and is deleted only because it is in the way: a workload or a webhook. */
  readonly needsController: boolean;
}

export interface DrainPreview {
  readonly targets: readonly DrainTarget[];
  /** All that the drain itself deletes, owners included. An object may be listed more than once. */
  readonly deletions: readonly PlannedDeletion[];
  /** The deleted GitOps objects that delete something beyond the scope. */
  readonly cascades: readonly Cascade[];
  /** Whether it pauses anything, or an earlier run has. */
  readonly pauses: boolean;
  /** Lines for the plan, in the order of the work. */
  readonly details: readonly string[];
}

/** What others will have deleted by the time of the drain. */
export interface DeletedByOthers {
  readonly namespaces: ReadonlySet<string>;
  readonly has: (object: Named & { readonly uid: string }) => boolean;
}

/** Blockers and warnings go to `context.report`. */
export async function previewDrain(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report" | "forced">,
  deletedByOthers?: DeletedByOthers,
): Promise<DrainPreview> {
  const [listed, syncing, registrations] = await Promise.all([
    listDrainTargets(cluster, scope, context),
    listSyncingObjects(cluster, scope.namespaces, context),
    listRegistrations(cluster.client, context),
  ]);
  const targets = listed.targets.filter((target) => !withOwners(target).some((it) => deletedByOthers?.has(it)));
  const removed = registrations.filter((it) => isRemovable(scope, it));
  const retained = registrations.filter((it) => callsInto(scope, it) && !isRemovable(scope, it));
  // A list that fails for a dead conversion webhook works again once that is switched off.
  const repairedCrds = new Set(removed.filter(({ object }) => object.kind === CRD).map(({ object }) => object.name));
  const foundClaims = targets.filter(({ wave }) => wave === "claims");
  const claims = claimsToDelete(scope, foundClaims, await volumesInScope(cluster, scope, context, foundClaims));
  const pods = (await podsToDelete(cluster, scope, context, claims)).map((it) => ({ ...it, wave: "claims" as const }));
  const deletedInPlaceOf = (target: DrainTarget): KubeObject => deletedFor(scope, context, target);
  const going = [...targets.filter(({ wave }) => wave !== "claims"), ...claims];
  const external = judgeExternalResources(scope, [...going, ...pods], deletedInPlaceOf);
  const leaked = new Set(context.forced("data") ? [] : external.left);
  const cascades = findCascades(scope, syncing, targets).filter(({ source }) => !deletedByOthers?.has(source.object));
  context.report({
    blockers: [
      ...listed.failures.filter(({ kind }) => !repairedCrds.has(resourceOf(kind))).map(({ blocker }) => blocker),
      ...unavailableApis(cluster, scope, registrations, deletedByOthers),
      ...external.blockers,
      // Where the cluster goes, the cloud itself is asked about protection.
      ...(scope.clusterEnds ? [] : going.flatMap(protectionBlocker)),
      ...cascades.flatMap(cascadeBlockers),
    ],
    forced: context.forced("data")
      ? external.left.map(({ object, standsFor }) => ({
          word: "data",
          what: `${describe(object)}: it stands for ${standsFor}`,
        }))
      : [],
    warnings: [
      ...[...leaked].map(leakedCloudResource).map(({ object, reason }) => `${object}: ${reason}`),
      ...retained.map(retainedRegistrationWarning),
    ],
  });

  const targetsOf = (wave: Wave): DrainTarget[] => going.filter((it) => it.wave === wave && !leaked.has(it));
  const deletionsOf = (found: readonly DrainTarget[], wave: Wave, needsController: boolean): PlannedDeletion[] =>
    found
      .flatMap((target) => [target.object, ...deletableOwners(scope, context, target)])
      .map((object) => ({ object, wave, needsController }));
  const direct = [
    ...WAVES.flatMap((wave) => deletionsOf(targetsOf(wave), wave, true)),
    ...deletionsOf(pods, "claims", false),
  ];
  const directUids = new Set(direct.map(({ object }) => object.uid));
  const dependents = (scope.dependentsOf?.(direct.map(({ object }) => object)) ?? [])
    .flat()
    .filter(({ uid }) => !directUids.has(uid));
  const pauses = planPauses(scope, syncing);

  function describeDeletion(target: DrainTarget): string {
    const deleted = deletedInPlaceOf(target);
    return describe(deleted) + (deleted === target.object ? "" : ` (with ${describe(target.object)})`);
  }
  const line = (what: string, names: string[]): string[] =>
    names.length > 0 ? [`delete ${what}: ${truncateList([...new Set(names)].sort(), 10)}`] : [];

  return {
    targets,
    deletions: [
      ...direct,
      ...[...dependents, ...removed.map(({ object }) => object).filter(({ kind }) => kind !== CRD)].map((object) => {
        return { object, wave: "installers" as const, needsController: false };
      }),
    ],
    cascades,
    pauses: pauses.length > 0 || syncing.some(({ pauseRecord }) => pauseRecord),
    details: [
      ...pauses.map(describePause),
      ...WAVES.flatMap((wave) => line(WAVE_TITLES[wave], targetsOf(wave).map(describeDeletion))),
      ...line(
        "the workloads that mount those claims",
        pods.map((pod) => describe(deletedInPlaceOf(pod))),
      ),
      ...line("before each of those, what depends on it", dependents.map(describe)),
      ...line(
        "what these stand for outside the cluster",
        going.filter((it) => it.standsFor && !leaked.has(it)).map(({ object }) => describe(object)),
      ),
      ...cascades.map((it) => `let ${describe(it.source.object)} delete ${describeCascade(it)}`),
      ...describeDnsCleanup(await findDnsRecords(cluster, scope, context, targets)),
      ...removed.map((registration) => `remove ${describeRegistration(registration)}`),
    ],
  };
}

const protectionBlocker = ({ object, protection }: DrainTarget): Blocker[] =>
  protection
    ? [
        {
          code: "kubernetes-protected",
          object: describe(object),
          cause: `its annotation ${protection} turns on deletion protection, so its controller won't delete it`,
          next: "Set the protection to false in that annotation; --force finalizers goes on, and leaves the load balancer.",
          force: "finalizers",
        },
      ]
    : [];

const retainedRegistrationWarning = (registration: Registration): string =>
  `${describeRegistration(registration)}, is retained, but that Service is deleted. Requests that need it will fail ` +
  "until you remove it or bring the Service back.";

/** While any API is unavailable, Kubernetes finishes deleting no namespace. */
function unavailableApis(
  { unavailable }: Cluster,
  scope: DrainScope,
  registrations: readonly Registration[],
  deletedByOthers?: DeletedByOthers,
): Blocker[] {
  if (scope.namespaces.size === 0) return [];
  return registrations
    .filter(({ object }) => object.kind === API_SERVICE && unavailable.includes(object.name))
    .filter((it) => !isRemovable(scope, it) && !deletedByOthers?.namespaces.has(it.service.namespace))
    .map(({ object, service }) => ({
      code: "kubernetes-api-unavailable",
      object: describe(object),
      cause: `its Service ${service.namespace}/${service.name} doesn't answer, so no namespace can finish deleting`,
      next: `Fix that Service, or run: kubectl delete apiservice ${object.name}`,
    }));
}
