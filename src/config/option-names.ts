/** Checks a library call's options against their schema. TypeScript does that for some callers, but not for all. */
import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { UnwindError } from "../core/errors.js";
import { normalizeKey, suggest } from "../core/text.js";
import type { DestroyOptions } from "./options.js";

/** If a safeguard went unread, the run would delete more than was meant. `aliases` are Pulumi's own words for it. */
const safeguards = z.registry<{ aliases: readonly string[] }>();
const safeguard = <T extends z.ZodType>(schema: T, ...aliases: string[]): T => (
  safeguards.add(schema, { aliases }),
  schema
);

const names = (): z.ZodType => z.array(z.string());
const callback = (): z.ZodType => z.custom((value) => typeof value === "function");

const RUN_OPTIONS = {
  config: z.looseObject({}),
  stack: z.string(),
  env: z.custom((value) => typeof value === "object"),
  signal: z.instanceof(AbortSignal),
  killSignal: z.instanceof(AbortSignal),
  onEvent: callback(),
  providers: z.array(z.unknown()),
  only: safeguard(names(), "target"),
  except: safeguard(names(), "exclude"),
  preserve: safeguard(names()),
  withDependents: z.boolean(),
  dryRun: safeguard(z.boolean(), "preview", "previewOnly"),
  confirm: safeguard(callback()),
  concurrency: z.number(),
  parallel: z.number(),
  refresh: z.boolean(),
  timeout: z.string(),
  stageTimeout: z.string(),
  grace: z.string(),
  lockWait: z.string(),
  retries: z.number(),
  remote: z.boolean(),
  logDir: z.string(),
  verbose: z.boolean(),
  force: names(),
  requireExisting: z.union([z.boolean(), names()]),
  runProgram: z.boolean(),
  remove: z.boolean(),
  resourceTimeout: z.string(),
  finalizerGrace: z.string(),
  backupDir: z.string(),
  fullOnly: z.boolean(),
} satisfies Record<keyof DestroyOptions, z.ZodType>;

const { stack, env, signal, onEvent, dryRun, confirm, force, timeout, resourceTimeout, finalizerGrace, ...others } =
  RUN_OPTIONS;
const shared = { env, signal, onEvent, dryRun, confirm, force, timeout, resourceTimeout, finalizerGrace };

const SCHEMAS: Readonly<Record<"run" | "fleet" | "drain", Readonly<Record<string, z.ZodType>>>> = {
  run: RUN_OPTIONS,
  fleet: {
    ...shared,
    ...others,
    stacks: z.array(stack),
    olderThan: safeguard(z.string()),
    expired: safeguard(z.boolean()),
  },
  drain: { ...shared, namespaces: names(), kubeconfig: z.string(), context: z.string() },
};
const ALL = { ...SCHEMAS.run, ...SCHEMAS.fleet, ...SCHEMAS.drain };

/** The safeguard that this name is a slip for, if it is one. */
function safeguardNear(name: string): string | undefined {
  const isNear = (word: string): boolean =>
    distance(normalizeKey(name), normalizeKey(word)) <= (word.length > 5 ? 2 : 1);
  return Object.entries(ALL).find(
    ([key, schema]) => safeguards.has(schema) && [key, ...(safeguards.get(schema)?.aliases ?? [])].some(isNear),
  )?.[0];
}

/** Returns a warning for each option that is unknown or of another type. Throws for a near miss of a safeguard. */
export function checkOptionNames(options: object, call: keyof typeof SCHEMAS): string[] {
  const schemas = SCHEMAS[call];
  const given = new Map(Object.entries(options).filter(([, value]) => value !== undefined));
  return [...given].flatMap(([name, value]) => {
    const problem = Object.hasOwn(schemas, name) ? schemas[name]?.safeParse(value).error?.issues[0] : "unknown";
    if (problem !== "unknown") return problem ? `the option ${name} has an unexpected value (${problem.message})` : [];
    const meant = Object.hasOwn(ALL, name) ? undefined : safeguardNear(name);
    if (meant && !given.has(meant)) {
      const next = `Did you mean "${meant}"?`;
      throw new UnwindError({ code: "usage", object: `option ${name}`, cause: "there is no such option", next });
    }
    return `the option ${name} is unknown here, and is ignored. ${suggest(name, Object.keys(schemas))}`;
  });
}

/** Leaves out what the call doesn't take, such as the command line's own flags. */
export const knownOptions = <T extends object>(options: T, call: keyof typeof SCHEMAS): T =>
  Object.fromEntries(Object.entries(options).filter(([name]) => Object.hasOwn(SCHEMAS[call], name))) as T;
