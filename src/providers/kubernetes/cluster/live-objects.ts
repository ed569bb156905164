/** Matches the objects that a state records with those that the cluster holds. */
import { groupBy } from "../../../core/collections/groups.js";
import { messageOf } from "../../../core/errors.js";
import { isForbidden } from "../../../kubernetes/client/client.js";
import { findKind, resourceOf, type Cluster, type Discovery } from "../../../kubernetes/client/discovery.js";
import { missingRight, type DrainScope } from "../../../kubernetes/drain/scope.js";
import { CRD, isContainer, isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { keyOf, list, objectOf, readMetadata } from "../../../kubernetes/objects/objects.js";
import type { KubeObject, Manifest } from "../../../kubernetes/objects/objects.js";
import { isOwnable, type HelmRelease, type RecordedObject } from "../state/recorded-objects.js";

export interface Match {
  readonly record: RecordedObject;
  readonly object: KubeObject;
  /** The value of its `helm.sh/resource-policy` annotation. */
  readonly helmPolicy?: string;
}

export interface Matches {
  /** The recorded UID, or for Helm's objects the release's annotations. */
  readonly same: readonly Match[];
  /** The recorded name, but another UID. */
  readonly namesakes: readonly Match[];
  /** The name of a release's object, but the annotations of another release, or none. Helm deletes it all the same. */
  readonly disowned: readonly (Match & { readonly otherRelease?: string })[];
  readonly absent: readonly RecordedObject[];
  readonly unreadable: readonly { readonly record: RecordedObject; readonly reason: string }[];
}

export interface LiveObjects extends Matches {
  /** What this destroy deletes, without the contents of the namespaces among them. */
  readonly owned: readonly Match[];
}

export const HELM_POLICY = "helm.sh/resource-policy";

/** Past this many objects of a kind in a namespace, one list is cheaper than a request for each. */
const MAX_SINGLE_READS = 10;

const belongsTo = ({ metadata: { annotations = {} } }: Manifest, release: HelmRelease): boolean =>
  annotations["meta.helm.sh/release-name"] === release.name &&
  annotations["meta.helm.sh/release-namespace"] === release.namespace;

export const whyUnreadable = (what: string, error: unknown): string =>
  isForbidden(error) ? missingRight(error) : `Kubernetes: ${what} can't be read (${messageOf(error)})`;

/** Never fails for a request that does: those records are `unreadable`. */
export async function matchLiveObjects(
  cluster: Cluster,
  records: readonly RecordedObject[],
  maxSingleReads = MAX_SINGLE_READS,
): Promise<Matches> {
  const { client } = cluster;
  const [same, namesakes, absent] = [[] as Match[], [] as Match[], [] as RecordedObject[]];
  const disowned: Matches["disowned"][number][] = [];
  const unreadable: Matches["unreadable"][number][] = [];

  async function matchGroup(group: [RecordedObject, ...RecordedObject[]]): Promise<void> {
    const [{ kind: named, namespace }] = group;
    const kind = findKind(cluster, named.group, named.name);
    if (!kind) {
      const api = cluster.unavailable.find((name) => name.endsWith(`.${named.group}`));
      if (api) throw new Error(`APIService ${api} doesn't answer`);
      return group.forEach((record) => absent.push(record));
    }
    const names = new Set(group.map(({ name }) => name));
    const manifests =
      names.size > maxSingleReads
        ? await list(client, kind, { namespace }, (it) => (names.has(it.metadata.name) ? it : undefined))
        : await Promise.all([...names].map((name) => readMetadata(client, { kind, namespace, name })));
    const byName = new Map(manifests.map((manifest) => [manifest?.metadata.name, manifest]));
    for (const record of group) {
      const manifest = byName.get(record.name);
      if (!manifest) {
        absent.push(record);
        continue;
      }
      const { uid, annotations } = manifest.metadata;
      const match = { record, object: objectOf(kind, manifest), helmPolicy: annotations?.[HELM_POLICY] };
      if (record.release ? belongsTo(manifest, record.release) : record.uid === uid) same.push(match);
      else if (record.uid) namesakes.push(match);
      else if (record.release) disowned.push({ ...match, otherRelease: annotations?.["meta.helm.sh/release-name"] });
    }
  }

  await Promise.all(
    groupBy(records, (record) => keyOf({ ...record, name: "" })).map((group) =>
      matchGroup(group).catch((error: unknown) => {
        client.signal.throwIfAborted();
        const reason = whyUnreadable(`${group[0].kind.name} objects`, error);
        for (const record of group) unreadable.push({ record, reason });
      }),
    ),
  );
  return { same, namesakes, disowned, absent, unreadable };
}

/** The namespace that the object goes with. Helm's records name one even for a cluster-scoped kind. */
export const containingNamespace = (discovery: Discovery, { kind, namespace }: RecordedObject): string | undefined =>
  findKind(discovery, kind.group, kind.name)?.namespaced === false ? undefined : namespace;

/** What lies in a namespace that the stack deletes goes with that namespace, so it isn't looked up. */
export async function findLiveObjects(cluster: Cluster, records: readonly RecordedObject[]): Promise<LiveObjects> {
  const containers = await matchLiveObjects(cluster, records.filter(isContainer));
  const namespaces = new Set(deletedContainers(containers, NAMESPACE).map(({ name }) => name));
  const others = await matchLiveObjects(
    cluster,
    records.filter((record) => !isContainer(record) && !namespaces.has(containingNamespace(cluster, record) ?? "")),
  );
  const same = [...containers.same, ...others.same];
  return {
    same,
    owned: same.filter(({ record }) => isOwnable(record)),
    namesakes: [...containers.namesakes, ...others.namesakes],
    disowned: [...containers.disowned, ...others.disowned],
    absent: [...containers.absent, ...others.absent],
    unreadable: [...containers.unreadable, ...others.unreadable],
  };
}

/** The stack's namespaces or CRDs. One that is already absent may have gone in a run that was interrupted. */
export const deletedContainers = ({ same, absent }: Matches, kind: typeof NAMESPACE): RecordedObject[] =>
  [...same.map(({ record }) => record), ...absent].filter((record) => isKind(record.kind, kind) && isOwnable(record));

export function drainScopeOf(owned: readonly Match[]): Required<Pick<DrainScope, "namespaces" | "crds" | "objects">> {
  const objects = owned.map(({ object }) => object);
  return {
    namespaces: new Set(objects.filter(({ kind }) => isKind(kind, NAMESPACE)).map(({ name }) => name)),
    crds: new Set(objects.filter(({ kind }) => isKind(kind, CRD)).map(({ name }) => name)),
    objects: new Map(objects.filter((it) => !isContainer(it)).map((object) => [keyOf(object), object])),
  };
}

/** The name of the CRD that would define this record's kind. */
export function crdNameOf(discovery: Discovery, { kind }: RecordedObject): string | undefined {
  const served = findKind(discovery, kind.group, kind.name);
  return served && resourceOf(served);
}
