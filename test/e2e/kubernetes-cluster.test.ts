// Which cluster a stack is in, and the drain of a whole cluster: both need one that no other test uses.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import * as k8s from "@pulumi/kubernetes";
import * as random from "@pulumi/random";
import { parse } from "yaml";
import * as k from "../support/kube.js";
import { chartOf, clusterOwner, declarer } from "../support/kube-stacks.js";
import { finalizing, provisioning, recreating, stopOperators, terminating } from "../support/operators.js";
import { startCluster } from "../support/servers.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);
const componentOf = (report, name) => report.components.find((it) => it.name === name);

describe("a cluster of its own", () => {
  let cluster, api;

  before(async () => {
    cluster = await startCluster({ controllers: true });
    api = k.kubeApi(cluster);
  });
  afterEach(stopOperators);
  after(async () => {
    await cluster?.stop();
    await removeWorlds();
  });

  it("through the default provider, a switched context changes nothing in the second cluster", async () => {
    const world = await createWorld();
    const second = k.kubeApi(world.servers.kube);
    const settings = k.configMap("default", unique("settings"));
    await world.up("apps", async () => void declarer()(settings), { env: { KUBECONFIG: cluster.kubeconfigPath } });
    await second.create(settings);
    await world.configure({ components: { apps: {} } });

    const report = await world.destroy({ env: { ...world.env, KUBECONFIG: world.servers.kube.kubeconfigPath } });
    assert.deepEqual(codes(report), ["kubernetes-other-cluster"]);
    assert.deepEqual([await second.intact(settings), await api.intact(settings)], [true, true]);

    // With no namesake there, everything would read as gone.
    await second.remove(settings);
    const blind = await world.destroy({ env: { ...world.env, KUBECONFIG: world.servers.kube.kubeconfigPath } });
    assert.match(codes(blind).join(), /^kubernetes-(unproven|other-cluster)$/);
    assert.equal((await world.state("apps")).length, 3);
  });

  it("judges two providers with one address each through its own connection", async () => {
    const world = await createWorld();
    const [shared, sharedApi] = [world.servers.kube, k.kubeApi(world.servers.kube)];
    // Routes by the TLS server name, which the client's first packet holds in the clear.
    const sockets = [];
    const gateway = createServer((socket) => {
      sockets.push(socket.on("error", () => {}));
      socket.once("data", (hello) => {
        const upstream = connect(new URL((hello.includes("localhost") ? cluster : shared).server).port, "127.0.0.1");
        upstream.write(hello);
        pipeline(socket, upstream, socket, () => {});
      });
    }).unref();
    await once(gateway.listen(0, "127.0.0.1"), "listening");
    const server = `https://127.0.0.1:${gateway.address().port}`;
    function through({ kubeconfig }, settings) {
      const config = parse(kubeconfig);
      Object.assign(config.clusters[0].cluster, { server }, settings);
      return JSON.stringify(config);
    }

    const name = unique("twin");
    const space = k.namespace(name);
    const bystander = k.service("default", name, "LoadBalancer");
    await world.up("apps", async () => {
      const one = declarer({ kubeconfig: through(shared) }, "one");
      const two = declarer({ kubeconfig: through(cluster, { "tls-server-name": "localhost" }) }, "two");
      new k8s.core.v1.Namespace("one", space, { provider: one.provider });
      two(k.configMap(name, "settings"), { dependsOn: two(space) });
      return { owns: server };
    });
    await api.create(bystander);
    await world.configure({ components: { apps: {} } });

    // The state says that the cluster at this address goes, but not which of the two that is.
    const plan = await world.destroy({ providers: [clusterOwner], dryRun: true });
    assert.ok(!plan.steps.some(({ title }) => /whole cluster/.test(title)));
    assert.match(componentOf(plan, "apps").notChecked.join(), /several clusters answer at that address/);

    const report = await world.destroy();
    gateway.close();
    sockets.forEach((socket) => socket.destroy());
    assert.deepEqual([report.result, blockers(report)], ["succeeded", []]);
    assert.deepEqual([await api.exists(space), await sharedApi.exists(space)], [false, false]);
    assert.deepEqual(componentOf(report, "apps").verified, { gone: 3, retained: 0, unchecked: 0 });
    assert.ok(await api.intact(bystander));
    await api.remove(bystander);
  });

  it("a revoked token is rejected, not unreachable, and fresh credentials need no up", async () => {
    const world = await createWorld();
    const token = await api.tokenWith("deployer", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]);
    const settings = k.configMap("default", "revoked");
    await world.up(
      "apps",
      async () => void declarer({ kubeconfig: cluster.kubeconfig.replace(cluster.token, token) })(settings),
    );
    await world.configure({ components: { apps: {} } });
    await api.remove(k.object("v1", "ServiceAccount", "default", "deployer"));
    // The API server remembers a good token for ten seconds.
    await k.until(() =>
      k
        .kubeApi({ ...cluster, token })
        .get(settings)
        .then(
          () => false,
          () => true,
        ),
    );

    const wrong = await world.destroy({ env: { ...world.env, UNWIND_KUBECONFIG: world.servers.kube.kubeconfigPath } });
    assert.deepEqual(codes(wrong), ["kubernetes-credentials"]);
    assert.match(blockers(wrong)[0].cause, /^credentials rejected.*may be another cluster/);

    const { code, stdout, stderr } = await world.unwind("destroy", {
      env: { UNWIND_KUBECONFIG: cluster.kubeconfigPath },
    });
    assert.equal(code, 0, stdout);
    assert.equal(await api.exists(settings), false);
    for (const secret of [token, cluster.token]) assert.ok(!(stdout + stderr).includes(secret));
  });

  it("gets past dead registrations, and explains a stall that begins with the namespace's deletion", async () => {
    const world = await createWorld();
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig: cluster.kubeconfig });
      for (const name of ["hooked", "slow"]) declare(k.namespace(name));
    });
    await world.configure({ components: { apps: {} } });
    const registrations = [
      k.apiService("metrics.example.com", "hooked"),
      k.object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, "policy", {
        webhooks: [k.webhook("policy.example.com", "hooked", "hooked")],
      }),
    ];
    const pod = k.object("v1", "Pod", "slow", "lingering", { spec: { ...k.podSpec(), nodeName: "silent" } });
    await api.create(k.held(k.configMap("hooked", "stuck"), "example.com/never"), ...registrations);
    await api.create(k.object("v1", "Node", undefined, "silent"), pod);

    const stop = new AbortController();
    const explanation = /Namespace slow.*: it holds Pod slow\/lingering, node silent has not confirmed/;
    const onEvent = ({ message = "" }) => explanation.test(message) && stop.abort();
    const report = await world.destroy({ force: ["finalizers"], finalizerGrace: "0s", signal: stop.signal, onEvent });
    assert.match(
      blockers(report)
        .map(({ cause }) => cause)
        .join(),
      explanation,
    );
    assert.deepEqual(await Promise.all(registrations.map(api.exists)), [false, false]);
    await k.until(async () => !(await api.exists(k.namespace("hooked"))));
    assert.ok((await world.state("apps")).some(({ id }) => id === "slow"));
  });

  describe("that goes too", () => {
    const controller = k.deployment("kube-system", "balancer-controller");
    const driver = k.deployment("kube-system", "csi-driver");
    const byHand = k.balancer("elsewhere", "by-hand");
    const login = k.balancer("identity", "login");
    const budget = k.object("policy/v1", "PodDisruptionBudget", "elsewhere", "none", {
      spec: { maxUnavailable: 0, selector: { matchLabels: { app: "db" } } },
    });
    const pool = k.object("karpenter.sh/v1", "NodePool", undefined, "general");
    const nodeClaim = k.held(
      k.object("karpenter.sh/v1", "NodeClaim", undefined, "general-1"),
      "karpenter.sh/termination",
    );
    const database = k.object("rds.services.k8s.aws/v1", "DBInstance", "elsewhere", "orders");
    const seen = {};
    let world, relayed, untouched, report, released, disks, terminated, retained;

    /** Plays a service that is configured through its load balancer, as Keycloak is: a provider of an earlier phase. */
    const service = {
      apiVersion: 2,
      name: "random",
      phase: "services",
      inspect: async () => ({
        uses: [{ url: "https://login.invalid", kind: "service", status: "alive", providers: [] }],
      }),
      prepare: async () => ({
        steps: [
          {
            kind: "wait",
            title: "look",
            run: async () =>
              void (seen.inEarlierPhase = await Promise.all([login, k.claim("identity", "users")].map(api.intact))),
          },
        ],
      }),
    };

    before(async () => {
      world = await createWorld();
      const { kubeconfig } = cluster;
      await api.create(k.namespace("elsewhere"), k.namespace("identity"), byHand, budget, login);
      const definitions = ["NodePool", "NodeClaim"].map((kind) => k.crd("karpenter.sh", kind, { scope: "Cluster" }));
      await api.create(...definitions, k.crd("rds.services.k8s.aws", "DBInstance"), database);
      await api.create(k.ownedBy(nodeClaim, await api.create(pool)), k.deployment("elsewhere", "db", k.podSpec("db")));
      [, retained] = await Promise.all([
        k.bindClaim(api, "elsewhere", "db", "Delete"),
        k.bindClaim(api, "elsewhere", "archive", "Retain"),
        k.bindClaim(api, "identity", "users", "Delete"),
      ]);
      await k.bindClaim(api, "kube-system", "metrics", "Delete");

      const chart = await chartOf(world.dir, "controller", [controller]);
      await world.up("cluster", async () => {
        const declare = declarer({ kubeconfig });
        declare(driver);
        declare(k.deployment("kube-system", "metrics", k.podSpec("metrics")));
        return { owns: cluster.server };
      });
      await world.up("apps", async () => {
        const { provider } = declarer({ kubeconfig });
        new k8s.helm.v3.Release("controller", { chart, namespace: "kube-system", skipAwait: true }, { provider });
      });
      await world.up("realm", async () => void new random.RandomId("realm", { byteLength: 4 }));
      await world.configure({
        components: { cluster: {}, apps: { hostedBy: "cluster" }, realm: { hostedBy: "apps" } },
      });

      relayed = await world.destroy({ dryRun: true });
      untouched = await api.intact(byHand);

      released = finalizing(api, k.service(), k.BALANCER_FINALIZER, { workload: controller });
      disks = provisioning(api, { workload: driver });
      terminated = terminating(api, nodeClaim, {
        before: async () => (seen.atNodes = [await api.exists(budget), disks.length]),
      });
      const onEvent = async ({ type, step }) => {
        if (type === "step-end" && step.component === "apps" && step.kind === "destroy") seen.afterApps = [...disks];
      };
      report = await world.destroy({ providers: [clusterOwner, service], resourceTimeout: "60s", onEvent });
    });

    it("where the host only relays a kubeconfig, a warning, and no drain beyond the stacks' own", () => {
      assert.match(componentOf(relayed, "apps").warnings.join(), /only relays a kubeconfig/);
      assert.deepEqual(
        relayed.steps.filter(({ title }) => /whole cluster/.test(title)),
        [],
      );
      assert.ok(untouched);
    });

    it("a hand-made load balancer goes while its controller lives", async () => {
      assert.deepEqual(
        [outcomes(report), blockers(report)],
        [{ realm: "destroyed", apps: "destroyed", cluster: "destroyed" }, []],
      );
      assert.deepEqual(released.toSorted(), ["by-hand", "login"]);
      assert.equal(await api.exists(controller), false);
    });

    it("a service's load balancer and volume outlive every earlier phase", () => {
      assert.deepEqual(seen.inEarlierPhase, [true, true]);
    });

    it("drains Delete volumes, each with the stack whose workload mounts it, and reports Retain ones", async () => {
      assert.deepEqual(seen.afterApps.toSorted(), ["vol-elsewhere-db", "vol-identity-users"]);
      assert.equal(disks.at(-1), "vol-kube-system-metrics");
      assert.ok((await api.intact(retained.claim)) && (await api.intact(retained.disk)));
      assert.match(componentOf(report, "apps").retained[0].object, /vol-elsewhere-archive/);
    });

    it("a budget that allows no eviction stalls neither workloads nor nodes, which go last", async () => {
      assert.equal(await api.exists(k.deployment("elsewhere", "db")), false);
      assert.deepEqual([terminated, seen.atNodes], [["general-1"], [false, 3]]);
      assert.equal(await api.exists(pool), false);
    });

    it("an object that stands for a database stays, and is named as a leak", async () => {
      assert.ok(await api.intact(database));
      assert.deepEqual(
        [report.result, componentOf(report, "apps").leaks[0].object],
        ["leaked", "DBInstance elsewhere/orders"],
      );
    });

    it("is drained from a stack that holds nothing but a kubeconfig, which fails on what keeps coming back", async () => {
      await world.up("cluster", async () => ({ owns: cluster.server, kubeconfig: cluster.kubeconfig }));
      await recreating(api, "elsewhere");
      const report = await world.destroy({ providers: [clusterOwner], force: ["data"] });
      assert.deepEqual(codes(report), ["kubernetes-recreated"]);
      assert.equal(await api.exists(database), false);
    });
  });

  describe("that is cut off while it exists", () => {
    let world;
    before(async () => {
      world = await createWorld();
      await world.up("cluster", async () => ({ owns: cluster.server }));
      await world.up(
        "apps",
        async () =>
          void declarer({ kubeconfig: cluster.kubeconfig, deleteUnreachable: true })(k.configMap("default", "cut")),
      );
      await cluster.stop();
    });

    it("is refused, whatever deleteUnreachable says", async () => {
      await world.configure({ components: { cluster: {}, apps: {} } });
      const report = await world.destroy({ providers: [clusterOwner] });
      assert.deepEqual(
        [codes(report), outcomes(report)],
        [["cluster-unreachable"], { apps: "blocked", cluster: "blocked" }],
      );
      assert.match(componentOf(report, "apps").warnings.join(), /deleteUnreachable/);
      assert.equal((await world.state("apps")).length, 3);
    });

    it("is refused when the cluster's stack is missing from the backend, and nothing is forgotten", async () => {
      await world.configure({ components: { cluster: { project: "elsewhere" }, apps: { hostedBy: "cluster" } } });
      const report = await world.destroy({ providers: [clusterOwner] });
      assert.deepEqual([codes(report), outcomes(report)], [["host-unproven"], { apps: "blocked", cluster: "absent" }]);
      assert.match(componentOf(report, "apps").blockers[0].cause, /its stack is missing/);
      assert.equal((await world.state("apps")).length, 3);
    });
  });
});
