import { formatDuration } from "../../core/time/duration.js";
import type { ComponentReport, Outcome, Report } from "../../core/report/report.js";
import { countsOf, conclusionOf, outputRows } from "../../formats/conclusion.js";
import { failedSteps } from "../../formats/diagnostics.js";
import { plain, type Colors } from "../output.js";
import { blockersText } from "./plan.js";
import { indent, diagnosticLines, widest } from "./diagnostics.js";
import { Shown } from "./shown.js";

const TIMELINE = 24;
/** Of a failed step's output. The report has more, and the log has all. */
const LAST_LINES = 10;

const TINT: Readonly<Record<Outcome, "green" | "yellow" | "red" | "dim">> = {
  destroyed: "green",
  deployed: "green",
  forgotten: "yellow",
  failed: "red",
  cancelled: "yellow",
  blocked: "red",
  absent: "dim",
  kept: "dim",
  planned: "dim",
};

export function summaryText(report: Report, colors: Colors, shown = new Shown()): string {
  const { components } = report;
  // A warning is printed once. The rest comes again for a component that was tried, as part of its outcome.
  const diagnostics = (component?: ComponentReport): string[] =>
    diagnosticLines(component ?? report, colors, (label, text) => {
      const unseen = shown.take(shown.nameOf(report.environment, component?.id), label, text);
      return component?.start && label !== "warning" ? text : unseen;
    });
  const output = (component?: string): string[] =>
    failedSteps(report, component).flatMap(({ tail = [], log }) => [
      ...tail.slice(-LAST_LINES).map((line) => `${colors.dim("│")} ${plain(line)}`),
      ...(log ? [`${colors.dim("log:")} ${log}`] : []),
    ]);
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
    const { id, outcome, stack, reason, evidence, backups } = component;
    const says =
      outcome === "absent" ? `${stack}: ${reason}` : [countsOf(component), reason].filter(Boolean).join("; ");
    const details = [
      ...diagnostics(component),
      ...outputRows(component).map(([name, value]) => `${colors.dim(`${plain(name)}:`)} ${plain(value)}`),
      ...output(id),
      ...(outcome === "forgotten" ? evidence.map((text) => `${colors.dim("evidence:")} ${plain(text)}`) : []),
      ...(outcome === "destroyed" ? [] : backups.map((path) => `${colors.dim("backup:")} ${path}`)),
    ];
    return [
      `  ${id.padEnd(width)}  ${colors[TINT[outcome]](outcome.padEnd(9))}  ${timeline(component)}${plain(says)}`,
      ...indent(details, 4),
    ];
  });
  const conclusion = colors[report.exitCode === 0 ? "green" : "red"](colors.bold(conclusionOf(report)));
  return [rows, [...diagnostics(), ...output()], blockersText(report, colors), [conclusion]]
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
}
