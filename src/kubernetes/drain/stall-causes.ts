/** Explains why a deleted object is still there. It only reads, and leaves out any detail that it can't fetch. */
import { messageOf } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import type { Client } from "../client/client.js";
import { discover, type Cluster } from "../client/discovery.js";
import { CLAIM, EVENT, isKind, NAMESPACE, POD, SERVICE, VOLUME } from "../objects/kinds.js";
import { describe, list, objectOf, read, readMetadata, type KubeObject, type Manifest } from "../objects/objects.js";
import { ownerLookup } from "../objects/owners.js";
import { cleanupFinalizersOf, isIngressOrGateway, nodeRankOf } from "./waves.js";
import { mountsOf, volumeOf, type PodManifest, type VolumeManifest } from "../objects/volumes.js";

interface NamespaceManifest extends Manifest {
  readonly status?: { readonly conditions?: readonly { type: string; status: string; message?: string }[] };
}

interface EventManifest extends Manifest {
  readonly message?: string;
}

/** Objects of a namespace that are explained one by one. */
const EXPLAINED = 3;

/** What follows the object's name: its finalizers, the likely cause, and what its namespace reports. */
export async function explainStall(cluster: Cluster, object: KubeObject): Promise<string> {
  const isNamespace = isKind(object.kind, NAMESPACE);
  const parts = await Promise.all([
    isNamespace ? contentsOf(cluster, object) : causeOf(cluster, object),
    optional(cluster, conditionsOf(cluster, isNamespace ? object.name : object.namespace)),
  ]);
  return parts.filter(Boolean).join("; ");
}

/** `Pod shop/web-1, of Deployment shop/web`. */
export async function describeWithOwner(cluster: Cluster, object: KubeObject): Promise<string> {
  const top = (await ownerLookup(cluster)(object)).at(-1);
  const owner = top ? describe(top) : object.owner && `${object.owner.kind} ${object.owner.name}`;
  return describe(object) + (owner ? `, of ${owner}` : "");
}

const optional = (cluster: Cluster, detail: Promise<string | undefined>): Promise<string | undefined> =>
  detail.catch(() => void cluster.client.signal.throwIfAborted());

function finalizersOf({ finalizers }: KubeObject): string | undefined {
  if (finalizers.length === 0) return undefined;
  return `held by ${finalizers.length > 1 ? "finalizers" : "finalizer"} ${finalizers.join(", ")}`;
}

async function causeOf(cluster: Cluster, object: KubeObject): Promise<string> {
  const [cause, warning] = await Promise.all([
    optional(cluster, likelyCause(cluster, object)),
    optional(cluster, lastWarning(cluster.client, object)),
  ]);
  return [finalizersOf(object), cause, warning].filter(Boolean).join("; ") || "still there";
}

async function likelyCause(cluster: Cluster, object: KubeObject): Promise<string | undefined> {
  const { client } = cluster;
  const { kind, finalizers } = object;
  if (isKind(kind, VOLUME)) {
    const manifest = await read<VolumeManifest>(client, object);
    const { message, driver = "its provisioner" } = manifest ? volumeOf(manifest) : {};
    return message ?? `${driver} has not deleted its disk`;
  }
  if (isKind(kind, CLAIM)) {
    const pods = (await mountsOf(client, [object])).filter(({ node }) => node).map(({ pod }) => pod);
    const users = await Promise.all(pods.slice(0, EXPLAINED).map((pod) => describeWithOwner(cluster, pod)));
    if (users.length > 0) return `it is mounted by ${users.join(" and by ")}`;
  }
  if (cleanupFinalizersOf(object).length > 0) return controllerOf(cluster, object);
  if (isKind(kind, POD)) {
    const node = (await read<PodManifest>(client, object))?.spec.nodeName;
    return node && `node ${node} has not confirmed that it stopped`;
  }
  if (finalizers.includes("foregroundDeletion")) return "it waits for the objects that it owns";
  return finalizers.length > 0 ? "the controller manager has not cleared it" : undefined;
}

async function controllerOf({ client }: Cluster, object: KubeObject): Promise<string> {
  const { kind } = object;
  if (isKind(kind, SERVICE) || isIngressOrGateway(kind)) {
    return "the load balancer's controller has not cleared it: it may be gone, or lack rights in the cloud";
  }
  if (nodeRankOf(kind) !== undefined) {
    return "Karpenter has not cleared it: it may be gone, or wait for a pod that may not be disrupted";
  }
  const fields = (await readMetadata(client, object))?.metadata.managedFields ?? [];
  const setter = fields.find(({ fieldsV1 }) => JSON.stringify(fieldsV1 ?? {}).includes('"f:finalizers"'))?.manager;
  return `no controller has cleared it${setter ? ` (${setter} set it)` : ""}: its operator is probably gone or failing`;
}

export async function lastWarning(
  client: Client,
  { namespace = "default", uid }: KubeObject,
): Promise<string | undefined> {
  const query = { namespace, fieldSelector: `involvedObject.uid=${uid},type=Warning`, whole: true };
  const message = (await list(client, EVENT, query, (event: EventManifest) => event.message)).at(-1);
  return message && `its last warning: ${message}`;
}

async function conditionsOf({ client }: Cluster, name: string | undefined): Promise<string | undefined> {
  const namespace = name ? await read<NamespaceManifest>(client, { kind: NAMESPACE, name }) : undefined;
  const active = (namespace?.status?.conditions ?? []).filter(({ status }) => status === "True");
  if (active.length === 0) return undefined;
  return `namespace ${name} reports ${active.map(({ type, message }) => `${type} (${message})`).join(", ")}`;
}

async function contentsOf(cluster: Cluster, namespace: KubeObject): Promise<string> {
  const { client } = cluster;
  const { kinds, unavailable } = await discover(client).catch(() => cluster);
  const apiFailures = unavailable.map((api) => `APIService ${api} doesn't answer, which stalls every namespace`);
  const found = await Promise.all(
    kinds
      .filter((kind) => kind.namespaced && kind.name !== "Event")
      .map((kind) =>
        list(client, kind, { namespace: namespace.name }, (manifest) =>
          manifest.metadata.deletionTimestamp ? objectOf(kind, manifest) : undefined,
        ).catch((error: unknown) => {
          client.signal.throwIfAborted();
          if (apiFailures.length === 0) apiFailures.push(`${kind.plural} can't be listed (${messageOf(error)})`);
          return [];
        }),
      ),
  );
  const held = found.flat();
  const explained = await Promise.all(
    held.slice(0, EXPLAINED).map(async (it) => `it holds ${describe(it)}, ${await causeOf(cluster, it)}`),
  );
  const rest = held.length > EXPLAINED ? `also ${truncateList(held.slice(EXPLAINED).map(describe))}` : undefined;
  const parts = [finalizersOf(namespace), ...explained, rest, ...apiFailures].filter(Boolean);
  return parts.join("; ") || "the namespace controller has not finished with it";
}
