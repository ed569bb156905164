// Teardowns beside a real Argo CD, each compared with plain Pulumi.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import * as k from "../support/kube.js";
import { finalizing, stopOperators } from "../support/operators.js";
import { startCluster } from "../support/servers.js";
import { unique } from "../support/world.js";
import { application, CASCADE, gitRepository, IN_CLUSTER, startArgoCd } from "./support/argocd.js";
import { assertFinished, assertRefused, deployApps, plainDestroy } from "./support/compare.js";
import { startServers } from "./support/servers.js";

describe("beside Argo CD", () => {
  let cluster, api, argo;

  before(async () => {
    cluster = (await startServers()).kube;
    api = k.kubeApi(cluster);
    argo = await startArgoCd(cluster);
  });
  afterEach(stopOperators);

  const policyOf = async (app) => (await api.get(app)).spec.syncPolicy;

  describe("Applications that heal load balancers in our namespace", () => {
    const ARN = "arn:aws:eks:us-east-1:123456789012:cluster/production";
    const destinations = { address: { server: IN_CLUSTER }, name: { name: "production" }, arn: { name: ARN } };
    let plain;

    before(async () => {
      await argo.addCluster("production", { server: IN_CLUSTER });
      await argo.addCluster(ARN, cluster);
    });

    async function tearDown(destroy) {
      const space = unique("shop");
      const world = await deployApps(cluster, (declare) => declare(k.namespace(space)));
      const apps = [];
      for (const [name, destination] of Object.entries(destinations)) {
        const repository = await gitRepository([k.balancer(space, `by-${name}`)]);
        apps.push(application(`${space}-${name}`, repository, { ...destination, namespace: space }));
      }
      // This one is slow to go, which gives Argo CD the time to bring the others back.
      const slow = k.held(k.service(space, "slow", "LoadBalancer"), "example.com/slow");
      await api.create(slow, ...apps);
      await Promise.all(apps.map((app) => argo.synced(app)));
      finalizing(api, slow, "example.com/slow", { delay: 10_000 });
      const released = finalizing(api, slow, k.BALANCER_FINALIZER);

      assertFinished(await destroy(world));
      const left = {
        namespace: await api.exists(k.namespace(space)),
        applications: await Promise.all(apps.map(api.intact)),
        released: released.toSorted(),
      };
      await Promise.all(apps.map(api.remove));
      return left;
    }

    it("plain Pulumi deletes the namespace, and each load balancer once", async () => {
      plain = await tearDown(plainDestroy);
      assert.deepEqual(plain, {
        namespace: false,
        applications: [true, true, true],
        released: ["by-address", "by-arn", "by-name"],
      });
    });

    it("unwind does the same, whether the destination is an address, a name or an ARN", async () => {
      assert.deepEqual(await tearDown((world) => world.unwind("destroy", "--timeout", "2m")), plain);
    });
  });

  describe("an app of apps that also serves others", () => {
    const HOLD = "example.com/hold";
    const untouched = { root: true, child: true, theirs: true };
    let staged = [];

    async function stage() {
      const [space, other] = [unique("shop"), unique("other")];
      const world = await deployApps(cluster, (declare) => declare(k.namespace(space)));
      const [ours, theirs] = [k.balancer(space, "web"), k.configMap(other, "settings")];
      const child = application(other, await gitRepository([ours, theirs]), { server: IN_CLUSTER, namespace: other });
      const root = application(`${other}-root`, await gitRepository([child]), {
        server: IN_CLUSTER,
        namespace: "argocd",
      });
      staged = [root, child];
      await api.create(k.namespace(other), root);
      await Promise.all(staged.map((app) => argo.synced(app)));
      finalizing(api, ours, k.BALANCER_FINALIZER);

      const isAsDeclared = async (app) => isDeepStrictEqual(await policyOf(app), app.spec.syncPolicy);
      const left = async () => ({
        root: await isAsDeclared(root),
        child: await isAsDeclared(child),
        theirs: await api.intact(theirs),
      });
      const stuck = k.held(k.service(space, "stuck", "LoadBalancer"), HOLD);
      return { world, left, stuck, namespace: k.namespace(space) };
    }

    afterEach(async () => {
      for (const app of staged) await api.remove(app);
    });

    it("plain Pulumi leaves both Applications syncing", async () => {
      const { world, left, namespace } = await stage();
      assertFinished(await plainDestroy(world));
      assert.deepEqual([await api.exists(namespace), await left()], [false, untouched]);
    });

    it("unwind leaves both syncing, after a run that fails and after one that finishes", async () => {
      const { world, left, stuck, namespace } = await stage();
      await api.create(stuck);
      const failed = await world.unwind("destroy", "--resource-timeout", "5s", "--retries", "0");
      assert.notEqual(failed.code, 0);
      assert.deepEqual(await left(), untouched, failed.stderr);

      finalizing(api, stuck, HOLD);
      assertFinished(await world.unwind("destroy", "--timeout", "2m"));
      assert.deepEqual([await api.exists(namespace), await left()], [false, untouched]);
    });

    it("unwind resumes what a killed run had paused", async () => {
      const { world, left, stuck, namespace } = await stage();
      await api.create(stuck);
      const run = world.spawn(["destroy", "--stack", "dev", "--yes"]);
      await k.until(async () => !(await api.intact(stuck)), 120_000);
      run.kill("SIGKILL");
      await run;

      finalizing(api, stuck, HOLD);
      assertFinished(await world.unwind("destroy", "--timeout", "2m"));
      assert.deepEqual([await api.exists(namespace), await left()], [false, untouched]);
    });
  });

  describe("an Application in our namespace that cascades into a second cluster", () => {
    let second, remote;

    before(async () => {
      second = await startCluster({ controllers: true });
      remote = k.kubeApi(second);
      await argo.addCluster("second", second);
    });
    after(() => second?.stop());

    async function stage({ declared }) {
      const space = unique("team");
      const orders = k.configMap("default", unique("orders"));
      const destination = { name: "second", namespace: "default" };
      const app = k.held(application(space, await gitRepository([orders]), destination, { namespace: space }), CASCADE);
      const world = await deployApps(cluster, (declare) => {
        const dependsOn = declare(k.namespace(space));
        if (declared) declare(app, { dependsOn });
      });
      if (!declared) await api.create(app);
      await argo.synced(app);
      const left = async () => ({
        namespace: await api.intact(k.namespace(space)),
        application: await api.intact(app),
        orders: await remote.intact(orders),
      });
      return { world, left, orders };
    }

    const nothing = { namespace: false, application: false, orders: false };

    it("plain Pulumi wipes what someone else's manages there", async () => {
      const { world, left } = await stage({ declared: false });
      assertFinished(await plainDestroy(world));
      assert.deepEqual(await left(), nothing);
    });

    it("unwind refuses, names what would go, and goes on when forced", async () => {
      const { world, left, orders } = await stage({ declared: false });
      const flags = assertRefused(await world.unwind("destroy"), orders.metadata.name);
      assert.deepEqual(await left(), { namespace: true, application: true, orders: true });

      assertFinished(await world.unwind("destroy", ...flags));
      assert.deepEqual(await left(), nothing);
    });

    it("plain Pulumi lets the stack's own clean up there", async () => {
      const { world, left } = await stage({ declared: true });
      assertFinished(await plainDestroy(world));
      assert.deepEqual(await left(), nothing);
    });

    it("unwind lets the stack's own clean up there, unforced", async () => {
      const { world, left } = await stage({ declared: true });
      assertFinished(await world.unwind("destroy"));
      assert.deepEqual(await left(), nothing);
    });
  });
});
