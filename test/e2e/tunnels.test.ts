import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../lab/servers/network.js";
import { deploy, destroyFleet, hold, status } from "../../src/index.js";
import { acceptsOnLoopback } from "../../src/system/tunnel.js";
import { declarer } from "../support/kube-stacks.js";
import { kubeApi } from "../support/kube.js";
import { eventually, processesWith } from "../support/processes.js";
import { serviceEnv, startRelay, testPostgres } from "../support/services.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const SCRIPT = join(import.meta.dirname, "../support/tunnel.js");
const forward = (port, ...rest) => ({ run: ["exec", process.execPath, SCRIPT, port, ...rest].join(" "), port });
const codes = (report) => [...new Set(blockers(report).map(({ code }) => code))];

describe("tunnels", () => {
  let postgres;
  before(async () => (postgres = await testPostgres()));
  after(() => Promise.all([postgres.stop(), removeWorlds()]));

  // One deployment serves all but the last of these, in order.
  describe("to a cluster and a database", () => {
    let world, apiPort, dbPort, toCluster;
    const [namespace, roles] = [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: unique("tunnel") } },
      [unique("one"), unique("two")],
    ];
    const configure = (connect) =>
      world.configure({
        components: { apps: {}, roles: { dependsOn: "apps", connect } },
        environments: { dev: { connect: toCluster } },
      });
    const assertIntact = async () => assert.ok(await postgres.hasRole(roles[0]));

    it("open at each deploy step, and for status", async () => {
      world = await createWorld({ env: await serviceEnv() });
      [apiPort, dbPort] = [await freePort(), await freePort()];
      const { kube } = world.servers;
      toCluster = forward(apiPort, new URL(kube.server).port);
      const kubeconfig = kube.kubeconfig.replace(kube.server, `https://127.0.0.1:${apiPort}`);
      const components = {
        apps: {
          program: async () => void declarer({ kubeconfig })(namespace),
        },
        roles: {
          dependsOn: "apps",
          connect: forward(dbPort, postgres.port),
          async program() {
            const provider = postgres.provider({ port: dbPort, connectTimeout: "1" });
            roles.forEach((name) => postgres.role(name, { provider }));
          },
        },
      };
      const config = { baseDir: world.dir, components, environments: { dev: { connect: toCluster } } };
      const report = await deploy({ config, stack: "dev", env: world.env });
      assert.deepEqual(blockers(report), []);
      await assertIntact();

      const now = await status({ config, stack: "dev", env: world.env });
      assert.equal(now.components[0].endpoints[0].status, "alive");
      assert.deepEqual(await processesWith(world.dir), []);
    });

    it("block where one never opens, although the host goes, and say why", async () => {
      await world.configure({
        components: {
          apps: {},
          roles: { hostedBy: "apps", connect: { run: "echo no route >&2; sleep 600", port: dbPort, timeout: "1s" } },
        },
        environments: { dev: { connect: toCluster } },
      });
      const report = await world.destroy();
      assert.equal(report.result, "refused");
      const closed = blockers(report).find(({ code }) => code === "tunnel-closed");
      assert.match(closed.cause, /accepted nothing within 1s\nno route/);
      assert.equal(closed.force, "unreachable");
      await assertIntact();
      assert.deepEqual(await processesWith(world.dir), []);

      const forced = await world.destroy({ dryRun: true, force: ["unreachable=roles"] });
      assert.deepEqual(blockers(forced), []);
    });

    it("send nothing to a port that was open beforehand, whatever is forced", async () => {
      const stranger = await startRelay(postgres.port);
      const started = join(world.dir, "started");
      await configure({ run: `touch ${started}`, port: stranger.port });
      const report = await world.destroy({ force: ["unreachable"] }).finally(stranger.stop);
      assert.deepEqual(codes(report), ["port-taken"]);
      assert.ok(!existsSync(started));
      await assertIntact();
    });

    it("don't open once the run has failed for another reason", async () => {
      await configure(forward(dbPort, postgres.port));
      await assert.rejects(world.destroy({ env: { ...world.env, PATH: "/bin" } }), { code: "no-pulumi" });
      await sleep(1000);
      assert.deepEqual(await processesWith(world.dir), []);
    });

    it("end with unwind, even after kill -9", async () => {
      await configure(forward(dbPort, postgres.port));
      const child = world.spawn(["destroy", "--stack", "dev", "--yes"]);
      await eventually(() => acceptsOnLoopback(dbPort), "the tunnel");
      child.kill("SIGKILL");
      await child;
      await eventually(async () => (await processesWith(world.dir)).length === 0, "the tunnels to end");
      assert.deepEqual([await acceptsOnLoopback(apiPort), await acceptsOnLoopback(dbPort)], [false, false]);
    });

    it("reopen after a drop, and close a component's own once it is gone", async () => {
      const [dropped, seen] = [join(world.dir, "dropped"), []];
      const look = async () => seen.push(await acceptsOnLoopback(dbPort), await acceptsOnLoopback(apiPort));
      const components = {
        apps: { project: "apps", hooks: { beforeDestroy: look } },
        roles: { project: "roles", dependsOn: "apps", connect: forward(dbPort, postgres.port, "'DROP ROLE'", dropped) },
      };
      const config = { baseDir: world.dir, components, environments: { dev: { connect: toCluster } } };
      const report = await world.destroy({ config });
      assert.deepEqual(blockers(report), []);
      assert.deepEqual(outcomes(report), { roles: "destroyed", apps: "destroyed" });
      assert.ok(existsSync(dropped));
      assert.deepEqual(seen, [false, true]);
      for (const role of roles) assert.equal(await postgres.hasRole(role), false);
      assert.equal(await kubeApi(world.servers.kube).exists(namespace), false);
      assert.deepEqual(await processesWith(world.dir), []);
    });

    it("stay closed where nothing is live", async () => {
      await world.configure({ components: { roles: { connect: { run: "exit 1", port: dbPort } } } });
      assert.equal((await world.destroy()).result, "succeeded");
    });
  });

  it("let a fleet's environments take turns on one port, each with its own far end, and respect a hold meanwhile", async () => {
    const [world, port] = [await createWorld(), await freePort()];
    const stacks = ["pr-1", "pr-2", "pr-3"];
    await Promise.all(stacks.map((stack) => world.up("app", async () => {}, { stack })));
    const current = join(world.dir, "current");
    const seen = {};
    let held;
    async function afterDestroy({ environment }) {
      seen[environment] = await readFile(current, "utf8");
      // While the others wait for their turn, someone holds one of them.
      if (held) return;
      held = stacks.find((it) => it !== environment);
      await hold({ config, stack: held, env: world.env, for: "1d" });
    }
    const config = {
      baseDir: world.dir,
      components: { app: { project: "app" } },
      environments: {
        "pr-*": {
          connect: { port, run: `echo $UNWIND_ENVIRONMENT > ${current}; ${forward(port, postgres.port).run}` },
          hooks: { afterDestroy },
        },
      },
    };
    const fleet = await destroyFleet({ config, stacks: ["pr-*"], env: world.env });
    assert.equal(fleet.result, "succeeded");
    assert.deepEqual(seen, Object.fromEntries(stacks.filter((it) => it !== held).map((it) => [it, `${it}\n`])));
    assert.equal((await world.state("app", { stack: held })).length, 1);
    assert.deepEqual(await processesWith(world.dir), []);
  });
});
