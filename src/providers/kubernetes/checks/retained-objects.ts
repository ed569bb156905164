/**
 * What becomes of the objects that a stack retains, by `retainOnDelete` or by Helm's keep policy. Kubernetes deletes one
 * anyway with its namespace, CRD, owner or cluster, and a `Delete` volume with its claim. The plan announces each.
 */
import type { DestroyContext, ProviderContext, ProviderPlan } from "../../../core/provider/provider.js";
import { CLAIM, CRD, isContainer, isKind, NAMESPACE, VOLUME } from "../../../kubernetes/objects/kinds.js";
import { describe, type Named } from "../../../kubernetes/objects/objects.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { containingNamespace, crdNameOf, deletedContainers, matchLiveObjects } from "../cluster/live-objects.js";
import { recordsOfOthers } from "../cluster/other-stacks.js";
import { isOwnable, matcherOf, urnOf, type RecordedObject } from "../state/recorded-objects.js";
import { volumesOf } from "./kept-data.js";

export interface RetentionInput {
  readonly group: LiveResources;
  readonly sameCluster: readonly LiveResources[];
  /** The cluster itself is deleted in this run. */
  readonly clusterEnds: boolean;
}

export async function checkRetained(
  input: RetentionInput,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  const { recorded, live } = input.group;
  const retained = recorded.objects.filter(
    ({ onDestroy, resource }) => onDestroy === "retained" || (onDestroy === "patched" && resource.retainOnDelete),
  );
  const releases = recorded.releases.filter(({ resource }) => resource.retainOnDelete);
  if (retained.length + releases.length === 0) return {};

  // A retained release is lost with the revision that Helm stores in its namespace.
  const revisions = releases.map(({ resource, namespace, name }): RecordedObject => {
    return { resource, namespace, name, kind: { group: "", name: "Secret" }, onDestroy: "retained" };
  });
  const deletedWith = await lossFinder(input, [...retained, ...revisions], destroy, context);
  const lost = [...retained, ...revisions].filter((record) => record.resource.retainOnDelete && deletedWith(record));
  const absent = new Set(live.objects.absent);
  const keptByHelm = retained.filter((record) => !record.resource.retainOnDelete && !absent.has(record));
  const policy = ({ release }: RecordedObject): string => `Helm release ${release?.name} has the keep policy for it`;
  return {
    deletedWithContainer: [...new Set(lost.map(urnOf))],
    retained: keptByHelm
      .filter((record) => !deletedWith(record))
      .map((record) => ({ object: describe(record), reason: policy(record) })),
    lost: keptByHelm.filter(deletedWith).map((record) => ({
      object: describe(record),
      reason: `${policy(record)}, but it is deleted with ${deletedWith(record)}`,
    })),
  };
}

/** Resolves to a function that names what a retained object is deleted with, if anything. */
async function lossFinder(
  { group, sameCluster, clusterEnds }: RetentionInput,
  retained: readonly RecordedObject[],
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<(record: RecordedObject) => string | undefined> {
  const { api, objects } = group.live;
  const ofOtherStacks = recordsOfOthers(destroy, "earlier", "alongside", "later").filter(isOwnable);
  const containerNames = new Set(retained.flatMap((record) => [record.namespace, crdNameOf(api, record)]));
  const candidates = ofOtherStacks.filter((record) => isContainer(record) && containerNames.has(record.name));
  const matches = [
    ...sameCluster.map(({ live }) => live.objects),
    // Another stack's container that is absent here may be in another cluster.
    { ...(await matchLiveObjects(clusterOf(api, context), candidates)), absent: [] },
  ];
  const namesOf = (kind: typeof CRD): Set<string | undefined> =>
    new Set(matches.flatMap((it) => deletedContainers(it, kind)).map(({ name }) => name));
  const [namespaces, crds] = [namesOf(NAMESPACE), namesOf(CRD)];

  const deleted = [...sameCluster.flatMap(({ recorded }) => recorded.objects.filter(isOwnable)), ...ofOtherStacks];
  const deletedUids = new Set(deleted.flatMap(({ uid }) => uid ?? []));
  const isDeleted = matcherOf(deleted);
  const liveObjects = new Map(objects.same.map(({ record, object }) => [record, object]));
  const volumes = retained.some(({ kind }) => isKind(kind, VOLUME)) ? await volumesOf(api, context) : [];
  const deletedClaimOf = ({ name }: Named): Named | undefined => {
    const claim = volumes.find(({ object, deletes }) => deletes && object.name === name)?.claim;
    return claim && (namespaces.has(claim.namespace) || isDeleted(claim)) ? claim : undefined;
  };

  return (record) => {
    const [namespace, crd] = [containingNamespace(api, record), crdNameOf(api, record)];
    if (namespaces.has(namespace)) return `Namespace ${namespace}`;
    if (crds.has(crd)) return `CustomResourceDefinition ${crd}`;
    if (record.uid && deletedUids.has(record.uid)) return "another entry for the same object";
    const owner = liveObjects.get(record)?.owner;
    if (owner && deletedUids.has(owner.uid)) return `its owner, ${owner.kind} ${owner.name}`;
    const claim = isKind(record.kind, VOLUME) ? deletedClaimOf(record) : undefined;
    if (claim) return describe(claim);
    // A retained claim or volume stands for a disk, which outlives the cluster.
    return clusterEnds && !isKind(record.kind, CLAIM) && !isKind(record.kind, VOLUME) ? "its cluster" : undefined;
  };
}
