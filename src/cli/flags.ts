/** The flags that several commands share. docs/commands.md is generated from the commands' own help. */
import type { Options } from "yargs";
import { FORCE_WORDS } from "../core/errors.js";
import { usageError } from "../core/usage.js";

/** A flag that is given twice would reach us as a list. */
const once =
  <T>(name: string) =>
  (value: T | T[]): T => {
    if (Array.isArray(value)) throw new Error(`--${name} is given more than once`);
    return value;
  };

export const textFlag = (name: string, describe: string) =>
  ({ type: "string", requiresArg: true, describe, coerce: once<string>(name) }) as const;

export const numberFlag = (name: string, describe: string) =>
  ({ type: "number", requiresArg: true, describe, coerce: once<number>(name) }) as const;

/** `--only a b`, `--only a --only b` and `--only a,b` are the same. */
export const listFlag = (describe: string) =>
  ({
    type: "string",
    array: true,
    requiresArg: true,
    describe,
    coerce: (values: string[]): string[] => values.flatMap((value) => value.split(",")).map((value) => value.trim()),
  }) as const;

export const switchFlag = (describe: string) => ({ type: "boolean", describe }) as const;

export const configFlag = textFlag("config", "The config file; by default the nearest unwind.yaml");
export const yesFlag = { ...switchFlag("Ask no question"), alias: "y" } as const;
export const backupDirFlag = textFlag(
  "backup-dir",
  "Where state backups go; by default .unwind/backups beside the config",
);
export const finalizerGraceFlag = textFlag(
  "finalizer-grace",
  "What controllers get before --force finalizers acts (10s)",
);

export const clusterFlags = {
  kubeconfig: textFlag("kubeconfig", "The kubeconfig file; by default as kubectl finds it"),
  context: textFlag("context", "Its context; by default the current one"),
} as const satisfies Record<string, Options>;

export const environmentFlags = {
  stack: { ...textFlag("stack", "The environment: dev or acme/dev"), alias: "s", demandOption: true },
  config: configFlag,
  json: switchFlag("Print the result as JSON, alone on stdout"),
} as const satisfies Record<string, Options>;

export const fleetStackFlag = {
  ...listFlag("The environment: dev or acme/dev. Several names, or a glob, make a fleet"),
  alias: "s",
} as const;

/** Those that choose the environments of a destroy. */
export const fleetFlags = {
  stack: fleetStackFlag,
  "older-than": textFlag("older-than", "Only environments whose newest `up` is older than this, such as 7d"),
  expired: switchFlag("Only environments that are older than their `ttl`. It needs no --stack"),
} as const satisfies Record<string, Options>;

/** The one environment that these flags name. Undefined where they make a fleet. */
export function singleName(args: {
  stack?: readonly string[];
  olderThan?: string;
  expired?: boolean;
}): string | undefined {
  const [name, ...more] = args.stack ?? [];
  if (args.expired) return undefined;
  if (name === undefined) throw usageError("stack", "no environment is named", "Add --stack NAME, or --expired.");
  return more.length > 0 || /[*?]/.test(name) || args.olderThan !== undefined ? undefined : name;
}

/** A fleet's names, as the library takes them. Only `--expired` does without any. */
export const fleetOf = (args: {
  stack?: readonly string[];
  expired?: boolean;
}): { stacks: readonly string[] } | { expired: true } =>
  args.stack === undefined && args.expired ? { expired: true } : { stacks: args.stack ?? [] };

export const selectionFlags = {
  only: listFlag("These components alone"),
  except: listFlag("All but these components; a destroy also leaves what they need"),
  "with-dependents": switchFlag("With --only: also what depends on them"),
  force: listFlag(`Accept a risk, as WORD or WORD=COMPONENT: ${FORCE_WORDS.join(", ")}`),
} as const satisfies Record<string, Options>;

export const runFlags = {
  yes: yesFlag,
  "dry-run": { ...switchFlag("Show the plan and its blockers, and change nothing"), alias: "preview-only" },
  remote: switchFlag("Run as one Pulumi Cloud Deployment of the project beside the config"),
  report: textFlag("report", "Also write the report to this .json or .md file"),
  "log-dir": textFlag("log-dir", "Where each step's output goes; by default .unwind/logs beside the config"),
  verbose: switchFlag("Also print Pulumi's output"),
  concurrency: numberFlag("concurrency", "Stacks at once (8)"),
  parallel: numberFlag("parallel", "Resources at once, per stack"),
  refresh: switchFlag("Let Pulumi refresh the state first"),
  timeout: textFlag("timeout", "For the whole run: 90s, 20m, 1h30m"),
  "stage-timeout": textFlag("stage-timeout", "For each stage (2h)"),
  retries: numberFlag("retries", "Further attempts after a transient fault (3)"),
  grace: textFlag("grace", "What Pulumi gets to save its checkpoint after an interrupt (30s)"),
  "lock-wait": textFlag("lock-wait", "How long another run's lock is waited for (30s)"),
} as const satisfies Record<string, Options>;

/** Those that shape a destroy's plan. */
export const teardownFlags = {
  preserve: listFlag("Leave these components and what holds their data, but destroy what hosts them"),
  "require-existing": switchFlag("A missing stack is a blocker. --no-require-existing lifts the config's setting"),
  "full-only": switchFlag("One untargeted destroy per stack: no passes, drain or container deletes"),
  "run-program": switchFlag("Let Pulumi run the program, as delete hooks need"),
  "resource-timeout": textFlag("resource-timeout", "The delete time-out of every resource"),
} as const satisfies Record<string, Options>;
