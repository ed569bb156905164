import type { Variables } from "../config/environment.js";
import type { DestroyOptions } from "../config/options.js";
import { UnwindError } from "../core/errors.js";
import { FORWARDED, FORWARDED_VARIABLE } from "../core/remote-options.js";

function refuse(cause: string, next: string): never {
  throw new UnwindError({ code: "usage", object: FORWARDED_VARIABLE, cause, next });
}

/** The options in `UNWIND_OPTIONS`. Throws on one that the resource would drop, since it may be meant to keep something. */
export function forwardedOptions(env: Variables): Partial<DestroyOptions> {
  const example = 'Write it as in {"force":["finalizers"]}.';
  let given: unknown;
  try {
    given = JSON.parse(env[FORWARDED_VARIABLE] || "{}");
  } catch {
    refuse("it is not JSON", example);
  }
  if (typeof given !== "object" || given === null || Array.isArray(given)) refuse("it is not a JSON object", example);
  const dropped = Object.keys(given).find((name) => !FORWARDED.includes(name));
  if (dropped === undefined) return given;
  const next = `Leave it out, or run unwind itself. The resource takes only: ${FORWARDED.join(", ")}.`;
  return refuse(`"${dropped}" can't be honoured by the Environment resource`, next);
}
