import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "../errors.js";
import { logTail } from "../log.js";

export interface Server {
  /** Whether the process has ended, for whatever reason. */
  readonly ended: boolean;
  /** Once it has ended; as in a shell, 128 more than the signal that ended it. */
  readonly exitCode?: number;
  readonly pid?: number;
  readonly log: string;
  /** Resolves once `check` holds. Stops the server and rejects if it ends or takes too long first. */
  until(check: () => Promise<boolean>): Promise<void>;
  stop(): Promise<void>;
}

export interface ServerSpec {
  readonly name: string;
  readonly command: string[];
  readonly log: string;
  readonly env?: Record<string, string>;
  /** SIGKILL suits a server with nothing to save. */
  readonly stopSignal: "SIGTERM" | "SIGINT" | "SIGKILL";
}

const START_DEADLINE = 300_000;
const STOP_GRACE = 20_000;

/**
 * Runs a server in a process group of its own, with none of our environment. A watchdog in that group holds a pipe
 * to this process and ends the group when the pipe closes, so no server outlives us, even when we are killed.
 */
export function launch({ name, command, log, env, stopSignal }: ServerSpec): Server {
  mkdirSync(dirname(log), { recursive: true });
  const output = openSync(log, "w");
  const watched = `{ read -r _ <&3; kill -s ${stopSignal.slice(3)} 0; } & exec "$@" 3<&-`;
  const child = spawn("/bin/sh", ["-c", watched, name, ...command], {
    cwd: dirname(log),
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", output, output, "pipe"],
    detached: true,
  });
  closeSync(output);
  // A server that is merely running doesn't keep this process alive.
  child.unref();
  (child.stdio[3] as Socket).unref();

  let ended = false;
  const exit = new Promise<void>((resolve) => child.once("exit", () => resolve())).then(() => {
    ended = true;
    child.stdio[3]?.destroy();
  });

  async function stop(): Promise<void> {
    if (ended || child.pid === undefined) return;
    const group = -child.pid;
    process.kill(group, stopSignal);
    const lastResort = setTimeout(() => process.kill(group, "SIGKILL"), STOP_GRACE);
    await exit;
    clearTimeout(lastResort);
  }

  return {
    get ended() {
      return ended;
    },
    get exitCode() {
      return child.exitCode ?? (child.signalCode ? 128 + constants.signals[child.signalCode] : undefined);
    },
    pid: child.pid,
    log,
    stop,
    async until(check) {
      const deadline = Date.now() + START_DEADLINE;
      while (!(await check().catch(() => false))) {
        if (ended || Date.now() > deadline) {
          const problem = ended ? "ended while starting" : `did not start within ${START_DEADLINE / 60_000} minutes`;
          await stop();
          throw new LabError(`${name} ${problem}:\n${await logTail(log)}`);
        }
        await sleep(200);
      }
    },
  };
}
