import type { FleetStatus, Status } from "../../actions/status.js";
import { formatDuration } from "../../core/time/duration.js";
import { pluralize } from "../../core/text.js";
import { blockerLines, plain, type Colors } from "../output.js";
import { endpointLines, indent, diagnosticLines, fleetFindings, widest } from "./diagnostics.js";

export function statusText({ components, warnings = [] }: Status, colors: Colors, now: number): string {
  const [ids, stacks] = [widest(components.map(({ id }) => id)), widest(components.map(({ stack }) => stack))];
  const rows = components.flatMap((component) => {
    const { id, name, stack, state, resources, lastUpdate: last, blockers } = component;
    const holds = state === "live" ? colors.green(pluralize(resources, "resource")) : state;
    const update = last
      ? colors.dim(`  ${last.kind} ${last.result} ${formatDuration(now - Date.parse(last.time))} ago`)
      : "";
    const details = [
      ...endpointLines(component, colors),
      ...diagnosticLines(component, colors),
      ...blockers.flatMap((blocker) => blockerLines(blocker, colors, name)),
    ];
    return [
      `${colors.bold(id.padEnd(ids))}  ${colors.dim(stack.padEnd(stacks))}  ${holds}${update}`,
      ...indent(details, 2),
    ];
  });
  return [...rows, ...warnings.map((text) => `${colors.yellow("warning:")} ${plain(text)}`)].join("\n");
}

export const fleetStatusText = (fleet: FleetStatus, colors: Colors, now: number): string =>
  [
    ...fleet.environments.map(
      (it) => `${colors.bold(it.environment)}\n${statusText(it, colors, now).replace(/^/gm, "  ")}`,
    ),
    fleetFindings(fleet, colors).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
