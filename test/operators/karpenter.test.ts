// Teardowns of a cluster whose nodes a real Karpenter has made, each compared with plain Pulumi.
import assert from "node:assert/strict";
import * as k from "../support/kube.js";
import { clusterOwner, declarer } from "../support/kube-stacks.js";
import { loop, stopOperators } from "../support/operators.js";
import { startCluster } from "../support/servers.js";
import { blockers, createWorld, outcomes } from "../support/world.js";
import { assertFinished, plainDestroy } from "./support/compare.js";
import { nodeClass, nodePool, startKarpenter, startScheduler, workloadOn } from "./support/karpenter.js";
import { hasRunningPod, playKubelets, stopWith, SYSTEM_NODE, systemWorkload } from "./support/kubelet.js";
import { startServers } from "./support/servers.js";

describe("a cluster that goes, beside Karpenter", () => {
  const pool = nodePool("general");
  const controller = systemWorkload("kube-system", "karpenter");
  let cluster, api, scheduler, karpenter;

  before(() => startServers());
  beforeEach(async () => {
    cluster = await startCluster({ controllers: true });
    api = k.kubeApi(cluster);
    [scheduler, karpenter] = await Promise.all([startScheduler(cluster), startKarpenter(cluster)]);
    await api.create(SYSTEM_NODE);
    playKubelets(api);
  });
  afterEach(async () => {
    await stopOperators();
    await Promise.all([scheduler, karpenter, cluster].map((it) => it?.stop()));
  });

  /** The stack `apps` has Karpenter, its pool, and what `more` declares on top of that. */
  async function deploy(more = () => {}) {
    const world = await createWorld();
    await world.up("cluster", async () => ({ owns: cluster.server }));
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig: cluster.kubeconfig });
      const dependsOn = declare(nodeClass("general"), { dependsOn: declare(controller) });
      more(declare, declare(pool, { dependsOn, customTimeouts: { delete: "45s" } }));
    });
    await world.configure({ components: { cluster: {}, apps: { hostedBy: "cluster" } } });
    await stopWith(api, controller, karpenter);
    return world;
  }

  async function unwind(world) {
    const report = await world.destroy({ providers: [clusterOwner], resourceTimeout: "60s", retries: 0 });
    assert.deepEqual([outcomes(report), blockers(report)], [{ apps: "destroyed", cluster: "destroyed" }, []]);
  }

  /** Each would be a machine that outlives the cluster. */
  async function machines() {
    const nodes = await api.list(k.object("v1", "Node"));
    const claims = await api.list(k.object("karpenter.sh/v1", "NodeClaim"));
    return { nodes: nodes.filter(({ spec }) => spec.providerID).length, claims: claims.length };
  }

  describe("with a pod that may not be disrupted, and one under a disruption budget", () => {
    async function stage() {
      const world = await deploy();
      const batch = workloadOn(pool, "default", "batch", { "karpenter.sh/do-not-disrupt": "true" });
      const database = workloadOn(pool, "default", "database");
      const budget = k.object("policy/v1", "PodDisruptionBudget", "default", "database", {
        spec: { maxUnavailable: 0, selector: database.spec.selector },
      });
      await api.create(batch, database, budget);
      for (const it of [batch, database]) await k.until(() => hasRunningPod(api, it), 120_000);
      return world;
    }

    // Its exit code varies from run to run: it gives up on the pool, or the pool goes without waiting for its node.
    it("plain Pulumi leaves the node running", async () => {
      const { stderr } = await plainDestroy(await stage(), ["apps", "cluster"]);
      assert.deepEqual(await machines(), { nodes: 1, claims: 1 }, stderr);
      assert.equal(await api.intact(pool), false, stderr);
    });

    it("unwind finishes, and Karpenter has terminated every node", async () => {
      await unwind(await stage());
      assert.deepEqual(await machines(), { nodes: 0, claims: 0 });
    });
  });

  describe("with an operator on those nodes, which must clear the finalizer of the stack's own object", () => {
    const operator = workloadOn(pool, "default", "operator");
    const widget = k.held(k.object("example.com/v1", "Widget", "default", "orders"), "example.com/cleanup");

    async function stage() {
      await api.create(k.crd("example.com", "Widget"));
      const world = await deploy((declare, dependsOn) => {
        declare(widget, { dependsOn: declare(operator, { dependsOn }) });
      });
      await k.until(() => hasRunningPod(api, operator), 120_000);
      // The cleanup takes some seconds, and fails if the pod is evicted meanwhile.
      let busySince;
      loop(async () => {
        const isBusy = (await api.get(widget))?.metadata.deletionTimestamp && (await hasRunningPod(api, operator));
        busySince = isBusy ? (busySince ?? Date.now()) : undefined;
        if (isBusy && Date.now() > busySince + 5_000) await api.patch(widget, { metadata: { finalizers: null } });
      });
      return world;
    }

    it("plain Pulumi finishes, and no node stays", async () => {
      assertFinished(await plainDestroy(await stage(), ["apps", "cluster"]));
      assert.deepEqual([await api.exists(widget), await machines()], [false, { nodes: 0, claims: 0 }]);
    });

    it("unwind takes the nodes last, and so does the same", async () => {
      await unwind(await stage());
      assert.deepEqual([await api.exists(widget), await machines()], [false, { nodes: 0, claims: 0 }]);
    });
  });
});
