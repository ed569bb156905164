/**
 * What is kept in memory of the stacks that the config doesn't list. They matter only if they have objects in a
 * namespace that this stack deletes, or record or depend on an object that it deletes. Other environments often use the same namespace names on other clusters, and only
 * the live cluster can tell, by UID. A few objects are enough for that, so a sample is kept, with names and UIDs alone.
 */
import type { StackView } from "../../../core/provider/provider.js";
import { valueAt } from "../../../core/state/properties.js";
import { packageOf, type Resource } from "../../../core/state/state.js";
import { isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { keyOf } from "../../../kubernetes/objects/objects.js";
import {
  isOwnable,
  namespaceOf,
  ownerUidsOf,
  recordedBy,
  recordedIn,
  recordFinder,
  type RecordedObject,
} from "./recorded-objects.js";

/** Entries kept for each provider resource, namespace and kind. More than one, as some may have been deleted by hand. */
const SAMPLE = 5;

export function selectRelated({ state }: StackView): (resource: Resource) => Resource | undefined {
  const owned = recordedIn(state).objects.filter((record) => isKind(record.kind, NAMESPACE) && isOwnable(record));
  const namespaces = new Set(owned.map(({ name }) => name));
  const deleted = recordedIn(state).objects.filter(({ onDestroy }) => onDestroy === "deleted");
  const find = recordFinder(deleted);
  const names = new Set(deleted.map(keyOf));
  const uids = new Set(deleted.map(({ uid }) => uid));
  const isShared = (record: RecordedObject): boolean =>
    (record.uid ? find({ ...record, uid: record.uid }) !== undefined : names.has(keyOf(record))) ||
    ownerUidsOf(record).some((uid) => uids.has(uid));
  const samples = new Map<string, Set<string>>();

  function isSampled(record: RecordedObject): boolean {
    const { resource, kind, name, onDestroy } = record;
    if (onDestroy === "read" || onDestroy === "patched") return false;
    if (!namespaces.has(namespaceOf(record))) return isShared(record);
    const key = `${resource.provider} ${namespaceOf(record)} ${kind.group}/${kind.name}`;
    const sample = samples.get(key) ?? new Set();
    if (sample.size < SAMPLE) samples.set(key, sample.add(name));
    return sample.has(name);
  }

  return (resource) => {
    if (deleted.length === 0 || !resource.custom || packageOf(resource) !== "kubernetes") return undefined;
    const sampled = recordedBy([resource]).objects.filter(isSampled);
    if (!sampled[0]) return undefined;
    const { urn, type, provider, retainOnDelete } = resource;
    return { urn, type, custom: true, provider, retainOnDelete, outputs: outputsFor(sampled[0], sampled) };
  };
}

/** The least outputs from which `recordedBy` reads these objects of one entry again. */
function outputsFor(
  { resource, release, kind, namespace, name, uid }: RecordedObject,
  all: readonly RecordedObject[],
): Resource["outputs"] {
  if (!release) {
    const ownerReferences = valueAt(resource.outputs, "metadata", "ownerReferences");
    return {
      apiVersion: resource.outputs?.apiVersion,
      kind: kind.name,
      metadata: { namespace, name, uid, ownerReferences },
    };
  }
  const resourceNames: Record<string, string[]> = {};
  for (const object of all) {
    const key = [object.kind.name, object.kind.group].filter(Boolean).join(".");
    (resourceNames[key] ??= []).push([object.namespace, object.name].filter(Boolean).join("/"));
  }
  return { name: release.name, namespace: release.namespace, resourceNames };
}
