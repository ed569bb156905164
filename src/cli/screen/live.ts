/** A terminal: one line per running component, redrawn in place below what has finished. */
import { colorsFor, printProgress } from "../output.js";
import { Board, rowText, type Screen, type ScreenOptions } from "./board.js";
import { widest } from "./diagnostics.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME = 100;

export async function liveScreen(options: ScreenOptions): Promise<Screen> {
  // Hiding the cursor would install signal handlers that end the process.
  const redraw = (await import("log-update")).createLogUpdate(process.stderr, { showCursor: true });
  const colors = colorsFor(process.stderr);
  const board = new Board(colors, options);
  let drawn = false;
  let ran = false;
  const clear = (): void => {
    if (drawn) redraw.clear();
    drawn = false;
  };
  const draw = (): void => {
    const rows = board.running;
    if (rows.length === 0) return clear();
    const now = Date.now();
    const spinner = colors.cyan(SPINNER[Math.floor(now / FRAME) % SPINNER.length]);
    const width = widest(rows.map(({ name }) => name));
    const room = Math.max((process.stderr.columns || 80) - 3, 20);
    redraw(
      rows.map((row) => `${spinner} ${`${row.name.padEnd(width)}  ${rowText(row, now)}`.slice(0, room)}`).join("\n"),
    );
    drawn = true;
  };
  const say = (text: string): void => {
    clear();
    printProgress(text);
  };
  const timer = setInterval(draw, FRAME).unref();
  return {
    say,
    onEvent(event) {
      ran ||= event.type === "step-start";
      board.take(event).forEach(say);
    },
    close() {
      clearInterval(timer);
      clear();
      if (ran) printProgress("");
    },
  };
}
