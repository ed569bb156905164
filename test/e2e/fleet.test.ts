import assert from "node:assert/strict";
import { destroyFleet } from "../../src/index.js";
import { plantStack } from "../support/backend.js";
import { createWorld, outcomes, removeWorlds } from "../support/world.js";

const daysAgo = (days) => Date.now() - days * 86_400_000;

describe("a fleet", () => {
  after(removeWorlds);

  it("sweeps old environments alone, keeps what is shared or protected, and goes on past a failure", async () => {
    const world = await createWorld();
    const old = { upAt: daysAgo(10) };
    const planted = [
      ["app", "pr-1", { ...old, later: [{ kind: "refresh", at: daysAgo(1) }] }],
      ["app", "pr-2", old],
      ["app", "pr-3", old],
      ["dns", "pr-3-eu", { upAt: daysAgo(2) }],
      ["app", "pr-4", {}],
      ["app", "pr-demo", old],
      ["app", "pr-main", old],
      ["dns", "pr-5-eu", old],
      ["app", "dev", old],
      ["registry", "common", old],
      ["unrelated", "pr-1", old],
    ];
    for (const stack of planted) await plantStack(world, ...stack);
    await world.configure({
      components: {
        app: { hooks: { beforeDestroy: 'test "$UNWIND_ENVIRONMENT" != pr-2' } },
        dns: { stack: "{stack}-eu" },
        registry: { stack: "common", keep: false },
      },
      environments: { "pr-demo": { protect: true }, prod: { protect: true, stacks: { app: "pr-main" } } },
    });

    const { code, report } = await world.unwind(
      "destroy",
      "--stack",
      "pr-*",
      "--older-than",
      "7d",
      "--force",
      "environment",
    );
    assert.deepEqual([code, report.result], [1, "failed"]);
    assert.deepEqual(Object.fromEntries(report.environments.map((it) => [it.environment, outcomes(it)])), {
      "pr-1": { app: "destroyed", dns: "absent", registry: "kept" },
      "pr-2": { app: "failed", dns: "absent", registry: "kept" },
      "pr-5": { app: "absent", dns: "destroyed", registry: "kept" },
    });
    assert.deepEqual(
      report.skipped.map(({ environment, reason }) => `${environment}: ${reason}`),
      [
        "pr-3: deployed 2d ago",
        "pr-4: its age is unknown: no `up` is on record for app",
        "pr-demo: protected",
        "pr-main: app is kept: it belongs to the protected environment prod",
      ],
    );
    const emptied = [];
    for (const [project, stack] of planted)
      if ((await world.state(project, { stack })).length === 0) emptied.push(`${project}/${stack}`);
    assert.deepEqual(emptied, ["app/pr-1", "dns/pr-5-eu"]);
  });

  it("takes both stacks of a project that has `{stack}` and `{stack}-eu`", async () => {
    const world = await createWorld();
    for (const stack of ["pr-1", "pr-1-eu"]) await plantStack(world, "app", stack);
    await world.configure({ components: { app: {}, europe: { project: "app", stack: "{stack}-eu" } } });
    const { code, report } = await world.unwind("destroy", "--stack", "pr-*");
    assert.deepEqual([code, report.environments.map(outcomes)], [0, [{ app: "destroyed", europe: "destroyed" }]]);
    assert.deepEqual(
      [await world.state("app", { stack: "pr-1" }), await world.state("app", { stack: "pr-1-eu" })],
      [[], []],
    );
  });

  it("reports every environment when it is cancelled, and starts no more", async () => {
    const world = await createWorld();
    for (const stack of ["a", "b"]) await plantStack(world, "x", stack);
    const stop = new AbortController();
    const beforeDestroy = () => stop.abort();
    const report = await destroyFleet({
      config: { baseDir: world.dir, components: { x: { project: "x", hooks: { beforeDestroy } } } },
      stacks: ["a", "b"],
      env: world.env,
      concurrency: 1,
      signal: stop.signal,
    });
    assert.deepEqual([report.exitCode, report.environments.map(outcomes)], [8, [{ x: "cancelled" }, { x: "blocked" }]]);
    for (const stack of ["a", "b"]) assert.equal((await world.state("x", { stack })).length, 1);
  });

  it("asks once, and holds all environments to one concurrency limit", async () => {
    const world = await createWorld();
    for (const stack of ["a", "b"]) for (const project of ["x", "y"]) await plantStack(world, project, stack);
    const asked = [];
    let [running, most] = [0, 0];
    const report = await destroyFleet({
      config: { components: { x: { project: "x" }, y: { project: "y" } } },
      stacks: ["a", "b"],
      env: world.env,
      concurrency: 3,
      confirm: (plans) => asked.push(plans.map(({ environment }) => environment)) > 0,
      onEvent: ({ type }) => (most = Math.max(most, (running += { "step-start": 1, "step-end": -1 }[type] ?? 0))),
    });
    assert.deepEqual([report.exitCode, asked, most], [0, [["a", "b"]], 3]);
  });
});
