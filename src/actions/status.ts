import pLimit from "p-limit";
import { validateConfig } from "../config/validate.js";
import type { Blocker } from "../core/errors.js";
import { cancelled } from "../core/time/deadline.js";
import { endpointsOf, isLive } from "../core/state/inspected-stack.js";
import type { PlannedComponent, Diagnostics } from "../core/plan/plan.js";
import { checkState } from "../core/plan/state-checks.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { isCounted, resourcesOf } from "../core/state/state.js";
import { failedCheck, inspectStacks, viewOf, type OpenedStack } from "../inspect/inspect-stacks.js";
import { backendsOf, locateStacks } from "../inspect/locate-stacks.js";
import type { CommonOptions } from "../config/options.js";
import type { With } from "../inspect/context.js";
import { nearEnvironment } from "../inspect/missing-stacks.js";
import { FleetRuns } from "../run/fleet-runs.js";
import { Run } from "../run/run.js";

/** One stack as it is now. `blockers` are those that it shows by itself; `plan` finds all. */
export interface ComponentStatus
  extends Diagnostics, Pick<PlannedComponent, "id" | "name" | "stack" | "resources" | "endpoints"> {
  readonly state: "live" | "empty" | "missing" | "unreadable";
  readonly lastUpdate?: { readonly kind: string; readonly result: string; readonly time: string };
}

export interface Status {
  readonly version: 1;
  readonly environment: string;
  readonly backend: string;
  readonly components: readonly ComponentStatus[];
  /** About the options that the call was given, and a name that matches nothing. */
  readonly warnings?: readonly string[];
}

export interface FleetStatus {
  readonly version: 1;
  /** In natural order. */
  readonly environments: readonly Status[];
  /** Why some environments couldn't be inspected. */
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
}

const AT_ONCE = 8;

/**
 * What an environment holds now, whether its endpoints answer, and what its clusters have left behind. Changes nothing.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export const status = (options: CommonOptions): Promise<Status> => Run.with(options, environmentStatus);

/**
 * The {@link status} of each environment that these names and globs stand for, protected and held ones included.
 * @throws {@link UnwindError} as {@link status} does.
 */
export async function statusFleet(
  options: Omit<CommonOptions, "stack"> & { readonly stacks: readonly string[] },
): Promise<FleetStatus> {
  return FleetRuns.with({ ...options, config: validateConfig(options.config) }, async (fleet) => {
    const found = await pLimit(AT_ONCE).map(await fleet.find(options.stacks), (name) =>
      fleet.attempt(name, async () => {
        const run = await fleet.open(name);
        return [await environmentStatus(run).finally(() => run.close())];
      }),
    );
    if (options.signal?.aborted) throw cancelled();
    return { version: 1, environments: found.flat(), blockers: fleet.blockers, warnings: fleet.warnings };
  });
}

async function environmentStatus(run: Run): Promise<Status> {
  const located = await locateStacks(run);
  const backend = backendsOf(located);
  run.emit({ type: "start", operation: "status", backend });
  const stacks = await inspectStacks(run, located, { probe: true, wait: false });
  const components = await Promise.all(stacks.map((stack) => statusOf(run, stack)));
  const warnings = [...run.warnings, ...(await nearEnvironment(run, stacks))];
  return { version: 1, environment: run.environment, backend, components, warnings };
}

async function statusOf(
  run: With<"signal" | "redactor" | "options" | "contextFor">,
  stack: OpenedStack,
): Promise<ComponentStatus> {
  const { id, component, handle, state, facts } = stack;
  const surveys = facts.map(
    async ({ provider }) =>
      (await provider
        .survey?.(viewOf(stack), run.contextFor(component))
        .catch((error) => failedCheck(run, provider, error))) ?? {},
  );
  const [[update], ...surveyed] = await Promise.all([
    state ? handle.history(run.signal).catch(() => []) : [],
    ...surveys,
  ]);
  const own = checkState(stack, { runProgram: true, now: Date.now() });
  return {
    id,
    name: component,
    stack: handle.fullName,
    state: stack.unreadable ? "unreadable" : isLive(stack) ? "live" : state ? "empty" : "missing",
    resources: resourcesOf(state).filter(isCounted).length,
    lastUpdate: update && { kind: update.kind, result: update.result, time: update.startTime },
    endpoints: endpointsOf(stack).map(({ url, detail, status }) => ({ url, detail, status })),
    ...mergeFindings([stack.findings, own, ...facts.map(({ facts }) => facts), ...surveyed]),
  };
}
