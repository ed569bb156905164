import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { waitFor } from "../../src/core/time/wait.js";
import { createCheckout } from "../support/lab.js";
import { outcomes } from "../support/world.js";

const IN_LAB = { dev: { backend: "file://.lab/state", envFile: ".lab/env" } };

describe("the lab's commands", () => {
  const checkouts = [];
  afterEach(() => Promise.all(checkouts.splice(0).map((checkout) => checkout.remove())));

  async function checkoutWith(env = {}) {
    const checkout = await createCheckout({ env });
    checkouts.push(checkout);
    return checkout;
  }

  /** Swaps the three stacks for one that needs no cloud. */
  async function useTinyStack({ dir }, component = {}) {
    const project = join(dir, "stacks/tiny");
    await mkdir(project);
    await writeFile(join(project, "Pulumi.yaml"), stringify({ name: "tiny", runtime: "nodejs" }));
    await writeFile(join(project, "package.json"), "{}");
    await writeFile(join(project, "index.js"), 'new (require("@pulumi/pulumi").ComponentResource)("a:b:C", "c");');
    const components = { tiny: { dir: "stacks/tiny", ...component } };
    await writeFile(join(dir, "unwind.yaml"), stringify({ components, environments: IN_LAB }));
  }

  async function assertNoProcessSoon(checkout) {
    assert.equal(await waitFor(async () => (await checkout.processes())[0], { within: 60_000 }), undefined);
  }

  it("destroys a lab that never held a deployment without installing anything, and points to the demo", async () => {
    const checkout = await checkoutWith({ LAB_CACHE: "cache" });

    const { code, stderr, report } = await checkout.unwind("destroy");

    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { cluster: "absent", apps: "absent", keycloak: "absent" });
    assert.match(stderr, /npm run demo/);
    assert.equal(existsSync(join(checkout.dir, "cache")), false);
    assert.deepEqual(await checkout.processes(), []);
  });

  it("leaves the lab out when --config names other stacks, and passes the exit code on", async () => {
    const { dir, lab } = await checkoutWith({ LAB_CACHE: "cache" });
    const other = { components: { dns: { project: "dns" } }, environments: { dev: { backend: "file://state" } } };
    await writeFile(join(dir, "other.yaml"), stringify(other));
    const args = ["--stack", "dev", "--config", "other.yaml", "--yes", "--json"];

    const destroy = await lab("unwind", "destroy", ...args);
    const deploy = await lab("unwind", "deploy", ...args, "--only", "nope");

    assert.deepEqual(outcomes(JSON.parse(destroy.stdout)), { dns: "absent" });
    assert.equal(deploy.exitCode, 2, deploy.all);
    assert.doesNotMatch(destroy.stderr + deploy.stderr, /lab/);
    assert.equal(existsSync(join(dir, ".lab")) || existsSync(join(dir, "cache")), false);
  });

  it("refuses the demo once dev points away from the lab", async () => {
    const { dir, lab } = await checkoutWith({ LAB_CACHE: "cache" });
    await writeFile(join(dir, "unwind.yaml"), stringify({ components: { cluster: { dir: "stacks/cluster" } } }));

    const { exitCode, stderr } = await lab("demo");

    assert.equal(exitCode, 1);
    assert.match(stderr, /runs only in the lab/);
    assert.equal(existsSync(join(dir, "cache")), false);
  });

  it("runs the demo unasked, hides the user's own accounts from it, and leaves no process", async () => {
    const checkout = await checkoutWith({ AWS_PROFILE: "production", KEYCLOAK_CLIENT_SECRET: "mine" });
    const hook = 'echo "$AWS_PROFILE,$KEYCLOAK_CLIENT_SECRET,$AWS_ACCESS_KEY_ID" > "$PULUMI_HOME/../seen"';
    await useTinyStack(checkout, { hooks: { afterDestroy: hook } });

    const { exitCode, all } = await checkout.lab("demo");

    assert.equal(exitCode, 0, all);
    assert.equal(await readFile(join(checkout.dir, ".lab/home/seen"), "utf8"), ",,lab\n");
    assert.deepEqual(await checkout.resources("tiny"), []);
    assert.deepEqual(await checkout.processes(), []);
  });

  it("leaves no process when the demo is killed", async () => {
    const checkout = await checkoutWith();
    const marker = join(checkout.dir, "deploying");
    await useTinyStack(checkout, { hooks: { beforeDeploy: `touch ${marker}; sleep 300` } });
    const demo = checkout.lab("demo");
    assert.equal(
      await waitFor(async () => (existsSync(marker) ? undefined : "deploy"), { within: 120_000 }),
      undefined,
    );

    demo.kill("SIGKILL");

    await assertNoProcessSoon(checkout);
  });

  it("runs two labs at once, whose servers end even when their supervisor is killed", async () => {
    const [first, second] = [await checkoutWith(), await checkoutWith()];

    const [one, two] = await Promise.all([first.lab("up"), second.lab("up")]);

    assert.deepEqual([one.exitCode, two.exitCode], [0, 0], `${one.all}\n${two.all}`);
    const endpoints = [(await first.variables()).AWS_ENDPOINT_URL, (await second.variables()).AWS_ENDPOINT_URL];
    assert.notEqual(endpoints[0], endpoints[1]);

    process.kill(Number(/process (\d+)/.exec(one.stdout)[1]), "SIGKILL");

    await assertNoProcessSoon(first);
    assert.equal((await first.lab("status")).exitCode, 1);
    assert.equal((await second.lab("status")).exitCode, 0);
    assert.equal((await fetch(`${endpoints[1]}/moto-api/`)).status, 200);
  });
});
