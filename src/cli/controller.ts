import { defineCommand } from "./command.js";
import { clusterFlags, numberFlag, switchFlag, textFlag } from "./flags.js";
import { watchSignals } from "./signals.js";

export const controllerCommand = defineCommand({
  command: "controller",
  describe: "Run each TeardownPolicy when its trigger is deleted",
  flags: {
    namespace: {
      ...textFlag("namespace", "Its own namespace, for its Lease, Jobs and Secrets"),
      alias: "n",
      demandOption: true,
    },
    ...clusterFlags,
    image: textFlag("image", "The image for `destroy` steps that name none"),
    "pod-settings": textFlag("pod-settings", "For their pods, as JSON: tolerations, nodeSelector, env and the like"),
    host: textFlag("host", "The address for health and metrics (127.0.0.1)"),
    port: numberFlag("port", "Their port (8081)"),
    "lease-duration": textFlag("lease-duration", "How long a dead leader is waited for (15s)"),
    release: switchFlag("Remove all of the controller's finalizers, and exit"),
    deployment: textFlag("deployment", "With --release: the controller's Deployment, to scale to zero first"),
    "helm-release": textFlag("helm-release", "With --release: do nothing unless this release is being uninstalled"),
  },
  examples: [
    ["unwind controller --namespace unwind", "Run until Ctrl-C"],
    ["unwind controller -n unwind --release", "Before you uninstall it"],
  ],
  async run(args) {
    const { runController } = await import("../controller/index.js");
    await runController({ ...args, signal: watchSignals(() => {}).signal });
    return 0;
  },
});
