/** Decides whether one environment of a fleet goes, and plans it if so. */
import { whyTooYoung } from "../core/fleet/age.js";
import { describeHold } from "../core/fleet/hold.js";
import { allBlockers } from "../core/plan/plan.js";
import { isLive } from "../core/state/inspected-stack.js";
import { shortName } from "../core/state/stack-names.js";
import type { sharedStacks } from "../inspect/fleet-names.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import { planDestroy } from "../inspect/plan-destroy.js";
import {
  agedStacks,
  exists,
  readHold,
  readLastUp,
  readStacks,
  sweepMustKeep,
  ttlOf,
  unsharedStacks,
  type MustKeep,
} from "../inspect/survey.js";
import type { StateCache } from "../inspect/unlisted-stacks.js";
import { prepareExecution, type Execution } from "./execution.js";
import type { Run } from "./run.js";

export interface Member {
  readonly execution: Execution;
  /** The least age that it may have, in milliseconds. */
  readonly age: number | undefined;
  /** When its own preflight ran. */
  readonly planning: { readonly start: string; readonly end: string };
}

interface Rules {
  /** A glob or a `ttl` has found it, rather than its name. */
  readonly isSwept: boolean;
  readonly olderThan: number | undefined;
  readonly expired: boolean;
  readonly sharedWith: ReturnType<typeof sharedStacks>;
  readonly cache: StateCache;
}

/**
 * Resolves to text for an environment that is skipped: the reason. That is empty for one that is left out without a
 * word, since a glob meets many that were emptied long ago.
 */
export async function planMember(run: Run, rules: Rules): Promise<Member | string> {
  const { isSwept, olderThan, expired, sharedWith, cache } = rules;
  const start = new Date().toISOString();
  const ttl = expired ? await ttlOf(run) : undefined;
  if (expired && ttl === undefined)
    return run.settings.ttl ? "the key with its ttl has another backend" : "it has no ttl";
  const age = expired ? Math.max(ttl ?? 0, olderThan ?? 0) : olderThan;
  const mustKeep: MustKeep = isSwept
    ? sweepMustKeep(run, sharedWith)
    : ({ component }) => sharedWith(run.environment, component);

  const checked = new Set<string>();
  const checkAge = async (stacks: readonly OpenedStack[]): Promise<string | undefined> => {
    if (age === undefined || stacks.every(({ id }) => checked.has(id))) return undefined;
    stacks.forEach(({ id }) => checked.add(id));
    return whyTooYoung(await readLastUp(stacks, run.signal), age, Date.now());
  };
  const filter = async (): Promise<string | undefined> => {
    const stacks = await readStacks(run, isSwept);
    const own = unsharedStacks(run, stacks.filter(exists));
    if (expired && own.length === 0) return "";
    const hold = own.some(isLive) || run.options.remove ? await readHold(run, stacks) : undefined;
    if (hold) return describeHold(hold);
    return age === undefined ? undefined : checkAge(agedStacks(run, stacks, mustKeep));
  };
  // A run that has been stopped goes on to its plan, which says so.
  let reason = await filter().catch(async (error: Error) => {
    // This fails as a preflight does, so that the environment's hooks hear of it.
    if (!run.signal.aborted) await prepareExecution(run, "destroy", () => Promise.reject(error));
    return undefined;
  });
  if (reason !== undefined) return reason;

  // The probes may show that more stacks go than the states did.
  const isDue = async (going: readonly OpenedStack[], removable: readonly OpenedStack[]): Promise<boolean> =>
    !(reason = await checkAge(going.length > 0 ? going : removable));
  const execution = await prepareExecution(run, "destroy", () =>
    planDestroy(run, { cache, mustKeep, isDue: age === undefined ? undefined : isDue }),
  );
  reason = run.signal.aborted ? undefined : (reason ?? (isSwept ? whyPassedOver(execution) : undefined));
  return reason ?? { execution: execution.announce(), age, planning: { start, end: new Date().toISOString() } };
}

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
