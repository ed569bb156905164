/** What a Helm release does when it is uninstalled, read from the record that Helm keeps in the cluster. */
import { gunzipSync } from "node:zlib";
import type { Resource } from "../../core/state/state.js";
import type { Client } from "../../kubernetes/client/client.js";
import { CONFIG_MAP, SECRET } from "../../kubernetes/objects/kinds.js";
import { list, read, type Address, type Manifest } from "../../kubernetes/objects/objects.js";
import { RELEASE_TYPE, type Release } from "./records.js";

interface Stored {
  readonly manifest?: string;
  readonly hooks?: readonly { readonly events?: readonly string[]; readonly manifest?: string }[];
}

/** A claim, or a way in from outside: what a drain takes though it has no finalizer. */
const DRAINED = /claimName:|volumeClaimTemplates:|kind: ["']?(PersistentVolumeClaim|Ingress)\b|type: ["']?LoadBalancer/;

/** Helm's own time-out, which ignores the engine's. The provider reads it from the outputs. */
export function withDeleteTimeout(resource: Resource, seconds: number): Resource {
  return resource.type === RELEASE_TYPE
    ? { ...resource, outputs: { ...resource.outputs, timeout: seconds } }
    : resource;
}

/** Helm deletes an object of its release only if it still bears the release's name, and isn't marked to be kept. */
export function goesWithRelease({ metadata: { annotations = {} } }: Manifest, release: Release): boolean {
  return (
    annotations["meta.helm.sh/release-name"] === release.name &&
    annotations["meta.helm.sh/release-namespace"] === release.namespace &&
    annotations["helm.sh/resource-policy"]?.trim().toLowerCase() !== "keep"
  );
}

/** Where the newest revision is stored; undefined if neither a Secret nor a ConfigMap holds one. */
export async function findRevision(client: Client, { namespace, name }: Release): Promise<Address | undefined> {
  for (const kind of [SECRET, CONFIG_MAP]) {
    const query = { namespace, labelSelector: `owner=helm,name=${name}` };
    const revisions = await list(client, kind, query, ({ metadata }) => metadata);
    const newest = revisions.sort((a, b) => Number(a.labels?.version) - Number(b.labels?.version)).at(-1);
    if (newest) return { kind, namespace, name: newest.name };
  }
  return undefined;
}

/** It runs a hook when uninstalled, and has something that a drain would take from under that hook. */
export async function hookNeedsItsObjects(client: Client, release: Release): Promise<boolean> {
  const address = await findRevision(client, release);
  const encoded = address && (await read<Manifest & { data?: { release?: string } }>(client, address))?.data?.release;
  if (!encoded) return false;
  const packed = address.kind === SECRET ? Buffer.from(encoded, "base64").toString() : encoded;
  const { manifest, hooks = [] } = JSON.parse(gunzipSync(Buffer.from(packed, "base64")).toString()) as Stored;
  const onDelete = hooks.filter(({ events }) => events?.some((event) => event.endsWith("-delete")));
  return onDelete.length > 0 && [{ manifest }, ...onDelete].some((it) => DRAINED.test(it.manifest ?? ""));
}
