import type { Plan } from "../core/plan/plan.js";
import type { Report } from "../core/report/report.js";
import { prepareExecution } from "../run/execution.js";
import type { DestroyOptions } from "../config/options.js";
import { planDestroy } from "../inspect/plan-destroy.js";
import { Run } from "../run/run.js";

/**
 * Tears an environment down in reverse dependency order, from its stacks' state alone. Every stack is inspected
 * before any is touched, and running it again goes on from what is left.
 * @returns the report, also of a teardown that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export const destroy = (options: DestroyOptions): Promise<Report> =>
  Run.with(options, async (run) => {
    const execution = await prepareExecution(run, "destroy", planDestroy);
    execution.announce();
    if (await execution.confirm()) {
      await execution.runSteps();
      await execution.removeStacks();
    }
    return execution.conclude();
  });

/**
 * The plan that {@link destroy} would run with these options, and all that would block it. Changes nothing.
 * @throws {@link UnwindError} as {@link destroy} does.
 */
export const plan = (options: DestroyOptions): Promise<Plan> =>
  Run.with(
    { ...options, dryRun: true },
    async (run) => (await prepareExecution(run, "destroy", planDestroy)).planned.plan,
  );
