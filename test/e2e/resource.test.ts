import assert from "node:assert/strict";
import { cp, mkdir, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import { pulumiCloud, TOKEN } from "../support/pulumi-cloud/index.js";
import { createWorld, removeWorlds } from "../support/world.js";

// One story, with real `pulumi preview`, `up` and `destroy` on this repository's own root project, and on
// the stand-in for Pulumi Cloud.
describe("the Environment resource", () => {
  let cloud, world, checkout;
  const pulumi = (args, env = {}) =>
    execa("pulumi", [...args, "--stack", "dev", "--non-interactive"], {
      cwd: checkout,
      env: { ...world.env, ...env },
      extendEnv: false,
      reject: false,
      all: true,
    });
  const up = (env) => pulumi(["up", "--yes", "--skip-preview"], env);
  const destroy = (env) => pulumi(["destroy", "--yes", "--skip-preview"], env);
  const environments = async () =>
    cloud.resources("acme/environment/dev").filter(({ type }) => type.endsWith(":Environment"));
  const live = async (project) => cloud.resources(`acme/${project}/dev`).length > 0;

  before(async () => {
    cloud = await pulumiCloud();
    world = await createWorld({ env: cloud.env });
    checkout = join(world.dir, "first");
    await cp(join(ROOT, "deploy/environment"), join(checkout, "deploy/environment"), { recursive: true });
    await cp(join(ROOT, "Pulumi.yaml"), join(checkout, "Pulumi.yaml"));
    await writeFile(join(checkout, "package.json"), '{ "type": "module" }');
    await mkdir(join(checkout, "node_modules"));
    await symlink(ROOT, join(checkout, "node_modules/pulumi-unwind"));
    await symlink(join(ROOT, "node_modules/@pulumi"), join(checkout, "node_modules/@pulumi"));
    for (const name of ["base", "app"]) {
      await mkdir(join(checkout, name));
      await writeFile(join(checkout, name, "Pulumi.yaml"), `name: ${name}\nruntime: nodejs\nmain: index.js\n`);
      await writeFile(join(checkout, name, "index.js"), "export const ready = true;\n");
    }
    const hooks = { beforeDeploy: 'test -z "$FAIL"', beforeDestroy: 'test -z "$FAIL"' };
    const components = { base: { dir: "base" }, app: { dir: "app", dependsOn: "base", hooks } };
    await writeFile(join(checkout, "unwind.json"), JSON.stringify({ components }));
    await execa("pulumi", ["stack", "init", "dev"], { cwd: checkout, env: world.env, extendEnv: false });
  });
  after(() => Promise.all([cloud.stop(), removeWorlds()]));

  it("changes nothing in a preview", async () => {
    const { exitCode, all } = await pulumi(["preview"]);
    assert.equal(exitCode, 0, all);
    assert.match(all, /Environment/);
    await assert.rejects(world.deployment("base"), /no stack named/);
  });

  it("a failed up still records the resource, so that what it deployed can be destroyed; the next up goes on", async () => {
    const failed = await up({ FAIL: "yes" });
    assert.match(failed.all, /beforeDeploy hook of app/);
    assert.deepEqual([failed.failed, await live("base"), (await environments()).length], [true, true, 1]);

    const { exitCode, all } = await up({ CLOUD_TOKEN: "first-run-credential" });
    assert.equal(exitCode, 0, all);
    assert.deepEqual((await environments())[0].outputs.outcomes, { base: "deployed", app: "deployed" });
    const saved = JSON.stringify(cloud.resources("acme/environment/dev"));
    for (const text of ["first-run-credential", TOKEN, world.env.PULUMI_CONFIG_PASSPHRASE, world.dir])
      assert.ok(!saved.includes(text), text);
  });

  it("taking it out of the program tears nothing down, whatever UNWIND_DESTROY says in an update Deployment", async () => {
    const program = join(checkout, "deploy/environment/index.js");
    const source = await readFile(program);
    await writeFile(program, "");
    const removed = await up({ PULUMI_CI_OPERATION: "update", UNWIND_DESTROY: "true" });
    await writeFile(program, source);
    assert.match(removed.all, /this Deployment runs "update"[^]*pulumi state delete/);
    assert.match((await destroy()).all, /nothing shows that this is a destroy[^]*UNWIND_DESTROY=true/);
    assert.deepEqual([await live("app"), await live("base"), (await environments()).length], [true, true, 1]);
  });

  it("a stack that can't be seen blocks the destroy, which fails and keeps the resource", async () => {
    const PULUMI_ACCESS_TOKEN = cloud.addToken({ sees: (name) => name !== "acme/app/dev" });
    const { failed, all } = await destroy({ UNWIND_DESTROY: "true", PULUMI_ACCESS_TOKEN });
    assert.match(all, /acme\/app\/dev: there is no such stack/);
    assert.deepEqual([failed, await live("base"), (await environments()).length], [true, true, 1]);
  });

  it("refuses an option in UNWIND_OPTIONS that it would drop", async () => {
    const { failed, all } = await destroy({ UNWIND_DESTROY: "true", UNWIND_OPTIONS: '{"preserve":["app"]}' });
    assert.match(all, /UNWIND_OPTIONS: "preserve" can't be honoured/);
    assert.deepEqual([failed, await live("app")], [true, true]);
  });

  it("a destroy Deployment takes all down, from a fresh checkout at another path", async () => {
    await rename(checkout, (checkout = join(world.dir, "second")));
    await rm(join(checkout, "Pulumi.dev.yaml"), { force: true });
    const { exitCode, all } = await destroy({ PULUMI_CI_OPERATION: "destroy" });
    assert.equal(exitCode, 0, all);
    assert.match(all, /app: destroyed[^]*base: destroyed/);
    assert.deepEqual([await live("app"), await live("base"), await live("environment")], [false, false, false]);
  });
});
