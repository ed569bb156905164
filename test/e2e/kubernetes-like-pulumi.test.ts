// A destroy keeps to Pulumi's dependency graph and to what is retained, and checks the cluster afterwards.
import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import * as random from "@pulumi/random";
import * as k from "../support/kube.js";
import { chartOf, declarer } from "../support/kube-stacks.js";
import { finalizing, stopOperators } from "../support/operators.js";
import { blockers, createWorld, removeWorlds, unique } from "../support/world.js";

const componentOf = (report, name) => report.components.find((it) => it.name === name);
const objectsOf = (list) => list.map(({ object }) => object).join("\n");
const annotated = (manifest, annotations) => ({ ...manifest, metadata: { ...manifest.metadata, annotations } });

describe("a Kubernetes stack", () => {
  after(async () => {
    await stopOperators();
    await removeWorlds();
  });

  it("is drained in the order of its dependencies, through components and against the order of the waves", async () => {
    const world = await createWorld();
    const api = k.kubeApi(world.servers.kube);
    const [home, apps, group] = [unique("home"), unique("apps"), `${unique("storage")}.example.com`];
    const pool = k.held(k.object(`${group}/v1`, "Pool", home, "pool"), `${group}/cleanup`);
    const gateway = annotated(k.balancer(home, "gateway"), { "pulumi.com/skipAwait": "true" });
    const bucket = k.held(k.configMap(home, "bucket"), `${group}/bucket`);
    const [declaredClaim, undeclaredClaim] = [k.claim(home, "declared"), k.claim(apps, "undeclared")];
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig: world.servers.kube.kubeconfig });
      const space = declare(k.namespace(home));
      const chart = new k8s.yaml.v2.ConfigGroup(
        "chart",
        { objs: [gateway] },
        { provider: declare.provider, dependsOn: space },
      );
      new random.RandomId("client", { byteLength: 4 }, { dependsOn: chart });
      const storage = declare(pool, { dependsOn: [space, declare(k.crd(group, "Pool"))] });
      for (const it of [bucket, declaredClaim, k.namespace(apps)]) declare(it, { dependsOn: storage });
    });
    await api.create(undeclaredClaim);
    await world.configure({ components: { apps: {} } });

    // What each controller finds when it is asked to clean up.
    const seen = {};
    finalizing(api, gateway, k.BALANCER_FINALIZER, {
      before: async () => (seen.client ??= (await world.state("apps")).some(({ urn }) => urn.endsWith("::client"))),
    });
    finalizing(api, bucket, `${group}/bucket`, { workload: pool });
    finalizing(api, pool, `${group}/cleanup`, {
      before: async () => (seen.users ??= await Promise.all([bucket, declaredClaim, undeclaredClaim].map(api.exists))),
    });

    const report = await world.destroy({ resourceTimeout: "60s" });
    assert.deepEqual([report.result, blockers(report)], ["succeeded", []]);
    assert.deepEqual(seen, { client: false, users: [false, false, false] });
    for (const name of [home, apps]) assert.equal(await api.exists(k.namespace(name)), false);
  });

  it("exits 1 for an object that Pulumi didn't wait for, and that is still terminating", async () => {
    const world = await createWorld();
    const api = k.kubeApi(world.servers.kube);
    const stuck = k.held(k.deployment("default", unique("stuck")), "example.com/never");
    await world.up("apps", async () => void declarer({ kubeconfig: world.servers.kube.kubeconfig })(stuck));
    await world.configure({ components: { apps: {} } });

    const report = await world.destroy({ fullOnly: true, resourceTimeout: "3s" });
    const [leak] = componentOf(report, "apps").leaks;
    assert.deepEqual([await world.state("apps"), await api.exists(stuck)], [[], true]);
    await api.patch(stuck, { metadata: { finalizers: null } });
    assert.deepEqual([report.exitCode, leak.object], [1, `Deployment default/${stuck.metadata.name}`]);
    assert.match(leak.reason, /terminating, held by example.com\/never/);
  });

  describe("with providers of different rights in one cluster, and things that it retains", () => {
    const [shop, plain, name] = ["shop", "plain", "retains"].map(unique);
    const keep = { "helm.sh/resource-policy": "keep" };
    const webhook = k.object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, name, {
      webhooks: [k.webhook("policy.example.com", shop, "nowhere")],
    });
    const [keptByHelm, uninstalled, skipped, patched] = ["kept", "uninstalled", "skipped", "patched"].map((it) =>
      k.configMap("default", `${name}-${it}`),
    );
    let api, plan, report, apps;

    before(async () => {
      const world = await createWorld();
      const { kubeconfig, token } = world.servers.kube;
      api = k.kubeApi(world.servers.kube);
      // These may not read namespaces, so only the objects' UIDs show that they reach the same cluster.
      const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }];
      const limited = async (user) => kubeconfig.replace(token, await api.tokenWith(`${name}-${user}`, rules));
      const [writer, archiver] = [await limited("writer"), await limited("archiver")];
      const chart = await chartOf(world.dir, "shop", [
        annotated(k.configMap(shop, "history"), keep),
        annotated(keptByHelm, keep),
        uninstalled,
      ]);
      await api.create(patched);
      await world.up("apps", async () => {
        const admin = declarer({ kubeconfig }, "admin");
        const { provider } = admin;
        const space = admin(k.namespace(shop));
        admin(webhook, { retainOnDelete: true });
        new k8s.helm.v3.Release("shop", { name: "shop", chart, namespace: shop }, { provider, dependsOn: space });
        new k8s.core.v1.ConfigMapPatch("patch", { metadata: patched.metadata, data: { a: "b" } }, { provider });
        admin(skipped, { deletedWith: new random.RandomId("unrelated", { byteLength: 1 }) });
        declarer({ kubeconfig: writer }, "writer")(k.configMap(plain, "settings"), {
          dependsOn: admin(k.namespace(plain)),
        });
        const archive = declarer({ kubeconfig: archiver }, "archiver");
        archive(k.configMap(shop, "precious"), { dependsOn: space, retainOnDelete: true });
      });
      await world.up("guest", async () => {
        declarer({ kubeconfig })(k.configMap(plain, "visitor"), { retainOnDelete: true });
      });
      // Helm goes by its stored manifest, so this changes nothing.
      await api.patch(uninstalled, { metadata: { annotations: keep } });
      await world.configure({ components: { apps: {}, guest: { dependsOn: "apps" } } });
      plan = await world.destroy({ dryRun: true });
      report = await world.destroy();
      apps = componentOf(report, "apps");
    });
    after(() => Promise.all([webhook, keptByHelm, skipped, patched].map(api.remove)));

    it("deletes a namespace whole, with what another provider made in it", async () => {
      assert.deepEqual(blockers(report), []);
      assert.ok(report.steps.some(({ kind, title }) => kind === "container" && /with 1 resource$/.test(title)));
      for (const it of [shop, plain]) assert.equal(await api.exists(k.namespace(it)), false);
    });

    it("announces what is retained but lost with a namespace: by another provider, by Helm or by another stack", () => {
      for (const [component, pattern] of [
        ["apps", /precious/],
        ["apps", /history/],
        ["guest", /visitor/],
      ]) {
        const [planned, done] = [plan, report].map((it) => componentOf(it, component));
        assert.match(planned.warnings.join() + objectsOf(planned.lost), pattern);
        assert.match(objectsOf(done.lost), pattern);
        assert.doesNotMatch(objectsOf([...planned.retained, ...done.retained]), pattern);
      }
      assert.equal(report.exitCode, 0);
    });

    it("leaves a retained webhook that calls its Service, with a warning", async () => {
      assert.ok(await api.intact(webhook));
      assert.match(apps.warnings.join("\n"), /policy.example.com .* is retained, but that Service is deleted/);
    });

    it("reports what Helm keeps by its stored manifest", async () => {
      assert.deepEqual([await api.intact(keptByHelm), await api.exists(uninstalled)], [true, false]);
      assert.match(objectsOf(apps.retained), /-kept$/m);
      assert.doesNotMatch(objectsOf(apps.retained), /uninstalled/);
    });

    it("warns of an object that Pulumi skipped as deletedWith, and takes no patched object for a leak", async () => {
      assert.deepEqual([await api.intact(skipped), await api.intact(patched)], [true, true]);
      assert.deepEqual(apps.leaks, []);
      assert.match(apps.warnings.join(), /-skipped still exists/);
      assert.ok(apps.verified.gone >= 4 && apps.verified.retained === 1, JSON.stringify(apps.verified));
    });
  });
});
