import type { Plan, PlannedComponent, Diagnostics, Step } from "../../core/plan/plan.js";
import { pluralize } from "../../core/text.js";
import { blockerLines, plain, type Colors } from "../output.js";
import { endpointLines, indent, diagnosticLines } from "./diagnostics.js";

/** The plan without its blockers. */
export function planText(plan: Plan, colors: Colors): string {
  const stepLines = ({ title, details = [] }: Step): string[] => [
    `${colors.cyan("•")} ${plain(title)}`,
    ...details.map((detail) => colors.dim(`  ${plain(detail)}`)),
  ];
  const heading = ({ id, stack }: PlannedComponent): string => `${colors.bold(id)}  ${colors.dim(stack)}`;
  const facts = (component: PlannedComponent): string[] => {
    const edges = plan.edges.filter(({ from }) => from === component.id).map(({ to, source }) => `${to} (${source})`);
    return [
      ...(edges.length > 0 ? [colors.dim(plain(`on ${edges.join(", ")}`))] : []),
      ...endpointLines(component, colors),
      ...diagnosticLines(component, colors),
    ];
  };

  const lines: string[] = [];
  const stages = [...plan.steps, ...plan.components].flatMap(({ stage }) => stage ?? []);
  for (const stage of [...new Set(stages)].sort((a, b) => a - b)) {
    const steps = plan.steps.filter((step) => step.stage === stage);
    const own = steps.filter(({ component }) => component === undefined);
    lines.push("", ...(own.length > 0 ? ["Environment", ...indent(own.flatMap(stepLines), 4)] : [`Stage ${stage}`]));
    // A component comes again in a later stage where it is forgotten after its host.
    const present = plan.components.filter(
      (it) => it.stage === stage || steps.some(({ component }) => component === it.id),
    );
    for (const component of present.toSorted((a, b) => Number(a.stage !== stage) - Number(b.stage !== stage))) {
      const mine = steps.filter((step) => step.component === component.id).flatMap(stepLines);
      lines.push(
        `  ${heading(component)}`,
        ...indent([...(component.stage === stage ? facts(component) : []), ...mine], 4),
      );
    }
  }
  const idle = plan.components.filter(({ stage }) => stage === undefined);
  if (idle.length > 0) lines.push("", "Left alone");
  for (const component of idle) {
    lines.push(`  ${heading(component)}  ${component.reason}`, ...indent(diagnosticLines(component, colors), 4));
  }
  const own = diagnosticLines(plan, colors);
  return [...lines, ...(own.length > 0 ? ["", ...own] : []), ""].join("\n");
}

/** Every blocker at once, each with its next step. */
export function blockersText(
  whole: Diagnostics & { components: readonly (Diagnostics & { id: string })[] },
  colors: Colors,
): string[] {
  const groups = [{ id: "", blockers: whole.blockers }, ...whole.components].filter(
    ({ blockers }) => blockers.length > 0,
  );
  if (groups.length === 0) return [];
  return [
    colors.red(colors.bold(pluralize(groups.flatMap(({ blockers }) => blockers).length, "blocker"))),
    ...groups.flatMap(({ id, blockers }) => {
      const lines = blockers.flatMap((blocker) => blockerLines(blocker, colors));
      return id ? [`  ${colors.bold(id)}`, ...indent(lines, 4)] : indent(lines, 2);
    }),
  ];
}
