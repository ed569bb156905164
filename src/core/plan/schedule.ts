/**
 * The one scheduler, for deploy and destroy. Stages run in turn. Within one, a step starts when all that it comes
 * `after` has succeeded, and is blocked when any of that has failed; other work goes on. Work that has started always
 * ends before the schedule does. Ties go to the earlier line of the plan.
 */
import type { Step } from "./plan.js";

export type StepResult =
  | { readonly status: "done" }
  | { readonly status: "failed"; readonly error: unknown }
  /** `by` is the step whose failure is the root cause; there is none when the run was stopped. */
  | { readonly status: "blocked"; readonly by?: Step };

export interface ScheduleOptions<T extends Step> {
  readonly concurrency: number;
  /** Once aborted, nothing more starts. */
  readonly signal: AbortSignal;
  /** Called as a stage begins, and returns what runs its steps. */
  readonly beginStage: (stage: number) => (step: T) => Promise<void>;
}

export async function schedule<T extends Step>(
  steps: readonly T[],
  how: ScheduleOptions<T>,
): Promise<Map<string, StepResult>> {
  const endings = new Map<string, StepResult>();
  /** For each step, the failure at or before it. */
  const faults = new Map<string, Step>();

  for (const stage of [...new Set(steps.map(({ stage }) => stage))].sort((a, b) => a - b)) {
    const run = how.beginStage(stage);
    const waiting = new Set(steps.filter((step) => step.stage === stage));
    const running = new Set<Promise<void>>();
    const start = (step: T): void => {
      const work: Promise<void> = run(step)
        .then(
          () => endings.set(step.id, { status: "done" }),
          (error: unknown) => faults.set(step.id, step) && endings.set(step.id, { status: "failed", error }),
        )
        .then(() => void running.delete(work));
      running.add(work);
    };

    while (waiting.size > 0 || running.size > 0) {
      const before = waiting.size;
      for (const step of waiting) {
        if (!step.after.every((id) => endings.has(id))) continue;
        const by = step.after.map((id) => faults.get(id)).find((fault) => fault !== undefined);
        if (by) faults.set(step.id, by);
        // What a failed destroy leaves behind is most worth verifying.
        const goesOn = !by || (step.kind === "verify" && by.component === step.component && by.kind === "destroy");
        if (!goesOn || how.signal.aborted) endings.set(step.id, { status: "blocked", by });
        else if (running.size < how.concurrency) start(step);
        else continue;
        waiting.delete(step);
      }
      if (running.size > 0) await Promise.race(running);
      else if (waiting.size === before) throw new Error(`The plan's stage ${stage} has steps that wait on each other.`);
    }
  }
  return endings;
}
