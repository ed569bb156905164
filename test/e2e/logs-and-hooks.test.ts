import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { deploy } from "../../src/index.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

// One deployment serves all, and only the last test destroys it.
describe("logs, and the hooks that close a run", () => {
  let world, calls;
  const record = (name) => `echo "${name} $UNWIND_OUTCOME $(grep -m1 '"result"' "$UNWIND_REPORT")" >> calls`;
  const closing = (owner) => ({ onFailure: record(`${owner} onFailure`), finally: record(`${owner} finally`) });
  const configure = (beforeDestroy, environment = {}) =>
    world.configure({
      components: { app: { hooks: { ...closing("app"), beforeDestroy } } },
      environments: { dev: { hooks: closing("dev"), ...environment } },
    });
  const called = async () =>
    (await readFile(calls, "utf8").catch(() => ""))
      .replace(/ +"result": "(.*)",/g, " ($1)")
      .split("\n")
      .filter(Boolean);
  const afterFailure = (outcome, result) => [
    ...["onFailure", "finally"].map((name) => `app ${name} ${outcome} (${result})`),
    ...["onFailure", "finally"].map((name) => `dev ${name} ${result} (${result})`),
  ];

  before(async () => {
    world = await createWorld();
    calls = join(world.dir, "calls");
  });
  beforeEach(() => rm(calls, { force: true }));
  after(removeWorlds);

  it("keeps a deploy's output privately, and gives its outputs without the secrets", async () => {
    async function program() {
      await pulumi.log.info("the password is brand-new-password");
      const password = pulumi.secret("brand-new-password");
      return { url: "https://shop.test", password, nested: { password }, careless: "is brand-new-password" };
    }
    const config = { baseDir: world.dir, components: { app: { program } } };
    const report = await deploy({ config, stack: "dev", env: { ...world.env, GITHUB_ACTOR: "octo" } });
    assert.deepEqual(report.components[0].outputs, { url: "https://shop.test", careless: "is [secret]" });
    assert.match(report.user, /^octo@/);
    assert.match(Object.values(report.versions).join(" "), /^\d+\.\d+\.\d+ 3\.\d+\.\d+ \d+\.\d+\.\d+$/);

    const [{ log }] = report.steps;
    assert.match(await readFile(log, "utf8"), /the password is \[secret\]/);
    assert.deepEqual([(await stat(log)).mode & 0o777, (await stat(dirname(log))).mode & 0o777], [0o600, 0o700]);
    for (const name of await readdir(dirname(log)))
      assert.doesNotMatch(await readFile(join(dirname(log), name), "utf8"), /brand-new-password/);
  });

  it("keeps out of the report a secret that the failed deploy itself has made", async () => {
    async function program() {
      const made = new random.RandomId("login", { byteLength: 1, keepers: { password: pulumi.secret("just-made") } });
      await new Promise((resolve) => made.urn.apply(resolve));
      throw new Error("the server refuses just-made");
    }
    const config = { baseDir: world.dir, components: { broken: { program } } };
    const report = await deploy({ config, stack: "dev", env: world.env, retries: 0 });
    assert.match(blockers(report)[0].cause, /the server refuses \[secret\]/);
    assert.doesNotMatch(JSON.stringify(report) + (await readFile(report.steps[0].log, "utf8")), /just-made/);
  });

  it("keeps a failed hook's last lines, and then runs onFailure and finally", async () => {
    await configure("seq 100; printf '\\033[31mbad %s\\033[0m\\n' \"$PULUMI_CONFIG_PASSPHRASE\"; exit 3");
    const logDir = join(world.dir, "elsewhere");
    const report = await world.destroy({ logDir });
    const [{ tail, log }] = report.steps;
    assert.deepEqual([tail.length, ...tail.slice(-2)], [20, "100", "bad [secret]"]);
    assert.ok(log.startsWith(logDir));
    assert.match(await readFile(log, "utf8"), /\n1\n2\n[^]*# failed: it ended with exit code 3/);
    assert.deepEqual(await called(), afterFailure("failed", "failed"));
    assert.deepEqual(JSON.parse(await readFile(join(dirname(log), "report.json"))), JSON.parse(JSON.stringify(report)));
  });

  it("runs them after a refusal, a deadline and a cancellation", async () => {
    await configure(undefined, { protect: true });
    await world.destroy();
    assert.deepEqual(await called(), afterFailure("blocked", "refused"));

    await rm(calls);
    await configure("sleep 600");
    await world.destroy({ stageTimeout: "1s" });
    assert.deepEqual(await called(), afterFailure("failed", "timed-out"));

    await rm(calls);
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "step-start" && stop.abort();
    assert.deepEqual(outcomes(await world.destroy({ signal: stop.signal, onEvent })), { app: "cancelled" });
    assert.deepEqual(await called(), afterFailure("cancelled", "cancelled"));
  });

  it("runs the environment's when no plan can be made", async () => {
    await world.configure({
      components: { app: { dir: "missing" } },
      environments: { dev: { hooks: closing("dev") } },
    });
    await assert.rejects(world.destroy(), { code: "config" });
    assert.deepEqual(await called(), ["dev onFailure refused (refused)", "dev finally refused (refused)"]);
  });

  it("runs none in a dry run or when the user declines, and refuses a log folder that can't be made", async () => {
    await configure(undefined, { protect: true });
    const logDir = join(world.dir, "unused");
    await world.destroy({ dryRun: true, logDir });
    await world.destroy({ force: ["environment"], confirm: () => false });
    assert.deepEqual([await called(), existsSync(logDir)], [[], false]);
    await assert.rejects(world.destroy({ logDir: join(world.dir, "unwind.yaml/logs") }), { code: "usage" });
  });

  it("runs only finally after a success, and fails the run but not the component if that fails", async () => {
    await configure(undefined, {
      hooks: { onFailure: record("dev onFailure"), finally: "echo upload failed; exit 1" },
    });
    const lines = [];
    const report = await world.destroy({ verbose: true, onEvent: (it) => it.type === "log" && lines.push(it.line) });
    assert.deepEqual(await called(), ["app finally destroyed (succeeded)"]);
    assert.deepEqual([report.result, outcomes(report)], ["failed", { app: "destroyed" }]);
    assert.match(blockers(report)[0].cause, /exit code 1: upload failed/);
    assert.match(lines.join("\n"), /Destroying \(dev\)/);
  });
});
