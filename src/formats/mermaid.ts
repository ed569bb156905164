import type { Plan } from "../core/plan/plan.js";
import type { Report } from "../core/report/report.js";

/** As an entity, no character can end a label or start a directive. */
const label = (text: string): string => text.replace(/[^\w .,/()-]/gu, (it) => `#${it.codePointAt(0)};`);

/** Stages as boxes; an arrow runs from a component to what it depends on. */
export function planMermaid({ components, edges, steps }: Plan): string {
  const node = new Map(components.map(({ id }, index) => [id, `c${index}`]));
  const lines = ["flowchart TD"];
  for (const stage of new Set(components.map(({ stage }) => stage))) {
    lines.push(`  subgraph s${stage ?? 0}["${stage === undefined ? "Left alone" : `Stage ${stage}`}"]`);
    for (const { id, reason, blockers } of components.filter((component) => component.stage === stage)) {
      const titles = steps.filter(({ component }) => component === id).map(({ title }) => title);
      const text = [id, ...(reason ? [reason] : titles), ...blockers.map(({ code }) => `blocked (${code})`)];
      lines.push(`    ${node.get(id)}["${text.map(label).join("<br>")}"]`);
    }
    lines.push("  end");
  }
  const arrows = edges.map(({ from, to, source }) => `  ${node.get(from)} -->|"${label(source)}"| ${node.get(to)}`);
  return [...lines, ...arrows].join("\n");
}

/** The steps that ran, from zero. Undefined where none did. */
export function timelineMermaid({ steps, environment, start: began }: Report): string | undefined {
  // A Gantt line can't be quoted, so what could end a name is left out.
  const name = (text: string): string => text.replace(/[^\w .,/()-]+/gu, " ").trim();
  const at = (time: string): number => Date.parse(time) - Date.parse(began);
  const ran = steps.flatMap(({ start, end, ...step }) =>
    start && end ? [{ ...step, from: at(start), to: at(end) }] : [],
  );
  if (ran.length === 0) return undefined;
  const sections = [...new Set(ran.map(({ component }) => component))].flatMap((component) => [
    `  section ${name(component ?? environment)}`,
    ...ran
      .filter((step) => step.component === component)
      .map(({ title, status, from, to }) => {
        const [start, end] = [from, Math.max(to, from + 1)].map((time) => new Date(time).toISOString().slice(0, -1));
        return `    - ${name(title)} :${status === "failed" ? "crit" : "done"}, ${start}, ${end}`;
      }),
  ]);
  const head = ["gantt", "  dateFormat YYYY-MM-DDTHH:mm:ss.SSS", "  axisFormat %H:%M:%S", "  todayMarker off"];
  return [...head, ...sections].join("\n");
}
