import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as k8s from "@pulumi/kubernetes";
import { groupsProgram, keycloakAdmin, keycloakGateway } from "../support/keycloak.js";
import { eventually, processesWith } from "../support/processes.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

// One deployment serves all: each test interrupts the destroy that the one before it left unfinished.
describe("interruptions", () => {
  let admin, gateway, realm, world;
  const DESTROY = ["destroy", "--stack", "dev", "--yes", "--json", "--parallel", "1"];
  before(async () => {
    [admin, gateway, world] = await Promise.all([keycloakAdmin(), keycloakGateway(), createWorld()]);
    realm = await admin.newRealm();
    const names = ["a", "b", "c", "d", "e", "f"];
    await Promise.all([
      world.up("app", groupsProgram(world.servers, { realm, url: gateway.url, names })),
      world.up("base", async () => {}),
    ]);
    await world.configure({ components: { base: {}, app: { dependsOn: "base" } } });
  });
  after(async () => {
    gateway.stop();
    await Promise.all([admin.cleanUp(), removeWorlds()]);
  });

  /** Resolves, once a delete is under way, to what lets it through. Unless that is called, it hangs. */
  const midDelete = () =>
    new Promise((reached) => {
      gateway.intercept = ({ method }) => method === "DELETE" && new Promise((release) => reached(() => release()));
    });
  const stopping = (child) => new Promise((seen) => child.stderr.on("data", (text) => /Stopping/.test(text) && seen()));
  const locks = () => readdir(join(world.backendDir, ".pulumi/locks/organization/app/dev"));
  async function assertCleanStop() {
    assert.deepEqual(await locks(), []);
    assert.deepEqual(await processesWith(world.dir), []);
    assert.equal((await world.state("base")).length, 1, "no new stage began");
  }

  for (const [how, send] of [
    ["Ctrl-C to the process group", (pid) => process.kill(-pid, "SIGINT")],
    ["SIGTERM to the driver alone", (pid) => process.kill(pid, "SIGTERM")],
  ]) {
    it(`${how} stops cleanly, and still reports`, async () => {
      const child = world.spawn(DESTROY, { detached: true });
      const release = await midDelete();
      const acknowledged = stopping(child);
      send(child.pid);
      await acknowledged;
      gateway.intercept = ({ method }) => method === "DELETE" && new Promise((go) => setTimeout(go, 1000));
      release();
      const { exitCode, stdout } = await child;
      assert.equal(exitCode, 8);
      assert.deepEqual(outcomes(JSON.parse(stdout)), { app: "cancelled", base: "blocked" });
      // After a second interrupt, Pulumi would have left its delete pending.
      assert.equal((await world.deployment("app")).pending_operations, undefined);
      await assertCleanStop();
    });
  }

  it("a second signal stops at once", async () => {
    const child = world.spawn([...DESTROY, "--grace", "1h"]);
    await midDelete();
    const acknowledged = stopping(child);
    child.kill("SIGINT");
    await acknowledged;
    setTimeout(() => child.kill("SIGINT"), 500);
    const { exitCode } = await child;
    assert.equal(exitCode, 8);
    assert.deepEqual(await processesWith(world.dir), []);
  });

  it("at a deadline, ends the whole tree and exits 9, naming what was being deleted", async () => {
    void midDelete();
    const { code, report } = await world.unwind("destroy", "--stage-timeout", "20s", "--grace", "1s");
    assert.deepEqual([code, report.result], [9, "timed-out"]);
    assert.match(blockers(report)[0].cause, /ran out of time after 20s; Pulumi was still at Group [a-f]/);
    await assertCleanStop();
  });

  it("a second run is refused while the first lives; after kill -9 a rerun finishes by itself", async () => {
    const child = world.spawn(DESTROY);
    await midDelete();
    const second = await world.destroy({ lockWait: "1s" });
    assert.equal(second.result, "refused");
    assert.match(blockers(second)[0].cause, new RegExp(`another run of unwind on this machine \\(pid ${child.pid}\\)`));

    child.kill("SIGKILL");
    await child;
    await eventually(async () => (await processesWith(world.dir)).length === 0, "Pulumi and its providers to end");
    gateway.intercept = undefined;
    const { code, stderr } = await world.unwind("destroy");
    assert.equal(code, 0, stderr);
    assert.deepEqual([await admin.groups(realm), await world.state("app"), await locks()], [[], [], []]);
  });

  it("--resource-timeout sets a delete time-out that the deploy never had", async () => {
    const own = await createWorld();
    const name = unique("stuck");
    await own.up("app", async () => {
      const provider = new k8s.Provider("k8s", { kubeconfig: own.servers.kube.kubeconfig });
      new k8s.core.v1.ConfigMap(
        "stuck",
        { metadata: { name, namespace: "default", finalizers: ["example.com/never"] } },
        { provider },
      );
    });
    await own.configure({ components: { app: {} } });
    const report = await own.destroy({ resourceTimeout: "2s", fullOnly: true, timeout: "2m" });
    assert.deepEqual([report.exitCode, blockers(report)[0].code], [1, "resource-timed-out"]);
    assert.match(blockers(report)[0].cause, /ConfigMap stuck/);
  });
});
