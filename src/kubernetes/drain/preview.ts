/** What a drain would do, and what would stop it. Changes nothing. */
import type { Blocker } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { dataBlocker, isUndeclaredData, orphanOf, listDrainTargets, type DrainTarget } from "./targets.js";
import { resourceOf, type Cluster } from "../client/discovery.js";
import { findSyncingApplications } from "./gitops.js";
import { API_SERVICE, CRD } from "../objects/kinds.js";
import { describe, type Named } from "../objects/objects.js";
import { callsInto, describeRegistration, listRegistrations, type Registration } from "./registrations.js";
import { WAVE_TITLES, WAVES } from "./waves.js";
import { isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { claimsToTake, volumesInScope } from "./storage.js";

export interface Preview {
  readonly entries: readonly DrainTarget[];
  /** Lines for the plan, in the order of the work. */
  readonly details: readonly string[];
}

/** What others will have deleted by the time of the drain. */
export interface Leaving {
  readonly namespaces: ReadonlySet<string>;
  readonly has: (object: Named & { readonly uid: string }) => boolean;
}

/** Blockers go to `context.report`. */
export async function previewDrain(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report" | "forced">,
  leaving?: Leaving,
): Promise<Preview> {
  const [{ entries: all, failures }, feeders, registrations] = await Promise.all([
    listDrainTargets(cluster, scope, context),
    findSyncingApplications(cluster, scope, context),
    listRegistrations(cluster.client, context),
  ]);
  const entries = all.filter(({ object, owners }) => ![object, ...owners].some((it) => leaving?.has(it)));
  const cleared = registrations.filter((it) => callsInto(scope, it));
  const mended = new Set(cleared.filter(({ object }) => object.kind === CRD).map(({ object }) => object.name));
  const data = entries.filter((entry) => isUndeclaredData(scope, entry));
  const orphans = data.filter(({ object }) => !isInScope(scope, object));
  const left = new Set(context.forced("data") ? [] : orphans);
  context.report({
    blockers: [
      ...failures.filter(({ kind }) => !mended.has(resourceOf(kind))).map(({ blocker }) => blocker),
      ...unavailableApis(cluster, scope, registrations, leaving),
      ...data.filter((entry) => !left.has(entry)).map(({ object }) => dataBlocker(object)),
    ],
    warnings: [...left].map(orphanOf).map(({ object, reason }) => `${object}: ${reason}`),
  });

  const claims = entries.filter(({ wave }) => wave === "claims");
  const taken = claimsToTake(scope, claims, await volumesInScope(cluster, scope, context, claims));
  const waves = WAVES.flatMap((wave) => {
    const found = wave === "claims" ? taken : entries.filter((entry) => entry.wave === wave && !left.has(entry));
    const names = found.map(({ object }) => describe(object)).sort();
    return names.length > 0 ? `delete ${WAVE_TITLES[wave]}: ${truncateList(names, 10)}` : [];
  });
  const details = [
    ...feeders.map(({ object }) => `suspend ${describe(object)}`),
    ...waves,
    ...cleared.map((registration) => `remove ${describeRegistration(registration)}`),
  ];
  return { entries, details };
}

/** While any API is unavailable, Kubernetes finishes deleting no namespace. */
function unavailableApis(
  { unavailable }: Cluster,
  scope: DrainScope,
  registrations: readonly Registration[],
  leaving?: Leaving,
): Blocker[] {
  if (scope.namespaces.size === 0) return [];
  return registrations
    .filter(({ object }) => object.kind === API_SERVICE && unavailable.includes(object.name))
    .filter(
      (registration) => !callsInto(scope, registration) && !leaving?.namespaces.has(registration.service.namespace),
    )
    .map(({ object, service }) => ({
      code: "kubernetes-api-unavailable",
      object: describe(object),
      cause: `its Service ${service.namespace}/${service.name} doesn't answer, so no namespace can finish deleting`,
      next: `Mend that Service, or run: kubectl delete apiservice ${object.name}`,
    }));
}
