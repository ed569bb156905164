import { setMaxListeners } from "node:events";
import { formatDuration } from "./duration.js";
import { UnwindError } from "../errors.js";

export interface Deadline {
  /** Aborts with an `UnwindError` when the time is up, or with the reason of the first parent that aborts. */
  readonly signal: AbortSignal;
  readonly clear: () => void;
}

export const cancelled = (cause = "it was cancelled"): UnwindError =>
  new UnwindError({ code: "cancelled", object: "the run", cause, next: "Run the command again to go on." });

/** In `limit`, `of` names what runs out of time, and `setting` the flag or key that allows more. Without one, give `next`. */
export function deadline(
  parents: readonly (AbortSignal | undefined)[],
  limit?: {
    readonly of: string;
    readonly setting?: string;
    readonly next?: string;
    readonly total: number | undefined;
    readonly used?: number;
  },
): Deadline {
  const controller = new AbortController();
  const cleared = new AbortController();
  setMaxListeners(0, controller.signal, cleared.signal);
  for (const parent of parents) {
    const follow = (): void => controller.abort(parent?.reason instanceof UnwindError ? parent.reason : cancelled());
    if (parent?.aborted) follow();
    else parent?.addEventListener("abort", follow, { signal: cleared.signal });
  }
  if (limit?.total !== undefined) {
    const reason = new UnwindError({
      code: "timed-out",
      object: limit.of,
      cause: `it ran out of time after ${formatDuration(limit.total)}`,
      next: limit.next ?? `Run the command again to go on, or allow more with ${limit.setting}.`,
    });
    const timer = setTimeout(() => controller.abort(reason), Math.min(limit.total - (limit.used ?? 0), 2 ** 31 - 1));
    cleared.signal.addEventListener("abort", () => clearTimeout(timer));
  }
  return { signal: controller.signal, clear: () => cleared.abort() };
}
