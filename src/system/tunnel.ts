/** Keeps one tunnel's command running: starts it, waits for its port, and starts it again whenever it ends. */
import { once } from "node:events";
import { connect } from "node:net";
import { messageOf } from "../core/errors.js";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import { pause, waitFor } from "../core/time/wait.js";
import { runProcess, type ProcessOptions } from "./process.js";

export interface TunnelOptions extends Pick<ProcessOptions, "cwd" | "env" | "kill"> {
  readonly run: string;
  readonly port: number;
  /** How long one attempt to open it may take. */
  readonly timeoutMs: number;
  readonly onLine: (line: string) => void;
}

export interface TunnelFailure {
  /** Something else listens on the port, so the command wasn't started. */
  readonly isPortTaken: boolean;
  readonly cause: string;
}

const FIRST_RESTART_MS = 200;
const LONGEST_RESTART_MS = 5000;
const GRACE_MS = 2000;
const LAST_LINES = 3;

export async function acceptsOnLoopback(port: number): Promise<boolean> {
  const tries = ["127.0.0.1", "::1"].map(async (host) => {
    const socket = connect({ host, port }).on("error", () => undefined);
    await once(socket, "connect");
    // `kubectl port-forward` ends when a connection is reset, so this one is closed in order.
    socket.resume().end().unref();
  });
  return Promise.any(tries).then(
    () => true,
    () => false,
  );
}

export class Tunnel {
  /** How often it has ended after it had opened. */
  drops = 0;
  /** The result of the attempt that is under way or due. While the tunnel is open, it has resolved to undefined. */
  attempt!: Promise<TunnelFailure | undefined>;
  isOpen = false;
  readonly #stop = new AbortController();
  readonly #supervising: Promise<void>;

  constructor(private readonly options: TunnelOptions) {
    this.#supervising = this.#supervise();
  }

  /** Resolves once the command, and all that it started, has ended. */
  async close(): Promise<void> {
    this.#stop.abort();
    await this.#supervising;
  }

  async #supervise(): Promise<void> {
    const { signal } = this.#stop;
    for (let delay = 0; !signal.aborted;) {
      let settle!: (failure: TunnelFailure | undefined) => void;
      this.attempt = new Promise((resolve) => (settle = resolve));
      const began = performance.now() + delay;
      const ending = await pause(delay, signal)
        .then(() => this.#runOnce(() => settle(undefined)))
        .catch((error: unknown) => ({ isPortTaken: false, cause: messageOf(error) }));
      settle(ending);
      const hasLasted = this.isOpen && performance.now() - began > LONGEST_RESTART_MS;
      delay = hasLasted ? FIRST_RESTART_MS : Math.min(Math.max(delay * 2, FIRST_RESTART_MS), LONGEST_RESTART_MS);
      if (this.isOpen) this.drops++;
      this.isOpen = false;
    }
  }

  /** Runs the command until it ends, or fails to open its port in time. Resolves to how it ended. */
  async #runOnce(onOpen: () => void): Promise<TunnelFailure> {
    const { run, port, timeoutMs, onLine, ...options } = this.options;
    if (await acceptsOnLoopback(port))
      return { isPortTaken: true, cause: "something else already listens on that port, and may lead anywhere" };

    const late = new AbortController();
    const { signal, clear } = deadline([this.#stop.signal, late.signal]);
    const lines: string[] = [];
    let ending: string | undefined;
    const running = runProcess("/bin/sh", ["-c", run], {
      ...options,
      signal,
      grace: GRACE_MS,
      guard: "tree",
      onLine(line) {
        if (line.trim() && lines.push(line.trim()) > LAST_LINES) lines.shift();
        onLine(line);
      },
    })
      .then(({ code }) => `its command ended with ${code === null ? "a signal" : `exit code ${code}`}`, messageOf)
      .then((how) => (ending = how));

    const check = async (): Promise<string | undefined> =>
      ending !== undefined || (await acceptsOnLoopback(port)) ? undefined : "closed";
    if (await waitFor(check, { within: timeoutMs, maxPause: 200 })) late.abort();
    else if (ending === undefined) {
      this.isOpen = true;
      onOpen();
    }
    await running.finally(clear);
    const how = late.signal.aborted ? `its port accepted nothing within ${formatDuration(timeoutMs)}` : ending;
    return { isPortTaken: false, cause: [how, ...lines].join("\n") };
  }
}
