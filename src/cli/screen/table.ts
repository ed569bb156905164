import { stripVTControlCharacters } from "node:util";
import type { Colors } from "../output.js";

const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;

/** Aligned columns under a dim heading. Cells may be coloured. */
export function tableLines(heading: readonly string[], rows: readonly string[][], colors: Colors): string[] {
  const all = [heading.map(colors.dim), ...rows];
  const widths = heading.map((_, column) => all.reduce((most, row) => Math.max(most, widthOf(row[column])), 0));
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return all.map((row) => row.map(pad).join("  ").trimEnd());
}
