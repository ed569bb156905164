/**
 * Many environments at once.
 *
 * 1. Find them: by the names and globs given or, for `expired` alone, by the config's keys that have a `ttl`.
 * 2. Skip those that are protected, held or too young. The backend alone is read for that.
 * 3. Plan the others, and ask once.
 * 4. When an environment's turn comes, check its locks, hold and age again, and run its plan.
 */
import pLimit, { type LimitFunction } from "p-limit";
import { settingsOf } from "../config/environment.js";
import { checkOptionNames } from "../config/option-names.js";
import { limitsOf, type DestroyOptions } from "../config/options.js";
import { validateConfig } from "../config/validate.js";
import type { Blocker } from "../core/errors.js";
import type { Plan } from "../core/plan/plan.js";
import { EXIT_CODES, type Report, type Result, type RunOrigin } from "../core/report/report.js";
import { naturalOrder } from "../core/text.js";
import { durationOption, usageError } from "../core/usage.js";
import { sharedStacks } from "../inspect/fleet-names.js";
import { whyNoLongerDue } from "../inspect/recheck.js";
import { StateCache } from "../inspect/unlisted-stacks.js";
import { planMember, type Member } from "../run/fleet-member.js";
import { FleetRuns } from "../run/fleet-runs.js";
import { Run } from "../run/run.js";
import { whoRuns } from "../system/user.js";
import { VERSION } from "../system/version.js";

export interface FleetOptions extends Omit<DestroyOptions, "stack" | "confirm" | "remote"> {
  /** Names and globs. A glob matches within one organisation, and never a protected environment. It may be empty. */
  readonly stacks: readonly string[];
  /** Only environments whose newest `up`, among the stacks that would go, is older than this, such as `7d`. */
  readonly olderThan?: string;
  /** Only environments whose newest `up` is older than their `ttl`. */
  readonly expired?: boolean;
  /** Asked once, with the plans of all that would be destroyed. False cancels. */
  readonly confirm?: (plans: readonly Plan[]) => boolean | Promise<boolean>;
}

/** Without `stacks`, every key of `environments` that has a `ttl` is swept. */
export interface ExpiryOptions extends Omit<FleetOptions, "stacks"> {
  readonly stacks?: readonly string[];
  readonly expired: true;
}

export interface FleetPlan {
  readonly version: 1;
  readonly environments: readonly Plan[];
  /** Environments that were found, and left alone. */
  readonly skipped: readonly { readonly environment: string; readonly reason: string }[];
  /** Why some environments couldn't even be planned. */
  readonly blockers: readonly Blocker[];
  /** About the options that the call was given, and globs that match nothing. */
  readonly warnings?: readonly string[];
}

export interface FleetReport extends Omit<FleetPlan, "environments">, RunOrigin {
  /** The worst of its environments'. */
  readonly result: Result;
  readonly exitCode: number;
  readonly start?: string;
  readonly end?: string;
  /** In natural order. Each has its own `start` and `end`, without the time that it waited for the others. */
  readonly environments: readonly Report[];
}

const WORST_FIRST: readonly Result[] = ["cancelled", "timed-out", "failed", "refused", "leaked"];

/**
 * Destroys many environments under one confirmation and one concurrency limit. A failure in one doesn't stop the
 * others, a stack that two of them share is kept, and an environment that is held is skipped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export function destroyFleet(options: FleetOptions | ExpiryOptions): Promise<FleetReport> {
  const start = new Date().toISOString();
  return withPlannedFleet(options, async (members, skipped, fleet) => {
    const ready = members.filter(({ execution }) => execution.mayProceed && execution.hasWork);
    const plans = ready.map(({ execution }) => execution.planned.plan);
    const isConfirmed = ready.length > 0 && (await Run.offTheClock(fleet.runs, () => options.confirm?.(plans) ?? true));
    if (!isConfirmed) ready.forEach(({ execution }) => execution.decline());

    const { concurrency } = limitsOf({ concurrency: options.concurrency });
    const slots = pLimit(concurrency);
    const finish = async (member: Member): Promise<Report[]> => {
      const { execution, planning } = member;
      if (!isConfirmed || !ready.includes(member)) return [{ ...(await execution.conclude()), ...planning }];
      const outcome = await runMember(member, slots);
      if (typeof outcome !== "string") return [outcome];
      skipped.push({ environment: execution.run.environment, reason: outcome });
      await execution.run.release();
      return [];
    };
    const finished = await pLimit(concurrency).map(members, (member) =>
      fleet.attempt(member.execution.run.environment, () => finish(member)),
    );

    const environments = finished.flat();
    const results = [
      ...environments.map(({ result }) => result),
      ...fleet.blockers.map(({ code }) => (code === "cancelled" || code === "timed-out" ? code : "refused")),
    ];
    const result = WORST_FIRST.find((it) => results.includes(it)) ?? "succeeded";
    const pulumi = environments.find(({ versions }) => versions?.pulumi)?.versions?.pulumi;
    return {
      version: 1,
      result,
      exitCode: EXIT_CODES[result],
      start,
      end: new Date().toISOString(),
      user: environments[0]?.user ?? whoRuns(options.env ?? process.env),
      versions: { unwind: VERSION, pulumi, node: process.versions.node },
      environments,
      skipped: inOrder(skipped),
      blockers: fleet.blockers,
      warnings: fleet.warnings,
    };
  });
}

/**
 * The plans that {@link destroyFleet} would run with these options. Changes nothing.
 * @throws {@link UnwindError} as {@link destroyFleet} does.
 */
export const planFleet = (options: FleetOptions | ExpiryOptions): Promise<FleetPlan> =>
  withPlannedFleet({ ...options, dryRun: true }, (members, skipped, { blockers, warnings }) => ({
    version: 1,
    environments: members.map(({ execution }) => execution.planned.plan),
    skipped: inOrder(skipped),
    blockers,
    warnings,
  }));

type Skipped = FleetPlan["skipped"][number];

const inOrder = (skipped: readonly Skipped[]): Skipped[] =>
  skipped.toSorted((a, b) => naturalOrder(a.environment, b.environment));

async function withPlannedFleet<T>(
  given: FleetOptions | ExpiryOptions,
  work: (members: Member[], skipped: Skipped[], fleet: FleetRuns) => T | Promise<T>,
): Promise<T> {
  const warnings = checkOptionNames(given, "fleet");
  const { stacks, expired = false } = given;
  const config = validateConfig(given.config);
  const { concurrency } = limitsOf({ ...given, confirm: undefined });
  const olderThan = durationOption("olderThan", given.olderThan, 0);
  if (stacks === undefined && !expired) {
    throw usageError("stack", "no stack is named", "Give names or globs, or add --expired.");
  }
  if ("remote" in given && given.remote) {
    const cause = "it can't be honoured for a fleet: a Deployment runs one stack";
    throw usageError("remote", cause, "Start one per environment.");
  }

  return FleetRuns.with({ ...given, config, confirm: undefined }, async (fleet) => {
    const expiring = Object.entries(config.environments ?? {}).flatMap(([key, { ttl }]) => (ttl ? [key] : []));
    fleet.warnings.push(...warnings);
    if (expired && expiring.length === 0)
      fleet.warnings.push("no key of `environments` has a `ttl`, so nothing expires");
    const found = await (stacks === undefined ? fleet.findByKeys(expiring) : fleet.find(stacks));
    // A sweep never takes what is protected. Only a name that is typed out, without `expired`, is no part of one.
    const isSwept = (name: string): boolean => expired || !stacks?.some((it) => it.trim() === name);

    const skipped: Skipped[] = [];
    for (const environment of found) {
      if (isSwept(environment) && settingsOf(config, environment).protect) {
        skipped.push({ environment, reason: "protected" });
      } else await fleet.attempt(environment, async () => [await fleet.open(environment)]);
    }
    const rules = { olderThan, expired, sharedWith: sharedStacks(config, found), cache: new StateCache() };
    const members = await pLimit(concurrency).map(fleet.runs, (run) =>
      fleet.attempt(run.environment, async () => {
        const member = await planMember(run, { ...rules, isSwept: isSwept(run.environment) });
        if (typeof member !== "string") return [member];
        if (member) skipped.push({ environment: run.environment, reason: member });
        await run.release();
        return [];
      }),
    );
    return work(members.flat(), skipped, fleet);
  });
}

/** Resolves to the report, or to why the environment is skipped after all. */
async function runMember({ execution, age }: Member, slots: LimitFunction): Promise<Report | string> {
  const { run, planned } = execution;
  await execution.openTunnels();
  // The check takes a slot and hands it to the first step, so that no wait comes between the two.
  const freeSlot = await new Promise<() => void>((taken) => void slots(() => new Promise<void>((free) => taken(free))));
  const start = new Date().toISOString();
  try {
    // A run that has been stopped starts no step, and still gets its report.
    const reason = await whyNoLongerDue(run, planned, age).catch((error: unknown) => {
      if (!run.signal.aborted) throw error;
    });
    if (reason) return reason;
    let steps = 0;
    await execution.runSteps((work) => (steps++ === 0 ? work().finally(freeSlot) : slots(work)));
  } catch (error) {
    execution.fail(error);
  } finally {
    freeSlot();
  }
  await execution.removeStacks();
  return { ...(await execution.conclude()), start };
}
