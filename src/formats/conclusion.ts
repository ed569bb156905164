/** A report in words. */
import { formatDuration } from "../core/time/duration.js";
import { allBlockers } from "../core/plan/plan.js";
import { describeChanges } from "../core/plan/changes.js";
import type { ComponentReport, Report, RunOrigin } from "../core/report/report.js";
import { formatTime, pluralize } from "../core/text.js";

/** The JSON report has every value whole. */
const LONGEST_OUTPUT = 300;

export function countsOf({ outcome, counts, removed, verified, changes }: ComponentReport): string {
  const { deleted, forgotten, left } = counts;
  if (changes)
    return `${describeChanges(changes, outcome === "planned" || outcome === "blocked")}; ${pluralize(left, "resource")} now`;
  if (["deployed", "kept", "planned", "blocked"].includes(outcome)) return pluralize(left, "resource");
  const parts = [deleted && `${deleted} deleted`, forgotten && `${forgotten} forgotten`, left && `${left} left`];
  const checks = [
    verified?.gone && `${verified.gone} confirmed gone`,
    verified?.retained && `${verified.retained} confirmed retained`,
    verified?.unchecked && `${verified.unchecked} not checked`,
  ];
  return [[...parts, removed && "stack removed"], checks]
    .map((words) => words.filter(Boolean).join(", "))
    .filter(Boolean)
    .join("; ");
}

/** When it ran, by whom, and with which versions. */
export function originOf({ start, user, versions }: RunOrigin & { readonly start?: string }): string {
  const { unwind, pulumi, node } = versions ?? {};
  const tools = [unwind && `unwind ${unwind}`, pulumi && `Pulumi ${pulumi}`, node && `Node ${node}`].filter(Boolean);
  const who = user ? ` by ${user}` : "";
  return start ? `Started ${formatTime(start)}${who}${tools.length > 0 ? `, with ${tools.join(", ")}` : ""}.` : "";
}

/** A deploy's outputs as names and one-line values. */
export const outputRows = ({ outputs = {} }: ComponentReport): [string, string][] =>
  Object.entries(outputs).map(([name, value]) => {
    const text = typeof value === "string" && !value.includes("\n") ? value : String(JSON.stringify(value));
    return [name, text.length > LONGEST_OUTPUT ? `${text.slice(0, LONGEST_OUTPUT)}…` : text];
  });

export function conclusionOf(report: Report): string {
  const { environment, operation, backend, components, dryRun, result } = report;
  const took = formatDuration(Date.parse(report.end) - Date.parse(report.start));
  const again = "Running the command again goes on from here.";
  switch (result) {
    case "refused":
      return `${dryRun ? `A ${operation} of ${environment} would be refused` : "Refused"}. Nothing was changed.`;
    case "failed":
      if (
        allBlockers(report).every(({ code }) => code === "retained-lost") &&
        report.steps.every(({ status }) => status === "done")
      ) {
        return `The stacks of ${environment} are gone, but so is something above that was to be retained.`;
      }
      return `The ${operation} of ${environment} failed after ${took}. ${again}`;
    case "leaked":
      return `The stacks of ${environment} are gone, but the leaks above may still exist, and be billed.`;
    case "cancelled":
      return report.steps.some(({ start }) => start)
        ? `Cancelled after ${took}. ${again}`
        : "Cancelled. Nothing was changed.";
    case "timed-out":
      return `Out of time after ${took}. ${again}`;
    case "succeeded":
      if (report.steps.length === 0) {
        const allMissing = components.every(({ reason }) => reason === "no such stack");
        return `Nothing to ${operation} in ${backend}.${allMissing ? " If you expected something, check those names." : ""}`;
      }
      if (dryRun) return "Nothing blocks it. This was a dry run, so nothing was changed.";
      if (operation === "deploy") return `Deployed ${environment} in ${took}.`;
      return `Destroyed ${environment} in ${took}${components.some(({ outcome }) => outcome === "kept") ? ", but for what is kept" : ""}.`;
  }
}
