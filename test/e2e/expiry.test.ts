import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { destroyFleet, hold, list, loadConfig, planFleet } from "../../src/index.js";
import { plantStack } from "../support/backend.js";
import { pulumiCloud } from "../support/pulumi-cloud/index.js";
import { createWorld, removeWorlds } from "../support/world.js";

const daysAgo = (days) => Date.now() - days * 86_400_000;
const old = { upAt: daysAgo(10) };
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ environment, reason }) => [environment, reason]));
const names = ({ environments }) => environments.map(({ environment }) => environment);
const tagsFile = (world, stack) => join(world.backendDir, `.pulumi/stacks/${stack}.pulumi-tags`);

/** Resolves to the options that every call takes. */
async function configure(world, config) {
  await world.configure(config);
  return { config: await loadConfig(join(world.dir, "unwind.yaml")), env: world.env };
}

async function lock(world, stack, pid) {
  const folder = join(world.backendDir, ".pulumi/locks/organization", stack);
  await mkdir(folder, { recursive: true });
  const holder = { pid, username: "ci", hostname: "elsewhere", timestamp: new Date().toISOString() };
  await writeFile(join(folder, `${pid}.json`), JSON.stringify(holder));
}

describe("expiry and holds", () => {
  after(removeWorlds);

  it("expire each key's environments on its own backend, as the list foretells, whatever is forced", async () => {
    const [world, other] = [await createWorld(), await createWorld()];
    for (const stack of ["pr-1", "pr-demo", "dev", "qa-1"]) await plantStack(world, "app", stack, old);
    await plantStack(world, "app", "pr-10", { upAt: daysAgo(2) });
    await plantStack(world, "app", "pr-2", {});
    await plantStack(world, "app", "pr-moved", old);
    await plantStack(world, "registry", "common", old);
    for (const stack of ["qa-2", "pr-moved", "pr-9"]) await plantStack(other, "app", stack, old);
    const backend = other.env.PULUMI_BACKEND_URL;
    const options = await configure(world, {
      components: { app: {}, registry: { stack: "common", keep: false } },
      environments: {
        "pr-*": { ttl: "3d" },
        "qa-*": { ttl: "7d", backend },
        "pr-demo": { protect: true, ttl: "1d" },
        "pr-moved": { backend },
        nightly: { ttl: "1d", requireExisting: true },
      },
    });

    const listed = await list(options);
    assert.deepEqual(names(listed), ["dev", "pr-1", "pr-2", "pr-10", "pr-demo", "pr-moved", "qa-2"]);
    assert.deepEqual(names({ environments: listed.environments.filter((it) => it.expired) }), ["pr-1", "qa-2"]);

    const force = ["environment"];
    const byName = await planFleet({ ...options, force, expired: true, stacks: ["dev", "pr-demo"] });
    assert.deepEqual(reasons(byName), { dev: "it has no ttl", "pr-demo": "protected" });

    const report = await destroyFleet({ ...options, force, expired: true });
    assert.deepEqual([report.exitCode, names(report)], [0, ["pr-1", "qa-2"]]);
    assert.deepEqual(reasons(report), {
      "pr-2": "its age is unknown: no `up` is on record for app",
      "pr-10": "deployed 2d ago",
      "pr-demo": "protected",
      "pr-moved": "the key with its ttl has another backend",
    });
    const live = async (where, stacks) => {
      const states = await Promise.all(stacks.map((stack) => where.state("app", { stack })));
      return stacks.filter((_, index) => states[index].length > 0);
    };
    assert.deepEqual(await live(world, ["pr-1", "pr-demo", "dev", "qa-1"]), ["pr-demo", "dev", "qa-1"]);
    assert.deepEqual(await live(other, ["qa-2", "pr-moved", "pr-9"]), ["pr-moved", "pr-9"]);
    assert.equal((await world.state("registry", { stack: "common", keep: false })).length, 1);
  });

  it("keep a hold on each unshared stack, of which one is enough, and run none of the config's code", async () => {
    const world = await createWorld();
    for (const project of ["app", "dns"]) await plantStack(world, project, "pr-1", old);
    await plantStack(world, "registry", "common", old);
    await plantStack(world, "app", "pr-2", { upAt: daysAgo(1) });
    const ran = join(world.dir, "ran");
    await writeFile(join(world.dir, "plugin.mjs"), 'throw new Error("the plug-in was loaded");');
    const touch = `touch ${ran}`;
    const options = await configure(world, {
      plugins: "./plugin.mjs",
      components: { app: {}, dns: {}, registry: { stack: "common", keep: false } },
      environments: {
        "pr-*": { ttl: "3d", connect: { run: touch, port: 1 }, hooks: { finally: touch, onFailure: touch } },
      },
    });
    const stack = "pr-1";
    const sweep = async () =>
      reasons(await destroyFleet({ ...options, config: { ...options.config, plugins: [] }, expired: true }));

    const held = await hold({ ...options, stack, for: "2d", reason: "it's --a: demo\nü" });
    assert.deepEqual(held.stacks, ["organization/app/pr-1", "organization/dns/pr-1"]);
    const { stdout } = await world.pulumi("dns", ["stack", "tag", "get", "unwind:hold", "--stack", stack]);
    assert.match(stdout, /^until \S+Z by \S+: it's --a: demo ü$/);
    await rm(tagsFile(world, "app/pr-1"));
    assert.deepEqual((await list(options)).environments[0].hold, held.hold);
    assert.match((await sweep())[stack], /^held until .* UTC by .*: it's --a: demo ü$/);

    // Tags that can't be read count as a hold, and are never overwritten.
    await writeFile(tagsFile(world, "app/pr-1"), "{ damaged");
    await assert.rejects(hold({ ...options, stack, release: true }), { code: "tags-unreadable" });
    assert.equal(await readFile(tagsFile(world, "app/pr-1"), "utf8"), "{ damaged");
    assert.match((await sweep())[stack], /^counts as held: the tags of organization\/app\/pr-1 .*Fix or remove/);
    await rm(tagsFile(world, "app/pr-1"));
    assert.equal((await list(options)).environments[0].hold, undefined);
    assert.equal(existsSync(ran), false);

    await assert.rejects(hold({ ...options, stack: "pr-7", for: "1d" }), {
      code: "missing-stack",
      next: /Did you mean/,
    });
    for (const wrong of [{}, { for: "2" }, { for: "1d", release: true }, { for: "1d", reason: "ü".repeat(120) }]) {
      await assert.rejects(hold({ ...options, stack, ...wrong }), { code: "usage" });
    }
  });

  it("are checked again with the locks when an environment's turn comes", async () => {
    const world = await createWorld();
    const stacks = ["pr-1", "pr-2", "pr-3", "pr-4", "pr-5"];
    for (const stack of stacks) await plantStack(world, "app", stack, old);
    const options = await configure(world, {
      components: { app: {}, dns: {} },
      environments: { "pr-*": { ttl: "3d" } },
    });
    const whileFirstGoes = async () => {
      await hold({ ...options, stack: "pr-2", for: "1h" });
      await plantStack(world, "app", "pr-3", { upAt: Date.now() });
      await lock(world, "app/pr-4", 4);
      await plantStack(world, "dns", "pr-5", old);
    };
    const config = {
      ...options.config,
      environments: { "pr-*": { ttl: "3d", hooks: { afterDestroy: whileFirstGoes } } },
    };
    const report = await destroyFleet({ ...options, config, expired: true, concurrency: 1, force: ["locks"] });
    assert.deepEqual([report.exitCode, names(report)], [0, ["pr-1"]]);
    assert.match(
      Object.values(reasons(report)).join("\n"),
      /^held until .*\ndeployed .*s ago\napp is locked by ci@elsewhere \(pid 4\)\ndns was deployed after the plan was made$/,
    );
    for (const stack of stacks.slice(1)) assert.equal((await world.state("app", { stack })).length, 1, stack);
    assert.ok(report.environments[0].start > report.start);
    assert.equal(
      (await list({ ...options, stacks: ["pr-4"] })).environments[0].stacks[0].lock.holder,
      "ci@elsewhere (pid 4)",
    );
  });

  it("leave a fleet with nothing to do a success, however many environments it looks at", async () => {
    const world = await createWorld();
    for (let n = 0; n < 12; n++) await plantStack(world, "app", `pr-${n}`, { upAt: Date.now() });
    const options = await configure(world, { components: { app: {} }, environments: { "pr-*": { ttl: "1d" } } });
    const warnings = [];
    const onWarning = ({ name }) => warnings.push(name);
    process.on("warning", onWarning);
    const confirm = () => assert.fail("there is nothing to ask about");
    const { signal } = new AbortController();
    for (const given of [{ stacks: [] }, { stacks: [], olderThan: "0s", expired: true }, { expired: true }]) {
      const report = await destroyFleet({ ...options, ...given, confirm, signal, killSignal: signal });
      assert.deepEqual(
        [report.result, report.environments, report.skipped.length],
        ["succeeded", [], given.stacks ? 0 : 12],
      );
    }
    process.off("warning", onWarning);
    assert.deepEqual(warnings, []);
    await assert.rejects(destroyFleet(options), { code: "usage" });

    const { exitCode, stdout } = await world.spawn(["destroy", "--stack", "rp-*"]);
    assert.equal(exitCode, 0);
    assert.match(stdout, /rp-\* matches no environment in file:\S+, which has pr-0, pr-1, pr-2, pr-3, pr-4 and 7 more/);
  });

  it("show in `status` and `plan`, which take globs", async () => {
    const world = await createWorld();
    for (const stack of ["pr-2", "pr-10", "dev"]) await plantStack(world, "app", stack, old);
    await lock(world, "app/pr-10", 7);
    await world.configure({ components: { app: {} } });
    const status = await world.unwind("status", "--stack", "pr-*");
    assert.deepEqual([status.code, names(status.report)], [0, ["pr-2", "pr-10"]]);
    const plan = await world.spawn(["plan", "--stack", "pr-*"], { env: { CI: "true", FORCE_COLOR: "1" } });
    assert.equal(plan.exitCode, 1);
    assert.match(
      plan.stdout,
      /^pr-2\n[^]*\npr-10\n[^]*--force locks[^]*1 environment would be destroyed, and 1 refused/,
    );
    assert.ok(!(plan.stdout + plan.stderr).includes("\x1b"));
  });

  it("work on Pulumi Cloud, where a tag that doesn't stay is an error", async () => {
    const cloud = await pulumiCloud();
    try {
      const world = await createWorld({ env: cloud.env });
      for (const stack of ["pr-1", "pr-2"]) cloud.plant(`acme/app/${stack}`, { ...old, tags: { team: "web" } });
      const environments = { "pr-*": { ttl: "3d" }, "acme/pr-2": { ttl: "30d" } };
      const options = await configure(world, { components: { app: {} }, environments });
      const held = await hold({ ...options, stack: "pr-1", for: "2d" });
      assert.deepEqual(Object.keys(cloud.stack("acme/app/pr-1").tags).sort(), ["team", "unwind:hold"]);
      assert.deepEqual(
        (await list(options)).environments.map((it) => [it.environment, it.expired, it.hold]),
        [
          ["acme/pr-2", false, undefined],
          ["pr-1", true, held.hold],
        ],
      );
      assert.deepEqual(Object.keys(reasons(await destroyFleet({ ...options, expired: true }))), ["acme/pr-2", "pr-1"]);

      cloud.intercept = ({ method, path }) => (method === "PATCH" && path.endsWith("/tags") ? [204] : undefined);
      await assert.rejects(hold({ ...options, stack: "pr-1", release: true }), { code: "hold-not-saved" });
      await assert.rejects(planFleet({ ...options, stacks: ["acmee/pr-*"] }), { code: "unknown-organization" });
    } finally {
      await cloud.stop();
    }
  });
});
