/** Checks a config's shape and sense, whether it came from a file or a program. */
import { declaredDependencies, listOf, type Config } from "../core/config.js";
import { UnwindError } from "../core/errors.js";
import { findCycle } from "../core/collections/graph.js";
import { isGlob } from "../core/state/stack-names.js";
import { normalizeKey, suggest } from "../core/text.js";
import {
  COMPONENT_NAME,
  componentSchema,
  configSchema,
  environmentSchema,
  hooksSchema,
  MOST_COMPONENTS,
  tunnelSchema,
} from "./schema.js";
import { checkAccess } from "./validate-access.js";
import type { Fail, Locate, Path } from "./locate.js";

/** Read as not given, a blank here would drop a safeguard, or lead to another stack or account. */
const NEVER_BLANK = [
  ...["keep", "protect", "stack", "backend", "envFile", "hostedBy", "dataIn", "plugins"],
  ...["env", "connect", "ttl", "requireExisting"],
];

const inObject: Locate = (path) => ["config", ...path].map(String).join(".");

export function validateConfig(input: unknown, locate: Locate = inObject): Config {
  const fail: Fail = (path, part, cause, next, code = "config") => {
    throw new UnwindError({ code, object: locate(path, part), cause, next });
  };
  const parsed = configSchema.safeParse(normalizeKeys(input, fail));
  if (!parsed.success) {
    const { path, message } = innermost(parsed.error.issues[0] as Issue);
    const [cause = message, next = "See docs/config.md."] = message.split("\n");
    const key = path.findLast((step) => typeof step === "string");
    fail(path, "value", cause.replace(/^this/, key === undefined ? "this" : `\`${key}\``), next);
  }
  const config = parsed.data as Config;
  checkComponents(config, fail);
  checkAccess(config, fail);
  return config;
}

interface Issue {
  readonly path: Path;
  readonly message: string;
  /** For a value that may be one thing or a list: why it is neither. */
  readonly errors?: readonly (readonly Issue[])[];
}

/** A mistake inside `connect` is reported where it is, whether one tunnel or a list was given. */
function innermost(issue: Issue): Issue {
  const inner = issue.errors?.flat() ?? [];
  const found = issue.path.at(-1) === "connect" && (inner.find(({ path }) => path.length > 0) ?? inner[0]);
  return found ? { path: [...issue.path, ...found.path], message: found.message } : issue;
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Gives every key its one spelling, and refuses unknown ones. A key without a value counts as not given. */
function normalizeKeys(input: unknown, fail: Fail): unknown {
  const keys = (value: unknown, shape: object, path: Path): unknown => {
    if (!isMap(value)) return value;
    const known = Object.keys(shape);
    const result: Record<string, unknown> = {};
    for (const [written, item] of Object.entries(value)) {
      if (path.length === 0 && written.startsWith("x-")) continue; // room for YAML anchors
      const key = known.find((key) => normalizeKey(key) === normalizeKey(written));
      if (!key) fail([...path, written], "key", `unknown key "${written}"`, suggest(written, known));
      if (key in result) fail([...path, written], "key", `"${key}" is given twice`, "Keep one of them.");
      if (item === null && NEVER_BLANK.includes(key)) {
        fail([...path, written], "key", `\`${key}\` has no value`, "Give it one, or remove the key.");
      }
      result[key] = nested(key, item ?? undefined, [...path, key]);
    }
    return result;
  };
  const nested = (key: string, value: unknown, path: Path): unknown => {
    if (key === "hooks") return keys(value, hooksSchema.shape, path);
    if (key !== "connect") return value;
    return Array.isArray(value)
      ? value.map((tunnel, index) => keys(tunnel, tunnelSchema.shape, [...path, index]))
      : keys(value, tunnelSchema.shape, path);
  };
  const root = keys(input, configSchema.shape, []);
  if (!isMap(root)) return root;
  for (const [section, { shape }] of [
    ["components", componentSchema],
    ["environments", environmentSchema],
  ] as const) {
    const entries = isMap(root[section]) ? Object.entries(root[section]) : undefined;
    if (!entries) continue;
    if (entries.length > MOST_COMPONENTS) {
      fail(
        [section],
        "key",
        `there are ${entries.length} ${section}; the limit is ${MOST_COMPONENTS}`,
        "Split the file.",
      );
    }
    const pattern = section === "components" ? COMPONENT_NAME : /^([a-z\d][\w.-]*\/)?[a-z\d*?][\w.*?-]*$/i;
    for (const [name] of entries.filter(([name]) => !pattern.test(name))) {
      fail(
        [section, name],
        "key",
        `"${name}" can't be a name here`,
        "Use letters, digits, dots, dashes and underscores.",
      );
    }
    root[section] = Object.fromEntries(entries.map(([name, item]) => [name, keys(item ?? {}, shape, [section, name])]));
  }
  return root;
}

function checkComponents({ components, environments = {} }: Config, fail: Fail): void {
  const names = Object.keys(components);
  if (names.length === 0) fail(["components"], "key", "there are no components", "Add one, as in app: { dir: . }.");
  const mustExist = (name: string, path: Path, part: "key" | "value"): void => {
    if (!Object.hasOwn(components, name)) fail(path, part, `unknown component "${name}"`, suggest(name, names));
  };

  for (const [name, component] of Object.entries(components)) {
    const at = ["components", name];
    const sources = (["dir", "project", "program"] as const).filter((key) => component[key] !== undefined);
    if (sources.length !== 1) {
      const cause = sources.length === 0 ? `${name} names no project` : `${name} has both ${sources.join(" and ")}`;
      fail(at, "key", cause, "Give it either `dir`, a project's folder, or `project`, a project's name.");
    }
    if (component.stack?.includes("{stack}") === false && component.keep === undefined) {
      const cause = `every environment would share the stack "${component.stack}"`;
      fail([...at, "stack"], "value", cause, "Put {stack} in its name, or say keep: true or keep: false.");
    }
    for (const key of ["dependsOn", "hostedBy", "dataIn", "independentOf"] as const) {
      listOf(component[key]).forEach((other, index) => {
        if (key !== "dataIn" || other !== "external") mustExist(other, [...at, key, index], "value");
      });
    }
  }
  for (const [name, { stacks = {} }] of Object.entries(environments)) {
    for (const [component, stack] of Object.entries(stacks)) {
      const at = ["environments", name, "stacks", component];
      mustExist(component, at, "key");
      if (isGlob(name) && !stack.includes("{stack}") && components[component]?.keep === undefined) {
        const cause = `every environment that matches ${name} would share the stack "${stack}"`;
        fail(at, "value", cause, `Put {stack} in its name, or give ${component} keep: true or keep: false.`);
      }
    }
  }

  const needs = Object.entries(components).map(
    ([name, it]) => [name, declaredDependencies(it).map(({ name }) => name)] as const,
  );
  const cycle = findCycle(new Map(needs));
  if (cycle) {
    const cause = `components depend on each other: ${cycle.join(" → ")}`;
    fail(["components", cycle[0] ?? ""], "key", cause, "Remove one of these dependencies.", "cycle");
  }
}
