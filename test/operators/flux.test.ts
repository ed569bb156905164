// Teardowns beside Flux's real kustomize-controller, each compared with plain Pulumi.
import assert from "node:assert/strict";
import * as k from "../support/kube.js";
import { finalizing, stopOperators } from "../support/operators.js";
import { startCluster } from "../support/servers.js";
import { unique } from "../support/world.js";
import { assertFinished, assertRefused, deployApps, plainDestroy } from "./support/compare.js";
import { kustomization, startFlux } from "./support/flux.js";
import { startServers } from "./support/servers.js";

const clusterRole = (name) => k.object("rbac.authorization.k8s.io/v1", "ClusterRole", undefined, name);

describe("beside Flux", () => {
  const tools = { "plain Pulumi": plainDestroy, unwind: (world) => world.unwind("destroy", "--timeout", "2m") };
  let cluster, api, flux;

  before(async () => {
    cluster = (await startServers()).kube;
    api = k.kubeApi(cluster);
    flux = await startFlux(cluster);
  });
  afterEach(stopOperators);

  describe("the stack's own Kustomizations, in its namespace and in Flux's", () => {
    for (const [tool, destroy] of Object.entries(tools)) {
      it(`prune their cluster-scoped objects under ${tool}`, async () => {
        const space = unique("shop");
        const roles = [clusterRole(`${space}-inside`), clusterRole(`${space}-outside`)];
        const own = [
          kustomization(space, "inside", await flux.source([k.configMap(space, "inside"), roles[0]])),
          kustomization("flux-system", space, await flux.source([k.configMap(space, "outside"), roles[1]])),
        ];
        const world = await deployApps(cluster, (declare) => {
          const dependsOn = declare(k.namespace(space));
          for (const it of own) declare(it, { dependsOn });
        });
        await Promise.all(own.map(flux.synced));
        assert.deepEqual(await Promise.all(roles.map(api.intact)), [true, true]);

        assertFinished(await destroy(world));
        const left = await Promise.all([...roles, ...own, k.namespace(space)].map(api.exists));
        assert.deepEqual(left, [false, false, false, false, false]);
      });
    }
  });

  describe("someone else's Kustomization that syncs into our namespace and into theirs", () => {
    for (const [tool, destroy] of Object.entries(tools)) {
      it(`stays active, with all else that it manages, under ${tool}`, async () => {
        const space = unique("shop");
        const world = await deployApps(cluster, (declare) => declare(k.namespace(space)));
        const web = k.balancer(space, "web");
        const theirs = [k.configMap("default", space), clusterRole(space)];
        const shared = kustomization("flux-system", space, await flux.source([web, ...theirs]));
        // This one is slow to go, which gives Flux the time to bring the other back.
        const slow = k.held(k.service(space, "slow", "LoadBalancer"), "example.com/slow");
        await api.create(shared, slow);
        await flux.synced(shared);
        finalizing(api, slow, "example.com/slow", { delay: 8_000 });
        const released = finalizing(api, web, k.BALANCER_FINALIZER);

        assertFinished(await destroy(world));
        assert.equal(await api.exists(k.namespace(space)), false);
        // Suspending doesn't stop a reconciliation that is under way, so the Service may come back once.
        assert.ok([1, 2].includes(released.length), `The load balancer was deleted ${released.length} times.`);
        assert.deepEqual(await Promise.all([shared, ...theirs].map(api.intact)), [true, true, true]);
        assert.ok(!(await api.get(shared)).spec.suspend, "The Kustomization is still suspended.");
      });
    }
  });

  describe("someone else's Kustomization in our namespace that applies to a second cluster", () => {
    let second, remote;

    before(async () => {
      second = await startCluster({ controllers: true });
      remote = k.kubeApi(second);
    });
    after(() => second?.stop());

    async function stage() {
      const space = unique("team");
      const world = await deployApps(cluster, (declare) => declare(k.namespace(space)));
      const orders = k.configMap("default", unique("orders"));
      const access = k.object("v1", "Secret", space, "second", { stringData: { value: second.kubeconfig } });
      const kubeConfig = { secretRef: { name: "second" } };
      const theirs = kustomization(space, "orders", await flux.source([orders]), { kubeConfig });
      await api.create(access, theirs);
      await flux.synced(theirs);
      const left = async () => ({
        namespace: await api.intact(k.namespace(space)),
        orders: await remote.intact(orders),
      });
      return { world, left, orders, access, theirs };
    }

    it("wipes what it manages there under plain Pulumi", async () => {
      const { world, left, access, theirs } = await stage();
      // A namespace's objects are deleted in no set order. This keeps the Secret for as long as Flux needs it.
      await api.patch(access, { metadata: { finalizers: ["example.com/in-use"] } });
      const before = () => k.until(async () => !(await api.exists(theirs)));
      finalizing(api, access, "example.com/in-use", { before });

      assertFinished(await plainDestroy(world));
      assert.deepEqual(await left(), { namespace: false, orders: false });
    });

    it("makes unwind refuse and name what would go, until it is forced", async () => {
      const { world, left, orders } = await stage();
      const flags = assertRefused(await world.unwind("destroy", "--timeout", "2m"), orders.metadata.name);
      assert.deepEqual(await left(), { namespace: true, orders: true });

      assertFinished(await world.unwind("destroy", "--timeout", "2m", ...flags));
      assert.deepEqual(await left(), { namespace: false, orders: false });
    });
  });
});
