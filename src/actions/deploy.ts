import type { DeployOptions } from "../config/options.js";
import type { Report } from "../core/report/report.js";
import { planDeploy } from "../inspect/plan-deploy.js";
import { prepareExecution } from "../run/execution.js";
import { Run } from "../run/run.js";

/**
 * Brings an environment up in dependency order, creating the stacks that are missing.
 * @returns the report, also of a deploy that failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export const deploy = (options: DeployOptions): Promise<Report> =>
  Run.with(options, async (run) => {
    const execution = await prepareExecution(run, "deploy", planDeploy);
    execution.announce();
    if (await execution.confirm()) await execution.runSteps();
    return execution.conclude();
  });
