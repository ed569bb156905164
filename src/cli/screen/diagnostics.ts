import type { PlannedComponent, Diagnostics } from "../../core/plan/plan.js";
import { diagnosticRows } from "../../formats/diagnostics.js";
import { plain, type Colors } from "../output.js";

const CAUTIONS = new Set(["forced", "warning", "possible leak", "lost"]);

/** All but the blockers. */
export const diagnosticLines = (diagnostics: Diagnostics, colors: Colors): string[] =>
  diagnosticRows(diagnostics).map(
    ([label, text]) => `${(CAUTIONS.has(label) ? colors.yellow : colors.dim)(`${label}:`)} ${plain(text)}`,
  );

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
