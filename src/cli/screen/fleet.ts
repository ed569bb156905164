import type { FleetPlan, FleetReport } from "../../actions/fleet.js";
import { allBlockers } from "../../core/plan/plan.js";
import { pluralize } from "../../core/text.js";
import { fleetConclusion, fleetRows } from "../../formats/fleet.js";
import { originOf } from "../../formats/conclusion.js";
import { plain, type Colors } from "../output.js";
import { fleetFindings } from "./diagnostics.js";
import { checkedPlanText } from "./plan.js";
import { Shown } from "./shown.js";
import { summaryText } from "./summary.js";
import { tableLines } from "./table.js";

const joined = (blocks: readonly (string | undefined)[]): string => blocks.filter(Boolean).join("\n\n");

export function fleetText(report: FleetReport, colors: Colors, shown = new Shown(true)): string {
  const rows = fleetRows(report).map(({ environment, result, time, details, isBad }) => [
    colors.bold(environment),
    (isBad ? colors.red : result === "skipped" ? colors.dim : colors.green)(result),
    time,
    plain(details),
  ]);
  const origin = originOf(report);
  return joined([
    rows.length > 0 ? tableLines(["ENVIRONMENT", "RESULT", "TIME", "DETAILS"], rows, colors).join("\n") : "",
    ...report.environments.map((it) => `${colors.bold(it.environment)}\n${summaryText(it, colors, shown)}`),
    fleetFindings(report, colors).join("\n"),
    [colors.bold(fleetConclusion(report)), ...(origin ? [colors.dim(plain(origin))] : [])].join("\n"),
  ]);
}

export function fleetPlanText(fleet: FleetPlan, colors: Colors): string {
  const { environments, skipped } = fleet;
  const shown = new Shown(true);
  const refused = environments.filter((plan) => allBlockers(plan).length > 0).length;
  const tally = `${pluralize(environments.length - refused, "environment")} would be destroyed`;
  return joined([
    ...environments.map((plan) => `${colors.bold(plan.environment)}${checkedPlanText(plan, colors, shown)}`),
    skipped.map(({ environment, reason }) => plain(`Skipped ${environment}: ${reason}`)).join("\n"),
    fleetFindings(fleet, colors).join("\n"),
    colors.bold(refused > 0 ? `${tally}, and ${refused} refused.` : `${tally}.`),
  ]);
}
