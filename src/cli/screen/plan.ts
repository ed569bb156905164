import { allBlockers, type Plan, type PlannedComponent, type Diagnostics, type Step } from "../../core/plan/plan.js";
import { pluralize, truncateList } from "../../core/text.js";
import { blockerLines, plain, type Colors } from "../output.js";
import { endpointLines, indent, diagnosticLines } from "./diagnostics.js";
import { Shown } from "./shown.js";

/** The plan without its blockers. */
export function planText(plan: Plan, colors: Colors, shown = new Shown()): string {
  const diagnostics = (of: Diagnostics, id?: string): string[] =>
    diagnosticLines(of, colors, (label, text) => shown.take(shown.nameOf(plan.environment, id), label, text));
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
      ...diagnostics(component, component.id),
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
    lines.push(`  ${heading(component)}  ${component.reason}`, ...indent(diagnostics(component, component.id), 4));
  }
  const own = diagnostics(plan);
  return [...lines, ...(own.length > 0 ? ["", ...own] : []), ""].join("\n");
}

/** The plan, and then its blockers or that it has none. */
export function checkedPlanText(plan: Plan, colors: Colors, shown?: Shown): string {
  const conclusion = plan.steps.length > 0 ? "Nothing blocks this destroy." : "Nothing to destroy.";
  const end = allBlockers(plan).length > 0 ? blockersText(plan, colors) : [conclusion];
  return [planText(plan, colors, shown), ...end].join("\n");
}

/** What a destroy takes, for the question before it: `14 resources of apps, cluster`. */
export function whatGoes({ components, steps, environment }: Plan): string {
  const going = components.filter(({ intent }) => intent === "destroy");
  if (going.length === 0) return steps.length > 0 ? environment : `the empty stacks of ${environment}`;
  const resources = going.reduce((sum, it) => sum + it.resources, 0);
  return `${pluralize(resources, "resource")} of ${truncateList(
    going.map(({ id }) => id),
    6,
  )}`;
}

/** Every blocker at once, each with its next step. */
export function blockersText(
  whole: Diagnostics & { components: readonly (Diagnostics & { id: string; name: string })[] },
  colors: Colors,
): string[] {
  const groups = [{ id: "", name: undefined, blockers: whole.blockers }, ...whole.components].filter(
    ({ blockers }) => blockers.length > 0,
  );
  if (groups.length === 0) return [];
  return [
    colors.red(colors.bold(pluralize(groups.flatMap(({ blockers }) => blockers).length, "blocker"))),
    ...groups.flatMap(({ id, name, blockers }) => {
      const lines = blockers.flatMap((blocker) => blockerLines(blocker, colors, name));
      return id ? [`  ${colors.bold(id)}`, ...indent(lines, 4)] : indent(lines, 2);
    }),
  ];
}
