/** Runs a child in a session of its own: it can't prompt, misses the terminal's Ctrl-C, and can be ended whole. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { killSession, signalProcess } from "./liveness.js";

/** How a child is stopped early. */
export interface StopOptions {
  /** Sends one interrupt, and ends the whole process tree after `grace` milliseconds. */
  readonly signal: AbortSignal;
  readonly grace: number;
  /** Ends the tree at once. */
  readonly kill?: AbortSignal;
}

export interface ProcessOptions extends StopOptions {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly input?: string;
  /** Gets each line of output, without colour codes. The output is then not collected, unless `collect` is set. */
  readonly onLine?: (line: string) => void;
  readonly collect?: boolean;
  /** It is stopped even if we are killed. With `tree`, nothing that it started outlives it either. */
  readonly guard?: "self" | "tree";
}

export interface Exit {
  /** Null if a signal ended it. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** We send it a line when the child has exited. If its input ends without one, we have died, and it stops the child. */
const WATCHDOG = `read -r _ && exit
kill -s INT -- "-$1"
i=0; while kill -0 "$1" && [ $i -lt 25 ]; do sleep 0.2; i=$((i + 1)); done
kill -s KILL -- "-$1"; pkill -KILL -s "$1"`;

/** Throws the signal's reason if it was stopped before it succeeded. */
export async function runProcess(command: string, args: readonly string[], options: ProcessOptions): Promise<Exit> {
  const { cwd, env, input, onLine, collect = !onLine, guard, signal, kill, grace } = options;
  signal.throwIfAborted();
  const child = spawn(command, args, { cwd, env, detached: true });
  const { pid } = child;
  if (pid === undefined) throw ((await once(child, "error")) as [Error])[0];

  const watchdog = guard
    ? spawn("/bin/sh", ["-c", WATCHDOG, "unwind-watchdog", String(pid)], {
        detached: true,
        stdio: ["pipe", "ignore", "ignore"],
      })
    : undefined;
  for (const emitter of [watchdog, watchdog?.stdin, child.stdin]) emitter?.on("error", () => undefined);
  child.stdin.end(input);

  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    if (onLine) createInterface({ input: child[name] }).on("line", (line) => onLine(stripVTControlCharacters(line)));
    if (collect) child[name].setEncoding("utf8").on("data", (text: string) => (output[name] += text));
  }

  let timer: NodeJS.Timeout | undefined;
  const end = (): void => killSession(pid);
  const interrupt = (): void => {
    signalProcess(-pid, "SIGINT");
    timer = setTimeout(end, grace);
  };
  signal.addEventListener("abort", interrupt);
  kill?.addEventListener("abort", end);

  const closed = once(child, "close");
  const [code] = (await once(child, "exit")) as [number | null];
  clearTimeout(timer);
  signal.removeEventListener("abort", interrupt);
  kill?.removeEventListener("abort", end);
  if (guard === "tree" || signal.aborted) end();
  watchdog?.stdin.end("\n");

  // A hook or a tunnel may leave a background process that holds the pipes open.
  await (guard && !collect ? Promise.race([closed, sleep(500, undefined, { ref: false })]) : closed);
  child.stdout.destroy();
  child.stderr.destroy();
  if (code !== 0) signal.throwIfAborted();
  return { code, ...output };
}
