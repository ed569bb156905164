/** The blockers that a stack's state and locks show by themselves, whatever its providers. */
import type { Blocker } from "../errors.js";
import type { Findings } from "../provider/provider.js";
import { retainedName } from "../report/closing-check.js";
import type { InspectedStack, Lock } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import {
  hasDeleteHook,
  isRetained,
  labelOf,
  pendingCreates,
  projectOf,
  resourcesOf,
  type Resource,
} from "../state/state.js";
import { pluralize, truncateList } from "../text.js";
import { formatDuration } from "../time/duration.js";

export function lockBlocker(stack: string, { holder, since }: Lock, now: number): Blocker {
  return {
    code: "locked",
    object: stack,
    cause: `locked by ${holder}${since ? ` for ${formatDuration(now - Date.parse(since))}` : ""}`,
    next: "Let that run finish. If it is dead, --force locks breaks the lock.",
    force: "locks",
  };
}

export const protectedEnvironment = (name: string, stack?: string): Blocker => ({
  code: "protected-environment",
  object: stack ?? name,
  cause: stack ? `it belongs to the protected environment ${name}` : "the config protects this environment",
  next: "If it should really go, add --force environment.",
  force: "environment",
});

export const protectedResources = (stack: InspectedStack, resources: readonly Resource[]): Blocker => ({
  code: "protected",
  object: fullName(stack.name),
  cause: `${pluralize(resources.length, "protected resource")}: ${truncateList(resources.map(labelOf))}`,
  next: `If they should go, add --force protected=${stack.component}.`,
  force: "protected",
});

export const stateChanged = (stack: string, how: string): Blocker => ({
  code: "state-moved",
  object: stack,
  cause: `its state changed during this run: ${how}`,
  next: "Find out who else is working on this stack, then run the command again.",
});

/** A lock whose process died on this machine is cleared without asking. */
export const lockBlockers = ({ locks, name }: InspectedStack, now: number): Blocker[] =>
  locks.filter(({ abandoned }) => !abandoned).map((lock) => lockBlocker(fullName(name), lock, now));

export interface StateCheckOptions {
  readonly runProgram: boolean;
  readonly now: number;
  /** Retained entries that won't outlive the run, by URN, each with the reason. */
  readonly losses?: ReadonlyMap<string, string>;
}

export function checkState(
  stack: InspectedStack,
  { runProgram, now, losses = new Map() }: StateCheckOptions,
): Findings {
  const object = fullName(stack.name);
  const resources = resourcesOf(stack.state);
  const blockers = lockBlockers(stack, now);

  const foreign = resources.find(({ urn }) => projectOf(urn) !== stack.name.project);
  if (foreign) {
    blockers.push({
      code: "wrong-project",
      object,
      cause: `its state belongs to project ${projectOf(foreign.urn)}; this backend doesn't keep projects apart`,
      next: "Give the component a stack name of its own, or run `pulumi state upgrade`.",
    });
  }

  const guarded = resources.filter(({ protect }) => protect);
  if (guarded.length > 0) blockers.push(protectedResources(stack, guarded));

  for (const resource of pendingCreates(stack.state)) {
    blockers.push({
      code: "pending-create",
      object: resource.urn,
      cause: "its creation was interrupted, so it may exist without being in the state",
      next: `Look for it, and delete it or adopt it with \`pulumi refresh\`. --force pending=${stack.component} accepts the possible leak.`,
      force: "pending",
    });
  }

  const hooked = resources.filter(hasDeleteHook);
  const hasProgram = stack.config.project === undefined;
  if (hooked.length > 0 && !(runProgram && hasProgram)) {
    blockers.push({
      code: "needs-program",
      object,
      cause: `Pulumi must run the program for the delete hooks of ${truncateList(hooked.map(labelOf))}`,
      next: hasProgram
        ? "Add --run-program. It runs the program of every component that goes, so --only can narrow that."
        : "Give the component its `dir`, and add --run-program.",
    });
  }

  const marked = resources.filter(isRetained);
  const retained = marked
    .filter(({ urn }) => !losses.has(urn))
    .map((it) => ({ object: retainedName(it), reason: "retainOnDelete" }));
  const warnings = marked
    .filter(({ urn }) => losses.has(urn))
    .map((it) => `${labelOf(it)} is retainOnDelete, but ${losses.get(it.urn)}`);
  return { blockers, retained, warnings };
}
