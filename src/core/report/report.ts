import type { Blocker } from "../errors.js";
import { allBlockers, type Plan, type Diagnostics, type Step } from "../plan/plan.js";
import type { ChangeCounts } from "../plan/changes.js";
import type { Verified } from "./closing-check.js";
import type { Findings } from "../provider/provider.js";
import { mergeFindings } from "./diagnostics.js";

/**
 * - `destroyed`: deleted, one by one or with its container, and the state is empty.
 * - `deployed`: brought up to date.
 * - `absent`: no such stack, or already empty.
 * - `forgotten`: dropped from state because its host is gone; see `evidence` and `backups`.
 * - `kept`: left on purpose.
 * - `failed`: tried; see `left` and `blockers`.
 * - `cancelled`: tried, and stopped by a signal; see `left`.
 * - `blocked`: not tried; see `blockers` and `reason`.
 * - `planned`: a dry run, in which it would have been tried.
 */
export type Outcome =
  "destroyed" | "deployed" | "absent" | "forgotten" | "kept" | "failed" | "cancelled" | "blocked" | "planned";

/** `leaked`: every stack is gone, but something may still exist. */
export type Result = "succeeded" | "refused" | "failed" | "leaked" | "cancelled" | "timed-out";

export interface ComponentReport extends Diagnostics {
  /** Its name; `name[stack]` where a glob matched. */
  readonly id: string;
  readonly name: string;
  /** `organization/project/stack`. */
  readonly stack: string;
  readonly outcome: Outcome;
  /** Why it is absent, kept or blocked. */
  readonly reason?: string;
  readonly stage?: number;
  readonly start?: string;
  readonly end?: string;
  /** Resources in its state at the start; how many of them were deleted or forgotten; and how many it holds now. */
  readonly counts: {
    readonly before: number;
    readonly deleted: number;
    readonly forgotten: number;
    readonly left: number;
  };
  /** After a destroy: what the live APIs said of the entries that left its state. */
  readonly verified?: Verified;
  /** What a deploy changed or, in a dry run, what Pulumi's preview would change. */
  readonly changes?: ChangeCounts;
  /** After a deploy: the stack's outputs, without those that are secret. */
  readonly outputs?: Readonly<Record<string, unknown>>;
  /** URNs that a failed or cancelled destroy left, up to 100. */
  readonly left: readonly string[];
  /** Why entries were dropped from its state. */
  readonly evidence: readonly string[];
  /** Files that `unwind restore` takes. */
  readonly backups: readonly string[];
  /** The stack itself was removed from the backend. */
  readonly removed: boolean;
}

export interface StepReport extends Step {
  readonly status: "done" | "failed" | "skipped";
  readonly start?: string;
  readonly end?: string;
  /** The file with its whole output, redacted. Absent where it printed nothing. */
  readonly log?: string;
  /** The last lines of a failed step's output. */
  readonly tail?: readonly string[];
}

/** Who ran it, and with what. */
export interface RunOrigin {
  /** `name@host`, where the name is that of the CI job's actor if there is one; then any Pulumi Cloud login. */
  readonly user?: string;
  /** `pulumi` is absent where the run never needed it. */
  readonly versions?: { readonly unwind: string; readonly pulumi?: string; readonly node: string };
}

/** What a run did. Later releases may add fields without raising `version`. */
export interface Report extends Diagnostics, RunOrigin {
  readonly version: 1;
  readonly operation: Plan["operation"];
  readonly environment: string;
  readonly backend: string;
  readonly dryRun: boolean;
  readonly result: Result;
  /** 0 all gone; 1 refused, failed, or something may have leaked; 8 cancelled; 9 out of time. */
  readonly exitCode: number;
  readonly start: string;
  readonly end: string;
  readonly components: readonly ComponentReport[];
  readonly steps: readonly StepReport[];
}

export const EXIT_CODES: Readonly<Record<Result, number>> = {
  succeeded: 0,
  refused: 1,
  failed: 1,
  leaked: 1,
  cancelled: 8,
  "timed-out": 9,
};

/** What these blockers make of a run; `tried` is whether it had begun to change things. */
export function resultOf(blockers: readonly Blocker[], tried: boolean): Exclude<Result, "leaked"> {
  const stop = (["cancelled", "timed-out"] as const).find((code) => blockers.some((it) => it.code === code));
  return stop ?? (blockers.length === 0 ? "succeeded" : tried ? "failed" : "refused");
}

/** What has happened to one component, or to the environment itself, while the steps ran. */
export interface ComponentProgress {
  findings: Findings[];
  evidence: string[];
  backups: string[];
  forgotten: number;
  /** URNs in its state when last seen; undefined until a step has looked. */
  left?: readonly string[];
  /** The component whose failure kept it from going on. */
  blockedBy?: string;
  removed?: boolean;
  verified?: Verified;
  changes?: ChangeCounts;
  outputs?: Readonly<Record<string, unknown>>;
}

export const newProgress = (): ComponentProgress => ({ findings: [], evidence: [], backups: [], forgotten: 0 });

export type StepProgress = Omit<StepReport, keyof Step>;

export interface RunProgress extends RunOrigin {
  readonly dryRun: boolean;
  readonly start: string;
  readonly end: string;
  readonly steps: ReadonlyMap<string, StepProgress>;
  /** By component id; the environment's is under undefined. */
  readonly progress: ReadonlyMap<string | undefined, ComponentProgress>;
  /** Why the run was stopped, if it was. */
  readonly stop?: Blocker;
}

const MOST_LEFT = 100;

export function buildReport(plan: Plan, run: RunProgress): Report {
  const { dryRun, start, end, progress, stop, user, versions } = run;
  const refused = allBlockers(plan).length > 0;
  const steps = plan.steps.map((step): StepReport => ({
    ...step,
    status: "skipped",
    ...run.steps.get(step.id),
  }));
  const stepsOf = new Map<string | undefined, StepReport[]>();
  for (const step of steps) stepsOf.set(step.component, [...(stepsOf.get(step.component) ?? []), step]);

  const components = plan.components.map((planned): ComponentReport => {
    const { id, name, stack, stage, intent, resources } = planned;
    const { findings, evidence, backups, forgotten, left, blockedBy, removed, verified, changes, outputs } =
      progress.get(id) ?? newProgress();
    const own = stepsOf.get(id) ?? [];
    const tried = own.filter((step) => step.start !== undefined);
    const diagnostics = mergeFindings([planned, ...findings]);

    const wasCancelled =
      stop?.code === "cancelled" && !blockedBy && diagnostics.blockers.every(({ code }) => code === "cancelled");

    let outcome: Outcome;
    if (intent === "keep") outcome = "kept";
    else if (diagnostics.blockers.length > 0 && tried.length === 0) outcome = "blocked";
    else if (intent === "none") outcome = "absent";
    else if (tried.length === 0) outcome = dryRun && !refused ? "planned" : "blocked";
    else if (own.some(({ status }) => status !== "done")) outcome = wasCancelled ? "cancelled" : "failed";
    else outcome = intent === "deploy" ? "deployed" : forgotten > 0 ? "forgotten" : "destroyed";

    const isHalfDone = outcome === "failed" || outcome === "cancelled";
    const unfinished = (outcome === "blocked" || isHalfDone) && diagnostics.blockers.length === 0;
    const cause = blockedBy ? `${blockedBy} failed` : refused ? "the run was refused" : "the run was stopped";
    const now = left?.length ?? resources;
    return {
      id,
      name,
      stack,
      outcome,
      reason: unfinished ? cause : planned.reason,
      stage,
      start: tried[0]?.start,
      end: tried.at(-1)?.end,
      counts: { before: resources, deleted: Math.max(resources - forgotten - now, 0), forgotten, left: now },
      left: isHalfDone && intent === "destroy" ? (left ?? []).slice(0, MOST_LEFT) : [],
      verified,
      changes: changes ?? planned.changes,
      outputs,
      evidence,
      backups,
      removed: removed ?? false,
      ...diagnostics,
    };
  });

  const unfinished = steps.some(({ status }) => status !== "done");
  const stopped = stop && (unfinished || steps.length === 0) ? [stop] : [];
  const diagnostics = mergeFindings([plan, ...(progress.get(undefined)?.findings ?? []), { blockers: stopped }]);
  let result: Result = resultOf(allBlockers({ ...diagnostics, components }), !refused);
  if (result === "succeeded" && !dryRun) {
    if (unfinished) result = "failed";
    else if (components.some(hasUnacceptedLeak)) result = "leaked";
  }

  const { operation, environment, backend } = plan;
  const head = { version: 1, operation, environment, backend, dryRun, result, exitCode: EXIT_CODES[result] } as const;
  return { ...head, start, end, user, versions, ...diagnostics, components, steps };
}

/** The leak from an interrupted create is listed, but `--force pending` has accepted it. */
export const ACCEPTED_LEAK = "its creation was interrupted; accepted by --force pending";

export const hasUnacceptedLeak = ({ leaks }: ComponentReport): boolean =>
  leaks.some(({ reason }) => reason !== ACCEPTED_LEAK);
