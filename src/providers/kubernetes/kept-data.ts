/** Storage that outlives a stack. */
import { textAt, valueAt } from "../../core/state/properties.js";
import type { ProviderContext } from "../../core/provider/provider.js";
import { CLAIM, isKind, NAMESPACE, VOLUME } from "../../kubernetes/objects/kinds.js";
import { describe, keyOf } from "../../kubernetes/objects/objects.js";
import { ifAllowed } from "../../kubernetes/drain/scope.js";
import { listVolumes } from "../../kubernetes/objects/volumes.js";
import { mayOwn } from "./holdings.js";
import { clusterOf } from "./reach.js";
import type { Recorded } from "./records.js";
import type { Site } from "./sites.js";

const isStatefulSet = ({ kind }: Recorded): boolean => isKind(kind, { group: "apps", name: "StatefulSet" });

/** From the state alone, and from the volumes too where the cluster answers. */
export async function keptData({ records, live, endpoint }: Site, context: ProviderContext): Promise<string[]> {
  const objects = records.objects.filter(({ fate }) => fate === "deleted" || fate === "retained");
  const namespaces = new Set(objects.filter((it) => isKind(it.kind, NAMESPACE) && mayOwn(it)).map(({ name }) => name));
  const retaining = new Set(
    objects
      .filter(({ kind, resource }) => kind.name === "StorageClass" && resource.outputs?.reclaimPolicy === "Retain")
      .map(({ name }) => name),
  );
  const recorded = objects.flatMap((record) => whyKept(record, namespaces, retaining) ?? []);
  if (!live) return recorded;

  const { client } = clusterOf(live.link, context);
  const volumes = await context.once(`kubernetes volumes ${endpoint.url}`, () =>
    ifAllowed(listVolumes(client), { report: () => {} }),
  );
  const claims = new Set(objects.filter(({ kind }) => isKind(kind, CLAIM)).map(keyOf));
  const retained = (volumes ?? []).filter(
    ({ claim, deletes }) => !deletes && claim && (namespaces.has(claim.namespace ?? "") || claims.has(keyOf(claim))),
  );
  const held = live.holdings.owned.map(({ record }) => record);
  const keptByHelm = objects
    .filter((it) => it.release && isKind(it.kind, CLAIM) && !namespaces.has(it.namespace ?? ""))
    .filter((it) => !held.includes(it) && !live.holdings.absent.includes(it));
  return [
    ...new Set([
      ...recorded,
      ...retained.map(({ object }) => `${describe(object)} (Retain)`),
      ...keptByHelm.map((record) => `${describe(record)} (kept by Helm)`),
    ]),
  ];
}

function whyKept(
  record: Recorded,
  namespaces: ReadonlySet<string>,
  retaining: ReadonlySet<string>,
): string | undefined {
  const spec = valueAt(record.resource.outputs, "spec");
  if (isKind(record.kind, VOLUME)) {
    return textAt(spec, "persistentVolumeReclaimPolicy") === "Delete" ? undefined : `${describe(record)} (Retain)`;
  }
  const templates = isStatefulSet(record) ? valueAt(spec, "volumeClaimTemplates") : undefined;
  const specs = Array.isArray(templates) ? templates.map((it) => valueAt(it, "spec")) : [];
  const classes = (isKind(record.kind, CLAIM) ? [spec] : specs).map((it) => textAt(it, "storageClassName") ?? "");
  const retainingClass = classes.find((name) => retaining.has(name));
  if (retainingClass) return `the volumes of ${describe(record)} (StorageClass ${retainingClass} retains them)`;
  const cleansUp = textAt(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") === "Delete";
  return specs.length > 0 && !cleansUp && !namespaces.has(record.namespace ?? "")
    ? `the claims of ${describe(record)} (its namespace stays)`
    : undefined;
}
