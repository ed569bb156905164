/** Reads and deletes objects of any kind, keeping no more of each than a teardown needs. */
import { hasStatus, type Client } from "../client/client.js";
import { apiPathOf, type Kind } from "../client/discovery.js";
import { isCustom, type KindName } from "./kinds.js";

export interface Named<K extends KindName = KindName> {
  readonly kind: K;
  readonly namespace?: string;
  readonly name: string;
}

export type Address = Named<Kind>;

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface KubeObject extends Address {
  readonly uid: string;
  readonly finalizers: readonly string[];
  readonly terminating: boolean;
  /** Its controller, or else its first owner. */
  readonly owner?: OwnerReference;
  /** The client that wrote it first. */
  readonly creator?: string;
}

/** An object as the server sends it. */
export interface Manifest {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly deletionTimestamp?: string;
    readonly finalizers?: readonly string[];
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly ownerReferences?: readonly OwnerReference[];
    readonly managedFields?: readonly { readonly manager?: string; readonly fieldsV1?: unknown }[];
  };
}

export interface Query {
  /** By default, all of them. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** By default, only metadata is fetched. */
  readonly whole?: boolean;
}

export interface Page<T> {
  readonly metadata: { readonly continue?: string; readonly resourceVersion?: string };
  readonly items: readonly T[] | null;
}

const PAGE_SIZE = "500";
const FEW = "100";
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
export const METADATA = metadataAs("PartialObjectMetadata");

export function pathOf({ kind, namespace, name }: Omit<Address, "name"> & { readonly name?: string }): string {
  const within = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPathOf(kind)}${within}/${kind.plural}${name === undefined ? "" : `/${encodeURIComponent(name)}`}`;
}

/** `Service shop/web`. */
export const describe = ({ kind, namespace, name }: Named): string =>
  `${kind.name} ${namespace ? `${namespace}/` : ""}${name}`;

/** Identifies an object by kind, namespace and name, whatever its UID. */
export const keyOf = ({ kind, namespace = "", name }: Named): string =>
  `${kind.group}/${kind.name}/${namespace}/${name}`;

export function objectOf(kind: Kind, { metadata }: Manifest): KubeObject {
  const owners = metadata.ownerReferences ?? [];
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    finalizers: metadata.finalizers ?? [],
    terminating: metadata.deletionTimestamp !== undefined,
    owner: owners.find(({ controller }) => controller) ?? owners[0],
    creator: metadata.managedFields?.[0]?.manager,
  };
}

/** Yields nothing for a kind that is no longer served, as its objects went with it. Any other failure throws. */
export async function* pagesOf<T extends Manifest>(client: Client, kind: Kind, query: Query): AsyncGenerator<Page<T>> {
  const { namespace, labelSelector, fieldSelector, whole } = query;
  let next: string | undefined;
  do {
    const page: Page<T> | undefined = await unlessAbsent(
      kind,
      client.request<Page<T>>({
        path: pathOf({ kind, namespace }),
        query: { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next },
        accept: whole ? undefined : metadataAs("PartialObjectMetadataList"),
      }),
    );
    if (page) yield page;
    next = page?.metadata.continue;
  } while (next);
}

/** What `pick` makes of each object, leaving out undefined. One page at a time is in memory. */
export async function list<T extends Manifest, R>(
  client: Client,
  kind: Kind,
  query: Query,
  pick: (manifest: T) => R | undefined,
): Promise<R[]> {
  const picked: R[] = [];
  for await (const { items } of pagesOf<T>(client, kind, query)) {
    picked.push(...(items ?? []).map(pick).filter((it) => it !== undefined));
  }
  return picked;
}

/** All objects of a kind in the cluster. Undefined where they are more than a few, or can't be listed that way. */
export async function listIfFew(client: Client, kind: Kind, whole: boolean): Promise<readonly Manifest[] | undefined> {
  const accept = whole ? undefined : metadataAs("PartialObjectMetadataList");
  const page = await client
    .request<Page<Manifest>>({ path: pathOf({ kind }), query: { limit: FEW }, accept })
    .catch(() => void client.signal.throwIfAborted());
  return page && !page.metadata.continue ? (page.items ?? []) : undefined;
}

export const listObjects = (client: Client, kind: Kind, query: Query = {}): Promise<KubeObject[]> =>
  list(client, kind, query, (manifest) => objectOf(kind, manifest));

export const read = <T extends Manifest>(client: Client, address: Address): Promise<T | undefined> =>
  unlessAbsent(address.kind, client.request<T>({ path: pathOf(address) }));

export const readMetadata = (client: Client, address: Address): Promise<Manifest | undefined> =>
  unlessAbsent(address.kind, client.request<Manifest>({ path: pathOf(address), accept: METADATA }));

export async function getObject(client: Client, address: Address): Promise<KubeObject | undefined> {
  const manifest = await readMetadata(client, address);
  return manifest && objectOf(address.kind, manifest);
}

export type Propagation = "Foreground" | "Background" | "Orphan";

/** Deletes the object with this UID. It is no error if it is gone, or if another object now has its name. */
export async function remove(
  client: Client,
  object: KubeObject,
  propagationPolicy: Propagation = "Background",
): Promise<void> {
  const body = { propagationPolicy, preconditions: { uid: object.uid } };
  await client.request({ method: "DELETE", path: pathOf(object), body }).catch((error: unknown) => {
    if (!hasStatus(error, 404, 409)) throw error;
  });
}

export interface PatchOperation {
  readonly op: "add" | "remove" | "replace" | "test";
  readonly path: string;
  readonly value?: unknown;
}

/** Applies a JSON patch to the object with this UID. False if it is gone; a failed `test` throws with status 422. */
export async function patch(client: Client, object: KubeObject, operations: PatchOperation[]): Promise<boolean> {
  const body = [{ op: "test", path: "/metadata/uid", value: object.uid }, ...operations];
  const request = { path: pathOf(object), contentType: "application/json-patch+json", accept: METADATA, body };
  return (await unlessAbsent(object.kind, client.request({ method: "PATCH", ...request }))) !== undefined;
}

/** Applies a JSON merge patch. False if the object is gone; a stale `resourceVersion` in it throws with status 409. */
export async function mergePatch(client: Client, address: Address, body: object): Promise<boolean> {
  const request = { path: pathOf(address), contentType: "application/merge-patch+json", accept: METADATA, body };
  return (await unlessAbsent(address.kind, client.request({ method: "PATCH", ...request }))) !== undefined;
}

/** A bare 404 may be a gateway's. Kubernetes sends one only for a kind whose CRD is gone. */
const unlessAbsent = <T>(kind: Kind, answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (hasStatus(error, 404) && (error.reason === "NotFound" || isCustom(kind))) return undefined;
    throw error;
  });
