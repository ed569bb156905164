// A real PostgreSQL and a real Vault, through their real providers, behind relays that end with a workload.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, rm, symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { execa } from "execa";
import { parse } from "yaml";
import { CLI, ROOT } from "../../lab/checkout.js";
import { plantStack } from "../support/backend.js";
import { keycloakAdmin } from "../support/keycloak.js";
import { declarer } from "../support/kube-stacks.js";
import { deployment, kubeApi, namespace, object, until } from "../support/kube.js";
import { serviceEnv, startRelay, testPostgres, testVault } from "../support/services.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);
const named = (report, name) => report.components.find((it) => it.name === name);
const stepOf = (report, what) => report.steps.findLast(({ component, kind }) => `${component} ${kind}` === what);

/** A stack that stands for a database's disk. */
const disk = (entry) => [{ ...entry("storage:index:Disk", "disk"), custom: false, id: undefined }];

describe("services that the environment runs itself", () => {
  let postgres, vault, world, kube, relays, name;
  before(async () => ([postgres, vault] = await Promise.all([testPostgres(), testVault()])));
  beforeEach(async () => {
    world = await createWorld({ env: await serviceEnv() });
    kube = kubeApi(world.servers.kube);
    relays = [await startRelay(postgres.port), await startRelay(vault.port)];
    name = unique("shop");
  });
  afterEach(() => relays.forEach((relay) => relay.stop()));
  after(() => Promise.all([postgres.stop(), vault.stop(), removeWorlds()]));

  const runWhile = (check) => Promise.all(relays.map((relay) => ((relay.runsWhile = check), relay.start())));
  const cluster = () => declarer({ kubeconfig: world.servers.kube.kubeconfig });
  function configureServers() {
    const provider = postgres.provider({ port: relays[0].port });
    postgres.role(name, { provider }, { login: true, password: pulumi.secret("users-own-password") });
    postgres.database(name, { provider });
    vault.policy(name, { provider: vault.provider({ port: relays[1].port }) });
  }
  const onServers = async () => [await postgres.hasRole(name), await vault.hasPolicy(name)];

  /** The load balancer gets its address after the deploy, so only the live cluster shows it. */
  async function deployHost() {
    const ports = relays.map(({ port }) => ({ name: `port-${port}`, port }));
    const service = object("v1", "Service", name, "servers", {
      spec: { type: "LoadBalancer", allocateLoadBalancerNodePorts: false, selector: { app: "servers" }, ports },
    });
    await world.up("apps", async () => {
      const declare = cluster();
      declare(service, { dependsOn: declare(namespace(name)) });
    });
    await kube.patch(service, { status: { loadBalancer: { ingress: [{ ip: "127.0.0.1" }] } } }, "/status");
    await runWhile(() => kube.intact(namespace(name)));
  }

  it("in one stack with their workload and no dependsOn, plain Pulumi can fail and unwind finishes", async () => {
    const workload = deployment("default", name);
    const program = async () => void (cluster()(workload), configureServers());
    await world.up("all", program);

    // Plain Pulumi deletes all at once. Here the servers are slower than Kubernetes.
    await runWhile(() => until(async () => !(await kube.intact(workload))).then(() => false));
    const plain = await world.pulumi("all", ["destroy", "--yes", "--skip-preview", "--stack", "dev"]);
    assert.notEqual(plain.exitCode, 0);
    assert.deepEqual(await onServers(), [true, true]);

    await until(async () => !(await kube.exists(workload)));
    await runWhile(undefined);
    await world.up("all", program, { refresh: true });
    await runWhile(() => kube.intact(workload));
    await world.configure({ components: { all: {} } });
    const report = await world.destroy({ retries: 0 });
    assert.deepEqual(
      report.steps.filter(({ kind }) => kind === "destroy").map(({ title }) => title.replace(/,.*/, "")),
      [
        "destroy 1 vault resource before the rest",
        "destroy 2 postgresql resources before the rest",
        "destroy the remaining 1 resource",
      ],
    );
    assert.deepEqual([report.exitCode, await onServers(), await kube.exists(workload)], [0, [false, false], false]);
    assert.match(named(report, "all").notChecked.join(), /PostgreSQL at postgresql:.*something answers/);
  });

  it("are ordered by what init writes, and keep their users when the host is rebuilt", async () => {
    await deployHost();
    await world.up("roles", async () => configureServers());
    await plantStack(world, "db", "dev", { resources: disk });
    const file = join(world.dir, "unwind.yaml");

    const options = { cwd: world.dir, env: { ...world.env, TERM: "xterm" }, extendEnv: false };
    const terminal = execa("script", ["-qec", `stty cols 300; exec node '${CLI}' init -s dev`, "/dev/null"], options);
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    await until(() => /which apps exposes/.test(screen), 120_000);
    terminal.stdin.write("y");
    await terminal;
    assert.deepEqual(parse(await readFile(file, "utf8")).components.roles, { dir: "projects/roles", hostedBy: "apps" });

    const configure = (roles, db = {}) => world.configure({ components: { apps: {}, db, roles } });
    await configure({ hostedBy: "apps" });
    assert.deepEqual(codes(await world.destroy({ preserve: ["roles"], dryRun: true })), ["not-preservable"]);
    await configure({ hostedBy: "apps", dataIn: "db" }, { keep: true });
    assert.deepEqual(named(await world.destroy({ dryRun: true }), "roles").warnings, [
      `database ${name}, with 1 user of this stack, will be deleted from db, which stays. --preserve roles leaves the data as it is.`,
    ]);

    await configure({ hostedBy: "apps", dataIn: "db" });
    const before = await world.state("roles");
    const rebuilt = await world.destroy({ preserve: ["roles"] });
    assert.deepEqual([rebuilt.exitCode, outcomes(rebuilt)], [0, { apps: "destroyed", roles: "kept", db: "kept" }]);
    assert.deepEqual([await kube.exists(namespace(name)), await world.state("roles")], [false, before]);
    await deployHost();
    await world.up("roles", async () => configureServers(), { refresh: true });
    const login = { user: name, password: "users-own-password", port: relays[0].port };
    assert.deepEqual(await postgres.query("select current_user", login), [name]);

    await rm(file);
    const { exitCode, stdout, stderr } = await world.spawn(["init", "--stack", "dev"]);
    assert.equal(exitCode, 0, stderr);
    assert.match(stdout, /1\. roles\n {2}2\. apps\n[^]*roles: apps exposes /);
    assert.match(await readFile(file, "utf8"), /dependsOn:\n +- apps\n +# hostedBy: apps\n/);
    assert.equal(await readFile(join(world.dir, ".gitignore"), "utf8"), ".unwind/\n");
    const { code, report } = await world.unwind("destroy");
    assert.deepEqual([code, outcomes(report)], [0, { roles: "destroyed", apps: "destroyed" }]);
    assert.deepEqual([await onServers(), await kube.exists(namespace(name))], [[false, false], false]);
  });

  it("have their users counted in the plan, where a realm would be deleted from a store that stays", async () => {
    const admin = await keycloakAdmin();
    try {
      const realm = await admin.newRealm({ users: [{ username: "alice" }, { username: "bob" }] });
      const resources = (entry) => {
        const inputs = { ...world.servers.keycloak, clientId: "admin-cli" };
        const provider = entry("pulumi:providers:keycloak", "it", { inputs });
        return [provider, entry("keycloak:index/realm:Realm", realm, { provider: `${provider.urn}::it` })];
      };
      await plantStack(world, "sso", "dev", { resources });
      await world.configure({ components: { apps: {}, sso: { hostedBy: "apps", dataIn: "external" } } });
      assert.deepEqual(named(await world.destroy({ dryRun: true }), "sso").warnings, [
        `realm ${realm}, with 2 users, will be deleted from its external store, which stays. --preserve sso leaves the data as it is.`,
      ]);
    } finally {
      await admin.cleanUp();
    }
  });

  it("once dead, are forgotten only after a declared host that exposes them, and that leaves no data", async () => {
    await deployHost();
    await world.up("roles", async () => configureServers());
    await plantStack(world, "db", "dev", { resources: disk });
    relays.forEach((relay) => relay.stop());
    async function refusal(roles, options) {
      await world.configure({ components: { apps: {}, db: { keep: true }, roles } });
      const report = await world.destroy({ dryRun: true, ...options });
      assert.equal(blockers(report).length, 2);
      return `${blockers(report)[0].code}: ${blockers(report)[0].cause}`;
    }
    assert.match(await refusal({}), /^endpoint-dead: .*apps exposes that address, but hostedBy doesn't name it/);
    assert.match(await refusal({ hostedBy: "db" }), /^endpoint-dead: .*db, which hostedBy names, exposes nothing/);
    assert.match(await refusal({ hostedBy: "apps" }, { only: ["roles"] }), /^endpoint-dead: .*that apps ends it/);
    assert.match(await refusal({ hostedBy: "apps", dataIn: "db" }), /^data-stays: .*db holds it/);

    await world.configure({ components: { apps: {}, roles: { hostedBy: "apps" } } });
    const report = await world.destroy();
    assert.deepEqual([report.exitCode, outcomes(report)], [0, { roles: "forgotten", apps: "destroyed" }]);
    assert.ok(stepOf(report, "apps destroy").end <= stepOf(report, "roles forget").start);
    assert.deepEqual([named(report, "roles").counts.forgotten, await world.state("roles")], [3, []]);
    assert.ok(named(report, "roles").backups.length > 0);
    assert.equal(await kube.exists(namespace(name)), false);
  });

  it("of an unknown or dynamic provider, are forgotten only by name, and only where nothing answered", async () => {
    await symlink(join(ROOT, "node_modules"), join(world.dir, "node_modules"));
    const deleted = [];
    const api = createServer((request, response) => (deleted.push(request.url), response.end()));
    await once(api.listen(0, "127.0.0.1"), "listening");
    try {
      const remote = {
        create: async ({ url }) => ({ id: url, outs: {} }),
        delete: async (url) => void (await globalThis.fetch(url, { method: "DELETE" })),
      };
      await world.up("apps", async () => void cluster()(namespace(name)));
      await world.up("config", async () => {
        const thing = (id, port, dependsOn) =>
          new pulumi.dynamic.Resource(remote, id, { url: `http://127.0.0.1:${port}/${id}` }, { dependsOn });
        thing("dead", relays[1].port, thing("beneath", api.address().port));
        thing("live", api.address().port);
        for (const [id, port] of Object.entries({ dead: relays[0].port, live: postgres.port })) {
          postgres.role(`${name}-${id}`, { provider: postgres.provider({ name: id, port }) });
        }
      });
      relays.forEach((relay) => relay.stop());
      await world.configure({ components: { apps: {}, config: { dir: "projects/config", hostedBy: "apps" } } });
      // In place of the built-in one, this makes PostgreSQL a provider that nothing is known of.
      const providers = [{ apiVersion: 2, name: "postgresql", inspect: async () => ({}) }];

      const failed = await world.destroy({ providers, retries: 0, force: ["unreachable"] });
      assert.deepEqual(outcomes(failed), { config: "failed", apps: "blocked" });
      const [{ cause, next }] = named(failed, "config").blockers;
      assert.match(cause, /^nothing answers the provider of .*dead/);
      const [, force] = /--force (\S+) destroys apps/.exec(next);

      const report = await world.destroy({ providers, retries: 0, force: [force] });
      assert.deepEqual([report.exitCode, outcomes(report)], [0, { config: "forgotten", apps: "destroyed" }]);
      assert.ok(stepOf(report, "apps destroy").end <= stepOf(report, "config forget").start);
      const { counts, backups } = named(report, "config");
      assert.deepEqual([counts.forgotten, backups.length, await world.state("config")], [2, 1, []]);
      assert.deepEqual([deleted.sort(), await postgres.hasRole(`${name}-live`)], [["/beneath", "/live"], false]);
    } finally {
      api.close();
    }
  });
});
