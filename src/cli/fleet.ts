/** `unwind destroy` for several environments. */
import { destroyFleet, type FleetOptions } from "../actions/fleet.js";
import type { Plan } from "../core/plan/plan.js";
import { pluralize } from "../core/text.js";
import { fleetMarkdown } from "../formats/markdown.js";
import { confirmByTyping } from "./confirm.js";
import { fleetOf } from "./flags.js";
import { colorsFor, printJson, printProgress, printResult } from "./output.js";
import { fleetText } from "./screen/fleet.js";
import { whatGoes } from "./screen/plan.js";
import { Shown } from "./screen/shown.js";
import { inSession, knownOptions, shownForResult, writeReportFile } from "./session.js";

interface Args extends Omit<FleetOptions, "config" | "stacks"> {
  readonly stack?: readonly string[];
  readonly config?: string;
  readonly yes?: boolean;
  readonly json?: boolean;
  readonly report?: string;
}

/** Resolves to the exit code. */
export async function sweep(args: Args): Promise<number> {
  const shown = new Shown(true);
  const report = await inSession({ config: args.config, showPlan: true, fleet: true, shown }, (session) => {
    const confirm = (plans: readonly Plan[]): Promise<boolean> => {
      for (const plan of plans) printProgress(`  ${plan.environment}: ${whatGoes(plan)}`);
      const count = pluralize(plans.length, "environment");
      return confirmByTyping(`This destroys the ${count} just listed.`, count, session.signal);
    };
    return destroyFleet(
      knownOptions({ ...args, ...session, ...fleetOf(args), confirm: args.yes ? undefined : confirm }, "fleet"),
    );
  });
  if (args.json) printJson(report);
  else printResult(fleetText(report, colorsFor(process.stdout), shownForResult(shown)));
  await writeReportFile(args.report, report, () => fleetMarkdown(report));
  return report.exitCode;
}
