import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pulumiCloud } from "../support/pulumi-cloud/index.js";
import { blockers, createWorld, removeWorlds } from "../support/world.js";

describe("--remote, with a stand-in for Pulumi Cloud", () => {
  let cloud, world;
  before(async () => {
    cloud = await pulumiCloud();
    cloud.create("acme/environment/dev");
    world = await createWorld({ env: cloud.env });
    await writeFile(join(world.dir, "Pulumi.yaml"), "name: environment\nruntime: nodejs\n");
    await world.configure({ components: { apps: {} } });
  });
  after(() => Promise.all([cloud.stop(), removeWorlds()]));

  it("starts one Deployment with the stack's settings and our options, and follows its log", async () => {
    const lines = ["one", "two", "three"];
    cloud.onDeployment = (job) => Object.assign(job, { status: "succeeded", lines });
    const { code, stdout, stderr } = await world.unwind(
      "destroy",
      "--remote",
      "--force",
      "finalizers=apps",
      "--retries",
      "1",
    );
    assert.equal(code, 0, stdout);
    assert.deepEqual(stderr.match(/(?<=│ ).*/g), lines);
    const [{ request }] = cloud.deployments;
    assert.deepEqual([cloud.deployments.length, request.operation, request.inheritSettings], [1, "destroy", true]);
    assert.deepEqual(JSON.parse(request.operationContext.environmentVariables.UNWIND_OPTIONS), {
      force: ["finalizers=apps"],
      retries: 1,
    });
  });

  it("fails when the Deployment does", async () => {
    cloud.onDeployment = (job) => (job.status = "failed");
    const { code, report } = await world.unwind("deploy", "--remote", "--stack", "acme/dev");
    assert.deepEqual(
      [code, blockers(report)[0].code, cloud.deployments.at(-1)?.request.operation],
      [1, "deployment-failed", "update"],
      JSON.stringify(report.blockers),
    );
  });

  it("cancels the Deployment when it is stopped, and at a deadline", async () => {
    const stop = new AbortController();
    cloud.onDeployment = () => stop.abort();
    const stopped = await world.destroy({ remote: true, signal: stop.signal });
    assert.deepEqual([stopped.exitCode, cloud.deployments.at(-1).cancelled], [8, true]);

    const late = await world.destroy({ remote: true, timeout: "5s" });
    assert.deepEqual([late.exitCode, cloud.deployments.at(-1).cancelled], [9, true]);
    assert.match(blockers(late)[0].cause, /the Deployment was cancelled/);
  });

  it("refuses up front what a Deployment would reject or drop", async () => {
    const started = cloud.deployments.length;
    const selections = [{ only: ["apps"] }, { except: ["apps"] }, { preserve: ["apps"] }];
    for (const option of [...selections, { refresh: true }, { dryRun: true }, { backupDir: "backups" }]) {
      await assert.rejects(world.destroy({ remote: true, ...option }), /can't be honoured with --remote/);
    }
    assert.equal(cloud.deployments.length, started);
  });

  it("uses a saved login that only the CLI can read, and waits out a 429 without starting a second job", async () => {
    const env = { ...world.env, PULUMI_BACKEND_URL: undefined, PULUMI_ACCESS_TOKEN: undefined };
    const PULUMI_ACCESS_TOKEN = cloud.addToken();
    await world.pulumi("environment", ["login", cloud.url], { env: { ...env, PULUMI_ACCESS_TOKEN } });
    const started = cloud.deployments.length;
    const posts = [];
    cloud.onDeployment = (job) => (job.status = "succeeded");
    cloud.intercept = ({ method, token }) =>
      method === "POST" && posts.push({ token, at: performance.now() }) === 1 && [429, {}, { "retry-after": "2" }];
    const report = await world.destroy({ remote: true, env, stack: "ACME/dev" });
    cloud.intercept = undefined;
    assert.deepEqual([report.exitCode, cloud.deployments.length], [0, started + 1], JSON.stringify(blockers(report)));
    assert.deepEqual(
      posts.map(({ token }) => token),
      [PULUMI_ACCESS_TOKEN, PULUMI_ACCESS_TOKEN],
    );
    assert.ok(posts[1].at - posts[0].at >= 1990, "it came back before Retry-After");
  });

  it("takes a stack that vanishes for a success only where its settings delete it after a destroy", async () => {
    const name = "acme/environment/review";
    cloud.onDeployment = () => cloud.remove(name);
    const destroy = (deleteAfterDestroy) => {
      cloud.create(name, { deploymentSettings: { operationContext: { options: { deleteAfterDestroy } } } });
      return world.destroy({ remote: true, stack: "review" });
    };
    assert.equal((await destroy(true)).exitCode, 0);
    assert.match(blockers(await destroy(false))[0].cause, /deleted or hidden .* the result is unknown/);
    assert.equal(blockers(await world.destroy({ remote: true, stack: "review" }))[0].code, "missing-stack");
  });

  it("blocks on a stack that the token can't see, where stacks are required", async () => {
    const report = await world.destroy({ requireExisting: true });
    assert.deepEqual(
      blockers(report).map(({ code, object }) => `${code} ${object}`),
      ["missing-stack acme/apps/dev"],
    );
  });
});
