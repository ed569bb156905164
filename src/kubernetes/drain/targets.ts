/** Lists the objects in a drain's scope that need a controller's help to go, each with its wave. */
import { messageOf, type Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import type { RemainingResource } from "../../core/provider/provider.js";
import { truncateList } from "../../core/text.js";
import { isForbidden } from "../client/client.js";
import { resourceOf, type Cluster, type Kind } from "../client/discovery.js";
import { CLAIM, isKind, SERVICE } from "../objects/kinds.js";
import { describe, keyOf, list, objectOf, type KubeObject, type Manifest } from "../objects/objects.js";
import { ownerLookup, type OwnerLookup } from "../objects/owners.js";
import { isCloudKind, isIngressOrGateway, nodeRankOf, isCloudResource, waveOf, type Wave } from "./waves.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { mountsOf } from "../objects/volumes.js";

export interface DrainTarget {
  readonly object: KubeObject;
  /** Nearest first. */
  readonly owners: readonly KubeObject[];
  /** Undefined for an instance of a CRD in scope that needs no help. */
  readonly wave?: Wave;
}

export interface DrainTargets {
  readonly targets: readonly DrainTarget[];
  /** Lists that failed. What they would have shown is unknown, not absent. */
  readonly failures: readonly { readonly kind: Kind; readonly blocker: Blocker }[];
}

interface ListQuery {
  readonly kind: Kind;
  readonly namespace?: string;
}

interface Service extends Manifest {
  readonly spec?: { readonly type?: string };
}

export const withOwners = ({ object, owners }: DrainTarget): KubeObject[] => [object, ...owners];

/** `only` narrows it to some kinds. */
export async function listDrainTargets(
  cluster: Cluster,
  scope: DrainScope,
  context: Pick<DrainContext, "report">,
  only: (kind: Kind) => boolean = () => true,
): Promise<DrainTargets> {
  const ownersOf = ownerLookup(cluster);
  const failures: DrainTargets["failures"][number][] = [];
  const forbidden: ListQuery[] = [];

  /** Without the right to list across the cluster, it tries the `fallbacks`, which are narrower. */
  async function listTargets(
    query: ListQuery,
    fallbacks: readonly ListQuery[] = [],
  ): Promise<Omit<DrainTarget, "owners">[]> {
    const { kind, namespace } = query;
    try {
      return await list(cluster.client, kind, { namespace, whole: isKind(kind, SERVICE) }, (manifest: Service) =>
        targetOf(scope, objectOf(kind, manifest), isKind(kind, SERVICE) && manifest.spec?.type === "LoadBalancer"),
      );
    } catch (error) {
      cluster.client.signal.throwIfAborted();
      if (isForbidden(error)) forbidden.push(query);
      else failures.push({ kind, blocker: listFailure(query, error) });
      return isForbidden(error) ? (await Promise.all(fallbacks.map((narrower) => listTargets(narrower)))).flat() : [];
    }
  }

  const found = await Promise.all(
    cluster.kinds
      .filter((kind) => kind.name !== "Event" && only(kind))
      .flatMap((kind) => {
        const queries = queriesFor(scope, kind);
        const everywhere = scope.crds?.has(resourceOf(kind)) || (scope.cluster && mayOutliveCluster(kind));
        return everywhere
          ? listTargets({ kind }, kind.namespaced ? queries : [])
          : queries.map((query) => listTargets(query));
      }),
  );
  const targets: DrainTarget[] = [];
  await Promise.all(
    found.flat().map(async (target) => {
      const owners = await ownersOf(target.object);
      if (![target.object, ...owners].some((it) => scope.spares?.(it))) targets.push({ ...target, owners });
    }),
  );
  if (forbidden.length > 0) context.report({ notChecked: missingListRights(forbidden) });
  const inUse = scope.spares && (await ifAllowed(claimsOfSparedPods(cluster, scope, targets, ownersOf), context));
  return { targets: targets.filter(({ object }) => !inUse?.has(keyOf(object))), failures };
}

/** A StatefulSet doesn't own its claims, so they are spared by way of the pods that mount them. */
async function claimsOfSparedPods(
  { client }: Cluster,
  scope: DrainScope,
  targets: readonly DrainTarget[],
  ownersOf: OwnerLookup,
): Promise<Set<string>> {
  const claims = targets.map(({ object }) => object).filter((it) => isKind(it.kind, CLAIM) && !isInScope(scope, it));
  const keys = new Set<string>();
  for (const { pod, claims: names } of await mountsOf(client, claims)) {
    if (![pod, ...(await ownersOf(pod))].some((it) => scope.spares?.(it))) continue;
    for (const name of names) keys.add(keyOf({ kind: CLAIM, namespace: pod.namespace, name }));
  }
  return keys;
}

/** Kinds whose objects may stand for something in the cloud, which deleting the cluster would leave behind. */
const mayOutliveCluster = (kind: Kind): boolean =>
  isKind(kind, SERVICE) ||
  isKind(kind, CLAIM) ||
  isIngressOrGateway(kind) ||
  isCloudKind(kind) ||
  nodeRankOf(kind) !== undefined;

function queriesFor(scope: DrainScope, kind: Kind): ListQuery[] {
  const namespaces = new Set<string | undefined>(kind.namespaced ? scope.namespaces : []);
  for (const object of scope.objects?.values() ?? []) if (isKind(object.kind, kind)) namespaces.add(object.namespace);
  return [...namespaces].map((namespace) => ({ kind, namespace }));
}

function targetOf(
  scope: DrainScope,
  object: KubeObject,
  isLoadBalancer: boolean,
): Omit<DrainTarget, "owners"> | undefined {
  const wave = waveOf(object, isLoadBalancer);
  if (isInScope(scope, object)) return wave || scope.crds?.has(resourceOf(object.kind)) ? { object, wave } : undefined;
  if (!scope.cluster || !mayOutliveCluster(object.kind)) return undefined;
  if (wave === "nodes") return scope.cluster.nodes ? { object, wave } : undefined;
  return isKind(object.kind, SERVICE) && !isLoadBalancer ? undefined : { object, wave };
}

/** The caller declared it, or one of its owners. */
export const isDeclared = (scope: DrainScope, target: DrainTarget): boolean =>
  withOwners(target).some((it) => scope.rankOf?.(it) !== undefined);

/** A drain deletes such an object only with `--force data`. */
export const isUndeclaredCloudResource = (scope: DrainScope, target: DrainTarget): boolean =>
  isCloudResource(target.object) && !isDeclared(scope, target);

export const dataBlocker = (object: KubeObject): Blocker => ({
  code: "kubernetes-data",
  object: describe(object),
  cause: "it stands for a cloud resource, such as a database, which would be deleted with it",
  next: "Move it, or delete it yourself; --force data deletes it.",
  force: "data",
});

export const leakedCloudResource = ({ object }: DrainTarget): RemainingResource => ({
  object: describe(object),
  reason: "it stands for a cloud resource, which outlives the cluster unless --force data deletes it first",
});

const describeWhere = ({ namespace }: ListQuery): string =>
  namespace ? `in namespace ${namespace}` : "across the cluster";

const listFailure = (query: ListQuery, error: unknown): Blocker => ({
  code: "kubernetes-list-failed",
  object: `${resourceOf(query.kind)} ${describeWhere(query)}`,
  cause: `they can't be listed, so it is unknown what is left: ${messageOf(error)}`,
  next: "Fix the API or conversion webhook that serves them, and run the command again.",
});

const missingListRights = (queries: readonly ListQuery[]): string[] =>
  groupBy(queries, describeWhere).map((group) => {
    const resources = group.map(({ kind }) => resourceOf(kind)).sort();
    return `Kubernetes: no right to list ${truncateList(resources, 8)} ${describeWhere(group[0])}`;
  });
