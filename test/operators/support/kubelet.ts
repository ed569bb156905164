// Plays the kubelet of every node, and ties an operator's process to its Deployment. No container runs.
import * as k from "../../support/kube.js";
import { loop } from "../../support/operators.js";

const NOT_READY = "node.kubernetes.io/not-ready";

/** Until `stopOperators`: nodes become ready, and the pods on them start and stop at once. */
export function playKubelets(api) {
  const conditions = [{ type: "Ready", status: "True" }];
  loop(async () => {
    const nodes = await api.list(k.object("v1", "Node"));
    for (const { metadata, spec } of nodes) {
      if (!spec.taints?.some(({ key }) => key === NOT_READY)) continue;
      const node = k.object("v1", "Node", undefined, metadata.name);
      const { resourceVersion } = (await api.patch(node, { status: { conditions } }, "/status")).metadata;
      const taints = (await api.get(node)).spec.taints.filter(({ key }) => key !== NOT_READY);
      await api.patch(node, { metadata: { resourceVersion }, spec: { taints } });
    }
    for (const { metadata, spec, status } of await api.list(k.object("v1", "Pod"))) {
      if (!nodes.some((node) => node.metadata.name === spec.nodeName)) continue;
      const pod = k.object("v1", "Pod", metadata.namespace, metadata.name);
      if (metadata.deletionTimestamp) await api.remove(pod);
      else if (status.phase === "Pending")
        await api.patch(pod, { status: { phase: "Running", conditions } }, "/status");
    }
  });
}

/** A node that no autoscaler manages. */
export const SYSTEM_NODE = k.object("v1", "Node", undefined, "system");

/** A Deployment on that node, to stand for an operator. */
export const systemWorkload = (namespace, name, container = {}) =>
  k.deployment(namespace, name, {
    nodeName: SYSTEM_NODE.metadata.name,
    containers: [{ name, image: name, ...container }],
  });

/** Whether a pod of the Deployment is running. */
export async function hasRunningPod(api, { metadata: { namespace, name } }) {
  const pods = await api.list(k.object("v1", "Pod", namespace));
  return pods.some(
    ({ metadata, status }) =>
      metadata.labels?.app === name && status.phase === "Running" && !metadata.deletionTimestamp,
  );
}

/** Waits for a pod of the Deployment, and stops the operator as soon as there is none. */
export async function stopWith(api, deployment, operator) {
  await k.until(() => hasRunningPod(api, deployment), 120_000);
  loop(async () => (await hasRunningPod(api, deployment)) || operator.stop());
}
