import assert from "node:assert/strict";
import fc from "fast-check";
import {
  drop,
  addedResources,
  setDeleteTimeout,
  setProviderSettings,
  unprotect,
} from "../../../src/core/state/edits.js";
import { describeDrift } from "../../../src/core/state/plan-drift.js";
import { assertValid, provider, resource, root, SEEDED, states } from "../../support/states.js";

const withSubset = states.chain((state) => fc.tuple(fc.constant(state), fc.subarray(state.resources.slice(1))));

describe("state edits", () => {
  it("drop leaves a valid state, without the named entries and their providers' resources, and with all else", () => {
    const property = fc.property(withSubset, ([state, chosen]) => {
      const before = structuredClone(state);
      const urns = chosen.map(({ urn }) => urn);
      const edited = drop(urns)(state);
      assertValid(edited);
      const goes = (it) => urns.some((urn) => it.urn === urn || it.provider?.startsWith(`${urn}::`));
      assert.deepEqual(
        edited.resources.map(({ urn, id }) => [urn, id]),
        state.resources.filter((it) => !goes(it)).map(({ urn, id }) => [urn, id]),
      );
      assert.deepEqual(structuredClone(state), before);
    });
    fc.assert(property, SEEDED);
  });

  it("a drop hands dependencies on, and is never taken for someone else's change", () => {
    const a = resource("aws", "a");
    const b = resource("aws", "b", { dependencies: [a.urn] });
    const c = resource("aws", "c", { dependencies: [b.urn] });
    assert.deepEqual(drop([b.urn])({ resources: [provider("aws"), a, b, c] }).resources[2].dependencies, [a.urn]);
    const property = fc.property(withSubset, ([state, chosen]) => {
      assert.equal(describeDrift(state, drop(chosen.map(({ urn }) => urn))(state)), undefined);
    });
    fc.assert(property, SEEDED);
    assert.match(
      describeDrift(
        { resources: [provider("aws"), a, { ...b, dependencies: [] }] },
        { resources: [provider("aws"), a, b] },
      ),
      /options of Thing b/,
    );
  });

  it("gives an orphan its nearest surviving ancestor, and keeps fields that it doesn't know", () => {
    const a = resource("aws", "a", { parent: root().urn });
    const b = resource("aws", "b", { parent: a.urn });
    const c = resource("aws", "c", { parent: b.urn, future: 1 });
    const edited = drop([a.urn, b.urn])({ resources: [root(), provider("aws"), a, b, c], metadata: { x: 1 } });
    assert.deepEqual(
      [edited.resources[2].parent, edited.resources[2].future, edited.metadata],
      [root().urn, 1, { x: 1 }],
    );
  });

  it("the other edits keep every entry, and the state valid", () => {
    const edits = [
      unprotect,
      setDeleteTimeout(5, (it) => it),
      setProviderSettings({ [provider("aws").urn]: { key: "k" } }),
    ];
    const property = fc.property(states, fc.constantFrom(...edits), (state, edit) => {
      assertValid(edit(state));
      assert.deepEqual(addedResources(edit(state), state), []);
    });
    fc.assert(property, SEEDED);
  });

  it("sets the delete time-out alone, and saves settings as secrets", () => {
    const state = { resources: [provider("aws"), resource("aws", "a", { customTimeouts: { create: 9, delete: 1 } })] };
    assert.deepEqual(setDeleteTimeout(60, (it) => it)(state).resources[1].customTimeouts, { create: 9, delete: 60 });
    const [{ inputs }] = setProviderSettings({ [provider("aws").urn]: { key: "k" } })(state).resources;
    assert.deepEqual(inputs.key, {
      "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
      plaintext: '"k"',
    });
  });

  it("takes a replaced resource for an added one", () => {
    const [old, replaced] = [resource("aws", "a"), resource("aws", "a", { id: "another" })];
    assert.deepEqual(addedResources({ resources: [old] }, { resources: [replaced] }), [replaced]);
  });
});
