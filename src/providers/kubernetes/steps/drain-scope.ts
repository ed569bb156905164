/** The scope of a stack's drain: what its state, and the rest of the run, tell the drain about each object. */
import { withDependencies } from "../../../core/state/dependencies.js";
import { hasDeleteHook, resourcesOf, type Resource } from "../../../core/state/state.js";
import { findKind } from "../../../kubernetes/client/discovery.js";
import type { DrainScope } from "../../../kubernetes/drain/scope.js";
import { isNeverDrained, nodeRankOf } from "../../../kubernetes/drain/waves.js";
import { CLAIM, isKind } from "../../../kubernetes/objects/kinds.js";
import { keyOf, type KubeObject } from "../../../kubernetes/objects/objects.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { containingNamespace, drainScopeOf } from "../cluster/live-objects.js";
import { recordsOfOthers, withNamespaceContents } from "../cluster/other-stacks.js";
import { dependentFinder, ranksOf } from "../state/drain-order.js";
import {
  isOwnable,
  isWorkload,
  matcherOf,
  propagationOf,
  recordFinder,
  urnOf,
  type Recorded,
} from "../state/recorded-objects.js";
import type { Planning } from "./planning.js";

export interface StackDrainInput {
  readonly group: LiveResources;
  /** The stack's groups in the same cluster, this one included, in the order in which they are drained. */
  readonly sameCluster: readonly LiveResources[];
  /** The cluster itself is deleted in this run. */
  readonly clusterEnds: boolean;
  /** URNs of the entries that the rights of any of those groups come from. */
  readonly access: ReadonlySet<string>;
}

export async function stackScopeOf(
  input: StackDrainInput,
  inCluster: Recorded,
  planning: Planning,
): Promise<DrainScope> {
  const { group, sameCluster, clusterEnds } = input;
  const { stack, destroy, context } = planning;
  const { api } = group.live;
  const resources = resourcesOf(stack.state);
  // A claim in another connection's namespace is left to that namespace's drain, which may delete the pods there.
  const others = drainScopeOf(sameCluster.filter((it) => it !== group).flatMap(({ live }) => live.objects.owned));
  const owned = group.live.objects.owned.filter(
    ({ object }) => !(isKind(object.kind, CLAIM) && others.namespaces.has(object.namespace ?? "")),
  );
  const inRun = [...inCluster.objects, ...recordsOfOthers(destroy, "earlier", "alongside", "later")];
  const deleted = inRun.filter(isOwnable);
  const deletedKeys = new Set(deleted.map((it) => keyOf({ ...it, namespace: containingNamespace(api, it) })));
  const { namespaces } = await withNamespaceContents(api, deleted, context);
  const findRecord = recordFinder(inCluster.objects.filter(({ onDestroy }) => onDestroy === "deleted"));
  return {
    ...drainScopeOf(owned),
    stack: stack.name,
    clusterEnds,
    destroysStack: stackMatcher(planning),
    deletedInRun: (object) => namespaces.has(object.namespace ?? "") || deletedKeys.has(keyOf(object)),
    retains: matcherOf(inRun.filter(({ onDestroy }) => onDestroy === "retained")),
    rankOf: ranksOf(resources, inCluster.objects),
    dependentsOf: dependentFinder(resources, inCluster.objects, deletableDependents(input, resources)),
    propagationOf(object) {
      const record = findRecord(object);
      return record && propagationOf(record);
    },
  };
}

/**
 * The objects that the drain deletes when they depend on one of its targets, by URN. Claims and nodes have waves of their
 * own. In a cluster that goes, any workload may be a controller that the drain of the whole cluster needs, so workloads
 * stay until then, with their rights and all that they depend on.
 */
function deletableDependents(
  { group, clusterEnds, access }: StackDrainInput,
  resources: readonly Resource[],
): Map<string, KubeObject> {
  const { objects } = group.recorded;
  const controllers = objects.filter(
    (it) => clusterEnds && (isWorkload(it) || it.kind.group === "rbac.authorization.k8s.io"),
  );
  const staying = withDependencies(resources, [...access, ...controllers.map(urnOf)]);
  const found = new Map<string, KubeObject>();
  for (const record of objects.filter(isOwnable)) {
    const { resource, namespace, name, uid } = record;
    const kind = findKind(group.live.api, record.kind.group, record.kind.name);
    if (!kind || !uid || staying.has(resource.urn) || hasDeleteHook(resource) || resource.delete) continue;
    if (isNeverDrained(kind) || isKind(kind, CLAIM) || nodeRankOf(kind) !== undefined) continue;
    found.set(resource.urn, { kind, namespace, name, uid, finalizers: [], terminating: false });
  }
  return found;
}

/** Pulumi Cloud is known by the address of its console, and by that of its API. */
const normalizeBackend = (url: string): string =>
  url.replace(/^https:\/\/(app|api)\./, "https://").replace(/\/*(\?.*)?$/, "");

/** Whether a stack, as an operator names it, goes in this run. A name without a project needs the operator to know that. */
export function stackMatcher({ stack, destroy }: Planning): NonNullable<DrainScope["destroysStack"]> {
  const going = [stack, ...destroy.otherStacks.filter(({ goes }) => goes !== "never")].map(({ name }) =>
    name.split("/"),
  );
  const backends = destroy.backends.map(normalizeBackend);
  return ({ name, project: known, backend }) => {
    if (backend && !backends.includes(normalizeBackend(backend))) return false;
    const parts = name.split("/");
    const [organization, project] = [parts.length > 1 ? parts[0] : undefined, parts.length > 2 ? parts[1] : known];
    return going.some((it) => (organization ?? it[0]) === it[0] && project === it[1] && parts.at(-1) === it[2]);
  };
}
