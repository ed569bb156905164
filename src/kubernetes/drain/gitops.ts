/** Reads the objects that apply other objects, such as Argo CD's Applications, and works out where each deploys to. */
import { normalizeAddress } from "../../core/endpoints/address.js";
import { findKind, type Cluster, type Kind } from "../client/discovery.js";
import { CRD, isKind, SECRET, type KindName } from "../objects/kinds.js";
import { list, objectOf, readMetadata, type KubeObject, type Manifest, type Named } from "../objects/objects.js";
import { OPERATORS, type Sync, type Syncer } from "./operators.js";
import { pauseRecordOf, withoutPause, type PauseRecord } from "./pause-record.js";
import { ifAllowed, type DrainContext } from "./scope.js";

export interface SyncingObject extends Sync {
  readonly object: KubeObject;
  readonly syncer: Syncer;
  /** Where it deploys to, in words. Undefined for this cluster. */
  readonly remote?: string;
  /** Present while it is paused. Its other fields describe it as it was before. */
  readonly pauseRecord?: PauseRecord;
}

type Reporter = Pick<DrainContext, "report">;

const SYNCERS = OPERATORS.flatMap(({ sync }) => sync ?? []);

export const syncerOf = (kind: KindName): Syncer | undefined =>
  SYNCERS.find(({ kinds }) => kinds.some((it) => isKind(it, kind)));

export const isResumingOwner = (kind: KindName): boolean =>
  SYNCERS.some(({ owner }) => owner && isKind(owner.kind, kind));

/** All of them, in any namespace. Without the right to list those, the ones in `namespaces`. */
export async function listSyncingObjects(
  cluster: Cluster,
  namespaces: Iterable<string>,
  context: Reporter,
): Promise<SyncingObject[]> {
  async function listKind(kind: Kind, syncer: Syncer): Promise<SyncingObject[]> {
    const listIn = (namespace?: string): Promise<SyncingObject[] | undefined> =>
      ifAllowed(
        list(cluster.client, kind, { namespace, whole: true }, (manifest) => {
          const sync = syncer.read(withoutPause(manifest), kind);
          return {
            ...sync,
            inventory: sync.inventory.map((it) => withServedKind(cluster, it)),
            object: objectOf(kind, manifest),
            syncer,
            pauseRecord: pauseRecordOf(manifest),
          };
        }),
        context,
      );
    const found = (await listIn()) ?? (await Promise.all([...namespaces].map(listIn))).flatMap((it) => it ?? []);
    const servers = found.some(({ destination }) => destination?.name)
      ? await namedServers(cluster, syncer, context)
      : new Map<string, string>();
    return Promise.all(found.map(async (it) => ({ ...it, remote: await remoteOf(cluster, it, servers) })));
  }

  const lists = cluster.kinds.flatMap((kind) => {
    const syncer = syncerOf(kind);
    return syncer ? listKind(kind, syncer) : [];
  });
  return (await Promise.all(lists)).flat();
}

const withServedKind = (cluster: Cluster, object: Named): Named => ({
  ...object,
  kind: findKind(cluster, object.kind.group, object.kind.name) ?? object.kind,
});

/** The address of each named destination. */
async function namedServers({ client }: Cluster, syncer: Syncer, context: Reporter): Promise<Map<string, string>> {
  const decode = (text = ""): string => Buffer.from(text, "base64").toString();
  const query = { labelSelector: syncer.clusterSecretLabel, whole: true };
  const pick = ({ data }: Manifest & { data?: Record<string, string> }): [string, string] => [
    decode(data?.name),
    decode(data?.server),
  ];
  return new Map(syncer.clusterSecretLabel ? await ifAllowed(list(client, SECRET, query, pick), context) : []);
}

async function remoteOf(
  cluster: Cluster,
  { destination, inventory, syncer, trackingIds }: SyncingObject,
  servers: ReadonlyMap<string, string>,
): Promise<string | undefined> {
  if (!destination || destination.description) return destination?.description;
  const { client } = cluster;
  const server = destination.server ?? servers.get(destination.name ?? "");
  const here = ["kubernetes.default.svc", "kubernetes.default.svc.cluster.local", normalizeAddress(client.server)];
  if (server ? here.includes(normalizeAddress(server)) : destination.name === client.connection.access.cluster.name) {
    return undefined;
  }
  // A cluster may have several addresses. An object here that bears this one's mark shows that it deploys here.
  const sample = inventory.find((it): it is Named<Kind> => "plural" in it.kind && !isKind(it.kind, CRD));
  const applied = sample && (await readMetadata(client, sample).catch(() => void client.signal.throwIfAborted()));
  const id = applied && syncer.trackingIdOf?.(applied);
  return id && trackingIds?.includes(id) ? undefined : `cluster ${destination.name ?? server}`;
}
