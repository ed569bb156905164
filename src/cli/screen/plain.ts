/** Plain lines, for CI and files. */
import { colorsFor, plain, printProgress } from "../output.js";
import { Board, rowText, type Screen, type ScreenOptions } from "./board.js";

/** Often enough to show life, seldom enough for a log. */
const HEARTBEAT = 15_000;

export function plainScreen(options: ScreenOptions): Screen {
  const board = new Board(colorsFor(process.stderr), options);
  const timer = setInterval(() => {
    for (const row of board.running) printProgress(`  ${row.name}: ${rowText(row, Date.now())}`);
  }, HEARTBEAT).unref();
  return {
    onEvent(event) {
      board.take(event).forEach(printProgress);
      if (event.type !== "step-start") return;
      printProgress(`▸ ${board.nameOf(event.environment, event.step.component)}: ${plain(event.step.title)}`);
    },
    say: printProgress,
    close: () => clearInterval(timer),
  };
}
