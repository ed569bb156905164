// Karpenter with its kwok provider, whose machines are Node objects alone, and the scheduler that it works with.
import { karpenter, karpenterCrds } from "../../../lab/install/operators.js";
import { programs } from "../../../lab/install/servers.js";
import { answers, freePort, LOOPBACK } from "../../../lab/servers/network.js";
import * as k from "../../support/kube.js";
import { createCrds, installed, launchOperator } from "./process.js";

/** Its nodes become ready only beside `playKubelets`. */
export async function startKarpenter(cluster) {
  await createCrds(cluster, installed(karpenterCrds));
  const [health, metrics] = [await freePort(), await freePort()];
  const command = [
    installed(karpenter, "bin/karpenter"),
    "-disable-leader-election",
    `-health-probe-port=${health}`,
    `-metrics-port=${metrics}`,
  ];
  const controller = await launchOperator("karpenter", cluster, "kube-system", command, {
    SYSTEM_NAMESPACE: "kube-system",
  });
  await controller.until(() => answers(`http://${LOOPBACK}:${health}/readyz`));
  return controller;
}

export function startScheduler(cluster) {
  const flags = ["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"];
  return launchOperator("scheduler", cluster, "kube-system", [installed(programs, "bin/kube-scheduler"), ...flags]);
}

export const nodeClass = (name) => k.object("karpenter.kwok.sh/v1alpha1", "KWOKNodeClass", undefined, name);

/** A pool of the class of the same name. It never consolidates, so only the test takes its nodes away. */
export const nodePool = (name) =>
  k.object("karpenter.sh/v1", "NodePool", undefined, name, {
    spec: {
      disruption: { consolidateAfter: "Never" },
      template: {
        spec: {
          nodeClassRef: { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name },
          requirements: [{ key: "kubernetes.io/os", operator: "In", values: ["linux"] }],
        },
      },
    },
  });

/** A Deployment whose pod needs a node of the pool. */
export function workloadOn(pool, namespace, name, annotations = {}) {
  const nodeSelector = { "karpenter.sh/nodepool": pool.metadata.name };
  const deployment = k.deployment(namespace, name, { ...k.podSpec(), nodeSelector });
  deployment.spec.template.metadata.annotations = annotations;
  return deployment;
}
