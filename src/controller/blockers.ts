/** Turns errors into blockers whose advice fits a policy. */
import { blockerOf, UnwindError, type Blocker } from "../core/errors.js";
import { ApiError, isForbidden } from "../kubernetes/client/client.js";

/** Rewrites the drain's advice: a policy has fields in place of flags, and is tried again by itself. */
export const inPolicyTerms = (text: string): string =>
  text
    .replace(/--force (\w+)/g, "force: [$1]")
    .replace(/,? and run (the command|it) again|Run the command again to go on, or /g, "")
    .replace(/^allow/, "Allow");

export function forbiddenBlocker(object: string, cause: string): Blocker {
  const next = "Grant that right: the chart's values list what the controller may touch.";
  return { code: "policy-forbidden", object, cause, next };
}

export function policyBlockerOf(error: unknown, object: string): Blocker {
  if (isForbidden(error)) return forbiddenBlocker(object, error.message);
  if (!(error instanceof ApiError)) return blockerOf(error, object);
  const next = "Fix what the server's message names. The controller keeps trying.";
  return { code: "policy-refused", object, cause: `the server refuses: ${error.message}`, next };
}

export class StepError extends UnwindError {
  constructor(
    error: unknown,
    readonly step: string,
  ) {
    super(policyBlockerOf(error, "the step"));
  }
}
