import assert from "node:assert/strict";
import fc from "fast-check";
import { formatDuration, parseDuration } from "../../../src/core/time/duration.js";
import { fullName, parseName } from "../../../src/core/state/stack-names.js";
import { asSecret, parseRevealed, Redactor } from "../../../src/core/state/secrets.js";
import { waitFor } from "../../../src/core/time/wait.js";
import { SEEDED } from "../../support/states.js";

describe("durations", () => {
  it("read with any units, case and spaces; a bare number is none", () => {
    const texts = ["90s", "1h30m", " 1H 30M ", "1.5h", "7d", "250ms", "40", "", "m", "-5s", "5 minutes", "1h30"];
    assert.deepEqual(texts.map(parseDuration), [
      90e3,
      5400e3,
      5400e3,
      5400e3,
      604_800e3,
      250,
      ...Array(6).fill(undefined),
    ]);
  });

  it("print so that they read back, to two units", () => {
    const property = fc.property(fc.nat(1e10), (time) => {
      assert.ok(Math.abs(parseDuration(formatDuration(time)) - time) <= Math.max(time / 19, 500));
    });
    fc.assert(property, SEEDED);
  });
});

describe("stack names", () => {
  it("are completed as Pulumi does", () => {
    const names = ["dev", "other/dev", "other/net/dev"].map((it) =>
      fullName(parseName(it, { organization: "acme", project: "app" })),
    );
    assert.deepEqual(names, ["acme/app/dev", "other/app/dev", "other/net/dev"]);
  });
});

describe("secrets", () => {
  it("are revealed at any depth, and then blanked in text, also when quoted or in base64", () => {
    const redactor = new Redactor();
    const state = { open: "visible-value", outer: asSecret({ list: [asSecret('pa"ssword')], token: "t0ken-value" }) };
    const revealed = parseRevealed(JSON.stringify(state), redactor);
    assert.deepEqual(revealed, { open: "visible-value", outer: { list: ['pa"ssword'], token: "t0ken-value" } });
    assert.equal(
      redactor.redact(`visible-value pa"ssword pa\\"ssword ${btoa("t0ken-value")} postgres://me:p@ss@db/x`),
      "visible-value [secret] [secret] [secret] postgres://me:[secret]@db/x",
    );
  });

  it("are blanked line by line, but a copy of what the state has in the clear is no secret, unless its key says so", () => {
    const redactor = new Redactor();
    const inputs = { name: "alerting", values: { adminPassword: "unmarked-value" } };
    parseRevealed(
      JSON.stringify({ inputs, copy: asSecret(inputs), key: asSecret("first-line\r\n  second-line\n") }),
      redactor,
    );
    const lines = ["alerting-rules", "unmarked-value", "first-line", "> second-line"];
    assert.deepEqual(lines.map(redactor.redact), ["alerting-rules", "[secret]", "[secret]", "> [secret]"]);
  });
});

describe("a wait", () => {
  it("names each new thing that it waits for once, and gives the last at its deadline", async () => {
    const [answers, said] = [["a", "a", "b", undefined], []];
    const options = { within: 60_000, maxPause: 1, onWaiting: (what) => said.push(what) };
    assert.deepEqual([await waitFor(async () => answers.shift(), options), said], [undefined, ["a", "b"]]);
    assert.equal(await waitFor(async () => "stuck", { within: 0 }), "stuck");
  });

  it("throws the reason of its signal", async () => {
    const stop = new AbortController();
    const options = { within: 60_000, signal: stop.signal, onWaiting: () => stop.abort(new Error("enough")) };
    await assert.rejects(
      waitFor(async () => "stuck", options),
      /enough/,
    );
  });
});
