/** `unwind destroy` for several environments. */
import { destroyFleet, type FleetOptions, type FleetReport } from "../actions/fleet.js";
import type { Plan } from "../core/plan/plan.js";
import { pluralize } from "../core/text.js";
import { fleetMarkdown } from "../formats/markdown.js";
import { fleetConclusion } from "../formats/conclusion.js";
import { confirmByTyping } from "./confirm.js";
import { blockerLines, colorsFor, printJson, printProgress, printResult, type Colors } from "./output.js";
import { summaryText } from "./screen/summary.js";
import { inSession, knownOptions, writeReportFile } from "./session.js";

interface Args extends Omit<FleetOptions, "config"> {
  readonly config?: string;
  readonly yes?: boolean;
  readonly json?: boolean;
  readonly report?: string;
}

/** Resolves to the exit code. */
export async function sweep(args: Args): Promise<number> {
  const report = await inSession({ config: args.config, showPlan: true, fleet: true }, (session) => {
    const confirm = (plans: readonly Plan[]): Promise<boolean> => {
      for (const { environment, components } of plans) {
        const resources = components.reduce((sum, it) => sum + (it.intent === "destroy" ? it.resources : 0), 0);
        printProgress(`  ${environment}: ${pluralize(resources, "resource")}`);
      }
      return confirmByTyping(
        "This destroys the environments above.",
        pluralize(plans.length, "environment"),
        session.signal,
      );
    };
    return destroyFleet(knownOptions({ ...args, ...session, confirm: args.yes ? undefined : confirm }, "fleet"));
  });
  if (args.json) printJson(report);
  else printResult(fleetText(report, colorsFor(process.stdout)));
  await writeReportFile(args.report, report, () => fleetMarkdown(report));
  return report.exitCode;
}

function fleetText(report: FleetReport, colors: Colors): string {
  const blocks = [
    ...report.environments.map((it) => `${colors.bold(it.environment)}\n${summaryText(it, colors)}`),
    report.skipped.map(({ environment, reason }) => `Skipped ${environment}: ${reason}`).join("\n"),
    report.blockers.flatMap((blocker) => blockerLines(blocker, colors)).join("\n"),
    colors.bold(fleetConclusion(report)),
  ];
  return blocks.filter(Boolean).join("\n\n");
}
