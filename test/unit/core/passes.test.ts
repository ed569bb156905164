import assert from "node:assert/strict";
import fc from "fast-check";
import { batches, PassPlanner } from "../../../src/core/plan/passes.js";
import { assertValid, provider, referencesIn, resource, root, SEEDED, states } from "../../support/states.js";

const prepared = (steps = {}) =>
  [{ name: "aws" }, { name: "kubernetes", phase: "kubernetes" }, { name: "keycloak", phase: "services" }].map(
    (provider) => ({
      provider,
      steps: steps[provider.name] ?? [],
    }),
  );

/** What `pulumi destroy --target … --target-dependents` leaves. */
function afterPass(resources, targets) {
  const gone = new Set(targets);
  return resources.filter(
    (it) => !((gone.has(it.urn) || referencesIn(it).some((urn) => gone.has(urn))) && gone.add(it.urn)),
  );
}

describe("passes", () => {
  it("on any state, no pass takes Keycloak together with anything that doesn't stand on it", () => {
    const property = fc.property(states, ({ resources }) => {
      const drafts = new PassPlanner(resources).layOut(prepared(), true);
      let left = resources;
      for (const pkg of ["keycloak", "kubernetes"]) {
        const ideal = afterPass(left, [provider(pkg).urn]);
        const things = (all) => all.filter(({ type }) => type.endsWith("Thing"));
        if (things(ideal).length === 0 || things(ideal).length === things(left).length) continue;
        left = afterPass(left, drafts.shift().action.targets);
        assert.deepEqual(things(left), things(ideal));
        assertValid({ resources: left });
      }
      assert.deepEqual(drafts, []);
    });
    fc.assert(property, SEEDED);
  });

  it("needs one target for 5,000 resources", () => {
    const groups = Array.from({ length: 5000 }, (_, index) => resource("keycloak", `group-${index}`));
    const resources = [root(), provider("keycloak"), provider("aws"), resource("aws", "cluster"), ...groups];
    const drafts = new PassPlanner(resources).layOut(prepared(), true);
    assert.deepEqual(
      drafts.map(({ action }) => action.targets),
      [[provider("keycloak").urn]],
    );
  });

  it("makes no pass for the sake of passwords, nor when it may not split", () => {
    const keycloak = [root(), provider("keycloak"), resource("keycloak", "realm")];
    assert.deepEqual(
      new PassPlanner([...keycloak, provider("random"), resource("random", "pw")]).layOut(prepared(), true),
      [],
    );
    assert.deepEqual(
      new PassPlanner([...keycloak, provider("aws"), resource("aws", "vpc")]).layOut(prepared(), false),
      [],
    );
  });

  it("destroys what a step needs gone first, and brings a step forward before a pass takes what it guards", () => {
    const [release, operator] = [resource("kubernetes", "release"), resource("kubernetes", "operator")];
    const bucket = resource("aws", "bucket", { dependencies: [operator.urn] });
    const resources = [
      root(),
      provider("aws"),
      provider("kubernetes"),
      resource("aws", "vpc"),
      release,
      operator,
      bucket,
    ];
    const steps = {
      kubernetes: [{ kind: "drain", title: "drain", destroyFirst: [release.urn] }],
      aws: [{ kind: "empty", title: "empty", runsBefore: [bucket.urn] }],
    };
    assert.deepEqual(
      new PassPlanner(resources).layOut(prepared(steps), true).map(({ title }) => title),
      ["destroy 1 resource first (kubernetes)", "drain", "empty", "destroy 2 resources first (kubernetes, aws)"],
    );
  });

  it("batches keep every target, in order, and each fits", () => {
    const property = fc.property(fc.array(fc.string({ minLength: 1, maxLength: 40 })), (targets) => {
      const cut = batches(targets, 100);
      assert.deepEqual(cut.flat(), targets);
      assert.ok(cut.every((batch) => batch.length > 0 && batch.join("--target  ").length <= 100));
    });
    fc.assert(property, SEEDED);
  });
});
