/** The `pulumi` child process. We own it, so that deadlines, interrupts and secrets are in our hands. */
import pLimit from "p-limit";
import { availableParallelism } from "node:os";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import { UnwindError } from "../core/errors.js";
import { runProcess, type Exit, type ProcessOptions } from "../system/process.js";
import { RATE_LIMITED, retryRateLimited } from "./cloud/rate-limit.js";
import { parseFailure } from "./failures.js";

/** A self-managed backend's files, by their paths below its URL. */
export interface Bucket {
  list(prefix: string): Promise<string[]>;
  read(key: string): Promise<string>;
  close?(): void;
}

export interface CliOptions {
  readonly env: ProcessOptions["env"];
  readonly grace: number;
  readonly kill?: AbortSignal;
  readonly redact: (text: string) => string;
  /** Opens a self-managed backend in a cloud, to read its locks. Undefined for a kind of URL that it doesn't know. */
  readonly openBucket?: (url: string, env: ProcessOptions["env"], signal: AbortSignal) => Promise<Bucket | undefined>;
}

export interface Call {
  readonly cwd: string;
  readonly signal: AbortSignal;
  /** What an error is said to concern. */
  readonly object: string;
  readonly input?: string;
  /** It changes the stack, so it gets time to finish its checkpoint, and is guarded against our own death. */
  readonly writes?: boolean;
  /** Milliseconds between an interrupt and a kill, in place of the run's. */
  readonly grace?: number;
  readonly env?: ProcessOptions["env"];
  /** Hears each line that Pulumi prints, redacted. Not for a command that prints a state or a preview's JSON. */
  readonly onLine?: (line: string) => void;
}

/** Reads are short and mostly processor time, so more at once would only cost memory. */
const reading = pLimit(Math.max(8, availableParallelism() * 2));

const SHORT_CALL = 300_000;

export class Cli {
  constructor(readonly options: CliOptions) {}

  /** Resolves whatever the exit code. A command that Pulumi Cloud turns away with a 429 is run again. */
  async spawn(args: readonly string[], call: Call): Promise<Exit> {
    const { cwd, signal, input, writes, env, onLine, grace = this.options.grace } = call;
    const start = (): Promise<Exit> =>
      runProcess("pulumi", [...args, "--non-interactive"], {
        cwd,
        signal,
        input,
        collect: true,
        onLine: onLine && ((line) => onLine(this.options.redact(line))),
        kill: this.options.kill,
        ...(writes ? { grace, guard: "tree" } : { grace: 0 }),
        env: { ...this.options.env, ...env, PULUMI_SKIP_UPDATE_CHECK: "true", PULUMI_RUN_PROGRAM: undefined },
      });
    // An operation that logs events may have done some of its work. Its step decides whether to repeat it.
    const waitOf = ({ code, stdout, stderr }: Exit): number | undefined =>
      code !== 0 && !args.includes("--event-log") && RATE_LIMITED.test(stderr + stdout) ? 0 : undefined;
    return retryRateLimited(() => (writes ? start() : reading(start)), waitOf, signal).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
      throw new UnwindError({
        code: "no-pulumi",
        object: "pulumi",
        cause: "it is not on PATH",
        next: "Install the Pulumi CLI (https://www.pulumi.com/docs/install/), or add its folder to PATH.",
      });
    });
  }

  /** For calls that involve no provider. Resolves to what it printed, or throws a `PulumiFailure`. */
  async run(args: readonly string[], call: Call): Promise<string> {
    const limit = deadline([call.signal], { of: call.object, setting: "", total: SHORT_CALL });
    const { code, stdout, stderr } = await this.spawn(args, { ...call, signal: limit.signal })
      .catch((error: unknown) => {
        if (call.signal.aborted || !limit.signal.aborted) throw error;
        const cause = `\`pulumi ${args.slice(0, 2).join(" ")}\` didn't end within ${formatDuration(SHORT_CALL)}`;
        const next = "Check the way to the backend, and run the command again.";
        throw new UnwindError({ code: "backend-silent", object: call.object, cause, next });
      })
      .finally(limit.clear);
    if (code !== 0) throw parseFailure(call.object, this.options.redact(stderr));
    return stdout;
  }

  async json<T>(args: readonly string[], call: Call): Promise<T> {
    return JSON.parse(await this.run([...args, "--json"], call)) as T;
  }
}
