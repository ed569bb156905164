import { formatDuration } from "../time/duration.js";

/** When an environment's newest `up` began, in milliseconds; or why that isn't known. */
export type LastUp = { readonly time: number } | { readonly unknown: string };

/** One stack of unknown age makes the whole unknown, since it may be the youngest. Undefined without any stack. */
export const newestUp = (ups: readonly LastUp[]): LastUp | undefined =>
  ups.reduce<LastUp | undefined>(
    (newest, up) => (newest && ("unknown" in newest || ("time" in up && up.time <= newest.time)) ? newest : up),
    undefined,
  );

/** Why an environment must stay, if it isn't known to be `age` milliseconds old. */
export function whyTooYoung(up: LastUp | undefined, age: number, now: number): string | undefined {
  if (up === undefined) return undefined;
  if ("unknown" in up) return `its age is unknown: ${up.unknown}`;
  return now - up.time < age ? `deployed ${formatDuration(now - up.time)} ago` : undefined;
}
