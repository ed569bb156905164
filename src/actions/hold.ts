import type { CommonOptions } from "../config/options.js";
import { validateConfig } from "../config/validate.js";
import { UnwindError } from "../core/errors.js";
import { HOLD_TAG, holdIn, holdTag, LONGEST_TAG, releaseTag, type Hold } from "../core/fleet/hold.js";
import { durationOption, usageError } from "../core/usage.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import { backendsOf } from "../inspect/locate-stacks.js";
import { nearEnvironment } from "../inspect/missing-stacks.js";
import { exists, readStacks, unsharedStacks } from "../inspect/survey.js";
import { writeTag } from "../pulumi/tags.js";
import { withoutPlugins } from "../run/fleet-runs.js";
import { Run } from "../run/run.js";
import { whoRuns } from "../system/user.js";

export interface HoldOptions extends Pick<CommonOptions, "config" | "stack" | "env" | "signal"> {
  /** How long from now, such as `2d`. It replaces any earlier hold. */
  readonly for?: string;
  readonly reason?: string;
  /** Ends the hold. Give either this or `for`. */
  readonly release?: boolean;
}

export interface HoldResult {
  readonly version: 1;
  readonly environment: string;
  /** Absent after a release. */
  readonly hold?: Hold;
  /** The stacks whose tag was written and read back. */
  readonly stacks: readonly string[];
  readonly warnings: readonly string[];
}

const LONGEST_HOLD = 3650 * 86_400_000;

/**
 * Exempts an environment from fleets for a while, or ends that. The hold is a tag on each stack that the environment
 * doesn't share, so every machine sees it. It loads no plug-in, opens no tunnel and runs no hook.
 * @throws {@link UnwindError} on bad input, without a stack to tag, or where any tag wasn't saved.
 */
export async function hold(options: HoldOptions): Promise<HoldResult> {
  const { stack, env, signal } = options;
  const tag = tagFor(options, whoRuns(env ?? process.env));
  return Run.with({ config: withoutPlugins(validateConfig(options.config)), stack, env, signal }, async (run) => {
    const all = await readStacks(run, false);
    const stacks = unsharedStacks(run, all.filter(exists));
    if (stacks.length === 0) {
      const [near] = await nearEnvironment(run, all);
      const cause = `it has no stack of its own in ${backendsOf(all)}, so there is nothing to hold`;
      const next = near ?? "Check the name against `unwind list`.";
      throw new UnwindError({ code: "missing-stack", object: run.environment, cause, next });
    }
    // Every stack is tried, since one that carries the hold is enough to keep the environment.
    const results = await Promise.allSettled(stacks.map(({ handle }) => writeTag(handle, HOLD_TAG, tag, run.signal)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return {
      version: 1,
      environment: run.environment,
      hold: holdIn(tag, run.environment, 0),
      stacks: stacks.map(({ handle }) => handle.fullName),
      warnings: stacks.flatMap(mayBeOverwritten),
    };
  });
}

function tagFor({ for: length, reason, release }: HoldOptions, by: string): string {
  const milliseconds = durationOption("for", length);
  if (release) {
    if (milliseconds === undefined) return releaseTag(Date.now(), by);
    throw usageError("release", "it contradicts --for", "Give one of them.");
  }
  if (milliseconds === undefined) throw usageError("for", "a hold needs an end", "Add --for 2d, or --release.");
  if (milliseconds > LONGEST_HOLD) {
    throw usageError("for", "it is longer than ten years", "Set `protect: true` for this environment instead.");
  }
  const tag = holdTag(Date.now() + milliseconds, by, reason);
  const excess = Buffer.byteLength(tag) - LONGEST_TAG;
  if (excess <= 0) return tag;
  throw usageError("reason", `a stack tag holds ${LONGEST_TAG} bytes at most`, `Shorten it by ${excess}.`);
}

const mayBeOverwritten = ({ handle, locks }: OpenedStack): string[] =>
  handle.backend.isCloud && locks.length > 0
    ? [`${handle.fullName} is being updated, which may write its old tags back. Check \`unwind list\` afterwards.`]
    : [];
