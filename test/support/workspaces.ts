// Users of Che on the shared API server: their namespaces, folders and DevWorkspaces.
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { request } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { claim, crd, kubeApi, object, until } from "./kube.js";
import { loop } from "./operators.js";
import { testServers } from "./servers.js";
import { unique } from "./world.js";

export const STORAGE_FINALIZER = "storage.controller.devfile.io";

export const devWorkspace = (namespace, name, rest) =>
  object("workspace.devfile.io/v1alpha2", "DevWorkspace", namespace, name, rest);

export const leaseOf = ({ namespace }) =>
  object("coordination.k8s.io/v1", "Lease", namespace, "unwind-clean-workspaces");

export const namesIn = async (folder) => (await readdir(folder)).sort();

/** Makes these folders, each with a file in it. */
export async function fill(folder, names) {
  for (const name of names) {
    await mkdir(join(folder, name, "projects"), { recursive: true });
    await writeFile(join(folder, name, "projects/work.txt"), "work");
  }
}

/** `prefix` starts the name of each user, so that a node stand-in can serve them alone. */
export async function stageUsers(prefix) {
  const { kube } = await testServers();
  const api = kubeApi(kube);
  const definition = crd("workspace.devfile.io", "DevWorkspace", { versions: ["v1alpha2"] });
  await api.create(definition).catch(() => api.served(definition));
  const dir = await mkdtemp(join(tmpdir(), "unwind-volumes-"));
  const made = [];

  return {
    api,
    kube,
    dir,
    volumeDir: join(dir, "{namespace}"),

    /** A user with a namespace, and a folder below `dir`. */
    async user({ user = unique(prefix), namespace = `${user}-che`, ...metadata } = {}) {
      made.push(await api.create(object("v1", "Namespace", undefined, namespace, { metadata })));
      await mkdir(join(dir, namespace));
      return { user, namespace, folder: join(dir, namespace) };
    },

    /** Resolves to the folder of a new claim, once a pod can mount it. */
    async claim(node, { namespace }, name) {
      const wanted = claim(namespace, name);
      await api.create({ ...wanted, spec: { ...wanted.spec, storageClassName: undefined } });
      await until(async () => (await api.get(wanted)).status.phase === "Bound");
      await until(() => api.exists(object("v1", "ServiceAccount", namespace, "default")));
      return node.folderOf(namespace, name);
    },

    /** Resolves to its id. */
    async devWorkspace({ namespace }, name, phase = "Stopped", metadata = {}) {
      const status = { phase, devworkspaceId: unique("workspace").replace("-", "") };
      await api.create(devWorkspace(namespace, name, { metadata, spec: { started: phase === "Running" }, status }));
      return status.devworkspaceId;
    },

    /** The operator's loop: it stops what isn't started, and clears its finalizer. Gives the phases at deletion. */
    operate({ namespace }) {
      const phases = [];
      loop(async () => {
        for (const it of await api.list(devWorkspace(namespace))) {
          if (it.metadata.deletionTimestamp) {
            await api.patch(it, { metadata: { finalizers: null } });
            phases.push(it.status.phase);
          } else if (!it.spec.started && it.status.phase !== "Stopped") {
            await api.patch(it, { status: { phase: it.status.phase === "Running" ? "Stopping" : "Stopped" } });
          }
        }
      });
      return phases;
    },

    /** Runs `work` with a kubeconfig for a gateway, which sends each path to the one that `reroute` gives. */
    async behindGateway(reroute, work) {
      const gateway = createServer(({ url, method, headers: { accept } }, outgoing) => {
        const options = { method, ca: kube.ca, headers: { accept, authorization: `Bearer ${kube.token}` } };
        request(kube.server + reroute(url), options, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode))).end();
      });
      await once(gateway.listen(0, "127.0.0.1"), "listening");
      const kubeconfig = kube.kubeconfig.replace(kube.server, `http://127.0.0.1:${gateway.address().port}`);
      return work(kubeconfig).finally(() => gateway.close());
    },

    async remove() {
      await Promise.all(made.map(api.remove));
      await rm(dir, { recursive: true, force: true });
    },
  };
}
