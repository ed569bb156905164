// Tekton's controller, in the namespace `tekton-pipelines`. Its webhook doesn't run, so only `tekton.dev/v1` is of use.
import { tekton, tektonConfig } from "../../../lab/install/operators.js";
import { freePort } from "../../../lab/servers/network.js";
import * as k from "../../support/kube.js";
import { installed, launchOperator, logged, manifestsIn } from "./process.js";

const NAMESPACE = "tekton-pipelines";

/** The images that Tekton adds to a TaskRun's pod are called `tekton/entrypoint` and so on. */
const IMAGES = ["entrypoint", "nop", "sidecarlogresults", "workingdirinit", "shell"];

export async function startTekton(cluster) {
  const api = k.kubeApi(cluster);
  for (const crd of await manifestsIn(installed(tektonConfig, "300-crds"), "CustomResourceDefinition")) {
    await api.create({ ...crd, spec: { ...crd.spec, conversion: { strategy: "None" } } });
  }
  await api.create(k.namespace(NAMESPACE), ...(await manifestsIn(installed(tektonConfig), "ConfigMap")));

  const command = [
    installed(tekton, "bin/tekton-controller"),
    "-disable-ha",
    ...IMAGES.map((name) => `-${name}-image=tekton/${name}`),
    "-shell-image-win=tekton/shell",
  ];
  const controller = await launchOperator("tekton", cluster, NAMESPACE, command, {
    SYSTEM_NAMESPACE: NAMESPACE,
    METRICS_DOMAIN: "tekton.dev/pipeline",
    CONFIG_LEADERELECTION_NAME: "config-leader-election-controller",
    PROBES_PORT: `${await freePort()}`,
  });
  await controller.until(logged(controller, /Started workers/));
  return controller;
}
