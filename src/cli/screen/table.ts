import { stripVTControlCharacters } from "node:util";
import wrapAnsi from "wrap-ansi";
import { columnsOf, type Colors } from "../output.js";

const NARROWEST_COLUMN = 24;

const widthOf = (cell = ""): number => stripVTControlCharacters(cell).length;

/** Aligned columns under a dim heading. Cells may be coloured, and the last column wraps within itself. */
export function tableLines(heading: readonly string[], rows: readonly string[][], colors: Colors): string[] {
  const all = [heading.map(colors.dim), ...rows];
  const widths = heading.map((_, column) => all.reduce((most, row) => Math.max(most, widthOf(row[column])), 0));
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  const margin = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = columnsOf(process.stdout) - margin;
  return all.flatMap((row) => {
    const last = row.at(-1) ?? "";
    const wraps = widthOf(last) > room && room >= NARROWEST_COLUMN;
    const [first = "", ...rest] = wraps ? wrapAnsi(last, room).split("\n") : [last];
    return [[...row.slice(0, -1).map(pad), first].join("  ").trimEnd(), ...rest.map((it) => " ".repeat(margin) + it)];
  });
}
