import assert from "node:assert/strict";
import { plantStack } from "../support/backend.js";
import { createWorld, outcomes, removeWorlds } from "../support/world.js";

describe("an environment's name", () => {
  let world;
  before(async () => {
    world = await createWorld();
    const stacks = ["app/pr-1", "added/pr-1", "added/pr-2", "app/staging", "dns/preview-eu", "registry/common"];
    for (const name of stacks) await plantStack(world, ...name.split("/"));
    const components = { app: {}, dns: { stack: "{stack}-eu" }, registry: { stack: "common", keep: true } };
    await world.configure({ components });
  });
  after(removeWorlds);

  it("on a live stack of a project that the config doesn't list is in the plan and the report, also on a rerun", async () => {
    let plan;
    const first = await world.destroy({ stack: "pr-1", confirm: (it) => Boolean((plan = it)) });
    const again = await world.destroy({ stack: "pr-1" });
    assert.deepEqual([first.exitCode, outcomes(first).app, again.exitCode], [0, "destroyed", 0]);
    for (const { warnings } of [plan, first, again]) {
      assert.equal(warnings.length, 1);
      assert.match(warnings[0], /project of organization\/added\/pr-1, which is live/);
    }
    assert.equal((await world.state("added", { stack: "pr-1" })).length, 1);
  });

  it("that matches no stack gets the nearest that does, if one is near", async () => {
    const warningsFor = async (stack) => (await world.destroy({ stack })).warnings;
    assert.deepEqual(await warningsFor("stagign"), ['The environment stagign has no stack. Did you mean "staging"?']);
    assert.match((await warningsFor("preveiw"))[0], /Did you mean "preview"\?/);
    assert.deepEqual(await warningsFor("production"), []);
  });
});
