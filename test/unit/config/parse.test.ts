import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { findConfig, loadConfig } from "../../../src/config/load.js";
import { parseConfig } from "../../../src/config/parse.js";
import { UnwindError } from "../../../src/core/errors.js";
import { SEEDED } from "../../support/states.js";

const CLEAN = "components:\n  net: { dir: net }\n  app:\n    dir: app\n    dependsOn: [net]\n";
const read = (text) => JSON.parse(JSON.stringify(parseConfig(text, "unwind.yaml")));
function refusal(text) {
  try {
    parseConfig(text, "unwind.yaml");
  } catch (error) {
    assert.ok(error instanceof UnwindError, error.stack);
    return `${error.message} → ${error.next}`;
  }
  return "accepted";
}

describe("a config as people save it", () => {
  const alike = {
    CRLF: CLEAN.replaceAll("\n", "\r\n"),
    "comments and a document marker": `--- # ours\n${CLEAN.replace("[net]", "[net] # first")}`,
    depends_on: CLEAN.replace("dependsOn", "depends_on"),
    "depends-on": CLEAN.replace("dependsOn", "depends-on"),
    "other case": CLEAN.replace("components", "Components").replace("dependsOn", "DEPENDSON"),
    "stray spaces": CLEAN.replace("[net]", '[" net "]  ').replace("dir: app", 'dir:  "app "'),
    "anchors and merges":
      "x-base: &base { dependsOn: [net] }\ncomponents:\n  net: { dir: net }\n  app: { <<: *base, dir: app }\n",
    JSON: JSON.stringify(read(CLEAN), null, "\t"),
  };
  for (const [form, text] of Object.entries(alike))
    it(`reads ${form} like a clean one`, () => assert.deepEqual(read(text), read(CLEAN)));

  it("takes a lone name for a list, and keeps the digits of a number that is a name", () => {
    const { components, environments, version } = read(
      "version: 1\ncomponents:\n  007: { dir: a, stack: 1.10, keep: true }\n  b: { dir: b, dependsOn: 007 }\nenvironments:\n  2.0: { stacks: { b: 1 } }",
    );
    assert.deepEqual([version, components["007"].stack, components.b.dependsOn], [1, "1.10", "007"]);
    assert.deepEqual(environments, { "2.0": { stacks: { b: "1" } } });
  });

  it("keeps a variable's value as it was written, and reads a port as a number", () => {
    const { a } = read(
      'components:\n  a: { dir: a, env: { ID: 0755, On: true, E: "" }, Connect: { Run: ssh, PORT: " 80 " } }',
    ).components;
    assert.deepEqual(a, { dir: "a", env: { ID: "0755", On: "true", E: "" }, connect: { run: "ssh", port: 80 } });
  });

  const app = (line) => `components:\n  net: { dir: net }\n  app:\n    dir: app\n    ${line}\n`;
  const mistakes = [
    [app("dependOn: net"), 'unwind.yaml:5:5: unknown key "dependOn" → Did you mean "dependsOn"?'],
    [app("depends_on: [net, nett]"), 'unwind.yaml:5:23: unknown component "nett" → Did you mean "net"?'],
    [app("hostedBy: constructor"), /5:15: unknown component "constructor" → Use one of: net, app/],
    [app("timeout: 40"), /5:14: `timeout` is no duration → .*90s, 20m or 1h30m/],
    [app("keep: yes"), /5:11: `keep` must be true or false/],
    [app("keep:"), /5:5: `keep` has no value/],
    [app("hostedBy:"), /5:5: `hostedBy` has no value/],
    [app("stack: shared"), /5:12: every environment would share the stack "shared" → .*keep: true or keep: false/],
    [app("stack: {stack}"), /5:12: YAML reads a bare \{stack\} as a map → Put it in quotes/],
    [app("project: app"), /3:3: app has both dir and project/],
    [app("dir: again"), /5:5: "dir" is given twice/],
    [app("dependsOn: net\n    depends_on: net"), /6:5: "dependsOn" is given twice/],
    [app("hooks: { beforeDestory: x }"), /5:14: unknown key "beforeDestory" → Did you mean "beforeDestroy"/],
    [
      "components:\n  a: { dir: a, hostedBy: b }\n  b: { dir: b, dependsOn: a }",
      /2:3: components depend on each other: a → b → a/,
    ],
    ["components:\n  __proto__: { dir: a }", /2:3: "__proto__" can't be a name/],
    ["components:\n\ta: { dir: a }", /^unwind.yaml:2:1: Tabs/],
    [`${CLEAN}environments:\n  prod: { stacks: { ap: x } }`, /7:21: unknown component "ap"/],
    [
      `${CLEAN}environments:\n  pr-*: { stacks: { net: shared } }`,
      /7:26: every environment that matches pr-\* would share/,
    ],
    [app("connect: ssh -N bastion"), /5:14: `connect` must be a tunnel or a list/],
    [app("connect: { run: ssh }"), /5:14: `port` is no port/],
    [app("connect: { port: 80 }"), /5:14: `run` must be a command/],
    [app("connect: [{ run: ssh, port: 70000 }]"), /5:33: `port` is no port/],
    [app("connect: { run: ssh, port: 80:80 }"), /5:32: `port` is no port/],
    [app("connect: { run: ssh, prot: 80 }"), /5:26: unknown key "prot" → Did you mean "port"/],
    [app("connect: [{ run: a, port: 1 }, { run: b, port: 1 }]"), /5:52: port 1 is given twice/],
    [
      `${app("connect: { run: a, port: 1 }")}environments:\n  dev: { connect: { run: a, port: 1 } }`,
      /7:35: port 1 is taken by another tunnel, that of app/,
    ],
    [app("connect:"), /5:5: `connect` has no value/],
    [app("env: [A=b]"), /5:10: `env` must be a map/],
    [app("env: { A=b: c }"), /5:12: "A=b" can't be a variable's name/],
    [app("env: { AWS_PROFILE: }"), /5:\d+: `AWS_PROFILE` must be text → .*write ""/],
    [app("backend: [a]"), /5:14: `backend` must be text/],
    [`${CLEAN}environments:\n  pr-*: { ttl: 3 }`, /7:16: `ttl` is no duration/],
    [`${CLEAN}environments:\n  dev: { requireExisting: yes }`, /7:27: `requireExisting` must be true or false/],
    [`version: 2\n${CLEAN}`, /1:10: .*only version 1 → Upgrade/],
    ["", /1:1: this holds no config/],
    [`${CLEAN}---\n${CLEAN}`, /6:1: .*multiple documents/],
  ];
  for (const [text, expected] of mistakes) {
    it(`refuses with ${expected}`, () =>
      assert[typeof expected === "string" ? "equal" : "match"](refusal(text), expected));
  }

  it("takes 1,000 components that share an anchor, and refuses more, alias bombs and deep nesting", () => {
    const many = (n) =>
      `x-a: &a { dir: x }\ncomponents:\n${Array.from({ length: n }, (_, i) => `  c${i}: *a\n`).join("")}`;
    assert.equal(refusal(many(1000)), "accepted");
    assert.match(refusal(many(1001)), /there are 1001 components; the limit is 1000/);
    const bomb = Array.from({ length: 12 }, (_, i) => `x-${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`);
    assert.match(refusal(`x-0: &a0 [x]\n${bomb.join("\n")}\n${CLEAN}`), /alias/i);
    assert.notEqual(refusal(`components: ${"[".repeat(5000)}${"]".repeat(5000)}`), "accepted");
  });

  it("answers any damage with a config, or an error with line and column", () => {
    const junk = fc.string({ unit: fc.constantFrom(..."{}[]:,&*!|>'\"#-? \n\ta1<"), maxLength: 4 });
    const property = fc.property(fc.nat(CLEAN.length), fc.nat(6), junk, (at, cut, text) => {
      assert.match(
        refusal(CLEAN.slice(0, at) + text + CLEAN.slice(at + cut)),
        /^(accepted|unwind\.yaml:\d+:\d+: .+ → .+)$/s,
      );
    });
    fc.assert(property, { ...SEEDED, numRuns: 600 });
  });
});

describe("a config file", () => {
  let dir;
  beforeEach(async () => (dir = await mkdtemp(join(tmpdir(), "unwind-config-"))));
  afterEach(() => rm(dir, { recursive: true }));
  const load = (bytes) => writeFile(join(dir, "unwind.yaml"), bytes).then(() => loadConfig(join(dir, "unwind.yaml")));

  it("may have a BOM, is found upwards, and anchors its paths", async () => {
    assert.deepEqual(JSON.parse(JSON.stringify(await load(`\uFEFF${CLEAN}`))), { ...read(CLEAN), baseDir: dir });
    await mkdir(join(dir, "a/b"), { recursive: true });
    assert.equal(findConfig(join(dir, "a/b")), join(dir, "unwind.yaml"));
  });

  it("is refused in UTF-16, and above 1 MB", async () => {
    await assert.rejects(load(Buffer.from(`\uFEFF${CLEAN}`, "utf16le")), { next: "Save it as UTF-8." });
    await assert.rejects(load(`${CLEAN}#${"x".repeat(2 ** 20)}`), /the limit is 1 MB/);
  });
});
