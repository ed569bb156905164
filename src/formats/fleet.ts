/** A fleet's report in words. */
import type { Blocker } from "../core/errors.js";
import type { Report, RunOrigin } from "../core/report/report.js";
import { naturalOrder, pluralize } from "../core/text.js";
import { formatDuration } from "../core/time/duration.js";

/** What the formats need of a fleet's report. */
export interface Fleet extends RunOrigin {
  readonly start?: string;
  readonly environments: readonly Report[];
  readonly skipped: readonly { readonly environment: string; readonly reason: string }[];
  readonly blockers: readonly Blocker[];
  readonly warnings?: readonly string[];
}

export interface FleetRow {
  readonly environment: string;
  readonly result: string;
  readonly isBad: boolean;
  readonly time: string;
  readonly details: string;
}

const LONGEST_DETAILS = 200;

function resultWord({ result, dryRun, steps, components }: Report): string {
  if (result !== "succeeded") return result;
  if (steps.length === 0 && !components.some(({ removed }) => removed)) return "already empty";
  return dryRun ? "would be destroyed" : "destroyed";
}

/** The first line of the first blocker or leak, or else how much went. */
function detailsOf(report: Report): string {
  const { components, dryRun } = report;
  const [first, ...more] = [
    ...report.blockers.map(({ object, cause }) => `${object}: ${cause}`),
    ...components.flatMap(({ id, stack, blockers }) =>
      blockers.map(({ object, cause }) => `${object === stack ? id : object}: ${cause}`),
    ),
    ...(report.result === "leaked" ? components : []).flatMap(({ leaks }) =>
      leaks.map((it) => `${it.object}: ${it.reason}`),
    ),
  ];
  if (first === undefined) {
    const going = components.filter(({ stage }) => stage !== undefined);
    const count = going.reduce(
      (sum, { counts }) => sum + (dryRun ? counts.before : counts.deleted + counts.forgotten),
      0,
    );
    return going.length > 0 ? `${pluralize(count, "resource")} in ${pluralize(going.length, "stack")}` : "";
  }
  const [line = ""] = first.split("\n");
  const cut = line.length > LONGEST_DETAILS ? `${line.slice(0, LONGEST_DETAILS)}…` : line;
  return more.length > 0 ? `${cut} (and ${more.length} more)` : cut;
}

/** One for each environment, skipped or not, in natural order. */
export const fleetRows = ({ environments, skipped }: Fleet): FleetRow[] =>
  [
    ...environments.map((report) => ({
      environment: report.environment,
      result: resultWord(report),
      isBad: report.exitCode !== 0,
      time: formatDuration(Date.parse(report.end) - Date.parse(report.start)),
      details: detailsOf(report),
    })),
    ...skipped.map(({ environment, reason }) => ({
      environment,
      result: "skipped",
      isBad: false,
      time: "",
      details: reason,
    })),
  ].sort((a, b) => naturalOrder(a.environment, b.environment));

export function fleetConclusion({ environments, skipped, blockers }: Fleet): string {
  const all = [...environments.map(resultWord), ...blockers.map(() => "refused"), ...skipped.map(() => "skipped")];
  const tally = [...new Set(all)].map((word) => `${all.filter((it) => it === word).length} ${word}`);
  return all.length === 0
    ? "Nothing to do: no environment with anything in it matches."
    : `${pluralize(all.length, "environment")}: ${tally.join(", ")}.`;
}
