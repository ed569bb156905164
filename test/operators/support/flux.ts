// Flux's kustomize-controller, in the namespace `flux-system`. The source controller can't be built from its module, so
// the test serves the artifacts and writes the sources' status.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { flux, fluxCrds } from "../../../lab/install/operators.js";
import { LOOPBACK } from "../../../lab/servers/network.js";
import * as k from "../../support/kube.js";
import { unique } from "../../support/world.js";
import { createCrds, installed, launchOperator, logged, scratchFolder } from "./process.js";

export async function startFlux(cluster) {
  const api = k.kubeApi(cluster);
  await createCrds(cluster, installed(fluxCrds));
  await api.create(k.namespace("flux-system"));
  const command = [installed(flux, "bin/kustomize-controller"), "--metrics-addr=0", "--health-addr=0"];
  const controller = await launchOperator("flux", cluster, "flux-system", command, {
    RUNTIME_NAMESPACE: "flux-system",
  });
  await controller.until(logged(controller, /Starting workers/));

  const archives = new Map();
  const server = createServer((request, response) => response.end(archives.get(request.url))).listen(0, LOOPBACK);
  await once(server, "listening");

  return {
    log: controller.log,
    async stop() {
      server.close();
      await controller.stop();
    },

    /** Creates a GitRepository in `flux-system` whose artifact holds these manifests. */
    async source(manifests) {
      const name = unique("source");
      const archive = await archiveOf(manifests);
      const digest = createHash("sha256").update(archive).digest("hex");
      archives.set(`/${name}`, archive);
      const source = k.object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", name, {
        spec: { interval: "1h", url: "https://git.invalid/manifests" },
      });
      const artifact = {
        url: `http://${LOOPBACK}:${server.address().port}/${name}`,
        path: name,
        digest: `sha256:${digest}`,
        revision: `main@sha1:${digest.slice(0, 40)}`,
        lastUpdateTime: new Date().toISOString(),
      };
      await api.create(source);
      return api.patch(source, { status: { artifact } }, "/status");
    },

    /** Resolves to the Kustomization once it is ready. */
    async synced(kustomization) {
      let live;
      const isReady = async () => {
        live = await api.get(kustomization);
        return live?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") && live;
      };
      return k.until(isReady, 120_000).catch((cause) => {
        throw new Error(`${kustomization.metadata.name} didn't sync: ${JSON.stringify(live?.status)}`, { cause });
      });
    },
  };
}

async function archiveOf(manifests) {
  const dir = await scratchFolder("artifact");
  await writeFile(join(dir, "manifests.yaml"), manifests.map((it) => stringify(it)).join("---\n"));
  return (await execa("tar", ["-cz", "manifests.yaml"], { cwd: dir, encoding: "buffer" })).stdout;
}

/** A Kustomization that prunes, and corrects drift every few seconds. `spec` is laid over that. */
export const kustomization = (namespace, name, source, spec = {}) =>
  k.object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", namespace, name, {
    spec: {
      interval: "3s",
      prune: true,
      sourceRef: { kind: source.kind, namespace: source.metadata.namespace, name: source.metadata.name },
      ...spec,
    },
  });
