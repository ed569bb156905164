/** The facts about one stack: the clusters that it uses, and the namespaces and CRDs that it owns or has objects in. */
import type { Facts, ProviderContext, StackView } from "../../core/provider/provider.js";
import { CRD, isContainer, isCustom, isKind, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { keptData } from "./checks/kept-data.js";
import { clusterResourcesOf, type ClusterResources } from "./cluster/cluster-resources.js";
import { crdNameOf } from "./cluster/live-objects.js";
import { isOwnable, recordedIn } from "./state/recorded-objects.js";

export async function inspect(stack: StackView, context: ProviderContext): Promise<Facts> {
  const groups = (await clusterResourcesOf(stack, context)).filter(({ needsCluster }) => needsCluster);
  const kept = await Promise.all(groups.map((group) => keptData(group, recordedIn(stack.state).objects, context)));
  return {
    uses: groups.map(({ endpoint }) => endpoint),
    owns: groups.flatMap((group) => containerKeys(ownedContainers(group), group, "owner")),
    inhabits: groups.flatMap((group) => containerKeys(inhabitedContainers(group), group, "inhabitant")),
    keepsData: kept.flat(),
    blockers: groups.flatMap(({ facts }) => facts.blockers ?? []),
    warnings: groups.flatMap(({ facts }) => facts.warnings ?? []),
    notChecked: groups.flatMap(({ facts }) => facts.notChecked ?? []),
    settings: Object.fromEntries(groups.flatMap(({ facts }) => Object.entries(facts.settings ?? {}))),
  };
}

/**
 * The core orders two stacks when an inhabitant's key equals an owner's. The keys are chosen so that this happens for
 * equal cluster UIDs where both sides know theirs, and for equal routes where either doesn't.
 */
function containerKeys(
  containers: string[],
  { route, live }: ClusterResources,
  role: "owner" | "inhabitant",
): string[] {
  const uid = live?.api.clusterUid;
  const byRoute = `at ${route}`;
  const ownerUnidentified = `at ${route} (its owner can't read the cluster's UID)`;
  const places = {
    owner: uid ? [`of cluster ${uid}`, byRoute] : [byRoute, ownerUnidentified],
    inhabitant: uid ? [`of cluster ${uid}`, ownerUnidentified] : [byRoute],
  };
  return [...new Set(containers)].flatMap((container) => places[role].map((place) => `${container} ${place}`));
}

function ownedContainers({ live, recorded }: ClusterResources): string[] {
  const owned = live?.objects.owned.map(({ record }) => record) ?? recorded.objects.filter(isOwnable);
  return owned.filter(isContainer).map(({ kind, name }) => `${isKind(kind, CRD) ? "CRD" : "namespace"} ${name}`);
}

function inhabitedContainers({ live, recorded: { objects, releases } }: ClusterResources): string[] {
  const managed = objects.filter(({ onDestroy }) => onDestroy !== "read");
  // Undoing a patch would re-create its namespace, so the patch has to go first.
  const patched = managed.filter(({ onDestroy, kind }) => onDestroy === "patched" && isKind(kind, NAMESPACE));
  const namespaces = [...[...managed, ...releases].map((it) => it.namespace), ...patched.map(({ name }) => name)];
  const crds = managed.filter(({ kind }) => isCustom(kind)).map((record) => live && crdNameOf(live.api, record));
  return [
    ...namespaces.flatMap((name) => (name ? `namespace ${name}` : [])),
    ...crds.flatMap((name) => (name ? `CRD ${name}` : [])),
  ];
}
