/** Progress goes to stderr, results to stdout. */
import { stripVTControlCharacters } from "node:util";
import picocolors from "picocolors";
import wrapAnsi from "wrap-ansi";
import { messageOf, UnwindError, type Blocker } from "../core/errors.js";
import { nextStep } from "../formats/diagnostics.js";

export type Colors = ReturnType<typeof picocolors.createColors>;

/** `isTTY` is undefined on a pipe or a file, and picocolors takes undefined for "decide yourself". */
export const isScreen = (stream: NodeJS.WriteStream): boolean =>
  stream.isTTY === true && process.env.TERM !== "dumb" && ["", "false", "0"].includes(process.env.CI ?? "");

export const colorsFor = (stream: NodeJS.WriteStream): Colors =>
  picocolors.createColors(isScreen(stream) && !process.env.NO_COLOR);

/** Others' text stays text: it can't move the cursor or retitle the window. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");

const NARROWEST = 20;

/** Breaks long lines between words, and indents what follows. A word that is too long, such as a path, stays whole. */
export const wrap = (text: string, columns: number): string =>
  // Colour codes may stand among the spaces that a line starts with.
  text.replace(/^((?: |\p{Cc}\[[\d;]*m)*)(.+)$/gmu, (line, start: string, rest: string) => {
    if (stripVTControlCharacters(line).length <= columns) return line;
    const margin = stripVTControlCharacters(start);
    const room = Math.max(columns - margin.length - 2, NARROWEST);
    return start + wrapAnsi(rest, room).replaceAll("\n", `\n${margin}  `);
  });

/** A log has no width, and keeps its lines whole so that they can be searched. */
export const columnsOf = (stream: NodeJS.WriteStream): number => (isScreen(stream) && stream.columns) || Infinity;

const printerFor =
  (name: "stdout" | "stderr") =>
  (text: string): void =>
    void process[name].write(`${wrap(text, columnsOf(process[name]))}\n`);

export const printResult = printerFor("stdout");
export const printProgress = printerFor("stderr");
/** For what a program reads, which is never wrapped. */
export const printData = (text: string): void => void process.stdout.write(`${text}\n`);
export const printJson = (value: unknown): void => printData(JSON.stringify(value, null, 2));

/** `component` is the name of the one that it blocks, if any. */
export function blockerLines(blocker: Blocker, colors: Colors, component?: string): string[] {
  const { code, object, cause } = blocker;
  const [first, ...rest] = plain(cause).split("\n");
  return [
    `${colors.red("✗")} ${colors.bold(plain(object))}: ${first} ${colors.dim(`[${code}]`)}`,
    ...rest.map((line) => `  ${line}`),
    `  → ${plain(nextStep(blocker, component))}`,
  ];
}

/** One message and no stack trace, unless UNWIND_DEBUG asks for it. */
export function printError(error: unknown): void {
  const next = "This may be a fault in unwind. UNWIND_DEBUG=1 shows where it happened.";
  const unexpected = { code: "unexpected", object: "unwind", cause: messageOf(error), next };
  printProgress(
    blockerLines(error instanceof UnwindError ? error.blocker : unexpected, colorsFor(process.stderr)).join("\n"),
  );
  if (process.env.UNWIND_DEBUG && error instanceof Error) printProgress(error.stack ?? "");
}

const EXIT_BY_CODE = new Map([
  ...["usage", "config", "no-config", "cycle"].map((code): [string, number] => [code, 2]),
  ["cancelled", 8],
  ["timed-out", 9],
]);

export const exitCodeOf = (error: unknown): number =>
  (error instanceof UnwindError ? EXIT_BY_CODE.get(error.code) : undefined) ?? 1;
