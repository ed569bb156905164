/** The steps that drain a cluster which this run deletes: all that would outlive it in the cloud, whoever made it. */
import { normalizeAddress } from "../../../core/endpoints/address.js";
import type { ProviderStep } from "../../../core/provider/provider.js";
import { withDependencies } from "../../../core/state/dependencies.js";
import { isDeleted, resourcesOf, type State } from "../../../core/state/state.js";
import type { Cluster } from "../../../kubernetes/client/discovery.js";
import { drainScope } from "../../../kubernetes/drain/drain.js";
import { previewDrain } from "../../../kubernetes/drain/preview.js";
import { isInScope, type DrainScope } from "../../../kubernetes/drain/scope.js";
import { isNodeController, nodeRankOf, WAVE_TITLES, type Wave } from "../../../kubernetes/drain/waves.js";
import { CLAIM, isKind } from "../../../kubernetes/objects/kinds.js";
import { accessOf, clusterOf, connect, isFailure, kubeconfigText, selectionOf } from "../cluster/connection.js";
import { mayBeSameCluster, sharesAddress, type ClusterApi } from "../cluster/connection.js";
import { clusterResourcesOf } from "../cluster/cluster-resources.js";
import { matchLiveObjects } from "../cluster/live-objects.js";
import { deletedByEarlierStacks, recordsOfOthers, withNamespaceContents } from "../cluster/other-stacks.js";
import { dependentsOf, entriesNeedingTheirObject } from "../state/drain-order.js";
import {
  clusterProviders,
  isWorkload,
  matcherOf,
  recordedIn,
  urnOf,
  type ObjectMatcher,
  type RecordedObject,
} from "../state/recorded-objects.js";
import type { StackDrain } from "./drain-stack.js";
import type { Planning } from "./planning.js";

/** Objects of later stacks that are looked up, to learn whether they are in this cluster. */
const SAMPLE = 20;

/** Whether this run deletes the cluster. A state names its cluster by address, which must then lead to just one. */
export async function clusterEnds(api: ClusterApi, { destroy, context }: Planning): Promise<boolean> {
  const { server } = api.connection.access.cluster;
  if (!destroy.ends(server)) return false;
  if (!(await sharesAddress(api, context))) return true;
  const cause = "several clusters answer at that address, and the state doesn't say which of them it deletes";
  context.report({ notChecked: [`the load balancers and volumes of the whole cluster at ${server}: ${cause}`] });
  return false;
}

/** It follows the stack's own drain there. Later stacks' objects are left to their own drains. */
export async function planClusterDrain(
  api: ClusterApi,
  { scope: own, deletes, targets: ownTargets }: Pick<StackDrain, "scope" | "deletes" | "targets">,
  planning: Planning,
): Promise<ProviderStep[]> {
  const { stack, destroy, context } = planning;
  const cluster = clusterOf(api, context);
  const ours = recordedIn(stack.state).objects;
  const later = recordsOfOthers(destroy, "later");
  const { has: goesLater } = await withNamespaceContents(api, later, context);
  const isRetainedClaim = await retainedClaims(cluster, [...ours, ...recordsOfOthers(destroy, "earlier", "alongside")]);
  const nodes = runsKarpenter(ours) || !(await hasWorkloads(cluster, later));
  const scope: DrainScope = {
    ...own,
    stack: stack.name,
    clusterEnds: true,
    cluster: { nodes, sweepsVolume: (id) => destroy.sweepsVolume(id) },
    spares: (object) => !isInScope(own, object) && (goesLater(object) || isRetainedClaim(object)),
  };
  // The stack's own namespaces have been previewed in full.
  const elsewhere = { ...scope, namespaces: new Set<string>() };
  const deletedEarlier = await deletedByEarlierStacks(api, destroy, context);
  const { targets, deletions, details } = await previewDrain(cluster, elsewhere, context, deletedEarlier);
  const judged = new Set([...ownTargets, ...targets].map(({ object }) => object.uid));
  const step = (what: string, through?: Wave): ProviderStep => ({
    kind: "drain",
    title: `drain the ${what} of the whole cluster at ${cluster.client.server}`,
    details,
    clusterWide: true,
    destroyFirst: entriesNeedingTheirObject(ours, deletions),
    deletes,
    run: (task) => drainScope({ cluster: clusterOf(api, task), scope, context: task }, { through, judged }),
  });
  const beforeNodes = deletions.some(({ wave }) => wave === "nodes") ? await entriesNeedingNodes(api, planning) : [];
  if (beforeNodes.length === 0) return [step(`load balancers${nodes ? ", volumes and nodes" : " and volumes"}`)];
  const isAboutNodes = (line: string): boolean => line.includes(WAVE_TITLES.nodes);
  return [
    { ...step("load balancers and volumes", "installers"), details: details.filter((it) => !isAboutNodes(it)) },
    { ...step("nodes"), details: details.filter(isAboutNodes), destroyFirst: beforeNodes },
  ];
}

/**
 * What Pulumi destroys while there are nodes: releases whose delete hooks run as pods, and all that depends on a node pool.
 * The nodes' controller and its dependencies must outlive the nodes, so they are left out.
 */
async function entriesNeedingNodes(api: ClusterApi, { stack, context }: Planning): Promise<string[]> {
  const resources = resourcesOf(stack.state);
  const { objects } = recordedIn(stack.state);
  const machines = objects.filter(({ kind }) => nodeRankOf(kind) !== undefined).map(urnOf);
  const controllers = objects.filter((it) => isWorkload(it) && isNodeController(it)).map(urnOf);
  const needed = withDependencies(resources, [...machines, ...controllers]);
  const releases = (await clusterResourcesOf(stack, context))
    .flatMap(({ live }) => (live && mayBeSameCluster(live.api, api) ? [...live.releases] : []))
    .filter(([, { hasDeleteHook }]) => hasDeleteHook !== false)
    .map(([release]) => urnOf(release));
  const wanted = new Set([...releases, ...dependentsOf(resources, machines)]);
  return resources.filter((it) => wanted.has(it.urn) && isDeleted(it) && !needed.has(it.urn)).map(({ urn }) => urn);
}

/** Claims that are `retainOnDelete`, or that Helm keeps. Deleting one would delete a disk that is meant to stay. */
async function retainedClaims(cluster: Cluster, records: readonly RecordedObject[]): Promise<ObjectMatcher> {
  const claims = records.filter(({ kind }) => isKind(kind, CLAIM));
  const { same } = await matchLiveObjects(
    cluster,
    claims.filter(({ release }) => release),
  );
  const keptByHelm = same.filter(({ helmPolicy }) => helmPolicy !== undefined).map(({ record }) => record);
  return matcherOf([...claims.filter(({ onDestroy }) => onDestroy === "retained"), ...keptByHelm]);
}

/** Nodes go as late as they can, but before the controller that has to terminate them. */
const runsKarpenter = (records: readonly RecordedObject[]): boolean =>
  records.some((record) => isWorkload(record) && isNodeController(record));

async function hasWorkloads(cluster: Cluster, records: readonly RecordedObject[]): Promise<boolean> {
  const workloads = records.filter((record) => isWorkload(record) && record.onDestroy === "deleted");
  return (await matchLiveObjects(cluster, workloads.slice(0, SAMPLE))).same.length > 0;
}

/** Kubeconfigs in a state, under the names that clouds and people give them: `kubeconfig`, `kubeConfigRaw`… */
export function kubeconfigsIn(state: State): string[] {
  const found = resourcesOf(state).flatMap(({ outputs = {} }) =>
    Object.entries(outputs).filter(([key]) => /kube_?config/i.test(key)),
  );
  // DigitalOcean lists its kubeconfigs.
  const values = found.flatMap(([, value]) =>
    Array.isArray(value) ? value.map((it: { rawConfig?: unknown } | null) => it?.rawConfig) : [value],
  );
  return [...new Set(values.flatMap((value) => kubeconfigText(value) ?? []))].filter((it) => it.includes("clusters"));
}

/** Drains for the clusters that this run deletes, where this stack deletes no object but holds a kubeconfig. */
export async function planDrainsOfUnusedClusters(
  usedUrls: readonly string[],
  planning: Planning,
): Promise<{ api: ClusterApi; scope: DrainScope; steps: ProviderStep[] }[]> {
  const { stack, destroy, context } = planning;
  if (destroy.earlierPhaseFollows) return [];
  const accesses = await Promise.all([
    ...clusterProviders(stack.state).map((provider) => accessOf(selectionOf(provider), stack, provider)),
    ...kubeconfigsIn(stack.state).map((kubeconfig) => accessOf({ kubeconfig }, stack)),
  ]);
  const planned = new Set(usedUrls.map(normalizeAddress));
  const failures = new Map<string, string>();
  const drains = [];
  for (const access of accesses) {
    if (access instanceof Error) continue;
    const { server } = access.cluster;
    if (planned.has(normalizeAddress(server)) || !destroy.ends(server)) continue;
    const api = await connect(access, context);
    if (isFailure(api)) {
      failures.set(server, api.reason);
      continue;
    }
    planned.add(normalizeAddress(server));
    failures.delete(server);
    if (!(await clusterEnds(api, planning))) continue;
    const scope = { namespaces: new Set<string>(), stack: stack.name, clusterEnds: true };
    drains.push({ api, scope, steps: await planClusterDrain(api, { scope, deletes: [], targets: [] }, planning) });
  }
  context.report({
    notChecked: [...failures].map(([server, reason]) => `the load balancers and volumes of ${server}: ${reason}`),
  });
  return drains;
}
