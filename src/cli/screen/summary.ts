import { formatDuration } from "../../core/time/duration.js";
import type { ComponentReport, Outcome, Report } from "../../core/report/report.js";
import { countsOf, conclusionOf } from "../../formats/conclusion.js";
import { plain, type Colors } from "../output.js";
import { blockersText } from "./plan.js";
import { indent, diagnosticLines, widest } from "./diagnostics.js";

const TIMELINE = 24;

const TINT: Readonly<Record<Outcome, "green" | "yellow" | "red" | "dim">> = {
  destroyed: "green",
  deployed: "green",
  forgotten: "yellow",
  failed: "red",
  blocked: "red",
  absent: "dim",
  kept: "dim",
  planned: "dim",
};

export function summaryText(report: Report, colors: Colors): string {
  const { components } = report;
  const times = components.flatMap(({ start, end }) => (start && end ? [Date.parse(start), Date.parse(end)] : []));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const column = (time: string): number => Math.round(((Date.parse(time) - first) / (last - first || 1)) * TIMELINE);
  const timeline = ({ start, end, outcome }: ComponentReport): string => {
    if (!start || !end) return "";
    const from = Math.min(column(start), TIMELINE - 1);
    const width = Math.max(column(end) - from, 1);
    const bar = colors[TINT[outcome]]("█".repeat(width));
    const took = formatDuration(Date.parse(end) - Date.parse(start)).padStart(6);
    return `${colors.dim("·".repeat(from))}${bar}${colors.dim("·".repeat(TIMELINE - from - width))} ${took}  `;
  };

  const width = widest(components.map(({ id }) => id));
  const rows = components.flatMap((component) => {
    const { id, outcome, stack, reason, evidence, backups, start } = component;
    const says =
      outcome === "absent" ? `${stack}: ${reason}` : [countsOf(component), reason].filter(Boolean).join("; ");
    const details = [
      // What wasn't tried has nothing to add to the plan above.
      ...(start ? diagnosticLines(component, colors) : []),
      ...(outcome === "forgotten" ? evidence.map((text) => `${colors.dim("evidence:")} ${plain(text)}`) : []),
      ...(outcome === "destroyed" ? [] : backups.map((path) => `${colors.dim("backup:")} ${path}`)),
    ];
    return [
      `  ${id.padEnd(width)}  ${colors[TINT[outcome]](outcome.padEnd(9))}  ${timeline(component)}${says}`,
      ...indent(details, 4),
    ];
  });
  const conclusion = colors[report.exitCode === 0 ? "green" : "red"](colors.bold(conclusionOf(report)));
  return [rows, blockersText(report, colors), [conclusion]]
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
}
