import assert from "node:assert/strict";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { deploy, destroy, plan, status } from "../../src/index.js";
import { groupsProgram, keycloakAdmin, keycloakGateway } from "../support/keycloak.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const needs = (project) => () => ({
  ready: new pulumi.StackReference(`organization/${project}/dev`).requireOutput("ready"),
});
const empty = async () => ({ ready: true });

describe("order and reruns", () => {
  let admin, gateway, realm;
  before(async () => {
    admin = await keycloakAdmin();
    gateway = await keycloakGateway();
    realm = await admin.newRealm();
  });
  afterEach(() => (gateway.intercept = undefined));
  after(async () => {
    gateway.stop();
    await Promise.all([admin.cleanUp(), removeWorlds()]);
  });
  const groupId = async (world, project) => (await world.state(project)).find(({ type }) => type.endsWith(":Group")).id;
  const refuseDelete = (id) =>
    (gateway.intercept = ({ method, url }) => method === "DELETE" && url.endsWith(id) && 403);

  it("an undeployed component is absent and isn't created; all absent shows the backend and full names", async () => {
    const world = await createWorld();
    await world.up("base", empty);
    await world.configure({ components: { base: {}, app: { dependsOn: "base" } } });

    const strict = await world.unwind("destroy", "--require-existing");
    assert.deepEqual([strict.code, blockers(strict.report).map(({ code }) => code)], [1, ["missing-stack"]]);
    const { code, report } = await world.unwind("destroy");
    assert.deepEqual([code, outcomes(report)], [0, { base: "destroyed", app: "absent" }]);
    assert.deepEqual(await readdir(join(world.backendDir, ".pulumi/stacks")), ["base"]);

    const typo = await world.spawn(["destroy", "--stack", "dve"]);
    assert.equal(typo.exitCode, 0);
    assert.equal(typo.stderr.split("\n")[0], `unwind destroy dve on file://${world.backendDir}`);
    const planned = await world.spawn(["plan", "-s", "dve"]);
    assert.equal(planned.stderr, `unwind plan dve on file://${world.backendDir}`);
    assert.match(planned.stdout, /no such stack\n\nwarning: .* Did you mean "dev"\?\n\nNothing to destroy\.$/);
    assert.match(typo.stdout, /organization\/app\/dve: no such stack[^]*organization\/base\/dve[^]*check those names/);
  });

  it("a failure blocks only what is beneath it, and a rerun finishes from state alone", async () => {
    const world = await createWorld();
    const groups = (name, before) => groupsProgram(world.servers, { realm, url: gateway.url, names: [name], before });
    await world.up("base", groups("base", empty));
    await Promise.all([
      world.up("left", groups("left", needs("base"))),
      world.up("right", groups("right", needs("base"))),
    ]);
    await world.up("top", async () => needs("left")());
    // No edge is declared: all come from the StackReferences in state.
    await world.configure({ components: { base: {}, left: {}, right: {}, top: {} } });
    const [base, left] = [await groupId(world, "base"), await groupId(world, "left")];

    const beneath = await world.unwind("destroy", "--only", "left");
    assert.deepEqual([beneath.code, blockers(beneath.report).map(({ code }) => code)], [1, ["live-dependent"]]);

    refuseDelete(left);
    const first = await world.unwind("destroy");
    assert.equal(first.code, 1);
    assert.deepEqual(outcomes(first.report), { top: "destroyed", left: "failed", right: "destroyed", base: "blocked" });
    const [failed, blocked] = ["left", "base"].map((id) => first.report.components.find((it) => it.id === id));
    assert.match(failed.blockers[0].cause, /Group left.*403/s);
    assert.match(failed.left.join(), /Group::left/);
    assert.equal(blocked.reason, "left failed");
    assert.deepEqual(await admin.groups(realm), ["base", "left"]);

    refuseDelete(base);
    const second = await world.unwind("destroy");
    assert.deepEqual(outcomes(second.report), { left: "destroyed", base: "failed", right: "absent", top: "absent" });

    gateway.intercept = undefined;
    const third = await world.unwind("destroy", "--remove", "--report", "out/report.md");
    assert.deepEqual([third.code, outcomes(third.report).base], [0, "destroyed"]);
    assert.deepEqual(await admin.groups(realm), []);
    assert.equal((await world.pulumi("base", ["stack", "ls", "--all", "--json"])).stdout.trim(), "[]");
    assert.match(await readFile(join(world.dir, "out/report.md"), "utf8"), /\| base \|.*\| destroyed \|[^]*```mermaid/);
  });

  it("retries a transient fault, and takes what was deleted by hand as gone", async () => {
    const world = await createWorld();
    await world.up("app", groupsProgram(world.servers, { realm, url: gateway.url, names: ["flaky", "by-hand"] }));
    await world.configure({ components: { app: {} } });
    const ids = Object.fromEntries((await world.state("app")).map(({ urn, id }) => [urn.split("::").at(-1), id]));
    await admin.call("DELETE", `/${realm}/groups/${ids["by-hand"]}`);
    let faults = 0;
    gateway.intercept = ({ method, url }) => method === "DELETE" && url.endsWith(ids.flaky) && faults++ < 1 && 503;

    const { code, stderr } = await world.unwind("destroy");
    assert.equal(code, 0, stderr);
    assert.match(stderr, /trying again/);
    assert.deepEqual([await admin.groups(realm), await world.state("app")], [[], []]);
  });

  it("deploys and destroys inline programs, with hooks, globs and keep, as a library that prints nothing", async () => {
    const world = await createWorld();
    await Promise.all(["node-a.dev", "node-b.dev", "node-a.prod"].map((stack) => world.up("nodes", empty, { stack })));
    const calls = [];
    const note = (what) => (context) => calls.push(`${what} ${context.component ?? context.environment}`);
    const config = {
      baseDir: world.dir,
      components: {
        registry: { program: empty, keep: true },
        base: { program: empty, hooks: { afterDeploy: note("deployed"), afterDestroy: 'echo "$UNWIND_STACK" > gone' } },
        app: { program: async () => needs("base")(), dependsOn: "base", hooks: { beforeDestroy: note("before") } },
        nodes: { project: "nodes", stack: "node-*.{stack}", dependsOn: ["base"] },
      },
      environments: { "d*": { hooks: { beforeDestroy: note("opening"), afterDestroy: note("closing") } } },
    };
    const options = { config, stack: "dev", env: world.env };
    const listeners = () => ["SIGINT", "SIGTERM"].map((name) => process.listenerCount(name));
    const [before, cwd] = [listeners(), process.cwd()];

    const up = await deploy(options);
    assert.deepEqual(outcomes(up), { base: "deployed", registry: "deployed", app: "deployed", nodes: "kept" });
    const live = (await status(options)).components.filter(({ state }) => state === "live");
    assert.equal(live.length, 5);

    const planned = await plan(options);
    assert.deepEqual(calls, ["deployed base"], "a plan runs no hook");
    const declined = await destroy({ ...options, confirm: () => false });
    assert.deepEqual([declined.exitCode, calls.length], [8, 1]);

    const down = await destroy(options);
    assert.deepEqual(
      down.steps.map(({ id, title }) => [id, title]),
      planned.steps.map(({ id, title }) => [id, title]),
    );
    assert.deepEqual(
      down.components.map(({ id, outcome }) => `${id} ${outcome}`),
      [
        "app destroyed",
        "nodes[node-a.dev] destroyed",
        "nodes[node-b.dev] destroyed",
        "base destroyed",
        "registry kept",
      ],
    );
    assert.deepEqual(calls, ["deployed base", "opening dev", "before app", "closing dev"]);
    assert.equal(await readFile(join(world.dir, "gone"), "utf8"), "organization/base/dev\n");
    assert.equal((await world.state("nodes", { stack: "node-a.prod" })).length, 1);
    assert.deepEqual([listeners(), process.cwd()], [before, cwd]);
  });

  it("fails a component whose before hook fails, and keeps secrets out of what the hook printed", async () => {
    const world = await createWorld({ env: { API_TOKEN: "hunter2-hunter2" } });
    await world.up("app", empty);
    await world.configure({ components: { app: { hooks: { beforeDestroy: 'echo "no: $API_TOKEN"; exit 3' } } } });
    const { code, stdout, stderr, report } = await world.unwind("destroy");
    assert.deepEqual([code, outcomes(report)], [1, { app: "failed" }]);
    assert.equal(blockers(report)[0].cause, "it ended with exit code 3: no: [secret]");
    assert.doesNotMatch(stdout + stderr, /hunter2/);
    assert.equal((await world.state("app")).length, 1);
  });

  it("leaves a project's files and selected stack as they were, and needs --yes without a terminal", async () => {
    const world = await createWorld();
    await world.up("app", empty);
    await world.up("app", empty, { stack: "mine" });
    await world.pulumi("app", ["stack", "select", "mine"]);
    await world.configure({ components: { app: { dir: "projects/app" } } });
    const folder = join(world.dir, "projects/app");
    const files = async () => Promise.all((await readdir(folder)).map((name) => readFile(join(folder, name), "utf8")));
    const before = await files();

    const unasked = await world.spawn(["destroy", "-s", "dev"]);
    assert.equal(unasked.exitCode, 1);
    assert.match(unasked.stderr, /Add --yes/);
    for (const slip of ["--dry-run=yes", "--dryRun=True", "--preview-only=1", "--dry-run="]) {
      const { exitCode, stderr } = await world.spawn(["destroy", "-s", "dev", "--yes", slip]);
      assert.deepEqual([exitCode, /neither true nor false/.test(stderr)], [2, true], slip);
    }
    assert.equal((await world.state("app")).length, 1);

    assert.equal((await world.unwind("destroy", "--remove")).code, 0);
    assert.deepEqual(await files(), before);
    assert.equal((await world.pulumi("app", ["stack", "--show-name"])).stdout.trim(), "mine");
  });

  it("finds a login's relative backend from the project's folder, and removes a stack despite a dead lock", async () => {
    const world = await createWorld();
    await world.up("app", async () => {});
    await world.configure({ components: { app: { dir: "projects/app" } } });
    await mkdir(join(world.dir, "home"));
    await writeFile(join(world.dir, "home/credentials.json"), '{ "current": "file://../../backend" }');
    const options = { env: { ...world.env, PULUMI_BACKEND_URL: "", PULUMI_HOME: join(world.dir, "home") } };
    assert.deepEqual([outcomes(await world.destroy(options)), await world.state("app")], [{ app: "destroyed" }, []]);

    const lock = { pid: 2 ** 22 + 1, hostname: hostname(), username: "ci", timestamp: new Date().toISOString() };
    await writeFile(join(world.backendDir, ".pulumi/locks/organization/app/dev/1.json"), JSON.stringify(lock));
    assert.equal((await world.destroy({ remove: true })).components[0].removed, true);
  });

  it("refuses when a provider's check breaks off, unless told to leave it all to Pulumi", async () => {
    const world = await createWorld();
    await world.up("app", async () => {});
    await world.configure({ components: { app: {} } });
    const providers = [{ name: "pulumi", inspect: () => Promise.reject(new Error("500")) }];
    assert.equal(blockers(await world.destroy({ providers, dryRun: true }))[0].code, "check-failed");
    const plain = await world.destroy({ providers, dryRun: true, fullOnly: true });
    assert.deepEqual([plain.exitCode, plain.components[0].notChecked[0]], [0, "pulumi: 500"]);
  });

  it("gives one clear message without a stack trace for a missing pulumi, or no login", async () => {
    const world = await createWorld();
    await world.configure({ components: { a: {}, b: {} } });
    await mkdir(join(world.dir, "home"));
    await writeFile(join(world.dir, "home/credentials.json"), "{}");
    const cases = [
      [{ PATH: "/nonexistent" }, /pulumi: it is not on PATH.*\n.*Install the Pulumi CLI/],
      [{ PULUMI_BACKEND_URL: "", PULUMI_HOME: join(world.dir, "home") }, /not logged in.*\n.*pulumi login/],
    ];
    for (const [env, message] of cases) {
      const { exitCode, stderr } = await world.spawn(["destroy", "-s", "dev", "-y"], { env });
      assert.equal(exitCode, 1);
      assert.match(stderr, message);
      assert.equal(stderr.match(/✗/g).length, 1);
      assert.doesNotMatch(stderr, /\n\s+at /);
    }
  });
});
