/**
 * Keeps a run's output on disk: a private folder for the run, with a file for each step that printed something, and the
 * report. It is fed the run's events, whose text has been redacted. A log that can't be written never stops a teardown.
 */
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { access, constants, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../core/errors.js";
import type { Step } from "../core/plan/plan.js";
import type { EventBody } from "../core/report/events.js";
import type { StepProgress } from "../core/report/report.js";
import { usageError } from "../core/usage.js";

const MOST_BYTES = 5_000_000;
const LONGEST_LINE = 4000;
/** Of a log that is too long, this many lines of its end are kept too. */
const END_LINES = 200;
const TAIL_LINES = 20;
const MOST_RUNS = 100;
const RUN_FOLDER = /^\d{8}T\d{6}Z-.+-[\da-f]{6}$/;

const stamp = (time: number): string => new Date(time).toISOString().replace(/[-:]|\.\d+/g, "");
const asFileName = (text: string): string => text.replace(/[^\w.-]+/g, "_").slice(0, 100);

interface StepLog {
  readonly step: Step;
  readonly last: string[];
  path?: string;
  bytes: number;
  /** Lines that came after the file was full. */
  overflow: number;
}

export interface RunLogOptions {
  /** The folder for all runs. */
  readonly root: string;
  readonly environment: string;
  /** Keeps the folder out of git. For the default one, which lies in the user's checkout. */
  readonly hideFromGit: boolean;
}

/** A folder that was asked for by name must be usable, and that is best known before anything is deleted. */
export async function checkLogDir(dir: string): Promise<void> {
  await mkdir(dir, { recursive: true, mode: 0o700 })
    .then(() => access(dir, constants.W_OK))
    .catch((error) => Promise.reject(usageError("logDir", messageOf(error), "Name a folder that can be written.")));
}

export class RunLog {
  /** Why the log couldn't be written, if it couldn't. */
  problem: string | undefined;
  /** By component id. A component runs one step at a time. */
  readonly #open = new Map<string | undefined, StepLog>();
  readonly #files: string[] = [];
  #dir: string | undefined;

  constructor(private readonly options: RunLogOptions) {}

  #attempt<T>(write: () => T): T | undefined {
    try {
      return write();
    } catch (error) {
      this.problem ??= `the logs couldn't be written (${messageOf(error)}); name a writable folder with --log-dir`;
      return undefined;
    }
  }

  /** The run's own folder, made on first use. */
  #folder(): string {
    if (this.#dir) return this.#dir;
    const { root, environment, hideFromGit } = this.options;
    const dir = join(root, `${stamp(Date.now())}-${asFileName(environment)}-${randomBytes(3).toString("hex")}`);
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    this.#dir = dir;
    if (hideFromGit) writeFileSync(join(root, ".gitignore"), "*\n");
    // A fleet's own logs all stay, however many environments it has.
    const older = readdirSync(root).filter((name) => RUN_FOLDER.test(name));
    for (const name of older.sort().slice(0, -MOST_RUNS))
      if (name < stamp(performance.timeOrigin)) rmSync(join(root, name), { recursive: true, force: true });
    return dir;
  }

  begin(step: Step): void {
    this.#open.set(step.component, { step, last: [], bytes: 0, overflow: 0 });
  }

  record(event: EventBody): void {
    const text = "line" in event ? event.line : "message" in event ? event.message : undefined;
    const log = this.#open.get("component" in event ? event.component : undefined);
    if (log) text?.split("\n").forEach((line) => this.#add(log, line));
  }

  #add(log: StepLog, whole: string): void {
    const line = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
    if (log.last.push(line) > END_LINES) log.last.shift();
    log.bytes += Buffer.byteLength(line) + 1;
    if (log.bytes > MOST_BYTES) log.overflow++;
    else this.#write(log, `${line}\n`);
  }

  #write(log: StepLog, text: string): void {
    this.#attempt(() => {
      const { component = "environment", kind, title } = log.step;
      const number = String(this.#files.length + 1).padStart(2, "0");
      const path = log.path ?? join(this.#folder(), `${number}-${asFileName(component)}-${kind}.log`);
      appendFileSync(path, log.path ? text : `# ${component}: ${title}\n${text}`, { mode: 0o600 });
      if (!log.path) this.#files.push((log.path = path));
    });
  }

  /** The last lines that this component's current step has printed. */
  tail(component: string | undefined, most = TAIL_LINES): string[] {
    return (this.#open.get(component)?.last ?? []).filter((line) => line.trim()).slice(-most);
  }

  /** `failure` says why the step failed, if it did. */
  end({ component }: Step, failure: string | undefined): Pick<StepProgress, "log" | "tail"> {
    const [log, tail] = [this.#open.get(component), this.tail(component)];
    this.#open.delete(component);
    if (!log) return {};
    if (log.overflow > END_LINES) this.#write(log, `# ${log.overflow - END_LINES} lines are left out here\n`);
    if (log.overflow > 0) this.#write(log, `${log.last.slice(-log.overflow).join("\n")}\n`);
    if (failure === undefined) return { log: log.path };
    this.#write(log, `# failed: ${failure}\n`);
    return { log: log.path, tail };
  }

  /** A deploy learns of a new secret only after the step that may have printed it. */
  redactAgain(redact: (text: string) => string): void {
    for (const path of this.#files) this.#attempt(() => writeFileSync(path, redact(readFileSync(path, "utf8"))));
  }

  /** Returns the file's path, unless it couldn't be written. */
  saveReport(report: unknown): string | undefined {
    return this.#attempt(() => {
      const path = join(this.#folder(), "report.json");
      writeFileSync(path, `${JSON.stringify(report, null, 2)}\n`, { mode: 0o600 });
      return path;
    });
  }
}
