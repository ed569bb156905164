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
  options: ScheduleOptions<T>,
): Promise<Map<string, StepResult>> {
  const results = new Map<string, StepResult>();
  /** For each step, the failure at or before it. */
  const failures = new Map<string, Step>();

  for (const stage of [...new Set(steps.map(({ stage }) => stage))].sort((a, b) => a - b)) {
    const run = options.beginStage(stage);
    const waiting = new Set(steps.filter((step) => step.stage === stage));
    const running = new Set<Promise<void>>();
    const start = (step: T): void => {
      const work: Promise<void> = run(step)
        .then(
          () => results.set(step.id, { status: "done" }),
          (error: unknown) => failures.set(step.id, step) && results.set(step.id, { status: "failed", error }),
        )
        .then(() => void running.delete(work));
      running.add(work);
    };

    while (waiting.size > 0 || running.size > 0) {
      const before = waiting.size;
      for (const step of waiting) {
        if (!step.after.every((id) => results.has(id))) continue;
        const by = step.after.map((id) => failures.get(id)).find((failure) => failure !== undefined);
        if (by) failures.set(step.id, by);
        // What a failed destroy leaves behind is most worth verifying.
        const goesOn = !by || (step.kind === "verify" && by.component === step.component && by.kind === "destroy");
        if (!goesOn || options.signal.aborted) results.set(step.id, { status: "blocked", by });
        else if (running.size < options.concurrency) start(step);
        else continue;
        waiting.delete(step);
      }
      if (running.size > 0) await Promise.race(running);
      else if (waiting.size === before) throw new Error(`The plan's stage ${stage} has steps that wait on each other.`);
    }
  }
  return results;
}
