import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

export interface WaitOptions {
  /** Milliseconds after which the wait gives up. */
  readonly within: number;
  /** Ends the wait early, by throwing its reason. */
  readonly signal?: AbortSignal;
  /** Hears what is being waited for, whenever that changes. */
  readonly onWaiting?: (what: string) => void;
  /** The longest pause between two checks. */
  readonly maxPause?: number;
}

/** Sleeps, or throws the signal's reason. */
export async function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/** Stops waiting for work that can't itself be stopped, by throwing the signal's reason. */
export async function orAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  signal.throwIfAborted();
  const over = new AbortController();
  const aborted = once(signal, "abort", { signal: over.signal }).then(() => Promise.reject(signal.reason as Error));
  return Promise.race([work, aborted]).finally(() => over.abort());
}

/**
 * The one way to wait. `check` names what is still awaited, or returns undefined when nothing is.
 * Resolves to undefined on success, and to the last thing awaited once the time is up.
 */
export async function waitFor(
  check: () => Promise<string | undefined>,
  { within, signal, onWaiting, maxPause = 2000 }: WaitOptions,
): Promise<string | undefined> {
  const deadline = performance.now() + within;
  let said: string | undefined;
  for (let delay = 50; ; delay = Math.min(delay * 2, maxPause)) {
    signal?.throwIfAborted();
    const awaited = await check();
    const left = deadline - performance.now();
    if (awaited === undefined || left <= 0) return awaited;
    if (awaited !== said) onWaiting?.((said = awaited));
    await pause(Math.min(delay, left), signal);
  }
}
