/** How a state differs from the one that was planned. The user's consent and all proof concern that one alone. */
import { addedResources } from "./edits.js";
import { referencedUrns } from "./dependencies.js";
import { hasDeleteHook, identityOf, labelOf, pendingCreates, resourcesOf, type Resource, type State } from "./state.js";
import { truncateList } from "../text.js";

/** Undefined where `now` has nothing that `planned` lacked. Entries that have only left don't count. */
export function describeDrift(planned: State | undefined, now: State | undefined): string | undefined {
  const known = new Set(pendingCreates(planned).map(({ urn }) => urn));
  const added = [...addedResources(planned, now), ...pendingCreates(now).filter(({ urn }) => !known.has(urn))];
  if (added.length > 0) return `it now holds ${truncateList(added.map(labelOf))}`;

  const before = new Map(resourcesOf(planned).map((it) => [identityOf(it), it]));
  const remaining = new Set(resourcesOf(now).map(({ urn }) => urn));
  const changed = resourcesOf(now).filter((it) =>
    isDestroyedDifferently(before.get(identityOf(it)) ?? it, it, remaining),
  );
  return changed.length > 0 ? `the options of ${truncateList(changed.map(labelOf))} have changed` : undefined;
}

function isDestroyedDifferently(before: Resource, now: Resource, remaining: ReadonlySet<string>): boolean {
  const references = referencedUrns(before);
  // Our own drops hand on the dropped entry's parent and dependencies.
  const mayHaveInherited = references.some((urn) => !remaining.has(urn));
  const known = new Set(references);
  return (
    Boolean(before.retainOnDelete) !== Boolean(now.retainOnDelete) ||
    hasDeleteHook(before) !== hasDeleteHook(now) ||
    (now.deletedWith !== undefined && now.deletedWith !== before.deletedWith) ||
    (!mayHaveInherited && referencedUrns(now).some((urn) => !known.has(urn)))
  );
}
