/** Finds storage that outlives a stack. */
import { messageOf } from "../../../core/errors.js";
import type { ProviderContext } from "../../../core/provider/provider.js";
import { textAt, valueAt } from "../../../core/state/properties.js";
import { findKind } from "../../../kubernetes/client/discovery.js";
import { ifAllowed } from "../../../kubernetes/drain/scope.js";
import { CLAIM, isKind, NAMESPACE, VOLUME } from "../../../kubernetes/objects/kinds.js";
import { describe, keyOf, read } from "../../../kubernetes/objects/objects.js";
import { listVolumes, type Volume } from "../../../kubernetes/objects/volumes.js";
import type { ClusterResources } from "../cluster/cluster-resources.js";
import { clusterOf, type ClusterApi } from "../cluster/connection.js";
import { isOwnable, type RecordedObject } from "../state/recorded-objects.js";

const isStatefulSet = ({ kind }: RecordedObject): boolean => isKind(kind, { group: "apps", name: "StatefulSet" });

/** The cluster's volumes before the destroy; none without the right to list them. */
export const volumesOf = (api: ClusterApi, context: ProviderContext): Promise<Volume[]> =>
  context.once(
    `kubernetes volumes ${api.key}`,
    async () => (await ifAllowed(listVolumes(clusterOf(api, context).client), { report: () => {} })) ?? [],
  );

/** From the state alone, and from the live volumes too where the cluster answers. */
export async function keptData(
  { recorded, live }: ClusterResources,
  stackObjects: readonly RecordedObject[],
  context: ProviderContext,
): Promise<string[]> {
  const objects = recorded.objects.filter(({ onDestroy }) => onDestroy === "deleted" || onDestroy === "retained");
  const namespaces = new Set(objects.filter((it) => isKind(it.kind, NAMESPACE) && isOwnable(it)).map((it) => it.name));
  // Another provider of the stack may have made the class.
  const retainingClasses = new Set(
    stackObjects
      .filter(({ kind, resource }) => kind.name === "StorageClass" && resource.outputs?.reclaimPolicy === "Retain")
      .map(({ name }) => name),
  );
  const fromState = objects.flatMap(
    (record) => whyKept(record, record.resource.outputs, namespaces, retainingClasses) ?? [],
  );
  if (!live) return fromState;

  const claims = new Set(objects.filter(({ kind }) => isKind(kind, CLAIM)).map(keyOf));
  const retainedVolumes = (await volumesOf(live.api, context)).filter(
    ({ claim, deletes }) => !deletes && claim && (namespaces.has(claim.namespace ?? "") || claims.has(keyOf(claim))),
  );
  const going = new Set([...live.objects.owned.map(({ record }) => record), ...live.objects.absent]);
  const keptByHelm = objects.filter(
    (it) => it.release && isKind(it.kind, CLAIM) && !namespaces.has(it.namespace ?? "") && !going.has(it),
  );
  // The state has only the names of a release's objects.
  const cluster = clusterOf(live.api, context);
  const ofReleases = objects
    .filter((it) => it.release && isStatefulSet(it))
    .map(async (record) => {
      const kind = findKind(cluster, record.kind.group, record.kind.name);
      try {
        return (
          (kind && whyKept(record, await read(cluster.client, { ...record, kind }), namespaces, retainingClasses)) ?? []
        );
      } catch (error) {
        context.signal.throwIfAborted();
        return namespaces.has(record.namespace ?? "") ? [] : `any claims of ${describe(record)} (${messageOf(error)})`;
      }
    });
  return [
    ...new Set([
      ...fromState,
      ...(await Promise.all(ofReleases)).flat(),
      ...retainedVolumes.map(({ object }) => `${describe(object)} (Retain)`),
      ...keptByHelm.map((record) => `${describe(record)} (kept by Helm)`),
    ]),
  ];
}

function whyKept(
  record: RecordedObject,
  manifest: unknown,
  deletedNamespaces: ReadonlySet<string>,
  retainingClasses: ReadonlySet<string>,
): string | undefined {
  const spec = valueAt(manifest, "spec");
  if (isKind(record.kind, VOLUME)) {
    return textAt(spec, "persistentVolumeReclaimPolicy") === "Delete" ? undefined : `${describe(record)} (Retain)`;
  }
  const templates = isStatefulSet(record) ? valueAt(spec, "volumeClaimTemplates") : undefined;
  const specs = Array.isArray(templates) ? templates.map((it) => valueAt(it, "spec")) : [];
  const classes = (isKind(record.kind, CLAIM) ? [spec] : specs).map((it) => textAt(it, "storageClassName") ?? "");
  const retainingClass = classes.find((name) => retainingClasses.has(name));
  if (retainingClass) return `the volumes of ${describe(record)} (StorageClass ${retainingClass} retains them)`;
  const deletesClaims = textAt(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") === "Delete";
  return specs.length > 0 && !deletesClaims && !deletedNamespaces.has(record.namespace ?? "")
    ? `the claims of ${describe(record)} (its namespace stays)`
    : undefined;
}
