import assert from "node:assert/strict";
import fc from "fast-check";
import { parametersOf } from "../../../src/service/request.js";

const seeded = { seed: 9, numRuns: 300 };
const get = (pairs) => parametersOf({ method: "GET", url: `/cleanWorkspaces?${new URLSearchParams(pairs)}` });
const bodyOf = (pairs) => `{${pairs.map((pair) => pair.map((it) => JSON.stringify(it)).join(" : "))}}`;
const post = (pairs) => parametersOf({ method: "POST", url: "/cleanWorkspaces", body: bodyOf(pairs) });

describe("a request's parameters", () => {
  it("default to orphans alone, for real, within ten minutes", () => {
    const defaults = { deleteAllWorkspaces: false, dryRun: false, keep: "", timeout: "600s" };
    assert.deepEqual([get([]), post([])], [defaults, defaults]);
  });

  it("mean the same in a query and a body, as strings in any letter case or as JSON values", () => {
    const spelt = fc.mixedCase(fc.constantFrom("true", "false"));
    const check = (all, dry, keep, seconds) => {
      const [deleteAllWorkspaces, dryRun] = [all, dry].map((it) => it.toLowerCase() === "true");
      const pairs = (...values) =>
        ["delete-all-workspaces", "dry-run", "keep", "command-timeout"].map((name, at) => [name, values[at]]);
      const texts = pairs(all, dry, keep, String(seconds));
      for (const read of [get(texts), post(texts), post(pairs(deleteAllWorkspaces, dryRun, keep, seconds))]) {
        assert.deepEqual(read, { deleteAllWorkspaces, dryRun, keep, timeout: `${seconds}s` });
      }
    };
    const keep = fc.oneof(fc.string(), fc.constant('a":"b\\'));
    fc.assert(fc.property(spelt, spelt, keep, fc.integer({ min: 1, max: 86_400 }), check), seeded);
  });

  it("never become a real deletion when a dry run is misspelt, unclear or contradicted", () => {
    const names = fc.oneof(fc.mixedCase(fc.constantFrom("dry-run", "dryrun", "dry_run", "dry-run ")), fc.string());
    const values = fc.oneof(fc.constantFrom(true, "true", "yes", "1", 1, 0, "", null, " true"), fc.jsonValue());
    const check = (name, value, contradicted, send) => {
      fc.pre(!/^false$/i.test(value) && name !== "keep");
      const pairs = [["delete-all-workspaces", "true"], [name, value], ...(contradicted ? [["dry-run", false]] : [])];
      try {
        return send(pairs).dryRun;
      } catch (error) {
        return error.code === "request-invalid";
      }
    };
    const name = fc.oneof(names, fc.constant("dry-run"));
    fc.assert(fc.property(name, values, fc.boolean(), fc.constantFrom(get, post), check), seeded);
  });

  it("are refused for a time-out that is not a number of seconds, or a parameter inside keep", () => {
    for (const value of ["0", "-1", "1.5", "10m", "1e3", "86401", true]) {
      assert.throws(() => post([["command-timeout", value]]), /whole seconds/);
    }
    assert.throws(() => get([["keep", "a?dry-run=true"]]), /no other parameter/);
  });
});
