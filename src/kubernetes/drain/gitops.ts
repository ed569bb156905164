/** Argo CD and Flux objects that would put back what a drain deletes. They are suspended, never deleted. */
import { normalizeAddress } from "../../core/endpoints/address.js";
import { findKind, type Cluster } from "../client/discovery.js";
import {
  describe,
  keyOf,
  list,
  objectOf,
  patch,
  read,
  type KubeObject,
  type Manifest,
  type Named,
} from "../objects/objects.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";

export interface SyncingApplication {
  readonly object: KubeObject;
  /** The namespace that it deploys to by default. */
  readonly target?: string;
  readonly applies: readonly Named[];
}

interface Application extends Manifest {
  readonly spec?: {
    readonly destination?: { server?: string; name?: string; namespace?: string };
    readonly syncPolicy?: { automated?: { enabled?: boolean } | null };
  };
  readonly status?: { readonly resources?: { group?: string; kind: string; namespace?: string; name: string }[] };
}

interface ApplicationSet extends Manifest {
  readonly spec?: { readonly ignoreApplicationDifferences?: readonly unknown[] };
}

interface FluxObject extends Manifest {
  readonly spec?: { readonly suspend?: boolean; readonly targetNamespace?: string; readonly kubeConfig?: unknown };
  readonly status?: { readonly inventory?: { entries?: readonly { id: string }[] } };
}

type Reporter = Pick<DrainContext, "report">;

const ARGO = "argoproj.io";
const AUTOMATED = "/spec/syncPolicy/automated";
const FLUX_KINDS = [
  ["kustomize.toolkit.fluxcd.io", "Kustomization"],
  ["helm.toolkit.fluxcd.io", "HelmRelease"],
] as const;

/** Those that sync into the scope automatically. Their parents come first, since a parent would resume its child. */
export async function findSyncingApplications(
  cluster: Cluster,
  scope: DrainScope,
  context: Reporter,
): Promise<SyncingApplication[]> {
  const lists = [listApplications(cluster), ...FLUX_KINDS.map(([group, name]) => listFlux(cluster, group, name))];
  const all = (await Promise.all(lists.map((it) => ifAllowed(it, context)))).flatMap((it) => it ?? []);
  const syncing = new Set(
    all.filter(({ object, target, applies }) =>
      scope.cluster
        ? !scope.spares?.(object)
        : scope.namespaces.has(target ?? "") || applies.some((it) => isInScope(scope, withServedKind(cluster, it))),
    ),
  );
  // A set's iterator also visits what is added meanwhile, so this climbs to the top of an app of apps.
  for (const { object } of syncing) {
    for (const parent of all) if (parent.applies.some((it) => keyOf(it) === keyOf(object))) syncing.add(parent);
  }
  return [...syncing].reverse();
}

const withServedKind = (cluster: Cluster, object: Named): Named => ({
  ...object,
  kind: findKind(cluster, object.kind.group, object.kind.name) ?? object.kind,
});

async function listApplications(cluster: Cluster): Promise<SyncingApplication[]> {
  const kind = findKind(cluster, ARGO, "Application");
  if (!kind) return [];
  const here = ["kubernetes.default.svc", normalizeAddress(cluster.client.server)];
  return list(cluster.client, kind, { whole: true }, (application: Application) => {
    const { destination: { server, name, namespace } = {}, syncPolicy } = application.spec ?? {};
    const local = server ? here.includes(normalizeAddress(server)) : name === "in-cluster";
    if (!local || !syncPolicy?.automated || syncPolicy.automated.enabled === false) return undefined;
    const applies = (application.status?.resources ?? []).map((it) => {
      return { kind: { group: it.group ?? "", name: it.kind }, namespace: it.namespace, name: it.name };
    });
    return { object: objectOf(kind, application), target: namespace, applies };
  });
}

async function listFlux(cluster: Cluster, group: string, name: string): Promise<SyncingApplication[]> {
  const kind = findKind(cluster, group, name);
  if (!kind) return [];
  return list(cluster.client, kind, { whole: true }, (manifest: FluxObject) => {
    const { suspend, kubeConfig, targetNamespace } = manifest.spec ?? {};
    if (suspend || kubeConfig) return undefined;
    const applies = (manifest.status?.inventory?.entries ?? []).map(({ id }) => {
      const [, namespace, name = "", group = "", kind = ""] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(id) ?? [];
      return { kind: { group, name: kind }, namespace: namespace || undefined, name };
    });
    const target = targetNamespace ?? (name === "HelmRelease" ? manifest.metadata.namespace : undefined);
    return { object: objectOf(kind, manifest), target, applies };
  });
}

export async function suspendSyncingApplications(
  cluster: Cluster,
  scope: DrainScope,
  context: Reporter,
): Promise<void> {
  for (const { object } of await findSyncingApplications(cluster, scope, context)) {
    const how = await ifAllowed(suspend(cluster, object), context);
    if (how) context.report({ notes: [`Suspended ${describe(object)}: ${how}`] });
  }
}

/** Resolves to what was changed, so that it can be undone. */
async function suspend(cluster: Cluster, object: KubeObject): Promise<string | undefined> {
  const { client } = cluster;
  if (object.kind.group !== ARGO) {
    const done = await patch(client, object, [{ op: "add", path: "/spec/suspend", value: true }]);
    return done ? "set spec.suspend" : undefined;
  }
  const automated = (await read<Application>(client, object))?.spec?.syncPolicy?.automated;
  if (!automated) return undefined;
  const exempted = await exemptFromSet(cluster, object);
  await patch(client, object, [{ op: "remove", path: AUTOMATED }]);
  return `removed spec.syncPolicy.automated, which was ${JSON.stringify(automated)}${exempted}`;
}

/** An ApplicationSet undoes changes to its Applications, except in fields that it is told to ignore. */
async function exemptFromSet(cluster: Cluster, { owner, namespace, name }: KubeObject): Promise<string> {
  const kind = owner?.kind === "ApplicationSet" && findKind(cluster, ARGO, owner.kind);
  const set = kind && (await read<ApplicationSet>(cluster.client, { kind, namespace, name: owner.name }));
  if (!set) return "";
  const value = [...(set.spec?.ignoreApplicationDifferences ?? []), { name, jsonPointers: ["/spec/syncPolicy"] }];
  await patch(cluster.client, objectOf(kind, set), [{ op: "add", path: "/spec/ignoreApplicationDifferences", value }]);
  return `, and added it to spec.ignoreApplicationDifferences of ApplicationSet ${owner.name}`;
}
