import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../lab/checkout.js";
import { LAYERS } from "../../scripts/layers.js";
import { findCycle, reachable } from "../../src/core/collections/graph.js";

const sources = ["src", "lab"].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true })
    .filter((path) => path.endsWith(".ts"))
    .map((path) => join(top, path)),
);
const imports = new Map(
  sources.map((file) => {
    const found = readFileSync(join(ROOT, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)\.js"/g);
    return [file, [...found].map(([, path]) => join(dirname(file), `${path}.ts`)).filter((it) => sources.includes(it))];
  }),
);
const layers = new Map(Object.entries(LAYERS));

describe("the architecture", () => {
  it("has no import cycle, in the product or the lab", () => assert.equal(findCycle(imports), undefined));

  it("allows each folder exactly the imports that it has", () => {
    const real = {};
    for (const [file, targets] of imports) {
      const [top, folder, rest] = file.split("/");
      if (top !== "src" || rest === undefined) continue;
      const others = targets.map((it) => it.split("/")[1]).filter((it) => it !== folder && it !== "core");
      real[folder] = [...new Set([...(real[folder] ?? []), ...others])].sort();
    }
    assert.deepEqual(real, LAYERS);
  });

  it("is drawn with every folder, and with an arrow or a path for each import and no other", () => {
    const [, diagram] = /```mermaid\n([^]*?)```/.exec(readFileSync(join(ROOT, "docs/architecture.md"), "utf8"));
    const drawn = new Map([...layers.keys()].map((folder) => [folder, []]));
    for (const [, from, to] of diagram.matchAll(/^\s*(.+) --> (.+)$/gm)) {
      for (const folder of from.split(" & ")) drawn.get(folder).push(...to.split(" & "));
    }
    for (const folder of layers.keys()) {
      const expected = new Set([...reachable(layers, [folder]), ...(folder === "core" ? [] : ["core"])]);
      assert.deepEqual(reachable(drawn, [folder]), expected, folder);
    }
  });
});
