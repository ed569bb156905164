import assert from "node:assert/strict";
import { sharedStacks } from "../../../src/inspect/fleet-names.js";
import { patternOf } from "../../../src/core/plan/discovered-components.js";
import { environmentIn } from "../../../src/core/state/stack-names.js";

describe("a fleet's names", () => {
  it("are read back from stack names", () => {
    const rows = [
      ["{stack}", "pr-12", "pr-12"],
      ["{stack}-eu", "pr-12-eu", "pr-12"],
      ["{stack}-eu", "pr-12", undefined],
      ["node-*.{stack}", "node-a.b.pr-1", "pr-1"],
      ["{stack}", "my-pr-1", undefined],
      ["pr-shared", "pr-shared", undefined],
    ];
    for (const [pattern, stack, expected] of rows) assert.equal(environmentIn(pattern, "pr-*", stack), expected, stack);
  });

  it("keep a stack that two environments resolve to", () => {
    const components = { app: { project: "p" }, europe: { project: "p", stack: "{stack}-eu" }, db: { project: "db" } };
    const environments = { "pr-*": { stacks: { db: "reviews" } }, "pr-2": { stacks: { db: "own" } } };
    const reason = sharedStacks({ components, environments }, ["pr-1", "pr-1-eu", "pr-2"]);
    assert.deepEqual(
      [reason("pr-1", "europe"), reason("pr-1", "app"), reason("pr-1", "db"), reason("pr-2", "db")],
      ["shared with pr-1-eu", undefined, "shared with pr-1-eu", undefined],
    );
    assert.equal(sharedStacks({ components, environments }, ["pr-1"])("pr-1", "db"), "shared with other environments");
  });
});

describe("init", () => {
  it("finds the environment's name in a stack's only as a whole word", () => {
    const patterns = ["operations.dev", "dev-eu", "devops"].map((stack) => patternOf(stack, "dev"));
    assert.deepEqual(patterns, ["operations.{stack}", "{stack}-eu", "devops"]);
  });
});
