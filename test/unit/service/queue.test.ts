import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { CleaningQueue } from "../../../src/service/queue.js";

const patient = { withinMs: 60_000, signal: new AbortController().signal };

describe("the service's queue", () => {
  it("runs at most its limit, one for each user, and answers every request", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.nat(5), { maxLength: 60, size: "max" }),
        fc.integer({ min: 1, max: 4 }),
        async (users, maxRunning) => {
          const queue = new CleaningQueue({ maxRunning, maxQueued: 100 });
          const running = new Set();
          const work = async (user) => {
            assert.ok(!running.has(user) && running.add(user).size <= maxRunning);
            await setImmediate();
            running.delete(user);
            return "served";
          };
          const wait = () => ({ ...patient, signal: new AbortController().signal });
          const results = await Promise.all(
            users.map((user) => queue.run(`${user}`, () => work(user), wait()).catch(({ code }) => code)),
          );
          const earlier = (user, index) => users.slice(0, index).filter((it) => it === user).length;
          assert.deepEqual(
            results,
            users.map((user, index) => (earlier(user, index) < 8 ? "served" : "service-busy")),
          );
          assert.deepEqual([queue.running, queue.queued], [0, 0]);
        },
      ),
      { seed: 5, numRuns: 50 },
    ));

  it("never runs a request that has given up its place", async () => {
    const queue = new CleaningQueue({ maxRunning: 1, maxQueued: 5 });
    const [ran, stop] = [[], new AbortController()];
    let finish;
    const first = queue.run("a", () => new Promise((resolve) => (finish = resolve)), patient);
    const run = (user, wait) => queue.run(user, async () => ran.push(user), { ...patient, ...wait });

    await assert.rejects(run("late", { withinMs: 1 }), { code: "service-busy" });
    const stopped = run("stopped", { signal: stop.signal });
    stop.abort(new Error("stopping"));
    await assert.rejects(stopped, /stopping/);
    finish();
    await Promise.all([first, run("next")]);

    assert.deepEqual(ran, ["next"]);
  });
});
