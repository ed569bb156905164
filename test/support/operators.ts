// Operators, played by loops in the test's process. One that is given a workload acts only while that is intact.
import { setTimeout as sleep } from "node:timers/promises";
import { balancer, object } from "./kube.js";

const running = new Set<() => Promise<void>>();

/** Runs `act` over and over, until `stopOperators`. */
export function loop(act) {
  let stopped = false;
  const done = (async () => {
    // Like a real controller, it tries again after a conflict or a missing kind.
    for (; !stopped; await sleep(200)) await act().catch(() => {});
  })();
  running.add(() => ((stopped = true), done));
}

export async function stopOperators() {
  await Promise.all([...running].map((stop) => stop()));
  running.clear();
}

/**
 * Clears `finalizer` from terminating objects of the kind (and namespace) of `like`, `delay` milliseconds after it has
 * seen them. Returns the names that it has cleaned up, in order. `before` may look around first.
 */
export function finalizing(api, like, finalizer, { workload, delay = 0, before = async () => {} } = {}) {
  const cleaned = [];
  const since = new Map();
  loop(async () => {
    for (const { metadata } of await api.list(like)) {
      if (!metadata.deletionTimestamp || !metadata.finalizers?.includes(finalizer)) continue;
      if (!since.has(metadata.uid)) since.set(metadata.uid, Date.now());
      if (Date.now() < since.get(metadata.uid) + delay || (workload && !(await api.intact(workload)))) continue;
      await before(metadata.name);
      cleaned.push(metadata.name);
      const finalizers = metadata.finalizers.filter((it) => it !== finalizer);
      await api.patch({ ...like, metadata }, { metadata: { finalizers } });
    }
  });
  return cleaned;
}

/** A CSI driver: deletes released volumes whose policy says so. Returns their handles. */
export function provisioning(api, { workload } = {}) {
  const deleted = [];
  const like = object("v1", "PersistentVolume");
  loop(async () => {
    for (const { metadata, spec, status } of await api.list(like)) {
      if (status.phase !== "Released" || spec.persistentVolumeReclaimPolicy !== "Delete") continue;
      if (metadata.deletionTimestamp || (workload && !(await api.intact(workload)))) continue;
      deleted.push(spec.csi.volumeHandle);
      await api.remove({ ...like, metadata });
    }
  });
  return deleted;
}

/** Keeps re-creating two load balancers, one before it lets the other go, so that there is always one to be found. */
export async function recreating(api, namespace) {
  const pair = [balancer(namespace, "ping"), balancer(namespace, "pong")];
  await api.create(...pair);
  loop(async () => {
    for (const service of pair) await api.create(service).catch(() => {});
    const going = (await api.list(pair[0])).find(({ metadata }) => metadata.deletionTimestamp);
    if (going) await api.patch({ ...pair[0], metadata: going.metadata }, { metadata: { finalizers: null } });
  });
}

export const CASCADE = "resources-finalizer.argocd.argoproj.io";

/** An Application that heals these manifests, with the status that Argo CD would have given it. */
export const application = (namespace, name, destination, manifests = [], syncOptions) =>
  object("argoproj.io/v1alpha1", "Application", namespace, name, {
    spec: { project: "default", destination, syncPolicy: { automated: { selfHeal: true }, syncOptions } },
    status: {
      resources: manifests.map(({ apiVersion, kind, metadata: { namespace, name } }) => {
        return { group: apiVersion.split("/").at(-2), kind, namespace, name };
      }),
    },
  });

/** Argo CD: while the Application syncs, it puts back what is missing at once. Returns the names that it has put back. */
export function healing(api, app, manifests) {
  const healed = [];
  loop(async () => {
    for (const it of manifests) {
      if ((await api.exists(it)) || !(await api.get(app))?.spec.syncPolicy.automated) continue;
      await api.create(it);
      healed.push(it.metadata.name);
    }
  });
  return healed;
}

const FLUX_FINALIZER = "finalizers.fluxcd.io";

/** A Kustomization that prunes these manifests, with the finalizer and the status that Flux would have given it. */
export const kustomization = (namespace, name, manifests, spec = {}) =>
  object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", namespace, name, {
    metadata: { finalizers: [FLUX_FINALIZER] },
    spec: { interval: "1m", prune: true, ...spec },
    status: {
      inventory: {
        entries: manifests.map(({ apiVersion, kind, metadata: { namespace = "", name } }) => {
          return { id: [namespace, name, apiVersion.split("/").at(-2) ?? "", kind].join("_") };
        }),
      },
    },
  });

/** Flux: prunes a deleted Kustomization's manifests, but lets go of a suspended one without pruning. */
export const pruning = (api, it, manifests) =>
  finalizing(api, it, FLUX_FINALIZER, {
    before: async () => (await api.get(it)).spec.suspend || Promise.all(manifests.map(api.remove)),
  });

/** Karpenter: terminates a deleted NodeClaim, but only once no pod and no budget forbids eviction. */
export const terminating = (api, like, { before = async () => {}, ...options } = {}) =>
  finalizing(api, like, "karpenter.sh/termination", {
    ...options,
    async before(name) {
      const pods = await api.list(object("v1", "Pod"));
      const budgets = await api.list(object("policy/v1", "PodDisruptionBudget"));
      if (budgets.length > 0 || pods.some(({ metadata }) => metadata.annotations?.["karpenter.sh/do-not-disrupt"])) {
        throw new Error("The node can't be emptied yet.");
      }
      await before(name);
    },
  });
