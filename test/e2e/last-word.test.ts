import assert from "node:assert/strict";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { plantStack } from "../support/backend.js";
import { groupsProgram, keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { configMap, held, kubeApi } from "../support/kube.js";
import { chartOf, declarer } from "../support/kube-stacks.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);

describe("Pulumi has the last word", () => {
  let admin;
  before(async () => (admin = await keycloakAdmin()));
  after(() => Promise.all([admin.cleanUp(), removeWorlds()]));

  const realmProgram = (world, realm, options) => async () => {
    const provider = keycloakProvider(world.servers);
    const { id } = new keycloak.Realm("realm", { realm }, { provider, ...options });
    new keycloak.Group("staff", { realmId: id, name: "staff" }, { provider });
  };

  describe("on a stack with a realm", () => {
    let world, realm, file, saved;
    before(async () => {
      world = await createWorld();
      realm = admin.realmName();
      await world.up("app", realmProgram(world, realm));
      file = join(world.backendDir, ".pulumi/stacks/app/dev.json");
      saved = await readFile(file, "utf8");
    });
    beforeEach(async () => {
      await writeFile(file, saved);
      await rm(`${file}.attrs`, { force: true });
    });
    afterEach(async () => assert.deepEqual(await admin.groups(realm), ["staff"]));

    it("refuses with all intact where Pulumi can't load the last stack's state, in Pulumi's words", async () => {
      await world.configure({ components: { app: { dependsOn: ["broken", "exotic"] }, broken: {}, exotic: {} } });
      const dangling = { dependencies: ["urn:pulumi:dev::broken::x:y:Z::nowhere"], custom: false, id: undefined };
      await plantStack(world, "broken", "dev", { resources: (entry) => [entry("x:y:Z", "orphan", dangling)] });
      await plantStack(world, "exotic", "dev", {
        resources(entry) {
          const provider = entry("pulumi:providers:nosuch", "default", { inputs: { version: "1.0.0" } });
          return [provider, entry("nosuch:index:Thing", "thing", { provider: `${provider.urn}::default` })];
        },
      });
      const report = await world.destroy();
      assert.deepEqual([report.result, codes(report)], ["refused", ["state-invalid", "preview-failed"]]);
      assert.match(blockers(report)[1].cause, /no resource plugin 'pulumi-resource-nosuch'/);
      assert.match(blockers(report)[1].next, /pulumi plugin install/);

      const repaired = await world.pulumi("broken", ["state", "repair", "--stack", "dev", "--yes"]);
      assert.equal(repaired.exitCode, 0, repaired.stderr);
      await world.configure({ components: { broken: {} } });
      assert.deepEqual(outcomes(await world.destroy()), { broken: "destroyed" });
    });

    const changes = [
      ["protected", (urn) => `pulumi state protect --yes --stack dev '${urn}'`, "protected"],
      [
        "released from the state",
        (urn) => `pulumi state delete --yes --target-dependents --stack dev '${urn}'`,
        "state-moved",
      ],
      [
        "marked retainOnDelete",
        () => `sed -i 's/"type": "keycloak:index.realm:Realm"/&, "retainOnDelete": true/' "$FILE"`,
        "state-moved",
      ],
    ];
    for (const [what, command, code] of changes) {
      it(`leaves a realm alone that is ${what} between the plan and the step`, async () => {
        const { urn } = (await world.state("app")).find(({ type }) => type.endsWith(":Realm"));
        await world.configure({
          components: { app: { hooks: { beforeDestroy: `cd projects/app && ${command(urn)}` } } },
        });
        const report = await world.destroy({ env: { ...world.env, FILE: file } });
        assert.deepEqual([report.exitCode, codes(report)], [1, [code]]);
      });
    }

    it("doesn't take a state that has vanished for a success", async () => {
      await world.configure({ components: { app: { hooks: { beforeDestroy: 'rm "$FILE"*' } } } });
      const report = await world.destroy({ env: { ...world.env, FILE: file }, fullOnly: true });
      assert.deepEqual([report.exitCode, codes(report)], [1, ["state-moved"]]);
    });

    it("names the live stack of a project that was renamed", async () => {
      await mkdir(join(world.dir, "renamed"));
      await writeFile(join(world.dir, "renamed/Pulumi.yaml"), "name: shop\nruntime: nodejs\n");
      await writeFile(
        join(world.dir, "renamed/Pulumi.dev.yaml"),
        await readFile(join(world.dir, "projects/app/Pulumi.dev.yaml")),
      );
      await plantStack(world, "base", "dev");
      await world.configure({ components: { base: {}, shop: { dir: "renamed", dependsOn: "base" } } });
      const report = await world.destroy();
      assert.deepEqual(
        blockers(report).map(({ code, object }) => [code, object]),
        [["renamed-project", "organization/app/dev"]],
      );
      assert.equal((await world.state("base")).length, 1);

      await writeFile(join(world.dir, "renamed/Pulumi.yaml"), "name: app\nruntime: nodejs\n");
      assert.deepEqual(outcomes(await world.destroy({ dryRun: true })), { shop: "planned", base: "planned" });
    });

    it("doesn't conclude that the stacks are gone from a backend folder that isn't there", async () => {
      await world.configure({ components: { app: {} } });
      const withBackend = (url) => world.destroy({ dryRun: true, env: { ...world.env, PULUMI_BACKEND_URL: url } });
      assert.deepEqual(codes(await withBackend(`file://${world.backendDir}-typo`)), ["missing-backend"]);
      // Pulumi decodes the path, so this is the real backend.
      assert.deepEqual(outcomes(await withBackend(`file://${world.backendDir.replace(/d$/, "%64")}`)), {
        app: "planned",
      });
    });

    it("lets a step delete only what Pulumi's preview deletes", async () => {
      const ran = [];
      const greedy = {
        apiVersion: 2,
        name: "keycloak",
        inspect: async () => ({}),
        prepare: async ({ state }) => {
          const deletes = state.resources.filter(({ retainOnDelete }) => retainOnDelete).map(({ urn }) => urn);
          return { steps: [{ kind: "empty", title: "empty it", deletes, run: async () => void ran.push("empty") }] };
        },
      };
      await writeFile(file, saved.replace(/"type": "keycloak:index[^"]*"/g, '$&, "retainOnDelete": true'));
      await world.configure({ components: { app: {} } });
      const report = await world.destroy({ providers: [greedy] });
      assert.deepEqual([report.exitCode, ran], [0, []]);
      assert.match(
        report.components[0].notes[0],
        /"empty it" is left to Pulumi: Pulumi's preview doesn't delete Realm realm/,
      );
    });
  });

  it("sees another run's lock in the legacy layout", async () => {
    const legacy = { PULUMI_DIY_BACKEND_LEGACY_LAYOUT: "true", PULUMI_DIY_BACKEND_IGNORE_DEPRECATION_ERROR: "true" };
    const world = await createWorld({ env: legacy });
    const realm = admin.realmName();
    await world.up("app", realmProgram(world, realm));
    await world.configure({ components: { app: {} } });
    const lock = { pid: 1, username: "ci", hostname: "runner-7", timestamp: new Date().toISOString() };
    await writeFile(join(world.backendDir, ".pulumi/locks/dev/1.json"), JSON.stringify(lock));

    assert.deepEqual([codes(await world.destroy({ lockWait: "0s" })), await admin.hasRealm(realm)], [["locked"], true]);
    assert.deepEqual([(await world.destroy({ force: ["locks"] })).exitCode, await admin.hasRealm(realm)], [0, false]);
  });

  it("asks whether a resource is gone when its delete fails, whatever the error's words", async () => {
    const world = await createWorld();
    const realm = await admin.newRealm();
    await world.up("app", async () => {
      const options = { provider: keycloakProvider(world.servers) };
      const group = new keycloak.Group("staff", { realmId: realm, name: "staff" }, options);
      const role = new keycloak.Role("reader", { realmId: realm, name: "reader" }, options);
      new keycloak.GroupRoles("grants", { realmId: realm, groupId: group.id, roleIds: [role.id] }, options);
    });
    const { id } = (await world.state("app")).find(({ type }) => type.endsWith(":Group"));
    await admin.call("DELETE", `/${realm}/groups/${id}`);
    await world.configure({ components: { app: {} } });

    const report = await world.destroy({ retries: 0 });
    assert.deepEqual([blockers(report), await world.state("app")], [[], []]);
    assert.equal(await admin.call("GET", `/${realm}/roles/reader`), undefined);
  });

  it("exits 1 for a delete that did nothing, and for a retained resource that a later stack took along", async () => {
    const world = await createWorld();
    const api = kubeApi(world.servers.kube);
    const [realm, gateway] = [await admin.newRealm(), await keycloakGateway()];
    const retained = configMap("default", unique("retained"));
    const declare = () => declarer({ kubeconfig: world.servers.kube.kubeconfig })(retained, { retainOnDelete: true });
    await world.up(
      "app",
      groupsProgram(world.servers, {
        realm,
        url: gateway.url,
        names: ["gone", "ghost"],
        before: async () => void declare(),
      }),
    );
    await plantStack(world, "host", "dev");
    const ghost = (await world.state("app")).find(({ urn }) => urn.endsWith("::ghost")).id;
    gateway.intercept = ({ method, url }) => method === "DELETE" && url.endsWith(ghost) && 204;
    const beforeDestroy = `kubectl --kubeconfig ${world.servers.kube.kubeconfigPath} delete configmap ${retained.metadata.name}`;
    await world.configure({ components: { app: { dependsOn: "host" }, host: { hooks: { beforeDestroy } } } });

    const report = await world.destroy();
    gateway.stop();
    const [app] = report.components;
    assert.deepEqual([report.exitCode, outcomes(report)], [1, { app: "destroyed", host: "destroyed" }]);
    assert.deepEqual([await admin.groups(realm), await api.exists(retained)], [["ghost"], false]);
    assert.deepEqual([app.verified.gone, app.leaks.length, codes(report), app.retained], [1, 1, ["retained-lost"], []]);
    assert.match(app.leaks[0].object, /ghost/);
  });

  it("shows a provider's warnings and a release's names, but no line of a secret", async () => {
    const world = await createWorld();
    const api = kubeApi(world.servers.kube);
    const name = unique("alerting");
    const kept = configMap("default", `${name}-rules`);
    const key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END KEY-----\n";
    const annotations = { "helm.sh/resource-policy": "keep" };
    const chart = await chartOf(world.dir, "rules", [held({ ...kept, metadata: { ...kept.metadata, annotations } })]);
    await world.up("app", async () => {
      const { provider } = declarer({ kubeconfig: world.servers.kube.kubeconfig });
      new k8s.helm.v3.Release("release", { name, chart, namespace: "default" }, { provider });
      return { key: pulumi.secret(key) };
    });
    const beforeDestroy = "cd projects/app && pulumi stack output key --show-secrets --stack dev";
    await world.configure({ components: { app: { hooks: { beforeDestroy } } } });

    const { code, stdout, stderr, report } = await world.unwind("destroy");
    const warning = new RegExp(`Release release: .*kept due to the resource policy.*${name}-rules`);
    assert.deepEqual([code, await api.exists(kept)], [0, true], stderr);
    assert.match(stderr, warning);
    assert.match(report.components[0].warnings.join("\n"), warning);
    assert.match(stderr, /app │ \[secret\]/);
    assert.doesNotMatch(stdout + stderr, /MIIEvQ|AQEFAA/);
  });

  it("searches a backend of large stacks without holding them in memory", async () => {
    const world = await createWorld();
    const blobs = (entry) =>
      Array.from({ length: 100 }, (_, n) => entry("x:y:Z", `r${n}`, { outputs: { blob: "x".repeat(50_000) } }));
    for (let n = 0; n < 40; n++) await plantStack(world, "other", `s${n}`, { resources: blobs });
    await plantStack(world, "other", "squatter", { resources: blobs, references: ["organization/app/dev"] });
    await plantStack(world, "app", "dev");
    await world.configure({ components: { app: {} } });
    const { report } = await world.unwind("plan", { env: { NODE_OPTIONS: "--max-old-space-size=120" } });
    assert.deepEqual(
      blockers(report).map(({ object }) => object),
      ["organization/other/squatter"],
    );
  });
});
