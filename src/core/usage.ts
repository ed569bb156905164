/** Mistakes in an option. Each is named by its command-line flag, even if it came through the library. */
import { DURATION_HINT, parseDuration } from "./time/duration.js";
import { UnwindError } from "./errors.js";

export function usageError(option: string, cause: string, next: string): UnwindError {
  const flag = `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  return new UnwindError({ code: "usage", object: flag, cause, next });
}

export function durationOption(option: string, value: string | undefined, least = 1): number | undefined {
  if (value === undefined) return undefined;
  const milliseconds = parseDuration(String(value));
  if (milliseconds === undefined) throw usageError(option, `"${value}" is no duration`, DURATION_HINT);
  if (milliseconds < least)
    throw usageError(option, "it must be more than zero", "Leave it out, or give a longer one.");
  return milliseconds;
}
