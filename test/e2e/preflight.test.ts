import assert from "node:assert/strict";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as pulumi from "@pulumi/pulumi";
import { deploy } from "../../src/index.js";
import { groupsProgram, keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const nothing = async () => {};
const codes = (report) => blockers(report).map(({ code }) => code);

describe("preflight", () => {
  let admin;
  before(async () => (admin = await keycloakAdmin()));
  after(() => Promise.all([admin.cleanUp(), removeWorlds()]));

  it("names every blocker at once with all intact; each force word lifts its own alone", async () => {
    const world = await createWorld();
    const realm = await admin.newRealm();
    await Promise.all([
      world.up("base", groupsProgram(world.servers, { realm, names: ["precious"], options: { protect: true } })),
      world.up("app", nothing),
    ]);
    await world.up("squatter", async () => void new pulumi.StackReference("organization/base/dev"), { stack: "other" });
    await world.configure({
      components: { base: {}, app: { dependsOn: "base" } },
      environments: { dev: { protect: true } },
    });
    const locks = join(world.backendDir, ".pulumi/locks/organization/base/dev");
    const lock = {
      pid: 1,
      username: "ci",
      hostname: "runner-7",
      timestamp: new Date(Date.now() - 3 * 3600_000).toISOString(),
    };
    await mkdir(locks, { recursive: true });
    await writeFile(join(locks, "0b1e.json"), JSON.stringify(lock));

    const refused = await world.unwind("destroy", "--lock-wait", "1s");
    assert.deepEqual([refused.code, refused.report.result], [1, "refused"]);
    assert.deepEqual(codes(refused.report), ["protected-environment", "locked", "protected", "foreign-stack"]);
    const said = blockers(refused.report).map(({ object, cause }) => `${object}: ${cause}`);
    assert.match(
      said.join("\n"),
      /locked by ci@runner-7 \(pid 1\) for 3h\n.*Group precious\norganization\/squatter\/other/,
    );
    assert.match(refused.stderr, /waiting for the lock of ci@runner-7/);
    assert.deepEqual(outcomes(refused.report), { app: "blocked", base: "blocked" });
    assert.deepEqual([await admin.groups(realm), (await world.state("app")).length], [["precious"], 1]);

    const partly = await world.destroy({ dryRun: true, force: ["environment", "protected=app", "locks=base"] });
    assert.deepEqual([partly.exitCode, codes(partly)], [1, ["protected", "foreign-stack"]]);
    assert.deepEqual(await readdir(locks), ["0b1e.json"], "a dry run breaks no lock");

    const forced = await world.unwind("destroy", "--force", "environment,protected=base,locks,foreign");
    assert.equal(forced.code, 0, forced.stderr);
    const words = [forced.report, ...forced.report.components].flatMap(({ forced }) => forced.map(({ word }) => word));
    assert.deepEqual(words, ["environment", "locks", "protected", "foreign"]);
    assert.deepEqual([await admin.groups(realm), await world.state("base")], [[], []]);
  });

  it("refuses on another passphrase, with or without secrets; needs no settings file", async () => {
    const world = await createWorld();
    const other = { env: { PULUMI_CONFIG_PASSPHRASE: "another" } };
    await Promise.all([
      world.up("app", nothing),
      world.up("base", async () => ({ key: pulumi.secret("sealed-value") }), other),
      world.up("bare", nothing, other),
    ]);
    const folder = (name) => ({ dir: `projects/${name}` });
    await world.configure({
      components: { base: folder("base"), bare: folder("bare"), app: { dependsOn: ["base", "bare"] } },
    });

    const refused = await world.destroy();
    assert.deepEqual(
      blockers(refused).map(({ code, object }) => `${code} ${object}`),
      ["secrets organization/bare/dev", "secrets organization/base/dev"],
    );
    assert.equal((await world.state("app")).length, 1);

    // A fresh checkout: the settings file is gone, and the project insists on config.
    await rm(join(world.dir, "projects/base/Pulumi.dev.yaml"));
    await writeFile(
      join(world.dir, "projects/base/Pulumi.yaml"),
      "name: base\nruntime: nodejs\nconfig:\n  size: { type: string }\n",
    );
    await world.configure({ components: { base: folder("base") } });
    const done = await world.destroy({ env: { ...world.env, ...other.env } });
    assert.deepEqual([outcomes(done), await world.state("base")], [{ base: "destroyed" }, []]);
    assert.deepEqual(await readdir(join(world.dir, "projects/base")), ["Pulumi.yaml"]);
  });

  it("a killed create is a possible leak, which --force pending accepts and the report keeps", async () => {
    const world = await createWorld();
    const [realm, gateway, kill] = [await admin.newRealm(), await keycloakGateway(), new AbortController()];
    gateway.intercept = ({ method, url }) =>
      method === "POST" && url.endsWith("/groups") && new Promise(() => kill.abort());
    const program = groupsProgram(world.servers, { realm, url: gateway.url, names: ["half-made"] });
    const config = { components: { app: { program } } };
    const killed = await deploy({ config, stack: "dev", env: world.env, killSignal: kill.signal });
    assert.equal(killed.exitCode, 8);

    await world.configure({ components: { app: {} } });
    const refused = await world.destroy();
    assert.deepEqual(codes(refused), ["pending-create"]);
    assert.match(blockers(refused)[0].object, /Group::half-made$/);

    const forced = await world.destroy({ force: ["pending"] });
    gateway.stop();
    assert.deepEqual([forced.exitCode, outcomes(forced)], [0, { app: "destroyed" }]);
    assert.match(forced.components[0].leaks[0].object, /Group::half-made$/);
    assert.equal((await world.deployment("app")).pending_operations, undefined);
  });

  it("refuses a realm with deletion protection, and delete hooks without the program", async () => {
    const world = await createWorld();
    const realm = admin.realmName();
    const ran = [];
    const hooked = async () => {
      const beforeDelete = [new pulumi.ResourceHook("farewell", () => void ran.push("farewell"))];
      const provider = keycloakProvider(world.servers);
      new keycloak.Group("hooked", { realmId: realm, name: "hooked" }, { provider, hooks: { beforeDelete } });
    };
    await world.up("base", async () => {
      new keycloak.Realm(
        "realm",
        { realm, terraformDeletionProtection: true },
        { provider: keycloakProvider(world.servers) },
      );
    });
    await world.up("app", hooked);
    await world.configure({ components: { base: {}, app: {} } });

    const refused = await world.destroy();
    assert.deepEqual(codes(refused), ["needs-program", "realm-protected"]);
    assert.match(blockers(refused)[1].cause, /terraformDeletionProtection/);
    assert.deepEqual(await admin.groups(realm), ["hooked"]);

    const config = { components: { base: { project: "base" }, app: { program: hooked } } };
    const done = await world.destroy({ config, only: ["app"], runProgram: true });
    assert.deepEqual([done.exitCode, ran, await admin.groups(realm)], [0, ["farewell"], []]);
  });

  it("runs a program that has no settings file on the default provider's recorded settings, secrets too", async () => {
    const world = await createWorld();
    const realm = await admin.newRealm();
    const { url, username, password } = world.servers.keycloak;
    const ran = [];
    const program = async () => {
      const afterDelete = [new pulumi.ResourceHook("farewell", () => void ran.push("farewell"))];
      new keycloak.Group("hooked", { realmId: realm, name: "hooked" }, { hooks: { afterDelete } });
    };
    await world.up("app", nothing);
    await world.pulumi("app", ["config", "set", "--secret", "keycloak:password", password, "--stack", "dev"]);
    const settings = { "keycloak:url": url, "keycloak:username": username, "keycloak:clientId": "admin-cli" };
    await world.up("app", program, { config: settings });
    assert.deepEqual(await admin.groups(realm), ["hooked"]);

    const done = await world.destroy({ config: { components: { app: { program } } }, runProgram: true });
    assert.deepEqual([blockers(done), ran, await admin.groups(realm)], [[], ["farewell"], []]);
  });
});
