/** What a state records of Kubernetes objects and Helm releases. A value that is still sealed reads as missing. */
import { textAt, valueAt } from "../../../core/state/properties.js";
import { isProvider, packageOf, providerOf, resourcesOf } from "../../../core/state/state.js";
import type { Resource, State } from "../../../core/state/state.js";
import { groupOf } from "../../../kubernetes/client/discovery.js";
import { isContainer, isKind, isSystemNamespace, NAMESPACE, type KindName } from "../../../kubernetes/objects/kinds.js";
import { keyOf, type Named, type Propagation } from "../../../kubernetes/objects/objects.js";

export interface HelmRelease {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name: string;
}

export interface RecordedObject extends Named {
  /** Its own entry in the state, or its release's. */
  readonly resource: Resource;
  /** What a destroy does to the object. `retained` covers `retainOnDelete`, and Helm's keep policy once that is read. */
  readonly onDestroy: "deleted" | "retained" | "read" | "patched";
  /** Helm records none. */
  readonly uid?: string;
  readonly release?: HelmRelease;
}

export interface Recorded {
  readonly objects: readonly RecordedObject[];
  readonly releases: readonly HelmRelease[];
}

export const RELEASE_TYPE = "kubernetes:helm.sh/v3:Release";

export const urnOf = ({ resource }: RecordedObject | HelmRelease): string => resource.urn;

/** The namespace that the object is in, or that it is itself. Empty for any other cluster-scoped object. */
export const namespaceOf = ({ kind, namespace, name }: Named): string =>
  (isKind(kind, NAMESPACE) ? name : namespace) ?? "";

/** The provider resources that talk to a cluster, rather than write files. */
export const clusterProviders = (state: State): Resource[] =>
  resourcesOf(state).filter(
    (it) => isProvider(it) && packageOf(it) === "kubernetes" && !textAt(it.inputs, "renderYamlToDirectory"),
  );

const cache = new WeakMap<State, Recorded>();

/** `providers` narrows it to what the provider resources with those URNs manage. */
export function recordedIn(state: State, providers?: readonly string[]): Recorded {
  if (!cache.has(state)) {
    const urns = new Set(clusterProviders(state).map(({ urn }) => urn));
    cache.set(state, recordedBy(resourcesOf(state).filter((it) => it.custom && urns.has(providerOf(it) ?? ""))));
  }
  const all = cache.get(state) as Recorded;
  if (!providers) return all;
  const isManaged = ({ resource }: { resource: Resource }): boolean => providers.includes(providerOf(resource) ?? "");
  return { objects: all.objects.filter(isManaged), releases: all.releases.filter(isManaged) };
}

/** What these entries of the Kubernetes package stand for. */
export function recordedBy(resources: readonly Resource[]): Recorded {
  const releases = resources.flatMap(releaseOf);
  return { objects: [...resources.flatMap(objectOf), ...releases.flatMap(objectsOfRelease)], releases };
}

export const mergeRecorded = (all: readonly Recorded[]): Recorded => ({
  objects: all.flatMap(({ objects }) => objects),
  releases: all.flatMap(({ releases }) => releases),
});

function onDestroyOf(resource: Resource, kind?: string): RecordedObject["onDestroy"] {
  if (resource.external) return "read";
  if (resource.type.endsWith(`:${kind}Patch`)) return "patched";
  return resource.retainOnDelete ? "retained" : "deleted";
}

function objectOf(resource: Resource): RecordedObject[] {
  const { outputs } = resource;
  const [kind, name] = [textAt(outputs, "kind"), textAt(outputs, "metadata", "name")];
  if (!kind || !name) return [];
  return [
    {
      resource,
      onDestroy: onDestroyOf(resource, kind),
      kind: { group: groupOf(textAt(outputs, "apiVersion") ?? ""), name: kind },
      namespace: textAt(outputs, "metadata", "namespace"),
      name,
      uid: textAt(outputs, "metadata", "uid"),
    },
  ];
}

function releaseOf(resource: Resource): HelmRelease[] {
  const name = resource.type === RELEASE_TYPE ? textAt(resource.outputs, "name") : undefined;
  return name ? [{ resource, name, namespace: textAt(resource.outputs, "namespace") ?? "default" }] : [];
}

/** `resourceNames` maps `Deployment.apps/apps/v1` to names, which have a namespace only where the chart wrote one. */
function objectsOfRelease(release: HelmRelease): RecordedObject[] {
  const { resource } = release;
  return Object.entries(resource.outputs?.resourceNames ?? {}).flatMap(([key, names]) => {
    const [kindName = "", ...group] = (key.split("/")[0] ?? "").split(".");
    const kind: KindName = { group: group.join("."), name: kindName };
    return (Array.isArray(names) ? (names as unknown[]) : [])
      .filter((qualified) => typeof qualified === "string")
      .map((qualified) => {
        const [name = "", given = release.namespace] = qualified.split("/").reverse();
        // Helm's list doesn't say which kinds are cluster-scoped. Containers must be known without asking the cluster.
        const namespace = isContainer({ kind }) ? undefined : given;
        return { resource, release, onDestroy: onDestroyOf(resource), kind, namespace, name };
      });
  });
}

/** How Pulumi deletes the object. Helm deletes in the background. */
export function propagationOf({ resource, release }: RecordedObject): Propagation {
  const policy = textAt(
    resource.inputs,
    "metadata",
    "annotations",
    "pulumi.com/deletionPropagationPolicy",
  )?.toLowerCase();
  if (release || policy === "background") return "Background";
  return policy === "orphan" ? "Orphan" : "Foreground";
}

/** Pulumi would send a delete for this object, and the delete would cascade. */
export const isDeletedByPulumi = (record: RecordedObject): boolean =>
  record.onDestroy === "deleted" && !record.resource.deletedWith && propagationOf(record) !== "Orphan";

/** The API server refuses to delete these namespaces. */
export const isPermanent = ({ kind, name }: Named): boolean =>
  isKind(kind, NAMESPACE) && ["default", "kube-system", "kube-public"].includes(name);

/** unwind may delete it in Pulumi's place, once the cluster shows that it is the recorded object. */
export const isOwnable = (record: RecordedObject): boolean =>
  isDeletedByPulumi(record) && !(isKind(record.kind, NAMESPACE) && isSystemNamespace(record.name));

export function ownerUidsOf({ resource, release }: RecordedObject): string[] {
  const owners = release ? undefined : valueAt(resource.outputs, "metadata", "ownerReferences");
  return Array.isArray(owners) ? owners.flatMap((owner) => textAt(owner, "uid") ?? []) : [];
}

export const isWorkload = ({ kind }: Named): boolean =>
  kind.group === "apps" || kind.group === "batch" || isKind(kind, { group: "", name: "Pod" });

type Identified = Named & { readonly uid: string };

export type ObjectMatcher = (object: Identified) => boolean;

/** Finds the record that stands for a live object: by UID, or by name for Helm's objects, which have none recorded. */
export function recordFinder(records: readonly RecordedObject[]): (object: Identified) => RecordedObject | undefined {
  const index = new Map<string, RecordedObject>();
  for (const record of records) {
    if (record.uid) index.set(record.uid, record);
    if (record.release) index.set(keyOf(record), record).set(keyOf({ ...record, namespace: undefined }), record);
  }
  return (object) => index.get(object.uid) ?? index.get(keyOf(object));
}

export function matcherOf(records: readonly RecordedObject[]): ObjectMatcher {
  const find = recordFinder(records);
  return (object) => find(object) !== undefined;
}
