import assert from "node:assert/strict";
import fc from "fast-check";
import { newestUp, whyTooYoung } from "../../../src/core/fleet/age.js";
import { holdIn, holdTag, longestHold, releaseTag } from "../../../src/core/fleet/hold.js";

const SEEDED = { seed: 1, numRuns: 300 };
const NOW = Date.parse("2026-03-03T09:00:00.400Z");

describe("a hold's tag", () => {
  it("holds for at least as long as was asked and then ends, whatever the name and the reason", () => {
    const text = fc.string({ unit: fc.constantFrom(..."ab: \n\tü-", "until ", " by ") });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 1e10 }), text, text, (length, by, reason) => {
        const tag = holdTag(NOW + length, `x${by}`, reason);
        assert.equal(holdIn(tag, "s", NOW + length - 1).reason ?? "", reason.replace(/\s+/g, " ").trim());
        assert.equal(holdIn(tag, "s", NOW + length + 1000), undefined);
      }),
      SEEDED,
    );
  });

  it("is ended by a release, even on a machine whose clock is behind", () =>
    assert.equal(holdIn(releaseTag(NOW, "ana"), "s", NOW - 60_000), undefined));

  it("holds without end where it isn't understood, and the longest hold counts", () => {
    for (const tag of ["", "yes", "until 2026-13-45T00:00:00Z by ana"]) {
      const holds = [undefined, holdIn(holdTag(NOW + 9000, "ana"), "s", NOW), holdIn(tag, "s", NOW)];
      assert.match(longestHold(holds).reason, /unknown form/);
    }
  });
});

describe("an environment's age", () => {
  it("is enough only if every stack's is known, and enough", () => {
    const up = fc.oneof(fc.record({ time: fc.nat(100) }), fc.constant({ unknown: "no history" }));
    fc.assert(
      fc.property(fc.array(up, { maxLength: 4 }), fc.nat(100), (ups, age) =>
        assert.equal(
          whyTooYoung(newestUp(ups), age, 100) === undefined,
          ups.every(({ time }) => 100 - time >= age),
        ),
      ),
      SEEDED,
    );
  });
});
