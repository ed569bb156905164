// The drain by itself, on a cluster of its own: a dead APIService or webhook would stall other tests' namespaces.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { execa } from "execa";
import { parse } from "yaml";
import { CLI } from "../../lab/checkout.js";
import { drain } from "../../src/index.js";
import * as k from "../support/kube.js";
import { finalizing, loop, provisioning, recreating, stopOperators } from "../support/operators.js";
import { startCluster } from "../support/servers.js";

describe("drain", function () {
  this.timeout(120_000);
  let cluster, api;

  const run = (namespaces, options = {}) => drain({ namespaces, kubeconfig: cluster.kubeconfig, env: {}, ...options });
  const said = (lines, pattern) =>
    assert.ok(
      lines.some((line) => pattern.test(line)),
      lines.join("\n"),
    );

  const application = (name, destination, resources = []) =>
    k.object("argoproj.io/v1alpha1", "Application", "gitops", name, {
      spec: { destination, syncPolicy: { automated: { selfHeal: true } } },
      status: { resources },
    });

  before(async () => {
    cluster = await startCluster({ controllers: true });
    api = k.kubeApi(cluster);
    await api.create(k.namespace("gitops"));
    await Promise.all(
      [
        k.crd("argoproj.io", "Application", { versions: ["v1alpha1"] }),
        k.crd("argoproj.io", "ApplicationSet", { versions: ["v1alpha1"] }),
        k.crd("kustomize.toolkit.fluxcd.io", "Kustomization"),
        k.crd("rds.services.k8s.aws", "DBInstance"),
        k.crd("example.com", "Widget"),
      ].map((it) => api.create(it)),
    );
  });
  afterEach(stopOperators);
  after(() => cluster?.stop());

  describe("of namespaces that each hold one kind of trouble", () => {
    const local = { server: "https://kubernetes.default.svc", namespace: "synced" };
    const web = k.balancer("synced", "web");
    const shop = application("shop", local);
    const root = application("root", { name: "in-cluster", namespace: "gitops" }, [
      { group: "argoproj.io", kind: "Application", namespace: "gitops", name: "shop" },
    ]);
    const remote = application("remote", { server: "https://elsewhere.invalid", namespace: "synced" });
    const unrelated = application("unrelated", { ...local, namespace: "other" });
    const set = k.object("argoproj.io/v1alpha1", "ApplicationSet", "gitops", "all", { spec: {} });
    const flux = k.object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "gitops", "flux", {
      spec: {},
      status: { inventory: { entries: [{ id: "synced_web__Service" }] } },
    });
    const metrics = k.apiService("metrics.example.com", "aggregated");
    const converted = k.crd("example.com", "Gadget", { versions: ["v2", "v1"] });
    const operator = k.deployment("operated", "operator");
    const names = ["aggregated", "converted", "operated", "stored", "synced"];
    let preview, report, cleaned, disks, kept, untouched;

    before(async () => {
      await Promise.all(names.map((name) => api.create(k.namespace(name))));
      await api.create(web, k.ownedBy(shop, await api.create(set)), root, remote, unrelated, flux);
      await api.create(metrics, converted, k.object("example.com/v1", "Gadget", "converted", "old"));
      const webhook = {
        conversionReviewVersions: ["v1"],
        clientConfig: { service: { namespace: "converted", name: "x" } },
      };
      await api.patch(converted, { spec: { conversion: { strategy: "Webhook", webhook } } });
      const parent = await api.create(operator, k.object("example.com/v1", "Widget", "operated", "parent"));
      await api.create(k.ownedBy(k.held(k.configMap("operated", "child"), "example.com/cleanup"), parent));
      [, kept] = await Promise.all([
        k.bindClaim(api, "stored", "db", "Delete"),
        k.bindClaim(api, "stored", "log", "Retain"),
      ]);
      await api.create(k.deployment("stored", "db", k.podSpec("db")));
      await k.until(async () => (await api.list(k.object("v1", "Pod", "stored"))).length > 0);

      cleaned = finalizing(api, k.configMap("operated"), "example.com/cleanup", { workload: operator });
      disks = provisioning(api);
      finalizing(api, web, k.BALANCER_FINALIZER);
      loop(async () => {
        if ((await api.get(shop)).spec.syncPolicy.automated && !(await api.exists(web))) await api.create(web);
      });

      preview = await run(names, { dryRun: true });
      untouched =
        (await api.intact(web)) && (await api.exists(metrics)) && (await api.get(shop)).spec.syncPolicy.automated;
      report = await run([...names, "never-made"]);
    });

    it("lists in a dry run what it would do, and does none of it", () => {
      assert.deepEqual(preview.blockers, []);
      said(preview.steps, /^suspend Application gitops\/shop/);
      said(preview.steps, /^delete custom resources and load balancers: Service synced\/web/);
      said(preview.steps, /^remove APIService v1.metrics.example.com/);
      assert.ok(untouched);
    });

    it("ends with every namespace gone, and no force", async () => {
      assert.deepEqual([report.result, report.blockers, report.forced], ["succeeded", [], []]);
      assert.deepEqual(report.namespaces.at(-1), { name: "never-made", outcome: "absent" });
      for (const name of names) assert.equal(await api.exists(k.namespace(name)), false, name);
    });

    it("removes an APIService whose Service was in the namespace", async () => {
      assert.equal(await api.exists(metrics), false);
      said(report.notes, /Removed APIService v1.metrics.example.com, which calls Service aggregated\/api/);
    });

    it("switches off a dead conversion webhook, and keeps its CRD", async () => {
      assert.deepEqual((await api.get(converted)).spec.conversion, { strategy: "None" });
    });

    it("suspends what syncs into the namespace, and what would resume that, but nothing else", async () => {
      const suspended = report.notes.flatMap((it) => /^Suspended \S+ gitops\/(\w+)/.exec(it)?.[1] ?? []);
      assert.deepEqual(suspended.sort(), ["all", "flux", "root", "shop"]);
      assert.ok(report.notes.includes("Resumed Application gitops/shop"));
      assert.ok(!report.warnings.some((it) => it.includes("re-created")));
      for (const it of [shop, root, flux, set]) assert.deepEqual((await api.get(it)).spec, it.spec);
    });

    it("deletes an object by way of its owner, while the operator runs", () => {
      assert.deepEqual(cleaned, ["child"]);
      said(report.notes, /Drained Widget operated\/parent/);
    });

    it("waits for a Delete volume after its workload and claim, and reports a Retain one", async () => {
      assert.deepEqual(disks, ["vol-stored-db"]);
      assert.ok(
        report.notes.indexOf("Drained Deployment stored/db") < report.notes.findIndex((it) => /Claim/.test(it)),
      );
      said(report.notes, /Drained Deployment stored\/db/);
      assert.deepEqual(
        report.retained.map(({ object }) => object),
        ["PersistentVolume stored-log (vol-stored-log)"],
      );
      assert.ok(await api.intact(kept.disk));
    });
  });

  describe("of a namespace that is already stuck", () => {
    const stuck = k.held(k.configMap("stuck", "settings"), "example.com/never");
    const hooks = k.object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, "policy", {
      webhooks: [k.webhook("ours.example.com", "stuck", "stuck"), k.webhook("theirs.example.com", "gitops", "nowhere")],
    });
    const command = (...args) =>
      execa(process.execPath, [CLI, "drain", "--namespace", "stuck", ...args], {
        env: { KUBECONFIG: cluster.kubeconfigPath },
        extendEnv: false,
        reject: false,
        stdin: "ignore",
      });

    before(async () => {
      await api.create(k.namespace("stuck"), stuck, hooks);
      await api.remove(k.namespace("stuck"));
      await k.until(async () => (await api.get(k.namespace("stuck"))).status.conditions);
    });

    it("refuses without --yes where there is no terminal", async () => {
      const { exitCode, stdout } = await command();
      assert.equal(exitCode, 1);
      assert.match(stdout, /Add --yes/);
      assert.equal((await api.get(hooks)).webhooks.length, 2);
    });

    it("removes the dead webhook alone, then names the object, its finalizer and the conditions", async () => {
      const waits = [];
      const report = await run(["stuck"], { resourceTimeout: "3s", onEvent: ({ message }) => waits.push(message) });
      assert.deepEqual(
        (await api.get(hooks)).webhooks.map(({ name }) => name),
        ["theirs.example.com"],
      );
      const [blocker] = report.blockers;
      assert.deepEqual(
        [report.result, blocker.code, blocker.object],
        ["failed", "kubernetes-stuck", "ConfigMap stuck/settings"],
      );
      assert.match(blocker.cause, /finalizer example.com\/never.*operator is probably gone.*namespace stuck reports/);
      said(waits, /ConfigMap stuck\/settings: held by finalizer example.com\/never/);
      assert.deepEqual((await api.get(stuck)).metadata.finalizers, ["example.com/never"]);
    });

    it("names what it waited for when it is stopped, and keeps to the run's time", async () => {
      assert.equal((await run(["stuck"], { timeout: "1s" })).exitCode, 9);
      const stop = new AbortController();
      const report = await run(["stuck"], { signal: stop.signal, onEvent: () => stop.abort() });
      assert.equal(report.exitCode, 8);
      assert.match(report.blockers[0].cause, /waiting for ConfigMap stuck\/settings/);
    });

    it("removes the finalizer with --force finalizers, and says so", async () => {
      const { exitCode, stdout } = await command("--yes", "--json", "--force", "finalizers", "--finalizer-grace", "1s");
      assert.equal(exitCode, 0, stdout);
      assert.deepEqual(JSON.parse(stdout).forced, [
        { word: "finalizers", what: "skipped the cleanup of ConfigMap stuck/settings by example.com/never" },
      ]);
      assert.equal(await api.exists(k.namespace("stuck")), false);
    });
  });

  it("refuses while someone else's APIService is down, as no namespace could finish", async () => {
    const broken = k.apiService("broken.example.com", "gitops");
    await api.create(k.namespace("waiting"), broken);
    const refused = await k.until(async () => (await run(["waiting"], { dryRun: true })).blockers[0]);
    await api.remove(broken);
    assert.deepEqual(
      [refused.code, refused.object],
      ["kubernetes-api-unavailable", "APIService v1.broken.example.com"],
    );
    await k.until(async () => (await run(["waiting"], { dryRun: true })).blockers.length === 0);
  });

  describe("that needs force, meets a client that re-creates objects, or lacks rights", () => {
    const database = k.object("rds.services.k8s.aws/v1", "DBInstance", "data", "orders");
    let refused, intact, forced, limited;

    before(async () => {
      await api.create(k.namespace("data"), k.namespace("rival"), k.namespace("limited"), database);
      refused = await run(["data"]);
      intact = await api.intact(database);

      await recreating(api, "rival");
      const token = await api.tokenWith("limited", [
        { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "delete"] },
      ]);
      [forced, limited] = await Promise.all([
        run(["data", "rival"], { force: ["data"] }),
        run(["limited"], { kubeconfig: cluster.kubeconfig.replace(cluster.token, token) }),
      ]);
    });

    it("deletes an object that stands for a database only with --force data", async () => {
      assert.deepEqual(
        [refused.result, refused.blockers[0].object, intact],
        ["refused", "DBInstance data/orders", true],
      );
      assert.deepEqual([forced.result, forced.forced[0].word], ["succeeded", "data"]);
      assert.equal(await api.exists(database), false);
    });

    it("reports the same name with a new UID as re-creation, which the namespace's deletion ends", async () => {
      said(forced.warnings, /Service rival\/(ping|pong) was re-created .*same name, new UID/);
      assert.equal(await api.exists(k.namespace("rival")), false);
    });

    it("goes on without rights that it can do without, naming verb and resource", async () => {
      assert.equal(limited.result, "succeeded");
      said(limited.notChecked, /no right to list .*configmaps.* in namespace limited/);
      said(limited.notChecked, /cannot list resource "apiservices"/);
      assert.equal(await api.exists(k.namespace("limited")), false);
    });
  });

  it("reaches the cluster through a proxy, with a token from a plugin", async () => {
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(socket);
      const upstream = connect(Number(url.split(":")[1]), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      pipeline(socket, upstream, socket, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const config = parse(cluster.kubeconfig);
    config.clusters[0].cluster["proxy-url"] = `http://127.0.0.1:${proxy.address().port}`;
    const script = "console.log(JSON.stringify({ status: { token: process.env.TOKEN } }))";
    config.users[0].user = { exec: { command: process.execPath, args: ["-e", script] } };

    const report = await run(["gitops"], {
      kubeconfig: JSON.stringify(config),
      env: { TOKEN: cluster.token },
      dryRun: true,
    });
    proxy.close();
    tunnels.forEach((socket) => socket.destroy());
    assert.deepEqual([report.blockers, report.namespaces[0].outcome], [[], "planned"]);
    assert.ok(tunnels.length > 0);
  });

  it("refuses a server whose certificate is not the kubeconfig's", async () => {
    const kubeconfig = cluster.kubeconfig.replace(/certificate-authority-data/, "unused");
    assert.equal((await run(["gitops"], { kubeconfig })).blockers[0].code, "kubernetes-certificate");
  });

  it("refuses system namespaces and names that are none, before it connects", async () => {
    for (const name of ["default", "kube-system", "a/../b", ""]) await assert.rejects(run([name]), { code: "usage" });
    await assert.rejects(run(["a"], { force: ["locks"] }), { code: "usage" });
  });
});
