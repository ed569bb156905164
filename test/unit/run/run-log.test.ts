import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { RunLog } from "../../../src/run/run-log.js";
import { SilenceWatch } from "../../../src/run/silence.js";

const step = { component: "../app[x]", kind: "destroy", title: "destroy" };

describe("a run's log", () => {
  let root;
  beforeEach(() => (root = mkdtempSync(join(tmpdir(), "unwind-logs-"))));
  afterEach(() => rmSync(root, { recursive: true }));

  function logOf(lines, at = root) {
    const log = new RunLog({ root: at, environment: "acme/dev", hideFromGit: false });
    log.begin(step);
    for (const line of lines) log.record({ type: "log", component: step.component, line });
    return { ...log.end(step, "it failed"), problem: log.problem };
  }

  it("keeps the start and the end of a flood, within its bound and its folder", () => {
    const { log, tail } = logOf(Array.from({ length: 3000 }, (_, index) => `${index} ${"x".repeat(10_000)}`));
    assert.equal(dirname(dirname(log)), root);
    assert.ok(statSync(log).size < 6_000_000);
    assert.match(
      readFileSync(log, "utf8"),
      /\n0 x+…\n[^]*# \d+ lines are left out here\n2800 x[^]*\n2999 x+…\n# failed/,
    );
    assert.match(tail.at(-1), /^2999 /);
  });

  it("removes the oldest runs beyond 100, and nothing else", () => {
    const old = Array.from({ length: 105 }, (_, index) => `20200101T000${100 + index}Z-dev-abcdef`);
    for (const name of [...old, "0-notes"]) mkdirSync(join(root, name));
    logOf(["one"]);
    assert.deepEqual(readdirSync(root).sort().slice(0, -1), ["0-notes", ...old.slice(6)]);
  });

  it("still gives the tail where it can't be written", () => {
    writeFileSync(join(root, "file"), "");
    const { log, tail, problem } = logOf(["one"], join(root, "file"));
    assert.deepEqual([log, tail], [undefined, ["one"]]);
    assert.match(problem, /--log-dir/);
  });
});

describe("a silent step", () => {
  it("is noticed at growing intervals, from the last thing that it showed", async () => {
    const notices = [];
    await new Promise((resolve) => {
      const keepAlive = setInterval(() => {}, 1000);
      const watch = new SilenceWatch((component, silentMs) => {
        notices.push(silentMs);
        if (notices.length === 2) watch.record({ type: "progress", component });
        if (notices.length < 3) return void watch.record({ type: "log", component, line: "unseen" });
        watch.record({ type: "step-end", step });
        resolve(clearInterval(keepAlive));
      }, 5);
      watch.record({ type: "step-start", step });
    });
    assert.deepEqual(notices, [5, 10, 5]);
  });
});
