// What a stack owns in a cluster that stays. These share the cluster, so every name is unique.
import assert from "node:assert/strict";
import { join } from "node:path";
import * as k8s from "@pulumi/kubernetes";
import * as random from "@pulumi/random";
import * as k from "../support/kube.js";
import { chartOf, declarer } from "../support/kube-stacks.js";
import { finalizing, loop, stopOperators } from "../support/operators.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const componentOf = (report, name) => report.components.find((it) => it.name === name);
const blockerOf = (report, code) =>
  blockers(report).find((it) => it.code === code) ?? assert.fail(JSON.stringify(report));

describe("a stack in a cluster that stays", () => {
  let world, api, kubeconfig;

  async function open() {
    world = await createWorld();
    api = k.kubeApi(world.servers.kube);
    ({ kubeconfig } = world.servers.kube);
  }
  after(async () => {
    await stopOperators();
    await removeWorlds();
  });

  describe("with an operator, a Helm release and things that it doesn't own", () => {
    const [home, shop, kept, read, patched] = ["home", "shop", "kept", "read", "patched"].map(unique);
    const group = `${unique("widgets")}.example.com`;
    const widget = (space, name) => k.held(k.object(`${group}/v1`, "Widget", space, name), `${group}/cleanup`);
    const operator = k.deployment(home, "operator");
    const bystanders = [kept, read, patched].map((space) => k.held(k.configMap(space, "theirs"), "example.com/never"));
    const foreign = widget(read, "foreign");
    const job = k.object("batch/v1", "Job", shop, "backup", {
      metadata: { annotations: { "helm.sh/hook": "pre-delete" } },
      spec: { template: { spec: { ...k.podSpec("data"), restartPolicy: "Never" } } },
    });
    let refused, report, cleaned, whole, claimAtHook;

    before(async () => {
      await open();
      await api.create(k.namespace(read), k.namespace(patched), k.volume(shop, "Retain"));
      const chart = await chartOf(world.dir, "shop", [k.claim(shop, "data", shop), job]);
      await world.up("apps", async () => {
        const declare = declarer({ kubeconfig });
        const { provider } = declare;
        const definition = declare(k.crd(group, "Widget"));
        const running = declare(operator, { dependsOn: [declare(k.namespace(home)), definition] });
        declare(widget(home, "leaf"), { dependsOn: declare(widget(home, "base"), { dependsOn: running }) });

        const space = declare(k.namespace(shop));
        new k8s.helm.v3.Release(
          "shop",
          { name: "shop", chart, namespace: shop, timeout: 60 },
          { provider, dependsOn: space },
        );
        const database = declare(k.service(shop, "db", "LoadBalancer"), { dependsOn: space });
        new random.RandomId("schema", { byteLength: 4 }, { dependsOn: database });
        declare(k.configMap(shop, "precious"), { dependsOn: space, retainOnDelete: true });

        declare(k.configMap(kept, "ours"), { dependsOn: declare(k.namespace(kept), { retainOnDelete: true }) });
        k8s.core.v1.Namespace.get("read", read, { provider });
        new k8s.core.v1.NamespacePatch("patched", { metadata: { name: patched, labels: { a: "b" } } }, { provider });
        const files = declarer({ renderYamlToDirectory: join(world.dir, "rendered") }, "files");
        files(k.namespace(read));
      });
      await api.create(widget(home, "by-hand"), foreign, ...bystanders);
      await world.configure({ components: { apps: {} } });

      cleaned = finalizing(api, k.object(`${group}/v1`, "Widget"), `${group}/cleanup`, {
        workload: operator,
        delay: 1000,
      });
      loop(async () => {
        const [pod] = await api.list(k.object("v1", "Pod", shop));
        if (!pod || claimAtHook !== undefined) return;
        claimAtHook = await api.intact(k.claim(shop, "data"));
        await api.patch(k.object("v1", "Pod", shop, pod.metadata.name), { status: { phase: "Succeeded" } }, "/status");
      });

      refused = await world.destroy();
      whole = await Promise.all([foreign, operator, widget(home, "by-hand")].map(api.intact));
      report = await world.destroy({ force: ["foreign"] });
    });
    after(async () => {
      for (const it of bystanders) await api.patch(it, { metadata: { finalizers: null } });
      await api.remove(k.volume(shop));
    });

    it("refuses to delete someone else's instance with its CRD, and --force foreign accepts", async () => {
      assert.equal(refused.result, "refused");
      assert.match(
        blockerOf(refused, "kubernetes-foreign-instances").cause,
        new RegExp(`1 object .*: Widget ${read}/foreign$`),
      );
      assert.deepEqual(whole, [true, true, true]);
      assert.deepEqual([report.result, blockers(report)], ["succeeded", []]);
      assert.deepEqual(await world.state("apps"), []);
    });

    it("the operator cleans up every resource before it goes, the stack's own in their order", async () => {
      assert.deepEqual(cleaned.toSorted(), ["base", "by-hand", "foreign", "leaf"]);
      assert.equal(cleaned.at(-1), "base");
      for (const gone of [k.namespace(home), k.namespace(shop), k.crd(group, "Widget")])
        assert.ok(!(await api.exists(gone)));
    });

    it("a pre-delete hook finds its claim, and another provider's resources go before their Service", () => {
      assert.equal(claimAtHook, true);
      const titles = report.steps.map(({ title }) => title);
      const destroying = titles.findIndex((title) => /^destroy (?=.*random)(?=.*kubernetes)/.test(title));
      const draining = report.steps.findIndex(({ details }) =>
        details?.some((it) => it.includes(`Service ${shop}/db`)),
      );
      assert.ok(destroying > 0 && destroying < draining, titles.join("\n"));
      const drained = componentOf(report, "apps").notes.filter((it) => it.startsWith("Drained"));
      assert.equal(drained.at(-1), `Drained Service ${shop}/db`);
    });

    it("leaves alone a namespace that is retained, only read, only patched or rendered to files", async () => {
      for (const it of [...bystanders, ...[kept, read, patched].map(k.namespace)]) assert.ok(await api.intact(it));
      assert.equal(await api.exists(k.configMap(kept, "ours")), false);
      assert.equal((await api.get(k.namespace(patched))).metadata.labels.a, undefined);
    });

    it("says why Pulumi empties a namespace, and that a retained object is lost with it", () => {
      const { notes, lost, retained } = componentOf(report, "apps");
      assert.ok(notes.some((it) => it.startsWith(`Namespace ${shop} is emptied by Pulumi`)));
      assert.ok(notes.some((it) => it.startsWith(`Namespace ${home} is emptied by Pulumi`) && /finalizer/.test(it)));
      assert.match(lost.map(({ object }) => object).join(), /precious/);
      assert.deepEqual(
        retained.map(({ object }) => object),
        [`Namespace ${kept} (${kept})`, `PersistentVolume ${shop} (vol-${shop})`],
      );
    });
  });

  describe("that others hold up", () => {
    const [own, again, common] = ["own", "again", "common"].map(unique);
    const stuck = k.held(k.configMap(own, "stuck"), "example.com/never");
    const data = k.claim(common, "data");
    const reader = k.deployment(common, "reader", { ...k.podSpec("data"), nodeName: common });
    const pods = k.object("v1", "Pod", common);
    // No kubelet confirms that a pod on it has stopped.
    const node = k.object("v1", "Node", undefined, common);
    let uids;

    before(async () => {
      await open();
      await api.create(k.namespace(common));
      const chart = await chartOf(world.dir, "lost", [k.configMap(common, "lost")]);
      await world.up("base", async () => {
        const declare = declarer({ kubeconfig });
        declare(stuck, { dependsOn: declare(k.namespace(own)) });
        declare(k.namespace(again));
        declare(data);
        new k8s.helm.v3.Release("lost", { name: "lost", chart, namespace: common }, { provider: declare.provider });
      });
      await api.remove(k.namespace(again));
      await world.up("guest", async () => void declarer({ kubeconfig })(k.configMap(own, "guest")));
      await api.create(node, reader);
      await k.until(async () => (await api.list(pods)).length > 0 && !(await api.exists(k.namespace(again))));
      const recorded = (await world.state("base")).find(({ id }) => id === again).outputs.metadata.uid;
      uids = [recorded, (await api.create(k.namespace(again))).metadata.uid];
      await world.configure({ components: { base: {} } });
    });

    after(() => api.remove(node));

    describe("is refused with every blocker at once", () => {
      let report;
      before(async () => ({ report } = await world.unwind("destroy", "--force", "finalizers")));

      it("a namespace that was re-created under its name, with both UIDs", async () => {
        const { object, cause, force } = blockerOf(report, "kubernetes-namesake");
        assert.deepEqual([object, force], [`Namespace ${again}`, undefined]);
        for (const uid of uids) assert.ok(cause.includes(uid));
        assert.ok(await api.intact(k.namespace(again)));
      });

      it("objects of a stack that stays", async () => {
        assert.match(
          blockerOf(report, "kubernetes-namespace-shared").cause,
          new RegExp(`guest/dev .* ConfigMap ${own}/guest`),
        );
        assert.ok(await api.intact(stuck));
      });

      it("someone else's pod that mounts its claim, with that pod's owner", () => {
        assert.match(
          blockerOf(report, "kubernetes-claim-in-use").cause,
          /Pod \S+\/reader-\S+, of Deployment \S+\/reader/,
        );
      });
    });

    describe("once those are fixed", () => {
      before(async () => {
        await world.editState("base", (it) => (it.resources = it.resources.filter(({ id }) => id !== again)));
        await api.remove(reader);
        await k.until(async () => (await api.list(pods)).every(({ metadata }) => metadata.deletionTimestamp));
        await api.remove(k.configMap(common, "lost"));
        await api.remove(k.object("v1", "Secret", common, "sh.helm.release.v1.lost.v1"));
        await world.configure({ components: { base: {}, guest: {} } });
      });

      it("a stack that goes earlier is no blocker; a finalizer that nothing clears fails by the deadline", async () => {
        const waits = [];
        const report = await world.destroy({ resourceTimeout: "3s", onEvent: ({ message }) => waits.push(message) });
        assert.deepEqual(outcomes(report), { guest: "destroyed", base: "failed" });
        const { object, cause, force } = blockerOf(report, "kubernetes-stuck");
        assert.deepEqual([object, force], [`ConfigMap ${own}/stuck`, "finalizers"]);
        assert.match(cause, /finalizer example.com\/never/);
        assert.ok(waits.some((it) => it?.includes(cause)));
        assert.deepEqual((await api.get(stuck)).metadata.finalizers, ["example.com/never"]);
      });

      it("forgets a Helm release that was uninstalled by hand", async () => {
        assert.ok((await world.state("base")).every(({ type }) => !type.endsWith(":Release")));
      });

      it("--force finalizers removes that one, but never pvc-protection", async () => {
        const report = await world.destroy({ force: ["finalizers"], finalizerGrace: "0s", resourceTimeout: "1s" });
        assert.match(componentOf(report, "base").forced[0].what, /ConfigMap \S+\/stuck by example.com\/never/);
        assert.equal(await api.exists(stuck), false);
        assert.match(blockerOf(report, "kubernetes-stuck").cause, /pvc-protection; it is mounted by Pod/);
        assert.deepEqual((await api.get(data)).metadata.finalizers, ["kubernetes.io/pvc-protection"]);
      });
    });
  });
});
