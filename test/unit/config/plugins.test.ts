import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseConfig } from "../../../src/config/parse.js";
import { loadPlugins } from "../../../src/config/plugins.js";

describe("plugins", () => {
  let dir;
  before(async () => (dir = await mkdtemp(join(tmpdir(), "unwind plugins #"))));
  after(() => rm(dir, { recursive: true }));
  const load = (name, source) =>
    writeFile(join(dir, name), source).then(() => loadPlugins({ plugins: `./${name}` }, dir));

  it("are ES or CommonJS modules, in either version of the interface", async () => {
    const loaded = [
      await load("a.mjs", 'export default { apiVersion: 2, name: "a", phase: "services", inspect() {} };'),
      await load("b.cjs", 'module.exports = { name: "b", pass: 15, inspect() {} };'),
      await load("c.cjs", 'exports.__esModule = true; exports.default = { name: "c", inspect() {} };'),
    ];
    assert.deepEqual(
      loaded.flat().map(({ name }) => name),
      ["a", "b", "c"],
    );
  });

  const mistakes = [
    ["export const provider = {};", /default export is no provider/],
    ['export default { name: "x", phase: "services", inspect() {} };', /no `apiVersion: 2`/],
    [
      'export default { apiVersion: 2, name: "x", phase: "service", inspect() {} };',
      /use one of: services, kubernetes/,
    ],
    ['throw new Error("boom");', /can't be loaded: boom/],
  ];
  mistakes.forEach(([source, message], index) => {
    it(`say what is wrong with ${source}`, () =>
      assert.rejects(load(`bad-${index}.mjs`, source), { code: "config", message }));
  });

  it("say where a missing one was looked for, and where a bad value stands", async () => {
    await assert.rejects(loadPlugins({ plugins: ["unwind/x.js"] }, dir), { next: /Start a path with \.\// });
    assert.throws(
      () => parseConfig("components: { a: { dir: . } }\nplugins: { a: b }", "unwind.yaml"),
      /unwind.yaml:2:10/,
    );
  });
});
