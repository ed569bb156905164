import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { cleanWorkspaces } from "../../../src/workspaces/index.js";
import { parseKeep } from "../../../src/workspaces/keep-globs.js";
import { entryLine } from "../../../src/workspaces/report.js";
import { minCountFromLink } from "../../../src/workspaces/sources/che-list.js";

const seeded = { seed: 9, numRuns: 300 };
const anyText = fc.string({ unit: "binary", minLength: 1 });

describe("keep", () => {
  it("matches what a shell's case matches", () => {
    const of = (...units) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 4 });
    const glob = of("a", "b", ".", "+", "*", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*");
    const pairs = fc.tuple(fc.array(glob, { minLength: 1, maxLength: 3 }), of("a", "b", "c", ".", "+", "*"));
    const cases = fc
      .sample(pairs, { seed: 9, numRuns: 1500 })
      .filter(([globs, name]) => !globs.includes(name))
      .map(([globs, name]) => [globs.join("|"), name]);
    const input = cases.map(([globs, name]) => `case '${name}' in ${globs}) echo true;; *) echo false;; esac`);
    const answers = execFileSync("/bin/sh", { input: input.join("\n"), encoding: "utf8" }).split("\n");
    assert.ok(answers.includes("true") && answers.includes("false"));
    cases.forEach(([globs, name], at) => assert.equal(String(parseKeep(globs)(name)), answers[at], `${globs} ${name}`));
  });

  it("keeps any name that is written out with escapes, and no longer one", () => {
    const check = (name) => {
      const keep = parseKeep(`other|${name.replace(/./gsu, "\\$&")}`);
      return keep(name) && !keep(`${name}x`);
    };
    const names = anyText.filter((it) => !it.includes("/"));
    fc.assert(fc.property(names, check), seeded);
  });

  it("keeps a name that matches either reading of an ambiguous glob", () => {
    const keep = parseKeep("backup (1) | data[1]|lost+found|");
    for (const name of ["backup (1)", "data[1]", "data1", "lost+found"]) assert.ok(keep(name), name);
    for (const name of ["backup 1", "losttfound", "data"]) assert.ok(!keep(name), name);
  });

  it("refuses braces, quotes and other syntax that it would take as plain text", () => {
    const texts = ["{a,b}", "a/b", "../*", "'a b'", "[[:digit:]]*", "[z-a]", "[ab", "a;b", "a\\", "x".repeat(1001)];
    for (const text of texts) assert.throws(() => parseKeep(text), { code: "usage" }, text);
  });

  it("ends on a glob that a backtracking matcher never would", () => {
    assert.equal(parseKeep(`${"*a".repeat(100)}b`)("a".repeat(255)), false);
  });
});

describe("a Link header", () => {
  it("gives the furthest page that it promises, in any order and spelling", () => {
    const link = fc.tuple(fc.constantFrom("first", "prev", "next", "last"), fc.nat(5000), fc.boolean());
    const check = (links) => {
      const header = links.map(
        ([rel, skip, quoted]) => `<http://che/api?a=1,2&skipCount=${skip}>; rel=${quoted ? `"${rel}"` : rel}`,
      );
      const ahead = links.filter(([rel, skip]) => skip > 0 && ["next", "last"].includes(rel));
      assert.equal(minCountFromLink(header.join(", ")), Math.max(0, ...ahead.map(([, skip]) => skip + 1)));
    };
    fc.assert(fc.property(fc.array(link), check), seeded);
  });
});

describe("an entry's line", () => {
  it("is one line from which the name can be read back", () => {
    const names = fc.oneof(anyText, fc.string({ unit: fc.constantFrom("a", " ", '"', "\n", "\u2028", "\x85") }));
    const check = (name) => {
      const [, written] = /^removing ([^\p{Cc}\u2028\u2029]*)$/u.exec(entryLine({ outcome: "removed", name }));
      assert.equal(written.startsWith('"') ? JSON.parse(written) : written, name);
    };
    fc.assert(fc.property(names, check), seeded);
  });
});

describe("the options of cleanWorkspaces", () => {
  it("are refused before anything is asked, when unknown or unclear", async () => {
    const cases = [
      [{ user: "a", dryrun: true }, /--dryrun: there is no such option/],
      [{ user: "a", dryRun: "true" }, /--dry-run: it must be true or false/],
      [{ user: "a", dryRun: null }, /--dry-run/],
      [{ user: "a", deleteAllWorkspaces: "false" }, /--delete-all-workspaces/],
      [{}, /nobody is named/],
      [{ user: "" }, /--user: it is empty/],
      [{ user: "..", namespace: "a" }, /not a valid user name/],
      [{ user: "a", all: true }, /all users are named too/],
      [{ user: "a", selector: "a=b" }, /--selector/],
      [{ namespace: "../other" }, /not a valid namespace name/],
      [{ all: true, volumeDir: "/volumes" }, /all users would share it/],
      [{ user: "a", volumeDir: "/volumes/{user}" }, /only \{namespace\}/],
      [{ user: "a", cheUrl: "http://127.0.0.1/api" }, /no usable token/],
      [{ user: "a", cheUrl: "http://me:password@127.0.0.1/api" }, /^(?!.*password).*without credentials/],
      [{ user: "a", namespaceTemplate: "<username>-che" }, /\{username\}/],
      [{ user: "a", timeout: "600" }, /no duration/],
    ];
    for (const [options, message] of cases) {
      await assert.rejects(cleanWorkspaces({ kubeconfig: "{}", env: {}, ...options }), { code: "usage", message });
    }
  });
});
