import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Writable } from "node:stream";

const RELAYED = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGWINCH"] as const;
/** On Ctrl-C we get SIGINT from the terminal and again from npm. Relaying both would be taken for the hard stop. */
const ECHO_MILLISECONDS = 500;

/**
 * Runs a command on our terminal, and resolves to its exit code. It has a session of its own, so each signal reaches
 * it once, through us, whether it was sent to us or to our group. If we are killed, a watchdog sends it SIGTERM.
 */
export async function relay(command: string[]): Promise<number> {
  const watched = '{ read -r _ <&3 || kill $$; } >/dev/null 2>&1 & exec "$@" 3<&-';
  const child = spawn("/bin/sh", ["-c", watched, "unwind", ...command], { stdio: [0, 1, 2, "pipe"], detached: true });
  const lastSent = new Map<string, number>();
  function pass(signal: NodeJS.Signals): void {
    if (signal !== "SIGWINCH" && performance.now() - (lastSent.get(signal) ?? -Infinity) < ECHO_MILLISECONDS) return;
    lastSent.set(signal, performance.now());
    child.kill(signal);
  }

  for (const signal of RELAYED) process.on(signal, pass);
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  for (const signal of RELAYED) process.off(signal, pass);
  (child.stdio[3] as Writable).on("error", () => {}).end("\n");
  return code ?? 128 + constants.signals[signal];
}
