import assert from "node:assert/strict";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { execa } from "execa";
import { destroyFleet, restore } from "../../src/index.js";
import { keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { pulumiCloud } from "../support/pulumi-cloud/index.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);
const said = (report) => JSON.stringify(blockers(report));
const daysAgo = (days) => Date.now() - days * 86_400_000;

describe("a teardown on the stand-in for Pulumi Cloud", () => {
  let cloud, world;
  const isLive = (name) => cloud.resources(`acme/${name}`).length > 0;
  beforeEach(async () => {
    cloud = await pulumiCloud();
    world = await createWorld({ env: cloud.env });
  });
  afterEach(() => Promise.all([cloud.stop(), removeWorlds()]));

  it("probes with ESC's variables and files, forgets a dead Keycloak after its host, restores it, and keeps config and tags", async () => {
    const [admin, gateway] = await Promise.all([keycloakAdmin(), keycloakGateway()]);
    const { kube, keycloak: login } = world.servers;
    const [realm, name] = [admin.realmName(), unique("keycloak")];
    const hasWorkload = async () => {
      const args = ["--kubeconfig", kube.kubeconfigPath, "get", "configmap", name, "--ignore-not-found"];
      return (await execa("kubectl", args, { env: world.env, extendEnv: false })).stdout !== "";
    };
    try {
      // Only ESC has the cluster's kubeconfig and Keycloak's password.
      cloud.environments["lab/cluster"] = { files: { KUBECONFIG: { "fn::secret": kube.kubeconfig } } };
      await mkdir(join(world.dir, "projects/apps"), { recursive: true });
      await writeFile(join(world.dir, "projects/apps/Pulumi.dev.yaml"), "environment: [lab/cluster]\n");
      await world.up("apps", async () => {
        const provider = new k8s.Provider("k8s", {});
        new k8s.core.v1.ConfigMap("workload", { metadata: { name, namespace: "default" } }, { provider });
      });
      // This stack's config lives in ESC, so no file names its environment.
      cloud.environments["sso/dev"] = {
        environmentVariables: { KEYCLOAK_PASSWORD: { "fn::secret": login.password } },
        pulumiConfig: { "sso:size": "small" },
      };
      cloud.create("acme/sso/dev", { config: { environment: "sso/dev" }, tags: { owner: "identity" } });
      await world.up("sso", async () => {
        await new Promise((done) => new pulumi.StackReference("ACME/apps/dev").outputs.apply(done));
        const provider = keycloakProvider(world.servers, { url: gateway.url, password: undefined });
        new keycloak.Realm("realm", { realm }, { provider });
        return { token: pulumi.secret("sealed-by-the-service") };
      });
      const deployed = cloud.resources("acme/sso/dev").map(({ urn }) => urn);
      const tags = { ...cloud.stack("acme/sso/dev").tags };

      await world.configure({ components: { sso: {}, apps: { dir: "projects/apps" } } });
      const { report: plan, stdout, stderr } = await world.unwind("plan");
      assert.deepEqual(plan.edges, [{ from: "sso", to: "apps", source: "StackReference" }], stderr);
      assert.deepEqual(
        plan.components.map(({ endpoints, notChecked }) => [endpoints.map(({ status }) => status), notChecked]),
        [
          [["alive"], []],
          [["alive"], []],
        ],
        stdout,
      );
      assert.ok(![login.password, kube.token].some((secret) => (stdout + stderr).includes(secret)));

      gateway.stop();
      await world.configure({ components: { sso: { hostedBy: "apps" }, apps: { dir: "projects/apps" } } });
      const first = await world.destroy();
      assert.deepEqual(outcomes(first), { sso: "forgotten", apps: "destroyed" }, said(first));
      assert.deepEqual([await hasWorkload(), isLive("apps/dev"), isLive("sso/dev")], [false, false, false]);
      assert.equal(first.components.find((it) => it.name === "apps").verified.gone, 1);

      const [file] = first.components.find((it) => it.name === "sso").backups;
      assert.ok(!(await readFile(file, "utf8")).includes(realm));
      await restore({ file, env: world.env, backupDir: join(world.dir, "backups") });
      assert.deepEqual(
        cloud.resources("acme/sso/dev").map(({ urn }) => urn),
        deployed,
      );

      await gateway.start();
      const second = await world.destroy();
      assert.deepEqual([outcomes(second).sso, await admin.hasRealm(realm)], ["destroyed", false], said(second));
      const { history, tags: tagsAfter } = cloud.stack("acme/sso/dev");
      assert.deepEqual([history[0].kind, history[0].config["sso:size"].string, tagsAfter], ["destroy", "small", tags]);

      cloud.remove("acme/sso/dev");
      await assert.rejects(restore({ file, env: world.env }), /keeps the backup's key with the stack/);
    } finally {
      gateway.stop();
      await admin.cleanUp();
    }
  });

  it("keeps the recorded config and the tags of a stack whose settings or folder it doesn't have", async () => {
    const tags = { "pulumi:project": "bare", "pulumi:runtime": "python", "pulumi:description": "Bare", team: "web" };
    cloud.plant("acme/bare/dev", { config: { "bare:size": "0755" }, tags: { ...tags } });
    await world.pulumi("web", ["stack", "init", "dev"]);
    const settings = ["--secret", "token=hunter2-hunter2", "--path", "--plaintext", "ports[0]=80"];
    await world.pulumi("web", ["config", "set-all", ...settings]);
    await world.up("web", async () => {});
    await rm(join(world.dir, "projects/web/Pulumi.dev.yaml"));
    const newest = (name) => cloud.stack(`acme/${name}/dev`).history[0];
    const config = newest("web").config;
    assert.deepEqual(Object.keys(config), ["web:ports", "web:token"]);

    await world.configure({ components: { bare: {}, web: { dir: "projects/web" } } });
    const report = await world.destroy();
    assert.deepEqual(outcomes(report), { bare: "destroyed", web: "destroyed" }, said(report));
    assert.deepEqual([newest("web").kind, newest("web").config], ["destroy", config]);
    assert.deepEqual([newest("bare").kind, newest("bare").config["bare:size"].string], ["destroy", "0755"]);
    assert.deepEqual(cloud.stack("acme/bare/dev").tags, tags);
  });

  it("finds dependents without exporting other stacks, and names a stack of the same name that the config lacks", async () => {
    cloud.plant("acme/base/pr-1");
    cloud.plant("acme/reports/nightly", { references: ["ACME/base/pr-1"] });
    cloud.plant("acme/secret/prod", { references: ["acme/base/pr-1"] });
    cloud.plant("acme/added/pr-1");
    for (const number of [2, 3, 4, 5]) cloud.plant(`acme/base/pr-${number}`);
    await world.configure({ components: { base: {} } });
    const env = { ...world.env, PULUMI_ACCESS_TOKEN: cloud.addToken({ sees: (name) => !name.includes("secret") }) };

    const report = await world.destroy({ stack: "Acme/pr-1", env });
    assert.deepEqual(
      blockers(report).map(({ code, object }) => `${code} ${object}`),
      ["foreign-stack acme/reports/nightly"],
    );
    assert.match(report.warnings[0], /lists acme\/secret\/prod as depending on .* doesn't show it to alice/);
    assert.match(report.warnings[1], /doesn't list the project of acme\/added\/pr-1, which is live/);
    assert.match(report.notChecked[0], /any of 5 other stacks uses what goes without a StackReference/);
    const exported = cloud.requests.flatMap(({ path }) => /stacks\/(.*)\/export$/.exec(path)?.[1] ?? []);
    assert.deepEqual([...new Set(exported)].sort(), ["acme/base/pr-1", "acme/reports/nightly"]);
    assert.ok(isLive("base/pr-1"));

    // Where only the CLI gets through, every stack is read, and the dependent is found all the same.
    cloud.intercept = ({ path }) => (path === "/api/user" || path.endsWith("/downstreamreferences")) && [502, {}];
    const blind = await world.destroy({ stack: "pr-1", env });
    assert.deepEqual([codes(blind), blind.notChecked], [["foreign-stack"], []]);
  });

  it("sweeps a fleet through a paged listing and a 429, stops at a running update, and cancels it when forced", async () => {
    for (const number of [1, 2, 3, 4]) cloud.plant(`acme/app/pr-${number}`, { upAt: daysAgo(number < 3 ? 1 : 10) });
    cloud.lock("acme/app/pr-3").startTime = Math.floor(daysAgo(9) / 1000);
    let limited = 0;
    cloud.intercept = ({ path }) => path.endsWith("pr-4/destroy") && limited++ === 0 && [429, {}];
    const config = { components: { app: { project: "app" } }, baseDir: world.dir };
    const fleet = await destroyFleet({ config, stacks: ["pr-*"], olderThan: "7d", lockWait: "0s", env: world.env });
    assert.deepEqual(
      fleet.environments.map((it) => [it.environment, it.result, codes(it)]),
      [
        ["pr-3", "refused", ["locked"]],
        ["pr-4", "succeeded", []],
      ],
    );
    assert.deepEqual(
      [1, 2, 3, 4].map((number) => isLive(`app/pr-${number}`)),
      [true, true, true, false],
    );
    assert.ok(limited > 2, "the preview was repeated");

    const forced = await world.destroy({ config, stack: "pr-3", force: ["locks"], remove: true });
    assert.deepEqual([forced.exitCode, cloud.stack("acme/app/pr-3")], [0, undefined], said(forced));
  });

  it("accepts a stack that is deleted after its destroy, but not one that vanishes before", async () => {
    for (const stack of ["after", "before"]) cloud.plant(`acme/app/${stack}`);
    await world.configure({ components: { app: {} } });
    cloud.intercept = () => {
      if (cloud.stack("acme/app/after")?.history[0].endTime && !isLive("app/after")) cloud.remove("acme/app/after");
    };
    const after = await world.destroy({ stack: "after", remove: true });
    assert.deepEqual([after.exitCode, outcomes(after)], [0, { app: "destroyed" }], said(after));
    assert.ok(!cloud.requests.some(({ method }) => method === "DELETE"), "the service had deleted it");

    const before = await world.destroy({ stack: "before", confirm: () => (cloud.remove("acme/app/before"), true) });
    assert.deepEqual(codes(before), ["state-moved"]);
  });

  it("warns where a stack that it can't see stands on one that goes, and refuses where the config requires it", async () => {
    for (const project of ["base", "app"]) cloud.plant(`acme/${project}/dev`);
    const PULUMI_ACCESS_TOKEN = cloud.addToken({ user: "ci", sees: (name) => name !== "acme/app/dev" });
    const env = { ...world.env, PULUMI_ACCESS_TOKEN };
    const components = { base: {}, app: { dependsOn: "base" } };
    await world.configure({ components, environments: { dev: { requireExisting: true } } });
    const refused = await world.destroy({ env });
    assert.deepEqual([codes(refused), isLive("base/dev")], [["missing-stack"], true]);
    assert.match(blockers(refused)[0].next, /--no-require-existing/);

    const { code, report } = await world.unwind("destroy", "--no-require-existing", { env });
    assert.deepEqual([code, outcomes(report)], [0, { base: "destroyed", app: "absent" }]);
    const [warning] = report.components.find(({ name }) => name === "app").warnings;
    assert.match(warning, /shows ci no stack acme\/app\/dev.* organisation acme.* it loses base/);
  });

  it("refuses an organisation that isn't the user's, and protects an environment in any letter case", async () => {
    cloud.plant("acme/app/prod");
    await world.configure({ components: { app: {} }, environments: { "acme/prod": { protect: true } } });
    const [typo] = blockers(await world.destroy({ stack: "acmee/dev" }));
    assert.deepEqual([typo.code, typo.object], ["unknown-organization", "acmee"]);
    assert.match(typo.next, /Did you mean "acme"/);
    assert.deepEqual(codes(await world.destroy({ stack: "ACME/prod" })), ["protected-environment"]);
  });

  it("says that it is logged out or must sign in again, and never signs up", async () => {
    cloud.plant("acme/app/dev");
    await world.configure({ components: { app: {} } });
    const agent = { AI_AGENT: "some-agent", PULUMI_ENABLE_AUTOMATIC_AGENT_SIGNUP: "true" };
    await assert.rejects(world.destroy({ env: { ...world.env, ...agent, PULUMI_ACCESS_TOKEN: undefined } }), {
      code: "no-login",
      message: /not logged in/,
    });
    assert.deepEqual(cloud.requests, []);

    // Logged out between the plan and the run, where a command other than `whoami` is the first to notice.
    await world.pulumi("app", ["login", cloud.url]);
    const late = await world.destroy({
      env: { ...world.env, ...agent, PULUMI_ACCESS_TOKEN: undefined },
      confirm: () => rm(join(cloud.env.PULUMI_HOME, "credentials.json")).then(() => true),
    });
    assert.deepEqual([codes(late), cloud.requests.filter(({ path }) => path.includes("signup"))], [["no-login"], []]);

    // The newest CLI mentions SAML only where it knows the console's address, which it prints and doesn't open.
    const PULUMI_ACCESS_TOKEN = cloud.addToken({ needsSaml: true });
    const env = { ...world.env, PULUMI_ACCESS_TOKEN, PULUMI_CONSOLE_DOMAIN: new URL(cloud.url).host };
    await assert.rejects(world.destroy({ env }), { code: "no-login", message: /SAML/, next: /single sign-on/ });
  });
});
