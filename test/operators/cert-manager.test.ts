// Teardowns beside cert-manager's real webhook, each compared with plain Pulumi. The webhook fails closed on updates,
// and a delete in the foreground ends with one: the garbage collector removes its finalizer.
import assert from "node:assert/strict";
import * as k from "../support/kube.js";
import { stopOperators } from "../support/operators.js";
import { unique } from "../support/world.js";
import { startCertManagerWebhook, WEBHOOK } from "./support/cert-manager.js";
import { assertFinished, deployApps, plainDestroy } from "./support/compare.js";
import { playKubelets, stopWith, SYSTEM_NODE, systemWorkload } from "./support/kubelet.js";
import { startServers } from "./support/servers.js";

const certificate = (namespace, name, spec = { dnsNames: ["shop.example.com"] }) =>
  k.object("cert-manager.io/v1", "Certificate", namespace, name, {
    spec: { secretName: name, issuerRef: { name: "issuer" }, ...spec },
  });

describe("a stack with cert-manager's webhook, and Certificates that depend on it", () => {
  let cluster, api, webhook;

  before(async () => {
    cluster = (await startServers()).kube;
    api = k.kubeApi(cluster);
    await api.create(SYSTEM_NODE);
  });
  afterEach(async () => {
    await stopOperators();
    await webhook?.server.stop();
  });

  const tools = { "plain Pulumi": plainDestroy, unwind: (world) => world.unwind("destroy", "--timeout", "2m") };
  for (const [tool, destroy] of Object.entries(tools)) {
    it(`is destroyed by ${tool} in an order that keeps the webhook answering`, async () => {
      const [system, space] = [unique("cert-manager"), unique("shop")];
      webhook = await startCertManagerWebhook(cluster, system);
      const workload = systemWorkload(system, WEBHOOK);
      const declared = [certificate(space, "web"), certificate("default", space)];
      playKubelets(api);
      const world = await deployApps(cluster, (declare) => {
        const inSystem = { dependsOn: declare(k.namespace(system)) };
        const served = { dependsOn: [declare(workload, inSystem), declare(webhook.service, inSystem)] };
        const dependsOn = [declare(webhook.configuration, served), declare(k.namespace(space))];
        for (const it of declared) declare(it, { dependsOn });
      });
      await stopWith(api, workload, webhook.server);
      await api.create(certificate(space, "by-hand"));
      await assert.rejects(api.create(certificate(space, "nameless", {})), /webhook.cert-manager.io.* denied/);

      assertFinished(await destroy(world));
      const all = [...declared, webhook.configuration, k.namespace(system), k.namespace(space)];
      assert.deepEqual(await Promise.all(all.map(api.exists)), [false, false, false, false, false]);
    });
  }
});
