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
