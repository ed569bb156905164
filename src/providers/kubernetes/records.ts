/** What a state records of Kubernetes objects and Helm releases. Pure; a value that is still sealed reads as missing. */
import { textAt } from "../../core/state/properties.js";
import { isProvider, packageOf, providerOf, resourcesOf } from "../../core/state/state.js";
import type { Resource, State } from "../../core/state/state.js";
import { groupOf } from "../../kubernetes/client/discovery.js";
import { isContainer, isKind, NAMESPACE, type KindName } from "../../kubernetes/objects/kinds.js";
import type { Named } from "../../kubernetes/objects/objects.js";

export interface Release {
  readonly resource: Resource;
  readonly namespace: string;
  readonly name: string;
}

export interface Recorded extends Named {
  /** Its own entry, or its release's. */
  readonly resource: Resource;
  /** What a destroy does to it: only `deleted` objects can be owned. */
  readonly fate: "deleted" | "retained" | "read" | "patched";
  /** Helm records none. */
  readonly uid?: string;
  readonly release?: Release;
}

export interface Records {
  readonly objects: readonly Recorded[];
  readonly releases: readonly Release[];
}

export const RELEASE_TYPE = "kubernetes:helm.sh/v3:Release";

/** The namespace that it is, or is in. */
export const placeOf = ({ kind, namespace, name }: Named): string => (isKind(kind, NAMESPACE) ? name : namespace) ?? "";

/** The provider resources that talk to a cluster, rather than write files. */
export const clusterProviders = (state: State): Resource[] =>
  resourcesOf(state).filter(
    (it) => isProvider(it) && packageOf(it) === "kubernetes" && !textAt(it.inputs, "renderYamlToDirectory"),
  );

const read = new WeakMap<State, Records>();

/** `providers` narrows it to what those provider resources manage. */
export function recordsOf(state: State, providers?: readonly string[]): Records {
  const all = read.get(state) ?? readRecords(state);
  read.set(state, all);
  if (!providers) return all;
  const managed = ({ resource }: Recorded | Release): boolean => providers.includes(providerOf(resource) ?? "");
  return { objects: all.objects.filter(managed), releases: all.releases.filter(managed) };
}

function readRecords(state: State): Records {
  const providers = new Set(clusterProviders(state).map(({ urn }) => urn));
  const resources = resourcesOf(state).filter((it) => it.custom && providers.has(providerOf(it) ?? ""));
  const releases = resources.flatMap(releaseOf);
  return { objects: [...resources.flatMap(objectOf), ...releases.flatMap(objectsOfRelease)], releases };
}

function fateOf(resource: Resource, kind?: string): Recorded["fate"] {
  if (resource.external) return "read";
  if (resource.type.endsWith(`:${kind}Patch`)) return "patched";
  return resource.retainOnDelete ? "retained" : "deleted";
}

function objectOf(resource: Resource): Recorded[] {
  const { outputs } = resource;
  const [kind, name] = [textAt(outputs, "kind"), textAt(outputs, "metadata", "name")];
  if (!kind || !name) return [];
  return [
    {
      resource,
      fate: fateOf(resource, kind),
      kind: { group: groupOf(textAt(outputs, "apiVersion") ?? ""), name: kind },
      namespace: textAt(outputs, "metadata", "namespace"),
      name,
      uid: textAt(outputs, "metadata", "uid"),
    },
  ];
}

function releaseOf(resource: Resource): Release[] {
  const name = resource.type === RELEASE_TYPE ? textAt(resource.outputs, "name") : undefined;
  return name ? [{ resource, name, namespace: textAt(resource.outputs, "namespace") ?? "default" }] : [];
}

/** `resourceNames` maps `Deployment.apps/apps/v1` to names, which have a namespace only where the chart wrote one. */
function objectsOfRelease(release: Release): Recorded[] {
  const { resource } = release;
  return Object.entries(resource.outputs?.resourceNames ?? {}).flatMap(([key, names]) => {
    const [name = "", ...group] = (key.split("/")[0] ?? "").split(".");
    const kind: KindName = { group: group.join("."), name };
    // Helm's list doesn't say which kinds have no namespace; for containers it matters without asking the cluster.
    const namespaced = !isContainer({ kind });
    return (Array.isArray(names) ? (names as string[]) : []).map((qualified) => {
      const [name = "", namespace = release.namespace] = qualified.split("/").reverse();
      return { resource, release, fate: fateOf(resource), kind, namespace: namespaced ? namespace : undefined, name };
    });
  });
}

/** Pulumi would send this very delete, and it would cascade. */
export const isOwnable = ({ fate, resource }: Recorded): boolean =>
  fate === "deleted" &&
  !resource.deletedWith &&
  textAt(resource.inputs, "metadata", "annotations", "pulumi.com/deletionPropagationPolicy")?.toLowerCase() !==
    "orphan";
