// The chart, installed by real Helm on a cluster whose node stand-in runs its pods.
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import * as k from "./kube.js";
import { startNode } from "./node.js";
import { startCluster, testServers } from "./servers.js";

export const HOME = "unwind";
export const GROUP = "shop.example.com";

export const policy = (name, spec) => k.object("pulumi-unwind.dev/v1", "TeardownPolicy", undefined, name, { spec });
export const custom = (kind, space, name, more) => k.object(`${GROUP}/v1`, kind, space, name, more);
export const refTo = ({ apiVersion, kind, metadata: { namespace, name } }) => ({ apiVersion, kind, namespace, name });

/** A `job` step that runs a shell script, with these arguments. */
export const script = (name, text, ...args) => ({
  name,
  job: {
    template: { spec: { containers: [{ name, image: "pulumi-unwind", command: ["sh", "-c", text, name, ...args] }] } },
  },
});

/** On a cluster of its own, unless one is given. */
export async function startHome(given) {
  const [cluster, { env }] = await Promise.all([given ?? startCluster({ controllers: true }), testServers()]);
  const api = k.kubeApi(cluster);
  const node = await startNode(cluster, (namespace) => namespace.startsWith(HOME));
  const tool = (name, args, options) =>
    execa(name, args, { cwd: ROOT, env: { ...env, KUBECONFIG: cluster.kubeconfigPath }, extendEnv: false, ...options });

  const home = {
    cluster,
    api,
    node,
    tool,

    install: () =>
      tool("helm", [
        "install",
        "unwind",
        "deploy/chart",
        "--namespace",
        HOME,
        "--create-namespace",
        "--wait",
        "--set",
        `rbac.apiGroups={${GROUP},apps,argoproj.io}`,
        "--set",
        "controller.leaseDuration=6s",
        "--set",
        "rbac.coreResources={namespaces,services,persistentvolumeclaims,pods,configmaps}",
      ]),

    /** Runs the command that a message quotes, as a user would paste it. */
    follow: (message) => tool("sh", ["-c", /`(kubectl [^`]*)`/.exec(message)[1]]),

    /** The running replicas: each one's pod, process and address, and whether it leads. */
    async replicas() {
      const pods = await api.list(k.object("v1", "Pod", HOME));
      const found = pods.map(async ({ metadata }) => {
        const local = node.pod(HOME, metadata.name);
        if (!local || metadata.labels["app.kubernetes.io/component"] !== "controller") return [];
        const url = `http://${local.context.address}:8081`;
        const metrics = await fetch(`${url}/metrics`).then(
          (reply) => reply.text(),
          () => undefined,
        );
        const leads = /^unwind_controller_leader 1$/m.test(metrics);
        return metrics
          ? { pod: k.object("v1", "Pod", HOME, metadata.name), server: local.server, url, metrics, leads }
          : [];
      });
      return (await Promise.all(found)).flat();
    },

    leader: () => k.until(async () => (await home.replicas()).find(({ leads }) => leads)),

    /** Resolves to the policy's status once it has this phase, for its present spec, and a message that matches. */
    async reaches(manifest, phase, message = /./, within = 90_000) {
      let last;
      const isReached = async () => {
        const { metadata, status } = (await api.get(manifest)) ?? {};
        last = status;
        return (
          status?.phase === phase && status.observedGeneration === metadata.generation && message.test(status.message)
        );
      };
      await k.until(isReached, within).catch(() => {
        throw new Error(`${manifest.metadata.name} is not ${phase} ${message}: ${JSON.stringify(last, null, 1)}`);
      });
      return last;
    },

    /** `Type Reason: message`, for each of a policy's Events. */
    events: async ({ metadata: { name } }) =>
      (await api.list(k.object("v1", "Event", "default")))
        .filter(({ involvedObject }) => involvedObject.name === name)
        .map(({ type, reason, message }) => `${type} ${reason}: ${message}`)
        .join("\n"),

    async stop() {
      await node.stop();
      if (!given) await cluster.stop();
    },
  };
  return home;
}

/** Like `it` for each story, but they all run at once: they mostly wait, and none may hold another up. */
export function sideBySide(stories) {
  const running = {};
  before(() => {
    for (const [title, story] of Object.entries(stories)) (running[title] = story()).catch(() => {});
  });
  for (const title of Object.keys(stories)) it(title, () => running[title]);
}
