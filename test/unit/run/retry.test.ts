import assert from "node:assert/strict";
import { withRetries } from "../../../src/run/retry.js";
import { parseFailure } from "../../../src/pulumi/failures.js";

describe("retries", () => {
  /** How often an attempt is made that always fails with this text, and makes progress the first `moves` times. */
  async function attempts(text, moves = 0) {
    let made = 0;
    const attempt = async () => {
      made++;
      throw parseFailure("stack", text);
    };
    const how = { retries: 2, backoff: 1, signal: new AbortController().signal, onWaiting() {} };
    await assert.rejects(withRetries(attempt, { ...how, madeProgress: async () => made <= moves }));
    return made;
  }

  for (const text of [
    "api error Throttling: Rate exceeded",
    "read tcp 127.0.0.1:1->127.0.0.1:2: read: connection reset by peer",
    "https response error StatusCode: 503, RequestID: x",
    "api error DependencyViolation: The subnet has dependencies",
    "StatusCode: 403, api error ExpiredToken: The security token included in the request is expired",
  ]) {
    it(`come for ${text}`, async () => assert.equal(await attempts(text), 3));
  }

  for (const text of ["api error AccessDenied", "api error BucketNotEmpty", "incorrect passphrase"]) {
    it(`never come for ${text}`, async () => assert.equal(await attempts(text, 5), 1));
  }

  it("go on while attempts make progress", async () => {
    assert.deepEqual([await attempts("Rate exceeded", 5), await attempts("odd", 5), await attempts("odd")], [8, 6, 1]);
  });

  it("aren't misled by a resource's name", async () => {
    assert.equal(await attempts("deleting urn:pulumi:dev::p::aws:x:Y::throttle-alarm: invalid state"), 1);
  });
});

describe("a missing login", () => {
  it("is known in the words of each Pulumi release", () => {
    const said = [
      "error: PULUMI_ACCESS_TOKEN must be set for login during non-interactive CLI sessions",
      "error: this command requires logging in; try running `pulumi login` first",
    ];
    assert.deepEqual(
      said.map((text) => parseFailure("pulumi", text).code),
      ["no-login", "no-login"],
    );
  });
});
