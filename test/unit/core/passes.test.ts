import assert from "node:assert/strict";
import fc from "fast-check";
import { batches, PassPlanner } from "../../../src/core/plan/passes.js";
import { drop } from "../../../src/core/state/edits.js";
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
  it("on any state, no pass takes Keycloak together with anything that doesn't depend on it, or deletes what is deletedWith another", () => {
    const property = fc.property(states, ({ resources }) => {
      const drafts = new PassPlanner(resources).layOut(prepared(), true);
      let left = resources;
      for (const pkg of ["keycloak", "kubernetes"]) {
        const ideal = afterPass(left, [provider(pkg).urn]);
        const things = (all) => all.filter(({ type }) => type.endsWith("Thing"));
        if (things(ideal).length === 0 || things(ideal).length === things(left).length) continue;
        const { targets, skipped } = drafts.shift().action;
        const before = drop(skipped)({ resources: left }).resources;
        const [riders, after] = [
          left.filter((it) => it.deletedWith && !skipped.includes(it.urn)),
          afterPass(before, targets),
        ];
        const stays = (urn) => after.some((it) => it.urn === urn);
        assert.ok(riders.every((it) => stays(it.urn) || !(stays(it.deletedWith) || skipped.includes(it.deletedWith))));
        left = after;
        assert.deepEqual(
          things(left).map(({ urn }) => urn),
          things(ideal).map(({ urn }) => urn),
        );
        assertValid({ resources: left });
      }
      assert.deepEqual(drafts, []);
    });
    fc.assert(property, SEEDED);
  });

  it("on any state with components, batch by batch, nothing goes before what depends on it", () => {
    const drawn = fc.array(
      fc.record({ isComponent: fc.boolean(), parent: fc.nat(), needs: fc.option(fc.nat()), chosen: fc.boolean() }),
      { maxLength: 14 },
    );
    const property = fc.property(drawn, (entries) => {
      const resources = [root(), provider("x")];
      entries.forEach(({ isComponent, parent, needs }, index) => {
        const earlier = (n) => resources[n % resources.length].urn;
        const options = { parent: earlier(parent), dependencies: needs === null ? [] : [earlier(needs)] };
        resources.push(
          resource("x", `r${index}`, { ...options, ...(isComponent && { custom: false, provider: undefined }) }),
        );
      });
      const byUrn = new Map(resources.map((it) => [it.urn, it]));
      const isBelow = (it, urn) => it.parent !== undefined && (it.parent === urn || isBelow(byUrn.get(it.parent), urn));
      const waitsFor = (it, other) =>
        referencesIn(it).includes(other.urn) ||
        (resources.indexOf(other) < resources.indexOf(it) &&
          it.dependencies?.some((urn) => !byUrn.get(urn).custom && isBelow(other, urn)));

      const chosen = resources.slice(2).filter((it, index) => entries[index].chosen && it.custom);
      const [pass] = new PassPlanner(resources).pass(
        chosen.map(({ urn }) => urn),
        "",
      );
      let left = resources;
      for (const target of pass?.action.targets ?? []) {
        left = afterPass(left, [target]);
        assert.ok(left.every((it) => resources.every((other) => left.includes(other) || !waitsFor(it, other))));
      }
      assert.ok(chosen.every((it) => !left.includes(it)));
    });
    fc.assert(property, { ...SEEDED, numRuns: 500 });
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
      [
        "destroy 1 kubernetes resource that must be gone before the next step",
        "drain",
        "empty",
        "destroy 2 kubernetes, aws resources before the rest, which may host their API",
      ],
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
