/** A report for people, fit for a GitHub job summary. */
import { stripVTControlCharacters } from "node:util";
import { formatDuration } from "../core/time/duration.js";
import type { Diagnostics } from "../core/plan/plan.js";
import type { ComponentReport, Report, StepReport } from "../core/report/report.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { timelineMermaid } from "./mermaid.js";
import { diagnosticRows, failedSteps, nextStep } from "./diagnostics.js";
import { conclusionOf, countsOf, originOf, outputRows } from "./conclusion.js";
import { fleetConclusion, fleetRows, type Fleet } from "./fleet.js";

/** Others' text stays text, on one line. */
const text = (raw: string): string =>
  raw.replace(/[\s\p{Cc}]+/gu, " ").replace(/[\\`*_[\]<>|&#~!$@]/g, (it) => `\\${it}`);

/** A fence that is longer than any run of backticks in the lines, which therefore can't end it. */
function codeBlock(lines: readonly string[]): string {
  const body = lines.map((line) => stripVTControlCharacters(line).replace(/[^\P{Cc}\t]/gu, " ")).join("\n");
  const fence = "`".repeat((body.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length + 1), 3));
  return `${fence}text\n${body}\n${fence}`;
}

const tableRow = (cells: readonly string[]): string => `| ${cells.map(text).join(" | ")} |`;

const table = (heading: readonly string[], rows: readonly string[][]): string =>
  [tableRow(heading), `|${"---|".repeat(heading.length)}`, ...rows.map(tableRow)].join("\n");

const stepOutput = ({ title, log, tail = [] }: StepReport): string[] => [
  `Output of "${text(title)}"${log ? `, whole in ${text(log)}` : ""}`,
  ...(tail.length > 0 ? [codeBlock(tail)] : []),
];

const bullets = (diagnostics: Diagnostics, component?: string): string[] => [
  ...diagnostics.blockers.map(
    (it) => `- **${text(it.code)}**: ${text(it.object)}: ${text(it.cause)}\n  - Next: ${text(nextStep(it, component))}`,
  ),
  ...diagnosticRows(diagnostics).map(([label, said]) => `- ${label}: ${text(said)}`),
];

function row(component: ComponentReport): string[] {
  const { stage, id, stack, outcome, reason, start, end } = component;
  const took = start && end ? formatDuration(Date.parse(end) - Date.parse(start)) : "";
  const says = [countsOf(component), reason].filter(Boolean).join("; ");
  return [String(stage ?? ""), id, stack, outcome, took, says];
}

export function reportMarkdown(report: Report): string {
  const { operation, environment, result, backend, components } = report;
  const timeline = timelineMermaid(report);
  const details = components.flatMap((component) => {
    const lines = [
      ...bullets(component, component.name),
      ...outputRows(component).map(([name, value]) => `- output ${text(name)}: ${text(value)}`),
      ...component.evidence.map((evidence) => `- evidence: ${text(evidence)}`),
      ...component.backups.map((backup) => `- backup: ${text(backup)}`),
      ...component.left.map((urn) => `- left: ${text(urn)}`),
    ];
    const blocks = [lines.join("\n"), ...failedSteps(report, component.id).flatMap(stepOutput)].filter(Boolean);
    return blocks.length > 0 ? [`### ${text(component.id)}`, ...blocks] : [];
  });
  return [
    `## unwind ${operation} ${text(environment)}: ${result}`,
    `${text(conclusionOf(report))} Backend: ${text(backend)}`,
    text(originOf(report)),
    table(["Stage", "Component", "Stack", "Outcome", "Time", "Resources"], components.map(row)),
    timeline && `\`\`\`mermaid\n${timeline}\n\`\`\``,
    bullets(report).join("\n"),
    ...failedSteps(report, undefined).flatMap(stepOutput),
    ...details,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function fleetMarkdown(fleet: Fleet): string {
  const rows = fleetRows(fleet).map(({ environment, result, time, details }) => [environment, result, time, details]);
  return [
    `# ${text(fleetConclusion(fleet))}`,
    rows.length > 0 && table(["Environment", "Result", "Time", "Details"], rows),
    text(originOf(fleet)),
    bullets(mergeFindings([fleet])).join("\n"),
    ...fleet.environments.map(reportMarkdown),
  ]
    .filter(Boolean)
    .join("\n\n");
}
