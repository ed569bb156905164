/** Sets what a state records beside what the cluster holds, to find what the stack really owns there. */
import { messageOf } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { isForbidden } from "../../kubernetes/client/client.js";
import { findKind, resourceOf, type Cluster, type Discovery } from "../../kubernetes/client/discovery.js";
import { CRD, isContainer, isKind, isSystemNamespace, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { keyOf, list, objectOf, readMetadata } from "../../kubernetes/objects/objects.js";
import type { KubeObject, Manifest } from "../../kubernetes/objects/objects.js";
import { missingRight, type DrainScope } from "../../kubernetes/drain/scope.js";
import { goesWithRelease } from "./helm.js";
import { isOwnable, type Recorded } from "./records.js";

export interface Found {
  readonly record: Recorded;
  readonly object: KubeObject;
}

export interface Sightings {
  /** The very objects that were recorded. */
  readonly same: readonly Found[];
  /** Same name, another UID. */
  readonly namesakes: readonly Found[];
  readonly absent: readonly Recorded[];
  readonly notChecked: readonly string[];
}

export interface Holdings extends Sightings {
  /** What this destroy would delete, but for what lies in an owned namespace. */
  readonly owned: readonly Found[];
}

/** Past this many objects of a kind in a namespace, one list is cheaper than asking for each. */
const ASKED_SINGLY = 10;

export async function sight(cluster: Cluster, records: readonly Recorded[]): Promise<Sightings> {
  const { client } = cluster;
  const all = { same: [] as Found[], namesakes: [] as Found[], absent: [] as Recorded[], notChecked: [] as string[] };

  async function lookAt(group: [Recorded, ...Recorded[]]): Promise<void> {
    const [{ kind: named, namespace }] = group;
    const kind = findKind(cluster, named.group, named.name);
    if (!kind) {
      if (!cluster.unavailable.some((api) => api.endsWith(`.${named.group}`))) all.absent.push(...group);
      return;
    }
    const names = new Set(group.map(({ name }) => name));
    const wanted = (it?: Manifest): Manifest | undefined => (it && names.has(it.metadata.name) ? it : undefined);
    const manifests =
      names.size > ASKED_SINGLY
        ? await list(client, kind, { namespace }, wanted)
        : await Promise.all([...names].map((name) => readMetadata(client, { kind, namespace, name })));
    const live = new Map(manifests.map((manifest) => [manifest?.metadata.name, manifest]));
    for (const record of group) {
      const manifest = live.get(record.name);
      if (!manifest) all.absent.push(record);
      else if (record.release ? goesWithRelease(manifest, record.release) : record.uid === manifest.metadata.uid) {
        all.same.push({ record, object: objectOf(kind, manifest) });
      } else if (record.uid) all.namesakes.push({ record, object: objectOf(kind, manifest) });
    }
  }

  await Promise.all(
    groupBy(records, (record) => keyOf({ ...record, name: "" })).map((group) =>
      lookAt(group).catch((error: unknown) => {
        client.signal.throwIfAborted();
        const failure = `Kubernetes: ${group[0].kind.name} objects can't be read (${messageOf(error)})`;
        all.notChecked.push(isForbidden(error) ? missingRight(error) : failure);
      }),
    ),
  );
  return all;
}

/** What lies in a namespace of the stack's own shares that namespace's fate, so it isn't looked up. */
export async function takeStock(cluster: Cluster, records: readonly Recorded[]): Promise<Holdings> {
  const containers = await sight(cluster, records.filter(isContainer));
  const settled = new Set(
    [...containers.same.map(({ record }) => record), ...containers.absent]
      .filter((record) => isKind(record.kind, NAMESPACE) && mayOwn(record))
      .map(({ name }) => name),
  );
  const isInside = ({ kind, namespace = "" }: Recorded): boolean =>
    settled.has(namespace) && findKind(cluster, kind.group, kind.name)?.namespaced !== false;
  const others = await sight(
    cluster,
    records.filter((record) => !isContainer(record) && !isInside(record)),
  );
  const same = [...containers.same, ...others.same];
  return {
    same,
    owned: same.filter(({ record }) => mayOwn(record)),
    namesakes: [...containers.namesakes, ...others.namesakes],
    absent: [...containers.absent, ...others.absent],
    notChecked: [...containers.notChecked, ...others.notChecked],
  };
}

export const mayOwn = (record: Recorded): boolean =>
  isOwnable(record) && !(isKind(record.kind, NAMESPACE) && isSystemNamespace(record.name));

export function scopeOf({ owned }: Holdings): Required<Pick<DrainScope, "namespaces" | "crds" | "objects">> {
  const objects = owned.map(({ object }) => object);
  return {
    namespaces: new Set(objects.filter(({ kind }) => isKind(kind, NAMESPACE)).map(({ name }) => name)),
    crds: new Set(objects.filter(({ kind }) => isKind(kind, CRD)).map(({ name }) => name)),
    objects: new Map(objects.filter((it) => !isContainer(it)).map((object) => [keyOf(object), object])),
  };
}

/** The name of the CRD that would define this record's kind. */
export function crdOf(discovery: Discovery, { kind }: Recorded): string | undefined {
  const served = findKind(discovery, kind.group, kind.name);
  return served && resourceOf(served);
}
