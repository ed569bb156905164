import { formatDuration } from "../core/time/duration.js";
import { pause } from "../core/time/wait.js";
import { PulumiFailure } from "../pulumi/failures.js";

export interface RetryOptions {
  readonly retries: number;
  readonly signal: AbortSignal;
  /** Asked after each failure. Whether anything has moved since it was last asked; it may help things along first. */
  readonly advanced: (failure: PulumiFailure) => Promise<boolean>;
  readonly onWaiting: (message: string) => void;
  /** Milliseconds before the first retry. */
  readonly backoff?: number;
}

const LONGEST_BACKOFF = 30_000;

/** Tries again for as long as attempts make progress, and `retries` more times after a transient fault. */
export async function withRetries(attempt: () => Promise<void>, how: RetryOptions): Promise<void> {
  const { retries, signal, advanced, onWaiting, backoff = 1000 } = how;
  for (let idle = 0; ;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof PulumiFailure) || error.fault === "permanent") throw error;
      const moved = await advanced(error);
      const passing = error.fault === "transient" || error.fault === "locked";
      idle = moved ? 0 : idle + 1;
      if (!moved && (!passing || idle > retries)) throw error;
      const delay = passing ? Math.min(backoff * 2 ** Math.max(idle - 1, 0), LONGEST_BACKOFF) : 0;
      const when = delay > 0 ? ` in ${formatDuration(delay)}` : "";
      onWaiting(`trying again${when}, after: ${error.blocker.cause.split("\n")[0]}`);
      await pause(delay, signal);
    }
  }
}
