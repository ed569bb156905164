/** Which `onFailure` and `finally` hooks a report calls for. They are no part of the plan, as they follow its outcome. */
import type { Config, Hooks } from "../core/config.js";
import type { PlannedStep } from "../core/plan/plan.js";
import { hookDrafts } from "../core/plan/stages.js";
import { hasUnacceptedLeak, type Report } from "../core/report/report.js";

/** The run's own deadlines may have passed, so each of these hooks gets this long. */
export const CLOSING_HOOK_MS = 120_000;

export interface ClosingHook {
  readonly step: PlannedStep;
  /** The component's outcome, or the run's result. */
  readonly outcome: string;
}

/** The components' hooks come first, then the environment's. A component that the run had no work for gets none. */
export function closingHooks(report: Report, { components }: Config, environment: Hooks | undefined): ClosingHook[] {
  const owners = [
    ...report.components
      .filter(({ outcome }) => outcome !== "kept" && outcome !== "absent")
      .map((it) => ({
        component: it.id,
        hooks: components[it.name]?.hooks,
        outcome: it.outcome,
        hasFailed:
          ["failed", "cancelled", "blocked"].includes(it.outcome) || it.blockers.length > 0 || hasUnacceptedLeak(it),
      })),
    { component: undefined, hooks: environment, outcome: report.result, hasFailed: report.result !== "succeeded" },
  ];
  const stage = (report.steps.at(-1)?.stage ?? 0) + 1;
  return owners
    .flatMap(({ component, hooks, outcome, hasFailed }) =>
      [...(hasFailed ? hookDrafts(hooks, "onFailure") : []), ...hookDrafts(hooks, "finally")].map((draft) => ({
        draft: { ...draft, component, stage, after: [] },
        outcome,
      })),
    )
    .map(({ draft, outcome }, index) => ({ step: { ...draft, id: `closing-${index + 1}` }, outcome }));
}
