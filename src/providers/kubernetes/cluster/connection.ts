/**
 * Connections to clusters. An address alone identifies neither a cluster nor the rights in it: a gateway may route by
 * TLS server name or by client certificate. So a probe is shared only where every setting is the same.
 */
import { normalizeAddress } from "../../../core/endpoints/address.js";
import { UnwindError } from "../../../core/errors.js";
import type { ProviderContext, StackView } from "../../../core/provider/provider.js";
import { providerEnv, textAt } from "../../../core/state/properties.js";
import type { Resource } from "../../../core/state/state.js";
import { Client, Connection } from "../../../kubernetes/client/client.js";
import type { Cluster, Discovery } from "../../../kubernetes/client/discovery.js";
import { loadAccess, type ClusterAccess, type KubeconfigSelection } from "../../../kubernetes/client/kubeconfig.js";
import { probe } from "../../../kubernetes/client/probe.js";
import { NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { getObject } from "../../../kubernetes/objects/objects.js";

/** A cluster that answers and accepts these credentials. It outlasts any one task's signal. */
export interface ClusterApi extends Discovery {
  readonly connection: Connection;
  /** Equal for connections with the same settings. It holds credentials: use it in cache keys, and never print it. */
  readonly key: string;
  /** The UID of `kube-system`, by which Kubernetes tools identify a cluster. Undefined without the right to read it. */
  readonly clusterUid?: string;
}

export interface ConnectionFailure {
  readonly status: "dead" | "refused" | "unchecked";
  readonly reason: string;
  /** The blocker's code and next step, for a refusal. */
  readonly code?: string;
  readonly next?: string;
}

export const isFailure = (result: object): result is ConnectionFailure => "reason" in result;

export const clusterOf = (api: ClusterApi, { signal }: { signal: AbortSignal }): Cluster => ({
  client: new Client(api.connection, signal),
  kinds: api.kinds,
  unavailable: api.unavailable,
});

/** A kubeconfig is saved as text, or as the object that a program built. */
export const kubeconfigText = (value: unknown): string | undefined =>
  (typeof value === "object" && value !== null ? JSON.stringify(value) : textAt(value)) || undefined;

export const selectionOf = ({ inputs }: Resource): KubeconfigSelection => ({
  kubeconfig: kubeconfigText(inputs?.kubeconfig),
  context: textAt(inputs, "context"),
  cluster: textAt(inputs, "cluster"),
});

/** Loads a kubeconfig with the variables that this provider resource sees. Resolves to the error if it is unusable. */
export const accessOf = (
  selection: KubeconfigSelection,
  { env, dir }: Pick<StackView, "env" | "dir">,
  provider?: Resource,
): Promise<ClusterAccess | UnwindError> =>
  loadAccess(selection, { env: provider ? providerEnv(provider, env) : env, dir }).catch((error: unknown) => {
    if (error instanceof UnwindError) return error;
    throw error;
  });

/** Where a kubeconfig sends its requests, whoever sends them. It holds no credentials, so it may be printed. */
export function routeOf({ cluster: { server, tlsServerName, proxyUrl } }: ClusterAccess): string {
  const serverName = tlsServerName ? ` as ${tlsServerName}` : "";
  const proxy = proxyUrl ? ` through ${URL.parse(proxyUrl)?.host ?? "a proxy"}` : "";
  return normalizeAddress(server) + serverName + proxy;
}

function connectionKey({ cluster, user, env, dir }: ClusterAccess): string {
  // Proxies, trusted certificates and a credential plugin's answer may depend on any variable but Pulumi's own.
  const variables = Object.entries(env).filter(([name]) => !name.startsWith("PULUMI_"));
  const usesFolder = user.exec?.args?.some((arg) => /^[^/-].*[/.]/.test(arg));
  return JSON.stringify([cluster, user, variables, usesFolder && dir]);
}

/** Probes and discovers the cluster, once for all stacks and providers with these settings. */
export function connect(access: ClusterAccess, context: ProviderContext): Promise<ClusterApi | ConnectionFailure> {
  const key = connectionKey(access);
  return context.once(`kubernetes connection ${key}`, async () => {
    const connection = new Connection(access, (secret) => context.conceal(secret));
    const client = new Client(connection, context.signal);
    const probed = await probe(client);
    if (probed.status !== "alive") return probed;
    const system = await getObject(client, { kind: NAMESPACE, name: "kube-system" }).catch(() =>
      context.signal.throwIfAborted(),
    );
    const api = { connection, key, kinds: probed.kinds, unavailable: probed.unavailable, clusterUid: system?.uid };
    (await connectionsAt(access.cluster.server, context)).push(api);
    return api;
  });
}

const connectionsAt = (server: string, context: ProviderContext): Promise<ClusterApi[]> =>
  (context.onceForAll ?? context.once)(`kubernetes connections at ${normalizeAddress(server)}`, () =>
    Promise.resolve([]),
  );

/** By the clusters' UIDs, or by the routes where one of those can't be read. */
export const mayBeSameCluster = (a: ClusterApi, b: ClusterApi): boolean =>
  a.clusterUid && b.clusterUid
    ? a.clusterUid === b.clusterUid
    : routeOf(a.connection.access) === routeOf(b.connection.access);

/** Whether another connection of this run reaches a different cluster at the same address. */
export async function sharesAddress(api: ClusterApi, context: ProviderContext): Promise<boolean> {
  const others = await connectionsAt(api.connection.access.cluster.server, context);
  return others.some((other) => !mayBeSameCluster(api, other));
}
