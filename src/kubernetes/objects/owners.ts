/** Follows owner references upwards. */
import { isForbidden } from "../client/client.js";
import { findKind, groupOf, type Cluster } from "../client/discovery.js";
import { getObject, type KubeObject } from "./objects.js";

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
