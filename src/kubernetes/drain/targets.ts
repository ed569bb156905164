/** One look at a scope: which objects need help to go, and in which wave. */
import { messageOf, type Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import type { RemainingResource } from "../../core/provider/provider.js";
import { truncateList } from "../../core/text.js";
import { isForbidden } from "../client/client.js";
import { resourceOf, type Cluster, type Kind } from "../client/discovery.js";
import { CLAIM, isKind, SERVICE } from "../objects/kinds.js";
import { describe, keyOf, list, objectOf, type KubeObject, type Manifest } from "../objects/objects.js";
import { ancestryIn, type Ancestry } from "../objects/owners.js";
import { isCloudKind, isEntrance, nodeRankOf, standsForData, waveOf, type Wave } from "./waves.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { mountsOf } from "../objects/volumes.js";

export interface DrainTarget {
  readonly object: KubeObject;
  readonly owners: readonly KubeObject[];
  /** Undefined for an instance of a CRD in scope that needs no help. */
  readonly wave?: Wave;
}

export interface DrainTargets {
  readonly entries: readonly DrainTarget[];
  /** Lists that failed. What they would have shown is unknown, not absent. */
  readonly failures: readonly { readonly kind: Kind; readonly blocker: Blocker }[];
}

interface Place {
  readonly kind: Kind;
  readonly namespace?: string;
}

interface Service extends Manifest {
  readonly spec?: { readonly type?: string };
}

/** `only` narrows it to some kinds. */
export async function listDrainTargets(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report">,
  only: (kind: Kind) => boolean = () => true,
): Promise<DrainTargets> {
  const ownersOf = ancestryIn(cluster);
  const failures: DrainTargets["failures"][number][] = [];
  const forbidden: Place[] = [];

  async function look(place: Place, instead: readonly Place[] = []): Promise<Omit<DrainTarget, "owners">[]> {
    const { kind, namespace } = place;
    try {
      return await list(cluster.client, kind, { namespace, whole: isKind(kind, SERVICE) }, (manifest: Service) =>
        entryOf(scope, objectOf(kind, manifest), isKind(kind, SERVICE) && manifest.spec?.type === "LoadBalancer"),
      );
    } catch (error) {
      cluster.client.signal.throwIfAborted();
      if (isForbidden(error)) forbidden.push(place);
      else failures.push({ kind, blocker: listFailure(place, error) });
      return isForbidden(error) ? (await Promise.all(instead.map((narrower) => look(narrower)))).flat() : [];
    }
  }

  const found = await Promise.all(
    cluster.kinds
      .filter((kind) => kind.name !== "Event" && only(kind))
      .flatMap((kind) => {
        const places = placesOf(scope, kind);
        const everywhere = scope.crds?.has(resourceOf(kind)) || (scope.cluster && costsMoney(kind));
        return everywhere ? look({ kind }, kind.namespaced ? places : []) : places.map((place) => look(place));
      }),
  );
  const entries: DrainTarget[] = [];
  await Promise.all(
    found.flat().map(async (entry) => {
      const owners = await ownersOf(entry.object);
      if (![entry.object, ...owners].some((it) => scope.spares?.(it))) entries.push({ ...entry, owners });
    }),
  );
  if (forbidden.length > 0) context.report({ notChecked: missingLists(forbidden) });
  const inUse = scope.spares && (await ifAllowed(claimsOfSpared(cluster, scope, entries, ownersOf), context));
  return { entries: entries.filter(({ object }) => !inUse?.has(keyOf(object))), failures };
}

/** A StatefulSet doesn't own its claims, so they are spared by way of the pods that mount them. */
async function claimsOfSpared(
  { client }: Cluster,
  scope: DrainScope,
  entries: readonly DrainTarget[],
  ownersOf: Ancestry,
): Promise<Set<string>> {
  const claims = entries.map(({ object }) => object).filter((it) => isKind(it.kind, CLAIM) && !isInScope(scope, it));
  const keys = new Set<string>();
  for (const { pod, claims: names } of await mountsOf(client, claims)) {
    if (![pod, ...(await ownersOf(pod))].some((it) => scope.spares?.(it))) continue;
    for (const name of names) keys.add(keyOf({ kind: CLAIM, namespace: pod.namespace, name }));
  }
  return keys;
}

const costsMoney = (kind: Kind): boolean =>
  isKind(kind, SERVICE) ||
  isKind(kind, CLAIM) ||
  isEntrance(kind) ||
  isCloudKind(kind) ||
  nodeRankOf(kind) !== undefined;

function placesOf(scope: DrainScope, kind: Kind): Place[] {
  const namespaces = new Set<string | undefined>(kind.namespaced ? scope.namespaces : []);
  for (const object of scope.objects?.values() ?? []) if (isKind(object.kind, kind)) namespaces.add(object.namespace);
  return [...namespaces].map((namespace) => ({ kind, namespace }));
}

function entryOf(scope: DrainScope, object: KubeObject, isBalancer: boolean): Omit<DrainTarget, "owners"> | undefined {
  const wave = waveOf(object, isBalancer);
  if (isInScope(scope, object)) return wave || scope.crds?.has(resourceOf(object.kind)) ? { object, wave } : undefined;
  if (!scope.cluster || !costsMoney(object.kind)) return undefined;
  if (wave === "nodes") return scope.cluster.nodes ? { object, wave } : undefined;
  return isKind(object.kind, SERVICE) && !isBalancer ? undefined : { object, wave };
}

/** Stands for a cloud resource that the caller never declared, so that only `data` force lets a drain delete it. */
export const isUndeclaredData = (scope: DrainScope, { object, owners }: DrainTarget): boolean =>
  standsForData(object) && [object, ...owners].every((it) => scope.rankOf?.(it) === undefined);

export const dataBlocker = (object: KubeObject): Blocker => ({
  code: "kubernetes-data",
  object: describe(object),
  cause: "it stands for a cloud resource, such as a database, which would be deleted with it",
  next: "Move it, or delete it yourself; --force data deletes it.",
  force: "data",
});

export const orphanOf = ({ object }: DrainTarget): RemainingResource => ({
  object: describe(object),
  reason: "it stands for a cloud resource, which outlives the cluster unless --force data deletes it first",
});

const placeOf = ({ namespace }: Place): string => (namespace ? `in namespace ${namespace}` : "across the cluster");

const listFailure = (place: Place, error: unknown): Blocker => ({
  code: "kubernetes-list-failed",
  object: `${resourceOf(place.kind)} ${placeOf(place)}`,
  cause: `they can't be listed, so there is no telling what is left: ${messageOf(error)}`,
  next: "Mend the API or conversion webhook that serves them, and run the command again.",
});

const missingLists = (places: readonly Place[]): string[] =>
  groupBy(places, placeOf).map((group) => {
    const resources = group.map(({ kind }) => resourceOf(kind)).sort();
    return `Kubernetes: no right to list ${truncateList(resources, 8)} ${placeOf(group[0])}`;
  });
