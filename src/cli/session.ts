/** What every command that works on an environment sets up: the config, the screen and the signals. */
import { fstatSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { CommonOptions } from "../config/options.js";
import { loadConfig } from "../config/load.js";
import { messageOf, UnwindError } from "../core/errors.js";
import type { Report } from "../core/report/report.js";
import { reportMarkdown } from "../formats/markdown.js";
import { originOf } from "../formats/conclusion.js";
import { colorsFor, isScreen, plain, printJson, printResult } from "./output.js";
import type { ScreenOptions } from "./screen/board.js";
import { liveScreen } from "./screen/live.js";
import { plainScreen } from "./screen/plain.js";
import type { Shown } from "./screen/shown.js";
import { summaryText } from "./screen/summary.js";
import { watchSignals } from "./signals.js";

export { knownOptions } from "../config/option-names.js";

export type Session = Required<Pick<CommonOptions, "config" | "signal" | "killSignal" | "onEvent">>;

export async function inSession<T>(
  args: ScreenOptions & { config?: string },
  work: (it: Session) => Promise<T>,
): Promise<T> {
  const screen = await (isScreen(process.stderr) ? liveScreen : plainScreen)(args);
  const signals = watchSignals(screen.say);
  try {
    return await work({ config: await loadConfig(args.config), onEvent: screen.onEvent, ...signals });
  } finally {
    screen.close();
  }
}

const reportFailure = (file: string, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "usage", object: `--report ${file}`, cause, next });

/** Before the run, so that a mistake here can't cost the record of a teardown. */
export async function checkReportFile(file: string | undefined): Promise<void> {
  if (file === undefined) return;
  if (!/\.(json|md)$/i.test(file)) throw reportFailure(file, "its format is unknown", "End the name in .json or .md.");
  await mkdir(dirname(file), { recursive: true })
    .then(() => writeFile(file, "", { flag: "a" }))
    .catch((error) => Promise.reject(reportFailure(file, messageOf(error), "Name a file that can be written.")));
}

export async function writeReportFile(file: string | undefined, json: unknown, markdown: () => string): Promise<void> {
  if (file !== undefined)
    await writeFile(file, `${/\.md$/i.test(file) ? markdown() : JSON.stringify(json, null, 2)}\n`);
}

/** A result leaves out the warnings that the progress has shown, unless it goes to a file of its own. */
export function shownForResult(shown: Shown): Shown | undefined {
  const [result, progress] = [fstatSync(1), fstatSync(2)];
  return result.isFile() && result.ino !== progress.ino ? undefined : shown;
}

/** Resolves to the exit code. */
export async function deliver(
  report: Report,
  args: { json?: boolean; report?: string },
  shown: Shown,
): Promise<number> {
  const colors = colorsFor(process.stdout);
  if (args.json) printJson(report);
  else printResult(`${summaryText(report, colors, shownForResult(shown))}\n${colors.dim(plain(originOf(report)))}`);
  await writeReportFile(args.report, report, () => reportMarkdown(report));
  return report.exitCode;
}
