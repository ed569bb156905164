/** Judges what the live APIs say of entries that have left the state: the deleted must be gone, and the retained there. */
import { groupBy } from "../collections/groups.js";
import type { Blocker } from "../errors.js";
import type { Findings, Observation, RemainingResource } from "../provider/provider.js";
import { labelOf, type Resource } from "../state/state.js";
import { pluralize } from "../text.js";

/** Numbers of entries that left the state, by what the live APIs said of them afterwards. */
export interface Verified {
  /** Confirmed gone. */
  readonly gone: number;
  /** Retained, and confirmed to be there. */
  readonly retained: number;
  /** Not checked: they were forgotten, their API couldn't be asked, or unwind has no check for their provider. */
  readonly unchecked: number;
}

export interface ClosingCheck extends Findings {
  readonly verified: Verified;
}

/** How plans and reports name a retained entry. */
export const retainedName = (resource: Resource): string => `${labelOf(resource)} (${resource.id})`;

/** `announced` has the URNs of retained entries whose loss the plan announced, each with the reason. */
export function judgeObservations(
  observations: readonly Observation[],
  announced: ReadonlyMap<string, string>,
): ClosingCheck {
  const verified = { gone: 0, retained: 0, unchecked: 0 };
  const [leaks, lost] = [[] as RemainingResource[], [] as RemainingResource[]];
  const [blockers, warnings] = [[] as Blocker[], [] as string[]];

  for (const { resource, status, object = labelOf(resource), reason } of observations) {
    const loss = announced.get(resource.urn);
    if (status === "exempt" && loss === undefined) continue;
    if (resource.retainOnDelete && loss !== undefined) {
      // One that is still there goes with a later stack, unseen by this check.
      lost.push({ object: retainedName(resource), reason: loss });
      verified[status === "absent" ? "gone" : "unchecked"]++;
    } else if (status === "unknown") verified.unchecked++;
    else if (resource.retainOnDelete && status === "present") verified.retained++;
    else if (resource.retainOnDelete) {
      const cause = "it is retainOnDelete, but it no longer exists, and the plan didn't announce that";
      const next = "Look for what deleted it, such as its owner or a controller, and restore it if it is needed.";
      lost.push({ object: retainedName(resource), reason: "it was deleted during this run" });
      blockers.push({ code: "retained-lost", object, cause, next });
    } else if (status === "absent") verified.gone++;
    else if (resource.deletedWith) {
      warnings.push(`${object} still exists: it is deletedWith another resource, so Pulumi sent no delete for it`);
      verified.unchecked++;
    } else leaks.push({ object, reason: `it left the state, but it still exists${reason ? `: ${reason}` : ""}` });
  }

  const explained = observations.filter(({ status, reason }) => status === "unknown" && reason);
  const notChecked = groupBy(explained, ({ reason = "" }) => reason).map(
    (group) => `what became of ${pluralize(group.length, "resource")}: ${group[0].reason}`,
  );
  return { verified, leaks, lost, blockers, warnings, notChecked };
}
