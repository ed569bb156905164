/**
 * What is kept in memory of the stacks that the config doesn't list. They matter only if they have objects in a
 * namespace that this stack deletes. Other environments often use the same namespace names on other clusters, and only
 * the live cluster can tell, by UID. A few objects are enough for that, so a sample is kept, with names and UIDs alone.
 */
import type { StackView } from "../../../core/provider/provider.js";
import { packageOf, type Resource } from "../../../core/state/state.js";
import { isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { isOwnable, namespaceOf, recordedBy, recordedIn, type RecordedObject } from "./recorded-objects.js";

/** Entries kept for each provider resource, namespace and kind. More than one, as some may have been deleted by hand. */
const SAMPLE = 5;

export function selectRelated({ state }: StackView): (resource: Resource) => Resource | undefined {
  const owned = recordedIn(state).objects.filter((record) => isKind(record.kind, NAMESPACE) && isOwnable(record));
  const namespaces = new Set(owned.map(({ name }) => name));
  const samples = new Map<string, Set<string>>();

  function isSampled(record: RecordedObject): boolean {
    const { resource, kind, name, onDestroy } = record;
    if (!namespaces.has(namespaceOf(record)) || onDestroy === "read" || onDestroy === "patched") return false;
    const key = `${resource.provider} ${namespaceOf(record)} ${kind.group}/${kind.name}`;
    const names = samples.get(key) ?? new Set();
    if (names.size < SAMPLE) samples.set(key, names.add(name));
    return names.has(name);
  }

  return (resource) => {
    if (namespaces.size === 0 || !resource.custom || packageOf(resource) !== "kubernetes") return undefined;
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
  if (!release)
    return { apiVersion: resource.outputs?.apiVersion, kind: kind.name, metadata: { namespace, name, uid } };
  const resourceNames: Record<string, string[]> = {};
  for (const object of all) {
    const key = [object.kind.name, object.kind.group].filter(Boolean).join(".");
    (resourceNames[key] ??= []).push([object.namespace, object.name].filter(Boolean).join("/"));
  }
  return { name: release.name, namespace: release.namespace, resourceNames };
}
