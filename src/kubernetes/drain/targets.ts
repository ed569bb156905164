/** Lists the objects in a drain's scope that need a controller's help to go, each with its wave. */
import { messageOf, type Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { truncateList } from "../../core/text.js";
import { isForbidden } from "../client/client.js";
import { resourceOf, type Cluster, type Kind } from "../client/discovery.js";
import { CLAIM, isCustom, isKind, NAMESPACE, SERVICE } from "../objects/kinds.js";
import { keyOf, list, listIfFew, objectOf, type KubeObject, type Manifest, type Named } from "../objects/objects.js";
import { ownerLookup, type OwnerLookup } from "../objects/owners.js";
import { OPERATORS } from "./operators.js";
import { syncerOf } from "./gitops.js";
import { hostnamesOf } from "./dns-records.js";
import {
  cleanupFinalizersOf,
  externalResourcesOf,
  isCloudKind,
  isIngressOrGateway,
  isNodeController,
  isRoute,
  NODE_PROVISIONERS,
  nodeRankOf,
  waveOf,
  type Wave,
} from "./waves.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";
import { mountsOf } from "../objects/volumes.js";

export interface DrainTarget {
  readonly object: KubeObject;
  /** Nearest first. */
  readonly owners: readonly KubeObject[];
  /** Undefined for an instance of a CRD in scope that needs no help. */
  readonly wave?: Wave;
  /** What is deleted outside the cluster when this object is. */
  readonly standsFor?: string;
  /** The annotation for which its controller will refuse to clean up. */
  readonly protection?: string;
  /** The names under which it may have DNS records. */
  readonly hostnames?: readonly string[];
  /** Objects that its controller needs in order to clean up. */
  readonly needs?: readonly Named[];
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

const MANY_NAMESPACES = 3;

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
  const hasPolicies = cluster.kinds.some(
    (kind) => only(kind) && externalResourcesOf({ kind, finalizers: [] })?.readsNamespace,
  );
  const namespaces = hasPolicies ? await ifAllowed(namespacesByName(cluster), context) : undefined;

  const pick = (kind: Kind, it: Manifest): Omit<DrainTarget, "owners"> | undefined =>
    targetOf(scope, kind, it, namespaces?.get(it.metadata.namespace));

  /** Most kinds have few objects in the whole cluster. Then one request answers for all the namespaces. */
  async function listEach(kind: Kind, queries: readonly ListQuery[]): Promise<Omit<DrainTarget, "owners">[]> {
    const wanted = new Set(queries.map(({ namespace }) => namespace));
    const all = wanted.size >= MANY_NAMESPACES ? await listIfFew(cluster.client, kind, needsSpec(kind)) : undefined;
    if (!all) return (await Promise.all(queries.map((query) => listTargets(query)))).flat();
    return all.filter(({ metadata }) => wanted.has(metadata.namespace)).flatMap((it) => pick(kind, it) ?? []);
  }

  /** Without the right to list across the cluster, it tries the `fallbacks`, which are narrower. */
  async function listTargets(
    query: ListQuery,
    fallbacks: readonly ListQuery[] = [],
  ): Promise<Omit<DrainTarget, "owners">[]> {
    const { kind, namespace } = query;
    try {
      return await list(cluster.client, kind, { namespace, whole: needsSpec(kind) }, (it) => pick(kind, it));
    } catch (error) {
      cluster.client.signal.throwIfAborted();
      if (isForbidden(error)) forbidden.push(query);
      else failures.push({ kind, blocker: listFailure(query, error) });
      return isForbidden(error) ? (await Promise.all(fallbacks.map((narrower) => listTargets(narrower)))).flat() : [];
    }
  }

  // A cluster-scoped or foreign custom resource may own cloud resources in any namespace.
  const mayOwnElsewhere = !!scope.crds?.size || [...(scope.objects?.values() ?? [])].some(({ kind }) => isCustom(kind));
  const found = await Promise.all(
    cluster.kinds
      .filter((kind) => kind.name !== "Event" && only(kind))
      .flatMap((kind) => {
        const queries = queriesFor(scope, kind);
        const everywhere =
          scope.crds?.has(resourceOf(kind)) ||
          (scope.cluster ? mayOutliveCluster(kind) : mayOwnElsewhere && isCloudKind(kind));
        return everywhere ? listTargets({ kind }, kind.namespaced ? queries : []) : listEach(kind, queries);
      }),
  );
  const targets: DrainTarget[] = [];
  await Promise.all(
    found.flat().map(async (target) => {
      const owners = await ownersOf(target.object);
      const chain = [target.object, ...owners];
      if (chain.some((it) => scope.spares?.(it))) return;
      if (scope.cluster || chain.some((it) => isInScope(scope, it))) targets.push({ ...target, owners });
    }),
  );
  if (forbidden.length > 0) context.report({ notChecked: missingListRights(forbidden) });
  const inUse = scope.spares && (await ifAllowed(claimsOfSparedPods(cluster, scope, targets, ownersOf), context));
  return { targets: withNeedsKept(targets.filter(({ object }) => !inUse?.has(keyOf(object)))), failures };
}

const namespacesByName = async ({ client }: Cluster): Promise<Map<string | undefined, Manifest>> =>
  new Map(await list(client, NAMESPACE, {}, (it) => [it.metadata.name, it] as const));

/** What a cleanup needs, such as its credentials, goes in no earlier wave than the object that needs it. */
function withNeedsKept(targets: DrainTarget[]): DrainTarget[] {
  const waves = new Map(targets.flatMap(({ needs = [], wave }) => needs.map((it) => [keyOf(it), wave] as const)));
  if (waves.size === 0) return targets;
  return targets.map((it) => ({ ...it, wave: waves.get(keyOf(it.object)) ?? it.wave }));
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
  isRoute(kind) ||
  isCloudKind(kind) ||
  nodeRankOf(kind) !== undefined;

function queriesFor(scope: DrainScope, kind: Kind): ListQuery[] {
  const namespaces = new Set<string | undefined>(kind.namespaced ? scope.namespaces : []);
  for (const object of scope.objects?.values() ?? []) if (isKind(object.kind, kind)) namespaces.add(object.namespace);
  return [...namespaces].map((namespace) => ({ kind, namespace }));
}

const mayHaveHostnames = (kind: Kind): boolean => isKind(kind, SERVICE) || isIngressOrGateway(kind) || isRoute(kind);

/** For all other kinds, the metadata is enough. */
const needsSpec = (kind: Kind): boolean =>
  mayHaveHostnames(kind) ||
  nodeRankOf(kind) !== undefined ||
  syncerOf(kind) !== undefined ||
  externalResourcesOf({ kind, finalizers: [] }) !== undefined;

function targetOf(
  scope: DrainScope,
  kind: Kind,
  manifest: Service,
  namespace?: Manifest,
): Omit<DrainTarget, "owners"> | undefined {
  const object = objectOf(kind, manifest);
  const isLoadBalancer = isKind(kind, SERVICE) && manifest.spec?.type === "LoadBalancer";
  const wave = waveOf(object, isLoadBalancer);
  const standsFor = externalResourcesOf(object)?.deletes(manifest, kind, namespace);
  const protection =
    cleanupFinalizersOf(object).length > 0 && OPERATORS.map((it) => it.protectionOf?.(manifest)).find(Boolean);
  const sync = syncerOf(kind)?.read(manifest, kind);
  const runsNodeController = wave === "installers" && [object, ...(sync?.inventory ?? [])].some(isNodeController);
  const target = {
    object,
    wave: runsNodeController ? ("nodes" as const) : wave,
    ...(standsFor && { standsFor }),
    ...(protection && { protection }),
    ...(mayHaveHostnames(kind) && { hostnames: hostnamesOf(manifest) }),
    ...(sync && { needs: sync.needs }),
  };
  if (isInScope(scope, object)) return wave || scope.crds?.has(resourceOf(kind)) ? target : undefined;
  if (isCloudKind(kind)) return standsFor ? target : undefined;
  if (!scope.cluster || !mayOutliveCluster(kind) || (isKind(kind, SERVICE) && !isLoadBalancer)) return undefined;
  if (wave !== "nodes") return target;
  return scope.cluster.nodes && !NODE_PROVISIONERS.some((it) => it.goesWithCluster(manifest, kind))
    ? target
    : undefined;
}

/** The caller declared it, or one of its owners. */
export const isDeclared = (scope: DrainScope, target: DrainTarget): boolean =>
  withOwners(target).some((it) => scope.rankOf?.(it) !== undefined);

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
