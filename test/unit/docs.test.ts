import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import yargs from "yargs";
import { ROOT } from "../../lab/checkout.js";
import { commands } from "../../src/cli/commands.js";
import { parseConfig } from "../../src/config/parse.js";

const pages = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: readFileSync(join(ROOT, page), "utf8") }));

const blocks = (language) =>
  pages.flatMap(({ page, text }) =>
    [...text.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map(([, code]) => ({ page, code })),
  );

describe("the docs", () => {
  it("show only TypeScript that compiles against the built package", function () {
    this.timeout(120_000);
    const files = new Map(blocks("ts").map(({ page, code }, index) => [join(ROOT, `${page}.${index}.ts`), code]));
    const options = { strict: true, skipLibCheck: true, module: ts.ModuleKind.NodeNext, types: ["node"] };
    const host = ts.createCompilerHost(options);
    const { readFile } = host;
    host.readFile = (path) => files.get(path) ?? readFile(path);
    const program = ts.createProgram([...files.keys()], options, host);
    const faults = [...files.keys()].flatMap((path) => ts.getPreEmitDiagnostics(program, program.getSourceFile(path)));
    assert.equal(ts.formatDiagnostics(faults, host), "");
    assert.ok(files.size >= 4);
  });

  it("show only commands and flags that exist, as --help does", () => {
    const shown = [...blocks("sh"), ...blocks("yaml")].flatMap(({ code }) => code.replaceAll("\\\n", " ").split("\n"));
    const lines = [...shown, ...commands.flatMap(({ examples }) => examples.map(([line]) => line))]
      .map((line) => line.replace(/npm run (destroy|deploy|plan|status) --/, "unwind $1"))
      .flatMap((line) => /(?:^|npx )unwind ([^#|>]*)/.exec(line)?.[1] ?? []);
    for (const line of lines) {
      yargs(line)
        .command(commands.map((command) => ({ ...command, handler() {} })))
        .completion()
        .strict()
        .exitProcess(false)
        .fail((message) => assert.fail(`unwind ${line}: ${message}`))
        .parseSync();
    }
    assert.ok(lines.length >= 30);
  });

  it("show only configs that are valid", () => {
    const configs = pages.flatMap(({ page, text }) =>
      [...text.matchAll(/```yaml\n(components:[^`]*)```/g)].map(([, yaml]) => parseConfig(yaml, page)),
    );
    assert.ok(configs.length >= 2);
  });

  it("link only to files and headings that exist", () => {
    const anchors = (path) =>
      [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
    for (const { page, text } of pages) {
      for (const [link, file, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
        const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
        assert.ok(existsSync(path) && (!anchor || anchors(path).includes(anchor)), `${page}: ${link}`);
      }
    }
  });
});
