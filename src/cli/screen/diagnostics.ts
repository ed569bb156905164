import type { Blocker } from "../../core/errors.js";
import type { PlannedComponent, Diagnostics } from "../../core/plan/plan.js";
import { diagnosticRows } from "../../formats/diagnostics.js";
import { blockerLines, plain, type Colors } from "../output.js";

const CAUTIONS = new Set(["forced", "warning", "possible leak", "lost"]);

/** All but the blockers. `rewrite` gives the text to print for each, or undefined to leave it out. */
export function diagnosticLines(
  diagnostics: Diagnostics,
  colors: Colors,
  rewrite = (_label: string, text: string): string | undefined => text,
): string[] {
  const lines = diagnosticRows(diagnostics).flatMap(([label, given]) => {
    const text = rewrite(label, given);
    return text === undefined
      ? []
      : `${(CAUTIONS.has(label) ? colors.yellow : colors.dim)(`${label}:`)} ${plain(text)}`;
  });
  return [...new Set(lines)];
}

/** What concerns a call on many environments as a whole. */
export const fleetFindings = (
  { warnings = [], blockers }: { readonly warnings?: readonly string[]; readonly blockers: readonly Blocker[] },
  colors: Colors,
): string[] => [
  ...warnings.map((text) => `${colors.yellow("warning:")} ${plain(text)}`),
  ...blockers.flatMap((blocker) => blockerLines(blocker, colors)),
];

export const endpointLines = ({ endpoints }: Pick<PlannedComponent, "endpoints">, colors: Colors): string[] => [
  ...new Set(
    endpoints.map(({ url, detail, status }) => {
      const line = plain(`${url}${detail ? ` (${detail})` : ""}`);
      return status === "alive" ? colors.dim(`at ${line}`) : colors.yellow(`at ${line}: ${status}`);
    }),
  ),
];

export const indent = (lines: readonly string[], by: number): string[] => lines.map((line) => " ".repeat(by) + line);

export const widest = (texts: readonly string[]): number =>
  texts.reduce((most, { length }) => Math.max(most, length), 0);
