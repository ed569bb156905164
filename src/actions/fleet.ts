import pLimit from "p-limit";
import { checkStackName, protectorOf, settingsOf } from "../config/environment.js";
import { validateConfig } from "../config/validate.js";
import { formatDuration } from "../core/time/duration.js";
import { blockerOf, type Blocker } from "../core/errors.js";
import { isGlob, shortName } from "../core/state/stack-names.js";
import { allBlockers, type Plan } from "../core/plan/plan.js";
import { EXIT_CODES, type Report, type Result } from "../core/report/report.js";
import { durationOption, usageError } from "../core/usage.js";
import { prepareExecution, type Execution } from "../run/execution.js";
import { matchEnvironments, sharedStacks } from "../inspect/fleet-names.js";
import { limitsOf, type DestroyOptions } from "../config/options.js";
import { planDestroy, type FleetRules } from "../inspect/plan-destroy.js";
import { checkOptionNames, knownOptions } from "../config/option-names.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import { StateCache } from "../inspect/unlisted-stacks.js";
import { newShared, Run } from "../run/run.js";

export interface FleetOptions extends Omit<DestroyOptions, "stack" | "confirm" | "remote"> {
  /** Names and globs. A glob matches within one organisation, and never a protected environment. */
  readonly stacks: readonly string[];
  /** Only environments whose newest `up`, among the stacks that would go, is older than this, such as `7d`. */
  readonly olderThan?: string;
  /** Asked once, with the plans of all that would be destroyed. False cancels. */
  readonly confirm?: (plans: readonly Plan[]) => boolean | Promise<boolean>;
}

export interface FleetReport {
  readonly version: 1;
  /** The worst of its environments'. */
  readonly result: Result;
  readonly exitCode: number;
  readonly environments: readonly Report[];
  /** Environments that were found, and left alone. */
  readonly skipped: readonly { readonly environment: string; readonly reason: string }[];
  /** Why some environments couldn't even be planned. */
  readonly blockers: readonly Blocker[];
  /** About the options that the call was given. */
  readonly warnings?: readonly string[];
}

const WORST_FIRST: readonly Result[] = ["cancelled", "timed-out", "failed", "refused", "leaked"];
/** Mistakes that no environment would escape. */
const GENERAL = ["usage", "no-pulumi", "no-login"];

/**
 * Destroys many environments under one confirmation and one concurrency limit. A failure in one doesn't stop the
 * others, and a stack that two of them share is kept.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export async function destroyFleet(given: FleetOptions): Promise<FleetReport> {
  const warnings = checkOptionNames(given, "fleet");
  const { stacks, olderThan, confirm, ...options } = given;
  const config = validateConfig(options.config);
  const { concurrency } = limitsOf(options);
  const age = durationOption("olderThan", olderThan, 0);
  if (!Array.isArray(stacks) || stacks.length === 0)
    throw usageError("stack", "no stack is named", "Give names or globs.");
  if ("remote" in options && options.remote) {
    throw usageError(
      "remote",
      "it can't be honoured for a fleet: a Deployment runs one stack",
      "Start one per environment.",
    );
  }
  const shared = newShared();
  const patterns = stacks as readonly string[];
  const named = patterns.filter((it) => !isGlob(it)).map(checkStackName);
  const matched = await Promise.all(patterns.filter(isGlob).map((glob) => matchEnvironments(glob, config, options)));
  const found = [...new Set([...named, ...matched.flat()])].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

  const skipped: { environment: string; reason: string }[] = [];
  const blockers: Blocker[] = [];
  const runs: Run[] = [];
  const sharedWith = sharedStacks(config, found);
  const cache = new StateCache();
  const planOne = async (run: Run): Promise<Execution[]> => {
    const { environment } = run;
    const isMatched = !named.includes(environment);
    let tooYoung: string | undefined;
    const rules: FleetRules = {
      cache,
      mustKeep({ component, name }) {
        const protector = isMatched ? protectorOf(config, environment, component, name.stack) : undefined;
        return protector ? `it belongs to the protected environment ${protector}` : sharedWith(environment, component);
      },
      isDue:
        age === undefined
          ? undefined
          : async (going, removable) =>
              !(tooYoung = await whyTooYoung(going.length > 0 ? going : removable, age, run.signal)),
    };
    const execution = await prepareExecution(run, "destroy", (it) => planDestroy(it, rules));
    const reason = run.signal.aborted ? undefined : (tooYoung ?? (isMatched ? whyPassedOver(execution) : undefined));
    if (reason === undefined) return [execution.announce()];
    if (reason) skipped.push({ environment, reason });
    await run.release();
    return [];
  };
  const failed = (environment: string) => (error: unknown) => {
    const blocker = blockerOf(error, environment);
    if (GENERAL.includes(blocker.code)) throw error;
    blockers.push({ ...blocker, object: `${environment}: ${blocker.object}` });
    return [];
  };

  try {
    for (const stack of found) {
      if (!named.includes(stack) && settingsOf(config, stack).protect)
        skipped.push({ environment: stack, reason: "protected" });
      else
        await Run.open(knownOptions({ ...options, config, stack }, "run"), shared).then(
          (run) => runs.push(run),
          failed(stack),
        );
    }
    const limit = pLimit(concurrency);
    const executions = (await limit.map(runs, (run) => planOne(run).catch(failed(run.environment)))).flat();

    const ready = executions.filter(({ mayProceed, hasWork }) => mayProceed && hasWork);
    const plans = ready.map(({ planned }) => planned.plan);
    if (ready.length > 0 && !(await Run.offTheClock(runs, () => confirm?.(plans) ?? true))) {
      ready.forEach((execution) => execution.decline());
    } else {
      const slots = pLimit(concurrency);
      await limit.map(ready, (execution) => execution.runSteps(slots).then(() => execution.removeStacks()));
    }

    const environments = executions.map((execution) => execution.report());
    const results = [...environments.map(({ result }) => result), ...blockers.map(() => "refused")];
    const result = WORST_FIRST.find((it) => results.includes(it)) ?? "succeeded";
    skipped.sort((a, b) => found.indexOf(a.environment) - found.indexOf(b.environment));
    return { version: 1, result, exitCode: EXIT_CODES[result], environments, skipped, blockers, warnings };
  } finally {
    await Promise.all(runs.map((run) => run.close()));
  }
}

/**
 * Why an environment that a glob matched is left out, if it is. It is empty for one that is left out without a word, since
 * a glob meets many that were emptied long ago.
 */
function whyPassedOver({ planned: { plan }, hasWork }: Execution): string | undefined {
  const blockers = allBlockers(plan);
  if (blockers.some(({ code }) => code === "wrong-project")) return "its state belongs to another project";
  if (hasWork || blockers.length > 0) return undefined;
  const ownName = shortName(plan.environment);
  const kept = plan.components.find(
    ({ intent, stack, reason }) => intent === "keep" && reason !== "keep: true" && shortName(stack).includes(ownName),
  );
  return kept ? `${kept.id} is kept: ${kept.reason}` : "";
}

async function whyTooYoung(
  stacks: readonly OpenedStack[],
  age: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (stacks.length === 0) return undefined;
  const times = await Promise.all(stacks.map(({ handle }) => handle.lastUp(signal).catch(() => undefined)));
  const unknown = stacks.find((_, index) => times[index] === undefined);
  if (unknown) return `its age is unknown: no \`up\` is on record for ${unknown.id}`;
  const since = Date.now() - Math.max(...times.map(Number));
  return since < age ? `deployed ${formatDuration(since)} ago` : undefined;
}
