// Today's code, on the states and objects that version 0.1.0 left behind.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cp, mkdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { freePort, LOOPBACK } from "../../lab/servers/network.js";
import * as k from "../support/kube.js";
import { released, RELEASED } from "../support/released.js";
import { startCluster } from "../support/servers.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

async function worldWith(backend) {
  const world = await createWorld({ env: { PULUMI_CONFIG_PASSPHRASE: "pulumi-test-passphrase" } });
  await cp(join(RELEASED, backend), join(world.backendDir, ".pulumi"), { recursive: true });
  return world;
}

/** The path of every field in a JSON value, such as `components[].counts.left`. */
function fieldsOf(value, path = "") {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, `${path}[]`));
  if (typeof value !== "object" || value === null) return [path];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${key}`));
}

describe("what version 0.1.0 left behind", () => {
  after(removeWorlds);

  describe("after it destroyed Keycloak's host", () => {
    // The record is a hash of Keycloak's address, so the gateway that stands in for it must have this port.
    const gateway = createServer((_, response) => response.writeHead(503).end());
    before(() => once(gateway.listen(28480, LOOPBACK), "listening"));
    after(() => gateway.close());

    it("proves by its ends/v1 record that the dead Keycloak may be forgotten", async () => {
      const world = await worldWith("host-destroyed");
      for (const path of ["unwind.yaml", "site"])
        await cp(join(RELEASED, path), join(world.dir, path), { recursive: true });
      const history = join(world.backendDir, ".pulumi/history");
      await rm(history, { recursive: true });
      const { report: refused } = await world.unwind("destroy", "--dry-run");
      assert.deepEqual(
        blockers(refused).map(({ code }) => code),
        ["host-unproven"],
      );

      await cp(join(RELEASED, "host-destroyed/history"), history, { recursive: true });
      const { code, report, stderr } = await world.unwind("destroy");
      assert.equal(code, 0, stderr);
      assert.deepEqual([outcomes(report), await world.state("sso")], [outcomes(released("report.json")), []]);
      const fields = new Set(fieldsOf(report));
      assert.deepEqual(
        fieldsOf(released("report.json")).filter((field) => !fields.has(field)),
        [],
      );
    });

    it("restores its backup whole, secrets included", async () => {
      const world = await worldWith("host-destroyed");
      async function revealed() {
        const { stdout } = await world.pulumi("sso", ["stack", "export", "--stack", "dev", "--show-secrets"]);
        return JSON.parse(stdout).deployment.resources;
      }
      const before = await revealed();
      assert.match(JSON.stringify(before), /"plaintext"/);
      await world.editState("sso", (deployment) => (deployment.resources = []));
      assert.deepEqual(await world.state("sso"), []);

      const { exitCode, stderr } = await world.spawn(["restore", join(RELEASED, "backup.json"), "--yes"]);
      assert.equal(exitCode, 0, stderr);
      assert.deepEqual(await revealed(), before);
    });
  });

  it("destroys an Environment through the provider that is saved in its state", async () => {
    const world = await worldWith("environment/backend");
    const checkout = join(world.dir, "checkout");
    await cp(join(RELEASED, "environment/checkout"), checkout, { recursive: true });
    await writeFile(join(checkout, "Pulumi.yaml"), "name: environment\nruntime: nodejs\nmain: deploy/environment/\n");
    await writeFile(join(checkout, "package.json"), '{ "type": "module" }');
    await mkdir(join(checkout, "node_modules"));
    await symlink(ROOT, join(checkout, "node_modules/pulumi-unwind"));
    await symlink(join(ROOT, "node_modules/@pulumi"), join(checkout, "node_modules/@pulumi"));

    const args = ["destroy", "--yes", "--skip-preview", "--stack", "dev"];
    const options = { cwd: checkout, env: { UNWIND_DESTROY: "true" }, all: true };
    const { exitCode, all } = await world.pulumi("environment", args, options);
    assert.equal(exitCode, 0, all);
    assert.match(all, /app: destroyed[^]*base: destroyed/);
    for (const project of ["app", "base", "environment"]) assert.deepEqual(await world.state(project), [], project);
  });

  describe("in a cluster", () => {
    const [cache, data] = [k.configMap("default", "cache"), k.configMap("default", "data")];
    let cluster, api, world, controller;

    before(async () => {
      [cluster, world] = await Promise.all([startCluster(), createWorld()]);
      api = k.kubeApi(cluster);
      const crd = parse(await readFile(join(ROOT, "deploy/chart/crds/teardownpolicies.yaml"), "utf8"));
      await api.create(crd, k.namespace("unwind"));
    });
    afterEach(async () => {
      controller?.kill();
      await controller;
    });
    after(() => cluster?.stop());

    /** Stores the saved policy and trigger, and deletes the trigger while no controller runs, as in an upgrade. */
    async function upgradeFrom(file) {
      const saved = released(file);
      const asNew = ({ metadata: { name, namespace, finalizers }, ...rest }) => ({
        ...rest,
        metadata: { name, namespace, finalizers },
      });
      const trigger = await api.create(asNew(saved.trigger));
      const policy = await api.create(asNew(saved.policy));
      const status = JSON.parse(
        JSON.stringify(saved.policy.status).replaceAll(saved.trigger.metadata.uid, trigger.metadata.uid),
      );
      const stored = await api.patch(policy, { status }, "/status");
      assert.deepEqual([stored.spec, stored.status], [saved.policy.spec, status], "today's CRD keeps every field");
      await api.remove(trigger);

      const args = [
        "--namespace",
        "unwind",
        "--kubeconfig",
        cluster.kubeconfigPath,
        "--port",
        String(await freePort()),
      ];
      controller = world.spawn(["controller", ...args]);
      return { policy, trigger };
    }

    /** No Job controller runs in this cluster, so the test completes the Job. Afterwards the policy is deleted. */
    async function finishTeardown({ policy, trigger }) {
      const jobs = k.object("batch/v1", "Job", "unwind");
      const { metadata } = await k.until(
        async () => (await api.list(jobs)).find((it) => !it.status.succeeded),
        120_000,
      );
      assert.deepEqual([await api.exists(trigger), await api.intact(data)], [true, true]);
      const now = new Date().toISOString();
      const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
      const status = { startTime: now, completionTime: now, succeeded: 1, conditions };
      await api.patch({ ...jobs, metadata }, { status }, "/status");

      await k.until(async () => (await api.get(policy)).status.phase === "Completed", 120_000);
      assert.deepEqual([await api.exists(trigger), await api.exists(data)], [false, false]);
      await api.remove(policy);
      await k.until(async () => !(await api.exists(policy)), 120_000);
    }

    it("runs a policy that it armed, and removes the finalizers that it set", async () => {
      await api.create(cache, data);
      await finishTeardown(await upgradeFrom("policy-armed.json"));
      assert.equal(await api.exists(cache), false);
    });

    it("goes on with a teardown that it began, without repeating a finished step", async () => {
      await api.create(cache, data);
      await finishTeardown(await upgradeFrom("policy-running.json"));
      assert.equal(await api.intact(cache), true);
    });

    it("accepts its example policy", async () => {
      const example = parse(await readFile(join(RELEASED, "examples/teardown-policy.yaml"), "utf8"));
      const fields = new Set(fieldsOf(await api.create(example)));
      assert.deepEqual(
        fieldsOf(example).filter((field) => !fields.has(field)),
        [],
      );
    });
  });
});
