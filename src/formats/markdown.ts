/** A report for people, fit for a GitHub job summary. */
import { formatDuration } from "../core/time/duration.js";
import type { Diagnostics } from "../core/plan/plan.js";
import type { ComponentReport, Report } from "../core/report/report.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { timelineMermaid } from "./mermaid.js";
import { diagnosticRows } from "./diagnostics.js";
import { countsOf, fleetConclusion, conclusionOf, type Fleet } from "./conclusion.js";

/** Others' text stays text, on one line. */
const text = (raw: string): string =>
  raw.replace(/[\s\p{Cc}]+/gu, " ").replace(/[\\`*_[\]<>|&#~!$@]/g, (it) => `\\${it}`);

const bullets = (diagnostics: Diagnostics): string[] => [
  ...diagnostics.blockers.map(
    ({ code, object, cause, next }) => `- **${text(code)}**: ${text(object)}: ${text(cause)}\n  - Next: ${text(next)}`,
  ),
  ...diagnosticRows(diagnostics).map(([label, said]) => `- ${label}: ${text(said)}`),
];

function row(component: ComponentReport): string {
  const { stage, id, stack, outcome, reason, start, end } = component;
  const took = start && end ? formatDuration(Date.parse(end) - Date.parse(start)) : "";
  const says = [countsOf(component), reason].filter(Boolean).join("; ");
  return `| ${[String(stage ?? ""), id, stack, outcome, took, says].map(text).join(" | ")} |`;
}

export function reportMarkdown(report: Report): string {
  const { operation, environment, result, backend, components } = report;
  const timeline = timelineMermaid(report);
  const details = components.flatMap((component) => {
    const lines = [
      ...bullets(component),
      ...component.evidence.map((evidence) => `- evidence: ${text(evidence)}`),
      ...component.backups.map((backup) => `- backup: ${text(backup)}`),
      ...component.left.map((urn) => `- left: ${text(urn)}`),
    ];
    return lines.length > 0 ? [`### ${text(component.id)}`, lines.join("\n")] : [];
  });
  const table = ["| Stage | Component | Stack | Outcome | Time | Resources |", "|---|---|---|---|---|---|"];
  return [
    `## unwind ${operation} ${text(environment)}: ${result}`,
    `${text(conclusionOf(report))} Backend: ${text(backend)}`,
    [...table, ...components.map(row)].join("\n"),
    timeline && `\`\`\`mermaid\n${timeline}\n\`\`\``,
    bullets(report).join("\n"),
    ...details,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function fleetMarkdown(fleet: Fleet): string {
  const skipped = fleet.skipped.map(({ environment, reason }) => `- skipped ${text(environment)}: ${text(reason)}`);
  const lines = [...bullets(mergeFindings([fleet])), ...skipped];
  return [`# ${text(fleetConclusion(fleet))}`, lines.join("\n"), ...fleet.environments.map(reportMarkdown)]
    .filter(Boolean)
    .join("\n\n");
}
