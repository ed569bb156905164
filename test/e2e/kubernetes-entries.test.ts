// A stack's own entries: their order, those that can't be deleted as they are, and those that aren't its alone.
import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import { parse } from "yaml";
import { freePort } from "../../lab/servers/network.js";
import * as k from "../support/kube.js";
import { chartOf, declarer } from "../support/kube-stacks.js";
import { finalizing, loop, stopOperators } from "../support/operators.js";
import { blockers, createWorld, removeWorlds, unique } from "../support/world.js";

const RBAC = "rbac.authorization.k8s.io";
const HOLD = "example.com/hold";
const codes = (report) =>
  blockers(report)
    .map(({ code }) => code)
    .sort();
const blockerOf = (report, code) =>
  blockers(report).find((it) => it.code === code) ?? assert.fail(JSON.stringify(blockers(report)));
const withMetadata = (manifest, more) => ({ ...manifest, metadata: { ...manifest.metadata, ...more } });

/** For `editState`: a realm, on a Keycloak at this address. */
const addRealmAt =
  (url) =>
  ({ resources }) => {
    const entry = (type, id, inputs, more) => {
      return { urn: `urn:pulumi:dev::sso::${type}::${id}`, type, id, custom: true, inputs, outputs: inputs, ...more };
    };
    const login = { url, clientId: "admin-cli", username: "admin", password: "not-the-password" };
    const provider = entry("pulumi:providers:keycloak", "sso", login);
    resources.push(
      provider,
      entry("keycloak:index/realm:Realm", "shop", { realm: "shop" }, { provider: `${provider.urn}::sso` }),
    );
  };

describe("a stack's entries", function () {
  this.timeout(240_000);
  let world, api, kube;

  async function open() {
    world = await createWorld();
    ({ kube } = world.servers);
    api = k.kubeApi(kube);
    await world.configure({ components: { apps: {} } });
  }
  after(async () => {
    await stopOperators();
    await removeWorlds();
  });

  describe("that depend on each other, or that the API will never delete", () => {
    const [space, name, group] = [unique("order"), unique("order"), `${unique("order")}.example.com`];
    const secret = k.object("v1", "Secret", "default", name);
    const composite = k.held(k.object(`${group}/v1`, "Composite", undefined, name), `${group}/quick`);
    const child = k.held(k.configMap("default", `${name}-child`), HOLD);
    const [consumer, settings] = [k.deployment(space, "consumer"), k.configMap(space, "settings")];
    const attributes = k.object("storage.k8s.io/v1", "VolumeAttributesClass", undefined, name, {
      driverName: "disks.example.com",
      parameters: { iops: "1" },
    });
    const claim = k.claim(space, "data");
    const [wayIn, behind] = [k.balancer(space, "way-in"), k.configMap("default", `${name}-behind`)];
    const [theirs, vanished] = [k.deployment("default", name), k.configMap("default", `${name}-vanished`)];
    const seen = {};
    let report;

    before(async () => {
      await open();
      await api.create(theirs, vanished);
      await world.up("apps", async () => {
        const declare = declarer({ kubeconfig: kube.kubeconfig });
        const { provider } = declare;
        const home = declare(k.namespace(space));
        const made = declare(composite, {
          dependsOn: [declare(secret), declare(k.crd(group, "Composite", { scope: "Cluster" }))],
        });
        declare(consumer, { dependsOn: declare(settings, { dependsOn: [made, home] }) });
        declare(
          { ...claim, spec: { ...claim.spec, volumeAttributesClassName: name } },
          { dependsOn: [home, declare(attributes)] },
        );

        // Other settings make it a connection of its own, as that of a virtual cluster behind the Service would be.
        const config = parse(kube.kubeconfig);
        config.clusters[0].cluster["tls-server-name"] = "localhost";
        const kubeconfig = JSON.stringify(config);
        const second = new k8s.Provider("second", { kubeconfig }, { dependsOn: declare(wayIn, { dependsOn: home }) });
        declare(behind, { provider: second });

        declare(withMetadata(k.namespace("kube-system"), { labels: { [name]: "yes" } }));
        const metadata = {
          namespace: "default",
          name,
          annotations: { "pulumi.com/patchForce": "true", "pulumi.com/skipAwait": "true" },
        };
        const spec = { template: { spec: { containers: [{ name: "main", image: "patched" }] } } };
        new k8s.apps.v1.DeploymentPatch("image", { metadata, spec }, { provider });
        new k8s.core.v1.ConfigMapPatch("flag", { metadata: vanished.metadata, data: { flag: "on" } }, { provider });
      });
      await api.remove(vanished);
      const { apiVersion, kind, metadata } = await api.get(composite);
      const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, blockOwnerDeletion: true }];
      // The garbage collector learns of a new kind within half a minute, and this probe shows when it has.
      const probe = await api.create(k.object(apiVersion, kind, undefined, "probe"));
      await api.create(withMetadata(child, { ownerReferences }));
      await api.patch(probe, { metadata: { ownerReferences: [{ apiVersion, kind, name: "none", uid: "none" }] } });
      await k.until(async () => !(await api.exists(probe)), 90_000);

      finalizing(api, composite, `${group}/quick`, {
        before: async () => (seen.dependents ??= await Promise.all([consumer, settings].map(api.exists))),
      });
      finalizing(api, child, HOLD, { delay: 4000, before: async () => (seen.secret ??= await api.intact(secret)) });
      finalizing(api, wayIn, k.BALANCER_FINALIZER, { before: async () => (seen.behind ??= await api.exists(behind)) });
      report = await world.destroy({ resourceTimeout: "60s" });
    });
    after(() => api.remove(theirs));

    it("finishes, also with a claim that uses a VolumeAttributesClass", async () => {
      assert.deepEqual([report.result, blockers(report), await world.state("apps")], ["succeeded", [], []]);
      assert.deepEqual([await api.exists(attributes), await api.exists(claim)], [false, false]);
    });

    it("waits for what a declared object owns, before it deletes what that depends on", async () => {
      assert.deepEqual([seen.secret, await api.exists(child), await api.exists(secret)], [true, false, false]);
    });

    it("deletes what depends on a drained object first, whatever its kind or provider", () => {
      assert.deepEqual([seen.dependents, seen.behind], [[false, false], false]);
    });

    it("drops kube-system and a patch of a required field, and says that their objects stay", async () => {
      const retained = report.components[0].retained.map(({ object, reason }) => `${object}: ${reason}`).sort();
      assert.equal(retained.length, 2);
      assert.match(retained[0], /^Deployment default\/order-\w+: its patch can't be undone.*containers\[0\].image/);
      assert.match(retained[1], /^Namespace kube-system: /);
      assert.ok(await api.intact(theirs));
    });

    it("doesn't bring back a deleted object by undoing its patch", async () => {
      assert.equal(await api.exists(vanished), false);
    });
  });

  describe("that are Helm releases, or that another stack records too", () => {
    const space = unique("helm");
    const [lost, held] = ["Lost", "Held"].map((kind) => k.crd(`${space}.example.com`, kind));
    const instance = (kind, name) => k.object(`${space}.example.com/v1`, kind, space, name);
    const [shared, taken, plain, hooked] = ["shared", "taken", "plain", "hooked"].map((name) =>
      k.configMap(space, name),
    );
    let refused, intact, failed, forced;

    before(async () => {
      await open();
      await api.create(k.namespace(space), lost);
      const { spec } = k.deployment(space, "db");
      const database = k.object("apps/v1", "StatefulSet", space, "db", {
        spec: { ...spec, replicas: 0, volumeClaimTemplates: [{ metadata: { name: "data" }, spec: k.claim().spec }] },
      });
      const hook = k.object("batch/v1", "Job", space, "goodbye", {
        metadata: { annotations: { "helm.sh/hook": "pre-delete" } },
        spec: { backoffLimit: 0, template: { spec: { ...k.podSpec(), restartPolicy: "Never" } } },
      });
      const charts = {
        broken: await chartOf(world.dir, "broken", [plain, taken, instance("Lost", "orphan"), held, database]),
        hooked: await chartOf(world.dir, "hooked", [hooked, hook]),
      };
      await world.up("apps", async () => {
        const declare = declarer({ kubeconfig: kube.kubeconfig });
        declare(shared);
        for (const [name, chart] of Object.entries(charts)) {
          new k8s.helm.v3.Release(
            name,
            { name, chart, namespace: space, skipAwait: name === "broken" },
            { provider: declare.provider },
          );
        }
      });
      await world.up("guest", async () => void declarer({ kubeconfig: kube.kubeconfig })(shared));
      await api.remove(lost);
      await api.served(held);
      await api.create(instance("Held", "theirs"));
      await api.patch(held, { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } });
      await api.patch(taken, { metadata: { annotations: { "meta.helm.sh/release-name": "other" } } });
      await k.until(async () => !(await api.exists(lost)));
      loop(async () => {
        for (const { metadata } of await api.list(k.object("v1", "Pod", space))) {
          await api.patch(k.object("v1", "Pod", space, metadata.name), { status: { phase: "Failed" } }, "/status");
        }
      });

      await world.up("sso", async () => {});
      await world.editState("sso", addRealmAt(`http://127.0.0.1:${await freePort()}`));
      await world.configure({ components: { apps: {}, sso: { hostedBy: "apps" } } });
      refused = await world.destroy();
      await world.configure({ components: { apps: {} } });
      intact = await Promise.all([shared, taken, held, hooked].map(api.intact));
      failed = await world.destroy({ force: ["foreign"], retries: 0 });
      forced = await world.destroy({ force: ["foreign", "finalizers"], retries: 0 });
    });
    after(() => api.remove(k.namespace(space)));

    it("is refused with all intact", () => {
      assert.deepEqual(codes(refused), [
        "data-stays",
        "kubernetes-foreign-instances",
        "kubernetes-namesake",
        "kubernetes-object-shared",
      ]);
      assert.deepEqual(intact, [true, true, true, true]);
    });

    it("reads what a release deletes from its stored manifest, as Helm does", () => {
      assert.match(blockerOf(refused, "kubernetes-foreign-instances").cause, /Held \S+\/theirs/);
      assert.match(
        blockerOf(refused, "kubernetes-namesake").cause,
        /release broken, but it now belongs to release other/,
      );
    });

    it("names the stack that stays and records the same object", () => {
      const { object, cause } = blockerOf(refused, "kubernetes-object-shared");
      assert.equal(object, `ConfigMap ${space}/shared`);
      assert.match(cause, /guest\/dev stays/);
    });

    it("doesn't forget a dead Keycloak while the claims of a release's StatefulSet stay", async () => {
      const { cause } = blockerOf(refused, "data-stays");
      assert.ok(cause.endsWith(`apps leaves the claims of StatefulSet ${space}/db (its namespace stays)`), cause);
      assert.ok((await world.state("sso")).some(({ id }) => id === "shop"));
    });

    it("uninstalls a release whose custom resource has lost its CRD", async () => {
      assert.match(failed.components[0].notes.join("\n"), /Lost \(\S+\/v1\) out of Helm release \S+\/broken/);
      assert.equal(await api.exists(plain), false);
    });

    it("names a delete hook that fails, and --force finalizers skips it", async () => {
      assert.match(blockerOf(failed, "kubernetes-helm-hook").cause, /hook Job goodbye failed \(BackoffLimitExceeded/);
      assert.deepEqual([forced.result, await api.exists(hooked), await world.state("apps")], ["succeeded", false, []]);
      assert.match(forced.components[0].forced.map(({ what }) => what).join(), /skipped its delete hook Job goodbye/);
    });
  });

  describe("that the provider's own rights come from", () => {
    /** Deploys with a user who has no rights but through the stack's binding, by the time that this resolves. */
    async function deploy({ withRole }) {
      await open();
      const name = unique("deployer");
      const everything = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
      const kubeconfig = kube.kubeconfig.replace(kube.token, await api.tokenWith(name, everything));
      const role = k.object(`${RBAC}/v1`, "ClusterRole", undefined, `${name}-role`, { rules: everything });
      const binding = k.object(`${RBAC}/v1`, "ClusterRoleBinding", undefined, `${name}-own`, {
        roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: withRole ? role.metadata.name : name },
        subjects: [{ kind: "ServiceAccount", namespace: "default", name }],
      });
      const objects = [k.configMap("default", name), binding, ...(withRole ? [role] : [])];
      await world.up("apps", async () => {
        const declare = declarer({ kubeconfig });
        for (const it of objects) declare(it);
      });
      const first = k.object(`${RBAC}/v1`, "ClusterRoleBinding", undefined, name);
      return { objects, revoke: () => api.remove(first) };
    }

    it("go last", async () => {
      const { objects, revoke } = await deploy({ withRole: false });
      await revoke();
      const report = await world.destroy();
      assert.deepEqual([report.result, blockers(report), await world.state("apps")], ["succeeded", [], []]);
      assert.deepEqual(await Promise.all(objects.map(api.exists)), [false, false]);
    });

    it("are a blocker where none can go last, unless another binding stays; other credentials finish", async () => {
      const { objects, revoke } = await deploy({ withRole: true });
      assert.deepEqual(codes(await world.destroy({ dryRun: true })), []);
      await revoke();
      assert.deepEqual(codes(await world.destroy()), ["kubernetes-locks-itself-out"]);
      assert.deepEqual(await Promise.all(objects.map(api.intact)), [true, true, true]);

      const report = await world.destroy({ env: { ...world.env, UNWIND_KUBECONFIG: kube.kubeconfigPath } });
      assert.deepEqual(
        [report.result, await Promise.all(objects.map(api.exists))],
        ["succeeded", [false, false, false]],
      );
    });
  });

  it("are refused beforehand where the provider may not delete them", async () => {
    await open();
    const name = unique("creator");
    const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "list", "watch", "create", "patch"] }];
    const kubeconfig = kube.kubeconfig.replace(kube.token, await api.tokenWith(name, rules));
    await world.up("apps", async () => void declarer({ kubeconfig })(k.configMap("default", name)));
    const report = await world.destroy();
    assert.deepEqual(
      [report.result, blockerOf(report, "kubernetes-forbidden").object],
      ["refused", `ConfigMap default/${name}`],
    );
    await api.remove(k.configMap("default", name));
  });
});
