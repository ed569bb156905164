import assert from "node:assert/strict";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { findCycle } from "../../../src/core/collections/graph.js";
import { schedule } from "../../../src/core/plan/schedule.js";
import { assignStages, orderSteps } from "../../../src/core/plan/stages.js";
import { SEEDED } from "../../support/states.js";

const draft = (title, more) => ({ kind: "destroy", title, action: { type: "pass" }, ...more });
const wide = draft("wide", { kind: "drain", action: { type: "provider", step: { clusterWide: true } } });

/** Any acyclic graph, some of whose components are absent, fail, or take longer. */
const worlds = fc
  .array(
    fc.record({
      needs: fc.array(fc.nat(), { maxLength: 3 }),
      absent: fc.constantFrom(false, false, false, true),
      fails: fc.constantFrom(false, false, false, false, true),
      steps: fc.integer({ min: 1, max: 3 }),
      wide: fc.boolean(),
      ticks: fc.nat(4),
    }),
    { minLength: 1, maxLength: 12 },
  )
  .map((nodes) =>
    nodes.map((node, index) => ({
      ...node,
      id: `c${index}`,
      needs: index ? node.needs.map((n) => `c${n % index}`) : [],
    })),
  );

async function run(
  nodes,
  operation,
  { concurrency = 3, signal = new AbortController().signal, withWide = false, onStart } = {},
) {
  const graph = new Map(nodes.map(({ id, needs }) => [id, [...new Set(needs)]]));
  const active = nodes.filter(({ absent }) => !absent);
  const stages = assignStages(graph, new Set(active.map(({ id }) => id)), operation);
  const chains = active.map((node) => ({
    id: node.id,
    drafts: [
      ...(node.prefix ?? []),
      ...(withWide && node.wide ? [draft("early"), wide] : []),
      ...Array.from({ length: node.steps }, (_, n) => draft(`${n}`)),
    ],
    deferred: node.deferred,
  }));
  const tasks = orderSteps({ operation, graph, stages, components: chains });
  const log = [];
  const perform = async (task) => {
    const node = nodes.find(({ id }) => id === task.component);
    log.push({ is: "start", ...task });
    onStart?.(task);
    for (let n = 0; n < node.ticks; n++) await tick();
    log.push({ is: "end", ...task });
    if (node.fails) throw new Error("failed");
  };
  return { tasks, log, endings: await schedule(tasks, { concurrency, signal, beginStage: () => perform }) };
}

const beneath = (nodes, id) =>
  nodes.find((node) => node.id === id).needs.flatMap((need) => [need, ...beneath(nodes, need)]);

describe("the schedule", () => {
  for (const operation of ["destroy", "deploy"]) {
    const claim =
      operation === "destroy" ? "nothing starts beneath a live dependent" : "nothing starts before what it needs";
    it(`${operation}: on any graph, with any failures, ${claim}, and all else is tried`, async () => {
      const property = fc.asyncProperty(worlds, fc.integer({ min: 1, max: 4 }), async (nodes, concurrency) => {
        const { log } = await run(nodes, operation, { concurrency });
        const active = nodes.filter(({ absent }) => !absent);
        const awaited = ({ id }) =>
          active.filter((other) =>
            operation === "destroy" ? beneath(nodes, other.id).includes(id) : beneath(nodes, id).includes(other.id),
          );
        for (const node of active) {
          const started = log.findIndex(({ component }) => component === node.id);
          assert.equal(started >= 0, !awaited(node).some(({ fails }) => fails));
          for (const other of started >= 0 ? awaited(node) : []) {
            const ends = log.slice(0, started).filter(({ is, component }) => is === "end" && component === other.id);
            assert.equal(ends.length, other.steps);
          }
        }
        let running = 0;
        log.forEach(({ is, stage }, index) => {
          if (stage !== log[index - 1]?.stage)
            assert.ok(running === 0 && stage > (log[index - 1]?.stage ?? 0), "stages overlap");
          running += is === "start" ? 1 : -1;
          assert.ok(running <= concurrency);
        });
      });
      await fc.assert(property, SEEDED);
    });
  }

  it("holds a wide step until its stage has got as far, even with one slot", async () => {
    const property = fc.asyncProperty(worlds, async (nodes) => {
      const { log, tasks, endings } = await run(
        nodes.map((it) => ({ ...it, fails: false })),
        "destroy",
        { concurrency: 1, withWide: true },
      );
      assert.ok(tasks.every(({ id }) => endings.get(id).status === "done"));
      log.forEach(({ title, stage }, index) => {
        if (title === "wide")
          assert.ok(!log.slice(index).some((later) => later.stage === stage && later.title === "early"));
      });
    });
    await fc.assert(property, SEEDED);
  });

  const node = (id, needs = [], more = {}) => ({ id, needs, steps: 1, ticks: 1, ...more });
  const started = (log) =>
    log.filter(({ is }) => is === "start").map(({ component, title }) => `${component} ${title}`);

  it("runs a stage side by side", async () => {
    const { log } = await run([node("base"), node("a", ["base"]), node("b", ["base"])], "destroy");
    assert.deepEqual(
      log.map(({ is, component }) => `${is} ${component}`),
      ["start a", "start b", "end a", "end b", "start base", "end base"],
    );
  });

  it("forgets only after the host, and before what is beneath both; not at all if the host fails", async () => {
    const config = node("config", ["apps"], { steps: 0, deferred: { until: ["apps"], drafts: [draft("forget")] } });
    const nodes = (fails) => [node("cluster"), node("apps", ["cluster"], { fails }), config];
    assert.deepEqual(started((await run(nodes(false), "destroy")).log), ["apps 0", "config forget", "cluster 0"]);
    assert.deepEqual(started((await run(nodes(true), "destroy")).log), ["apps 0"]);
  });

  it("runs no wide step beside a stack that failed in an earlier stage", async () => {
    const shop = node("shop", ["database", "cluster"], { fails: true });
    const nodes = [
      node("cluster"),
      node("database", ["cluster"]),
      node("monitoring", ["cluster"], { wide: true }),
      shop,
    ];
    assert.deepEqual(started((await run(nodes, "destroy", { withWide: true })).log), ["shop 0", "monitoring early"]);
  });

  it("once stopped, lets running work end and starts nothing", async () => {
    const stop = new AbortController();
    const { log } = await run([node("base"), node("a", ["base"], { steps: 2 })], "destroy", {
      signal: stop.signal,
      onStart: () => stop.abort(),
    });
    assert.deepEqual(
      log.map(({ is, component }) => `${is} ${component}`),
      ["start a", "end a"],
    );
  });

  it("verifies after a failed destroy, which still blocks what is beneath", async () => {
    const steps = [
      { id: "destroy", kind: "destroy", component: "a", stage: 1, after: [] },
      { id: "verify", kind: "verify", component: "a", stage: 1, after: ["destroy"] },
      { id: "next", kind: "destroy", component: "b", stage: 2, after: ["verify"] },
    ];
    const beginStage =
      () =>
      async ({ id }) =>
        assert.notEqual(id, "destroy");
    const endings = await schedule(steps, { concurrency: 1, signal: new AbortController().signal, beginStage });
    assert.deepEqual(
      [...endings.values()].map(({ status }) => status),
      ["failed", "done", "blocked"],
    );
  });

  it("finds a cycle exactly where there is one, as a path of real edges", () => {
    const property = fc.property(worlds, fc.nat(), (nodes, pick) => {
      const graph = new Map(nodes.map(({ id, needs }) => [id, [...needs]]));
      assert.equal(findCycle(graph), undefined);
      const { id } = nodes[pick % nodes.length];
      graph.get(beneath(nodes, id).at(-1) ?? id).push(id);
      const cycle = findCycle(graph);
      assert.equal(cycle[0], cycle.at(-1));
      cycle.slice(1).forEach((to, index) => assert.ok(graph.get(cycle[index]).includes(to)));
    });
    fc.assert(property, SEEDED);
  });
});
