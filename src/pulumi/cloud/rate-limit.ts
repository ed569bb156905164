/** Pulumi Cloud answers 429 to a caller that asks too often. The CLI doesn't repeat such a request, so we do. */
import { pause } from "../../core/time/wait.js";

/** How the CLI words a 429. */
export const RATE_LIMITED = /request rate-limit exceeded/;

const FIRST_WAIT_MS = 1000;
const TOTAL_WAIT_MS = 120_000;

/** Milliseconds, from seconds or from a date. Zero where the header is missing or unreadable. */
export function parseRetryAfter(header = "", now = Date.now()): number {
  return Math.max(0, (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now) || 0);
}

/**
 * Repeats `attempt` while `waitOf` gives a number: the milliseconds that the service asked for, or zero. The waits double,
 * and are never shorter than was asked. Resolves to the last result once they would add up to more than two minutes.
 */
export async function retryRateLimited<T>(
  attempt: () => Promise<T>,
  waitOf: (result: T) => number | undefined,
  signal: AbortSignal,
): Promise<T> {
  for (let least = FIRST_WAIT_MS, waited = 0; ; least *= 2) {
    const result = await attempt();
    const asked = waitOf(result);
    if (asked === undefined) return result;
    // The spread keeps the stacks of one run from all coming back at the same moment.
    const wait = Math.max(asked, least) + Math.random() * least * 0.25;
    if ((waited += wait) > TOTAL_WAIT_MS) return result;
    await pause(wait, signal);
  }
}
