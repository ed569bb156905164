import { endpointsOf, isLive } from "../core/state/inspected-stack.js";
import type { PlannedComponent, Diagnostics } from "../core/plan/plan.js";
import { checkState } from "../core/plan/state-checks.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { isCounted, resourcesOf } from "../core/state/state.js";
import { failedCheck, inspectStacks, viewOf, type OpenedStack } from "../inspect/inspect-stacks.js";
import { backendsOf, locateStacks } from "../inspect/locate-stacks.js";
import type { CommonOptions } from "../config/options.js";
import type { With } from "../inspect/context.js";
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
  /** About the options that the call was given. */
  readonly warnings?: readonly string[];
}

/**
 * What an environment holds now, whether its endpoints answer, and what its clusters have left behind. Changes nothing.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export const status = (options: CommonOptions): Promise<Status> =>
  Run.with(options, async (run) => {
    const located = await locateStacks(run);
    const backend = backendsOf(located);
    run.emit({ type: "start", operation: "status", backend });
    const stacks = await inspectStacks(run, located, { probe: true, wait: false });
    const components = await Promise.all(stacks.map((stack) => statusOf(run, stack)));
    return { version: 1, environment: run.environment, backend, components, warnings: run.warnings };
  });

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
