/** What the library's calls take, and its checks. */
import type { Config } from "../core/config.js";
import { FORCE_WORDS, type ForceWord } from "../core/errors.js";
import type { UnwindEvent } from "../core/report/events.js";
import type { Plan } from "../core/plan/plan.js";
import type { Provider } from "../core/provider/provider.js";
import type { ProviderV1 } from "../core/provider/v1.js";
import { suggest } from "../core/text.js";
import { durationOption, usageError } from "../core/usage.js";

/** What every call takes. Durations are text, such as `90s` or `1h30m`. */
export interface CommonOptions {
  /** From `loadConfig`, or a plain object. */
  readonly config: Config;
  /** The environment: `dev` or `acme/dev`. */
  readonly stack: string;
  /** The variables for Pulumi, probes and hooks, in place of `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Stops cleanly: Pulumi is interrupted once, nothing more starts, and the call resolves to a report. */
  readonly signal?: AbortSignal;
  /** Stops at once, ending Pulumi's processes. */
  readonly killSignal?: AbortSignal;
  readonly onEvent?: (event: UnwindEvent) => void;
  /** Your own providers. One with the name of a built-in one takes its place. */
  readonly providers?: readonly (Provider | ProviderV1)[];
}

export interface DeployOptions extends CommonOptions {
  /** These components alone. */
  readonly only?: readonly string[];
  /** All but these. A destroy also leaves what they depend on. */
  readonly except?: readonly string[];
  /** With `only`: also what depends on them. */
  readonly withDependents?: boolean;
  /** Plans, and changes nothing. A deploy's dry run also has Pulumi preview each stack. */
  readonly dryRun?: boolean;
  /** Asked before the first change, unless the run is refused or has nothing to do. False cancels. */
  readonly confirm?: (plan: Plan) => boolean | Promise<boolean>;
  /** Stacks at once; 8 by default. */
  readonly concurrency?: number;
  /** Resources at once, per stack. */
  readonly parallel?: number;
  readonly refresh?: boolean;
  /** For the whole run, not counting `confirm`. */
  readonly timeout?: string;
  /** For each stage; `2h` by default. */
  readonly stageTimeout?: string;
  /** What Pulumi gets to save its checkpoint after an interrupt; `30s` by default. */
  readonly grace?: string;
  /** How long another run's lock is waited for; `30s` by default. */
  readonly lockWait?: string;
  /** Further attempts after a transient fault, while none makes progress; 3 by default. */
  readonly retries?: number;
  /** Runs as one Pulumi Cloud Deployment of the project beside the config, and follows it. */
  readonly remote?: boolean;
  /** Where each step's output and the report are kept; `.unwind/logs` beside the config by default. */
  readonly logDir?: string;
  /** Also gives each line of Pulumi's output as a `log` event. */
  readonly verbose?: boolean;
  /** Risks to accept: `protected`, or `protected=cluster` for one component. */
  readonly force?: readonly (ForceWord | `${ForceWord}=${string}`)[];
}

export interface DestroyOptions extends DeployOptions {
  /** Leaves these components' states and what holds their data, but destroys what hosts them. */
  readonly preserve?: readonly string[];
  /** A missing stack is a blocker: of any component, or of these. False lifts the config's `requireExisting`. */
  readonly requireExisting?: boolean | readonly string[];
  readonly runProgram?: boolean;
  /** Removes the emptied stacks once the whole run has succeeded. Their settings files stay. */
  readonly remove?: boolean;
  /** The delete time-out of every resource, whatever was set at deploy. */
  readonly resourceTimeout?: string;
  /** What controllers get before the force word `finalizers` strips their finalizers; `10s` by default. */
  readonly finalizerGrace?: string;
  /** Where state backups go; `.unwind/backups` beside the config by default. */
  readonly backupDir?: string;
  /** One untargeted destroy per stack: no passes, drain or container deletes. */
  readonly fullOnly?: boolean;
}

/** The numbers of a run, in milliseconds where they are durations. */
export interface Limits {
  readonly timeout?: number;
  readonly resourceTimeout?: number;
  readonly stageTimeout: number;
  readonly grace: number;
  readonly lockWait: number;
  readonly finalizerGrace: number;
  readonly concurrency: number;
  readonly parallel?: number;
  readonly retries: number;
}

/** Timers overflow soon after this. */
const LONGEST = 24 * 86_400_000;

export function limitsOf(options: Partial<DestroyOptions>): Limits {
  const time = (key: keyof Limits & `${string}${"imeout" | "race" | "Wait"}`, least?: number): number | undefined => {
    const milliseconds = durationOption(key, options[key], least);
    return milliseconds && Math.min(milliseconds, LONGEST);
  };
  const whole = (key: "concurrency" | "parallel" | "retries", least: number): number | undefined => {
    const value = options[key];
    if (value === undefined || (Number.isInteger(value) && value >= least && value <= 10_000)) return value;
    throw usageError(key, "it is no number that can be used", `Give a whole number from ${least} to 10000.`);
  };
  return {
    timeout: time("timeout"),
    resourceTimeout: time("resourceTimeout"),
    stageTimeout: time("stageTimeout") ?? 7_200_000,
    grace: time("grace", 0) ?? 30_000,
    lockWait: time("lockWait", 0) ?? 30_000,
    finalizerGrace: time("finalizerGrace", 0) ?? 10_000,
    concurrency: whole("concurrency", 1) ?? 8,
    parallel: whole("parallel", 1),
    retries: whole("retries", 0) ?? 3,
  };
}

function checkList(option: string, given: unknown): void {
  if (!Array.isArray(given)) throw usageError(option, "it must be a list", "Write it as an array of strings.");
}

export function checkComponents(config: Config, option: string, names: readonly string[] = []): void {
  checkList(option, names);
  const unknown = names.find((name) => !Object.hasOwn(config.components, name));
  if (unknown === undefined) return;
  throw usageError(option, `unknown component "${unknown}"`, suggest(unknown, Object.keys(config.components)));
}

export type Force = (word: ForceWord, component?: string) => boolean;

export function parseForce(config: Config, given: readonly string[] = []): Force {
  checkList("force", given);
  for (const entry of given) {
    const [word = "", ...rest] = entry.split("=");
    if (!FORCE_WORDS.includes(word as ForceWord)) {
      const cause = word ? `"${word}" is no force word` : "it needs a word, as there is no blanket force";
      throw usageError("force", cause, suggest(word, FORCE_WORDS));
    }
    if (rest.length > 0) checkComponents(config, "force", [rest.join("=")]);
  }
  return (word, component) =>
    given.includes(word) || (component !== undefined && given.includes(`${word}=${component}`));
}
