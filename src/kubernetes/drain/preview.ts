/** What a drain would do, and what would stop it. Changes nothing. */
import type { Blocker } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { resourceOf, type Cluster } from "../client/discovery.js";
import { API_SERVICE, CRD } from "../objects/kinds.js";
import { describe, type KubeObject, type Named } from "../objects/objects.js";
import { deletableOwners } from "./deleter.js";
import { findSyncingApplications } from "./gitops.js";
import { callsInto, describeRegistration, isRemovable, listRegistrations, type Registration } from "./registrations.js";
import { isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { claimsToDelete, podsToDelete, volumesInScope } from "./storage.js";
import {
  dataBlocker,
  isUndeclaredCloudResource,
  leakedCloudResource,
  listDrainTargets,
  withOwners,
  type DrainTarget,
} from "./targets.js";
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
  const [listed, syncingApplications, registrations] = await Promise.all([
    listDrainTargets(cluster, scope, context),
    findSyncingApplications(cluster, scope, context),
    listRegistrations(cluster.client, context),
  ]);
  const targets = listed.targets.filter((target) => !withOwners(target).some((it) => deletedByOthers?.has(it)));
  const removed = registrations.filter((it) => isRemovable(scope, it));
  const retained = registrations.filter((it) => callsInto(scope, it) && !isRemovable(scope, it));
  // A list that fails for a dead conversion webhook works again once that is switched off.
  const repairedCrds = new Set(removed.filter(({ object }) => object.kind === CRD).map(({ object }) => object.name));
  const cloudResources = targets.filter((target) => isUndeclaredCloudResource(scope, target));
  const leaked = new Set(
    context.forced("data") ? [] : cloudResources.filter(({ object }) => !isInScope(scope, object)),
  );
  context.report({
    blockers: [
      ...listed.failures.filter(({ kind }) => !repairedCrds.has(resourceOf(kind))).map(({ blocker }) => blocker),
      ...unavailableApis(cluster, scope, registrations, deletedByOthers),
      ...cloudResources.filter((target) => !leaked.has(target)).map(({ object }) => dataBlocker(object)),
    ],
    warnings: [
      ...[...leaked].map(leakedCloudResource).map(({ object, reason }) => `${object}: ${reason}`),
      ...retained.map(retainedRegistrationWarning),
    ],
  });

  const foundClaims = targets.filter(({ wave }) => wave === "claims");
  const claims = claimsToDelete(scope, foundClaims, await volumesInScope(cluster, scope, context, foundClaims));
  const pods = await podsToDelete(cluster, scope, context, claims);
  const targetsOf = (wave: Wave): DrainTarget[] =>
    wave === "claims" ? claims : targets.filter((target) => target.wave === wave && !leaked.has(target));
  const deletionsOf = (found: readonly DrainTarget[], wave: Wave, needsController: boolean): PlannedDeletion[] =>
    found
      .flatMap((target) => [target.object, ...deletableOwners(scope, context, target)])
      .map((object) => ({ object, wave, needsController }));

  return {
    targets,
    deletions: [
      ...WAVES.flatMap((wave) => deletionsOf(targetsOf(wave), wave, true)),
      ...deletionsOf(pods, "claims", false),
      ...removed
        .filter(({ object }) => object.kind !== CRD)
        .map(({ object }) => ({ object, wave: "last" as const, needsController: false })),
    ],
    details: [
      ...syncingApplications.map(({ object }) => `suspend ${describe(object)}`),
      ...WAVES.flatMap((wave) => {
        const names = targetsOf(wave).map(({ object }) => describe(object));
        return names.length > 0 ? `delete ${WAVE_TITLES[wave]}: ${truncateList(names.sort(), 10)}` : [];
      }),
      ...removed.map((registration) => `remove ${describeRegistration(registration)}`),
    ],
  };
}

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
