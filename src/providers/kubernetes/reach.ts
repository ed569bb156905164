/** One probe and one discovery per way into a cluster, however many stacks and providers share it. */
import { UnwindError } from "../../core/errors.js";
import { textAt } from "../../core/state/properties.js";
import type { ProviderContext, StackView } from "../../core/provider/provider.js";
import type { Resource } from "../../core/state/state.js";
import { Client, Connection, proxyOf } from "../../kubernetes/client/client.js";
import type { Cluster, Discovery } from "../../kubernetes/client/discovery.js";
import { loadAccess, type ClusterAccess, type KubeconfigSelection } from "../../kubernetes/client/kubeconfig.js";
import { probe, type Probe } from "../../kubernetes/client/probe.js";

export interface Reached {
  readonly connection: Connection;
  readonly probe: Probe;
}

/** A cluster that answers, apart from any one task's signal. */
export interface Link extends Discovery {
  readonly connection: Connection;
}

export const clusterOf = ({ connection, kinds, unavailable }: Link, { signal }: { signal: AbortSignal }): Cluster => ({
  client: new Client(connection, signal),
  kinds,
  unavailable,
});

export const linkOf = ({ connection, probe }: Reached): Link | undefined =>
  probe.status === "alive" ? { connection, kinds: probe.kinds, unavailable: probe.unavailable } : undefined;

/** A kubeconfig is saved as text, or as the object that a program built. */
export const kubeconfigText = (value: unknown): string | undefined =>
  (typeof value === "object" && value !== null ? JSON.stringify(value) : textAt(value)) || undefined;

export const selectionOf = ({ inputs }: Resource): KubeconfigSelection => ({
  kubeconfig: kubeconfigText(inputs?.kubeconfig),
  context: textAt(inputs, "context"),
  cluster: textAt(inputs, "cluster"),
});

/** Resolves to the error where the kubeconfig is unusable. */
export const accessOf = (
  selection: KubeconfigSelection,
  { env, dir }: StackView,
): Promise<ClusterAccess | UnwindError> =>
  loadAccess(selection, { env, dir }).catch((error: unknown) => {
    if (error instanceof UnwindError) return error;
    throw error;
  });

export function reach(access: ClusterAccess, context: ProviderContext): Promise<Reached> {
  const { cluster, user, env, dir } = access;
  // A plugin's answer may depend on any variable but Pulumi's own, and on the folder if it is given a relative path.
  const variables = user.exec && Object.entries(env).filter(([name]) => !name.startsWith("PULUMI_"));
  const folder = user.exec?.args?.some((arg) => /^[^/-].*[/.]/.test(arg)) && dir;
  const key = JSON.stringify([cluster, user, proxyOf(access), variables, folder]);
  return context.once(`kubernetes probe ${key}`, async () => {
    const connection = new Connection(access, (secret) => context.conceal(secret));
    return { connection, probe: await probe(new Client(connection, context.signal)) };
  });
}
