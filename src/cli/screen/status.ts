import type { Status } from "../../actions/status.js";
import { formatDuration } from "../../core/time/duration.js";
import { pluralize } from "../../core/text.js";
import { blockerLines, type Colors } from "../output.js";
import { endpointLines, indent, diagnosticLines, widest } from "./diagnostics.js";

export function statusText({ components }: Status, colors: Colors, now: number): string {
  const [ids, stacks] = [widest(components.map(({ id }) => id)), widest(components.map(({ stack }) => stack))];
  const rows = components.flatMap((component) => {
    const { id, stack, state, resources, lastUpdate: last, blockers } = component;
    const holds = state === "live" ? colors.green(pluralize(resources, "resource")) : state;
    const update = last
      ? colors.dim(`  ${last.kind} ${last.result} ${formatDuration(now - Date.parse(last.time))} ago`)
      : "";
    const details = [
      ...endpointLines(component, colors),
      ...diagnosticLines(component, colors),
      ...blockers.flatMap((blocker) => blockerLines(blocker, colors)),
    ];
    return [
      `${colors.bold(id.padEnd(ids))}  ${colors.dim(stack.padEnd(stacks))}  ${holds}${update}`,
      ...indent(details, 2),
    ];
  });
  return rows.join("\n");
}
