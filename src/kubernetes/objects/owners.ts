/** Follows owner references. */
import { isForbidden } from "../client/client.js";
import { findKind, groupOf, type Cluster } from "../client/discovery.js";
import { indexBy } from "../../core/collections/groups.js";
import { getObject, list, objectOf, type KubeObject } from "./objects.js";

/** Resolves to an object's existing owners, nearest first. */
export type OwnerLookup = (object: KubeObject) => Promise<KubeObject[]>;

/** Each owner is fetched once, so make a new lookup for each listing of the cluster. */
export function ownerLookup(cluster: Cluster): OwnerLookup {
  const known = new Map<string, Promise<KubeObject | undefined>>();

  async function ownerOf({ owner, namespace }: KubeObject): Promise<KubeObject | undefined> {
    const kind = owner && findKind(cluster, groupOf(owner.apiVersion), owner.kind);
    if (!owner || !kind) return undefined;
    if (!known.has(owner.uid)) known.set(owner.uid, getObject(cluster.client, { kind, namespace, name: owner.name }));
    const live = await known.get(owner.uid)?.catch((error: unknown) => {
      if (!isForbidden(error)) throw error;
    });
    return live?.uid === owner.uid ? live : undefined;
  }

  return async (object) => {
    const chain: KubeObject[] = [];
    for (let owner = await ownerOf(object); owner && !chain.includes(owner); owner = await ownerOf(owner)) {
      chain.push(owner);
    }
    return chain;
  };
}

/** The terminating objects below those of these owners that are deleted in the foreground. It lists every kind. */
export async function awaitedDependents(
  { client, kinds }: Cluster,
  objects: readonly KubeObject[],
): Promise<KubeObject[]> {
  const owners = objects.filter(({ finalizers }) => finalizers.includes("foregroundDeletion"));
  const places = new Set(owners.map(({ namespace }) => namespace));
  const lists = (places.has(undefined) ? [undefined] : [...places]).flatMap((namespace) =>
    kinds
      .filter((kind) => kind.name !== "Event" && (kind.namespaced || !namespace))
      .map((kind) =>
        list(client, kind, { namespace }, (it) =>
          it.metadata.deletionTimestamp && it.metadata.ownerReferences ? objectOf(kind, it) : undefined,
        ).catch(() => (client.signal.throwIfAborted(), [])),
      ),
  );
  const ownedBy = indexBy((await Promise.all(lists)).flat(), ({ owner }) => (owner ? [owner.uid] : []));
  // A set's iterator also visits what is added meanwhile.
  const found = new Set(owners.flatMap(({ uid }) => ownedBy(uid)));
  for (const { uid } of found) ownedBy(uid).forEach((it) => found.add(it));
  return [...found];
}
