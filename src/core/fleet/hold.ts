/**
 * A hold exempts an environment from fleets. It is one stack tag, in one of two forms:
 *
 *     until 2026-03-05T09:00:00Z by ana@laptop: demo on Thursday
 *     released 2026-03-04T17:12:40Z by ana@laptop
 *
 * A release overwrites the tag, since before Pulumi 3.249 removing a stack's last tag does nothing.
 */
import { formatTime } from "../text.js";

export const HOLD_TAG = "unwind:hold";
/** Pulumi's limit, which it counts in bytes. */
export const LONGEST_TAG = 256;

export interface Hold {
  /** ISO 8601. Absent where a stack's tags can't be read or understood, which counts as a hold without end. */
  readonly until?: string;
  readonly by?: string;
  readonly reason?: string;
}

const TAG = /^(until|released) (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ) by (.*?)(?:: (.*))?$/s;

const oneLine = (text: string): string => text.replace(/[\s\p{Cc}]+/gu, " ").trim();
const stamp = (time: number, by: string): string =>
  `${new Date(time).toISOString().slice(0, 19)}Z by ${oneLine(by).replace(/:+(?= |$)/g, "")}`;

/** The end is rounded up to a whole second. */
export function holdTag(until: number, by: string, reason = ""): string {
  const why = oneLine(reason);
  return `until ${stamp(Math.ceil(until / 1000) * 1000, by)}${why && `: ${why}`}`;
}

export const releaseTag = (now: number, by: string): string => `released ${stamp(now, by)}`;

/** The hold that this value of the tag stands for, unless it has ended. */
export function holdIn(tag: string | undefined, stack: string, now: number): Hold | undefined {
  if (tag === undefined) return undefined;
  const [, kind, until = "", by, reason] = TAG.exec(tag) ?? [];
  const end = Date.parse(until);
  if (Number.isNaN(end)) {
    return { reason: `the tag ${HOLD_TAG} of ${stack} is in an unknown form; \`unwind hold --release\` overwrites it` };
  }
  return kind === "until" && end > now ? { until, by, reason } : undefined;
}

/** One stack's hold is enough. Of several, the one that ends last counts. */
export function longestHold(holds: readonly (Hold | undefined)[]): Hold | undefined {
  const endOf = ({ until }: Hold): number => (until === undefined ? Number.MAX_SAFE_INTEGER : Date.parse(until));
  return holds.filter((hold) => hold !== undefined).sort((a, b) => endOf(b) - endOf(a))[0];
}

export const describeHold = ({ until, by, reason }: Hold): string =>
  until === undefined
    ? `counts as held: ${reason}`
    : `held until ${formatTime(until)} by ${by}${reason ? `: ${reason}` : ""}`;
