/**
 * Admits cleanings fairly. Each user has a short line of their own, and only its head competes for the shared slots.
 * So a user who sends 100 requests holds one slot, and 100 users who send one each are served in order of arrival.
 */
import pLimit, { type LimitFunction } from "p-limit";
import { UnwindError } from "../core/errors.js";

/** Requests of one user, the running one included. More would only wait for the same namespace. */
const MAX_PER_USER = 8;

export interface QueueLimits {
  readonly maxRunning: number;
  readonly maxQueued: number;
}

const busy = (cause: string): UnwindError =>
  new UnwindError({ code: "service-busy", object: "the service", cause, next: "Try again shortly." });

export class CleaningQueue {
  readonly #slots: LimitFunction;
  readonly #lines = new Map<string, { readonly limit: LimitFunction; length: number }>();
  #admitted = 0;
  #running = 0;

  constructor(private readonly limits: QueueLimits) {
    this.#slots = pLimit(limits.maxRunning);
  }

  get running(): number {
    return this.#running;
  }

  get queued(): number {
    return this.#admitted - this.#running;
  }

  /** Rejects, without running `work`, if the queue is full, its turn doesn't come in time, or `signal` aborts first. */
  async run<T>(user: string, work: () => Promise<T>, wait: { withinMs: number; signal: AbortSignal }): Promise<T> {
    const { maxRunning, maxQueued } = this.limits;
    const line = this.#lines.get(user) ?? { limit: pLimit(1), length: 0 };
    wait.signal.throwIfAborted();
    if (line.length >= MAX_PER_USER) throw busy(`it already has ${MAX_PER_USER} requests for this user`);
    if (this.#admitted >= maxRunning + maxQueued) throw busy(`it already has ${this.#admitted} requests`);
    this.#lines.set(user, line);
    line.length++;
    this.#admitted++;

    let leave!: () => void;
    const left = new Promise<void>((resolve) => (leave = resolve));
    try {
      await new Promise<void>((start, giveUp) => {
        const timer = setTimeout(
          () => giveUp(busy("the request's turn didn't come within command-timeout")),
          wait.withinMs,
        );
        const onAbort = (): void => giveUp(wait.signal.reason as Error);
        wait.signal.addEventListener("abort", onAbort);
        void left.then(() => {
          clearTimeout(timer);
          wait.signal.removeEventListener("abort", onAbort);
        });
        // The slot is held until this request leaves. One that has given up frees it at once.
        void line.limit(() =>
          this.#slots(() => {
            start();
            return left;
          }),
        );
      });
      this.#running++;
      return await work().finally(() => this.#running--);
    } finally {
      leave();
      this.#admitted--;
      if (--line.length === 0) this.#lines.delete(user);
    }
  }
}
