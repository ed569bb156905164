import { formatDuration } from "../core/time/duration.js";
import { pause } from "../core/time/wait.js";
import { PulumiFailure } from "../pulumi/failures.js";

export interface RetryOptions {
  readonly retries: number;
  readonly signal: AbortSignal;
  /** Asked after each failure. Whether anything has been achieved since it was last asked. */
  readonly madeProgress: (failure: PulumiFailure) => Promise<boolean>;
  readonly onWaiting: (message: string) => void;
  /** Milliseconds before the first retry. */
  readonly backoff?: number;
}

const LONGEST_BACKOFF = 30_000;

/** Tries again for as long as attempts make progress, and `retries` more times after a transient fault. */
export async function withRetries(attempt: () => Promise<void>, options: RetryOptions): Promise<void> {
  const { retries, signal, madeProgress, onWaiting, backoff = 1000 } = options;
  for (let idle = 0; ;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof PulumiFailure) || error.fault === "permanent") throw error;
      const progressed = await madeProgress(error);
      const mayPass = error.fault === "transient" || error.fault === "locked";
      idle = progressed ? 0 : idle + 1;
      if (!progressed && (!mayPass || idle > retries)) throw error;
      const delay = mayPass ? Math.min(backoff * 2 ** Math.max(idle - 1, 0), LONGEST_BACKOFF) : 0;
      const when = delay > 0 ? ` in ${formatDuration(delay)}` : "";
      onWaiting(`trying again${when}, after: ${error.blocker.cause.split("\n")[0]}`);
      await pause(delay, signal);
    }
  }
}
