// Argo CD's application controller and repository server, in the namespace `argocd`.
import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { argoCd, argoCdCrds, redis } from "../../../lab/install/operators.js";
import { answers, freePort, LOOPBACK } from "../../../lab/servers/network.js";
import * as k from "../../support/kube.js";
import { createCrds, installed, launchOperator, logged, scratchFolder } from "./process.js";

export const IN_CLUSTER = "https://kubernetes.default.svc";

/** With this finalizer, deleting an Application deletes all that it has synced. */
export const CASCADE = "resources-finalizer.argocd.argoproj.io";

/** It serves Applications in every namespace. `flags` go to the controller. */
export async function startArgoCd(cluster, { flags = [] } = {}) {
  const api = k.kubeApi(cluster);
  await createCrds(cluster, installed(argoCdCrds));
  await api.create(k.namespace("argocd"), ...settings());

  const [redisPort, repoPort, repoMetrics, metrics] = await Promise.all([1, 2, 3, 4].map(freePort));
  const run = (name, args) =>
    launchOperator(name, cluster, "argocd", [installed(argoCd, "bin/argocd"), ...args], {
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: "true",
      ARGOCD_GPG_ENABLED: "false",
      ARGOCD_ASK_PASS_SOCK: "askpass.sock",
      REDIS_SERVER: `${LOOPBACK}:${redisPort}`,
    });

  const redisCommand = [installed(redis, "bin/redis-server"), "--bind", LOOPBACK, "--port", `${redisPort}`];
  const cache = await launchOperator("redis", cluster, "argocd", redisCommand);
  const repoServer = await run("argocd-repo-server", [`--port=${repoPort}`, `--metrics-port=${repoMetrics}`]);
  await cache.until(logged(cache, /Ready to accept connections/));
  await repoServer.until(logged(repoServer, /is listening|serving on/));
  const controller = await run("argocd-application-controller", [
    `--repo-server=${LOOPBACK}:${repoPort}`,
    `--metrics-port=${metrics}`,
    "--application-namespaces=*",
    ...flags,
  ]);
  await controller.until(() => answers(`http://${LOOPBACK}:${metrics}/healthz`));

  return {
    log: controller.log,
    stop: () => Promise.all([controller, repoServer, cache].map((it) => it.stop())),

    /** Registers a cluster under a name, as `argocd cluster add` does. */
    addCluster(name, { server, token, ca }) {
      const config = JSON.stringify({ bearerToken: token, tlsClientConfig: { caData: ca && btoa(ca) } });
      const metadata = { labels: { "argocd.argoproj.io/secret-type": "cluster" } };
      const stringData = { name, server, config };
      return api.create(
        k.object("v1", "Secret", "argocd", `cluster-${name.replace(/\W/g, "-")}`, { metadata, stringData }),
      );
    },

    /** Resolves to the Application once its sync has succeeded; at `revision`, if that is given. */
    async synced(application, revision) {
      let live;
      const isSynced = async () => {
        live = await api.get(application);
        const { sync, operationState } = live?.status ?? {};
        const isCurrent = revision === undefined || sync?.revision === revision;
        return sync?.status === "Synced" && operationState?.phase === "Succeeded" && isCurrent && live;
      };
      return k.until(isSynced, 120_000).catch((cause) => {
        throw new Error(`${application.metadata.name} didn't sync: ${JSON.stringify(live?.status)}`, { cause });
      });
    },

    /** Makes Argo CD look at the repository now, as a push's webhook does. */
    refresh: (application) =>
      api.patch(application, { metadata: { annotations: { "argocd.argoproj.io/refresh": "hard" } } }),
  };
}

function settings() {
  const metadata = { labels: { "app.kubernetes.io/part-of": "argocd" } };
  const stringData = { "server.secretkey": randomBytes(16).toString("hex") };
  return [
    k.object("v1", "ConfigMap", "argocd", "argocd-cm", { metadata }),
    k.object("v1", "Secret", "argocd", "argocd-secret", { metadata, stringData }),
    k.object("argoproj.io/v1alpha1", "AppProject", "argocd", "default", {
      spec: {
        sourceRepos: ["*"],
        sourceNamespaces: ["*"],
        destinations: [{ server: "*", namespace: "*" }],
        clusterResourceWhitelist: [{ group: "*", kind: "*" }],
      },
    }),
  ];
}

/** A repository whose first commit holds these manifests, and whatever `prepare` has put into its folder. */
export async function gitRepository(manifests, prepare = async () => {}) {
  const dir = await scratchFolder("git");
  const env = { PATH: process.env.PATH, HOME: dir };
  const git = (...args) => execa("git", args, { cwd: dir, env, extendEnv: false });

  /** Replaces the manifests, and resolves to the new revision. */
  async function commit(manifests) {
    await writeFile(join(dir, "manifests.yaml"), manifests.map((it) => stringify(it)).join("---\n"));
    await git("add", "--all");
    await git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Change manifests");
    return (await git("rev-parse", "HEAD")).stdout;
  }

  await git("init", "--initial-branch=main");
  await prepare(dir);
  await commit(manifests);
  return { url: `file://${dir}`, dir, commit };
}

/** An Application that syncs, prunes and heals by itself. `spec` and `source` are laid over that. */
export const application = (name, repository, destination, { namespace = "argocd", source, ...spec } = {}) =>
  k.object("argoproj.io/v1alpha1", "Application", namespace, name, {
    spec: {
      project: "default",
      source: { repoURL: repository.url, targetRevision: "main", path: ".", ...source },
      destination,
      syncPolicy: { automated: { prune: true, selfHeal: true } },
      ...spec,
    },
  });
