/** The blockers that a stack's state and locks show by themselves, whatever its providers. */
import { formatDuration } from "../time/duration.js";
import type { Blocker } from "../errors.js";
import type { Lock, InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import type { Findings } from "../provider/provider.js";
import { hasDeleteHook, isManaged, labelOf, pendingCreates, projectOf, resourcesOf } from "../state/state.js";
import { pluralize, truncateList } from "../text.js";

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

/** A lock whose process died on this machine is cleared without asking. */
export const lockBlockers = ({ locks, name }: InspectedStack, now: number): Blocker[] =>
  locks.filter(({ abandoned }) => !abandoned).map((lock) => lockBlocker(fullName(name), lock, now));

export interface StateCheckOptions {
  readonly runProgram: boolean;
  readonly now: number;
  /** Retained resources that die with their container. */
  readonly doomed?: readonly string[];
}

export function checkState(member: InspectedStack, { runProgram, now, doomed = [] }: StateCheckOptions): Findings {
  const object = fullName(member.name);
  const resources = resourcesOf(member.state);
  const blockers = lockBlockers(member, now);

  const stranger = resources.find(({ urn }) => projectOf(urn) !== member.name.project);
  if (stranger) {
    blockers.push({
      code: "wrong-project",
      object,
      cause: `its state belongs to project ${projectOf(stranger.urn)}; this backend doesn't keep projects apart`,
      next: "Give the component a stack name of its own, or run `pulumi state upgrade`.",
    });
  }

  const guarded = resources.filter(({ protect }) => protect);
  if (guarded.length > 0) {
    blockers.push({
      code: "protected",
      object,
      cause: `${pluralize(guarded.length, "protected resource")}: ${truncateList(guarded.map(labelOf))}`,
      next: `If they should go, add --force protected=${member.component}.`,
      force: "protected",
    });
  }

  const pending = pendingCreates(member.state);
  for (const resource of pending) {
    blockers.push({
      code: "pending-create",
      object: resource.urn,
      cause: "its creation was interrupted, so it may exist without being in the state",
      next: `Look for it, and delete it or adopt it with \`pulumi refresh\`. --force pending=${member.component} accepts the possible leak.`,
      force: "pending",
    });
  }

  const hooked = resources.filter(hasDeleteHook);
  const hasProgram = member.config.project === undefined;
  if (hooked.length > 0 && !(runProgram && hasProgram)) {
    blockers.push({
      code: "needs-program",
      object,
      cause: `Pulumi must run the program for the delete hooks of ${truncateList(hooked.map(labelOf))}`,
      next: hasProgram ? "Add --run-program." : "Give the component its `dir`, and add --run-program.",
    });
  }

  const marked = resources.filter((resource) => isManaged(resource) && resource.retainOnDelete);
  const retained = marked
    .filter(({ urn }) => !doomed.includes(urn))
    .map((resource) => ({ object: `${labelOf(resource)} (${resource.id})`, reason: "retainOnDelete" }));
  const warnings = marked
    .filter(({ urn }) => doomed.includes(urn))
    .map((resource) => `${labelOf(resource)} is retainOnDelete, but dies with the container that it is in`);
  return { blockers, retained, warnings };
}
