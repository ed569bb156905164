/** Text in; a config, or an error with line and column, out. JSON is read as the YAML that it is. */
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type Document } from "yaml";
import type { Config } from "../core/config.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { normalizeKey } from "../core/text.js";
import type { Locate, Path } from "./locate.js";
import { validateConfig } from "./validate.js";

/** Enough for each of 1,000 components to use several anchors, and far too few for an expansion bomb. */
const MOST_ALIASES = 10_000;
const MOST_DEPTH = 32;

export function parseConfig(text: string, file: string): Config {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  const at = (offset = 0): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${Math.max(line, 1)}:${Math.max(col, 1)}`;
  };
  const fail = (offset: number | undefined, cause: string, next: string): never => {
    throw new UnwindError({ code: "config", object: at(offset), cause, next });
  };

  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const next = "Fix the YAML there: indent with spaces, and quote values that hold a colon or start with * or {.";
    fail(problem.pos[0], problem.message.split("\n")[0] ?? "", next);
  }
  visit(document, {
    Collection(_, node, path) {
      if (path.length > MOST_DEPTH) fail(node.range?.[0], "it is nested too deeply", "No setting lies this deep.");
    },
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const { key, value } of items) {
        if (!isScalar(key)) return fail(offsetOf(key), "a key must be plain text", "Put it in quotes.");
        const name = key.source ?? String(key.value);
        if (seen.has(name) && name !== "<<") fail(offsetOf(key), `"${name}" is given twice`, "Keep one of them.");
        seen.add(name);
        if (normalizeKey(name) === "stack" && isMap(value) && value.flow && value.has("stack")) {
          fail(offsetOf(value), "YAML reads a bare {stack} as a map", 'Put it in quotes: "{stack}".');
        }
      }
      return undefined;
    },
    Scalar(_, node, path) {
      // Stack `1.10` or `007` is a name, and must keep its digits. The format's version is the only number.
      const isVersion = path.length === 3 && node.value === 1;
      if (typeof node.value === "number" && !isVersion) node.value = node.source;
    },
  });

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch (error) {
    fail(0, messageOf(error), "Define each anchor before its use, and don't nest aliases in aliases.");
  }
  const locate: Locate = (path, part) => at(offsetOf(find(document, path, part)));
  return validateConfig(data, locate);
}

const offsetOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);

/** The node at this path, or the nearest one above it. */
function find(document: Document, path: Path, part: "key" | "value"): unknown {
  let found: { key?: unknown; value: unknown } = { value: document.contents };
  for (const step of path) {
    const node = isAlias(found.value) ? found.value.resolve(document) : found.value;
    const pairs = isMap(node) ? node.items : [];
    const next = isSeq(node)
      ? { value: node.items[Number(step)] }
      : (pairs.find(({ key }) => String(key) === String(step)) ??
        pairs.find(({ key }) => normalizeKey(String(key)) === normalizeKey(String(step))));
    if (!next) break;
    found = next;
  }
  return found[part] ?? found.value ?? found.key;
}
