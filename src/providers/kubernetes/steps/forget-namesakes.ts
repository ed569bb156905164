/**
 * An object of the state was deleted, and someone made another of its name. Pulumi would delete that one, so the run is
 * refused. `--force unreachable` drops those entries alone, and Pulumi still destroys all that depended on them.
 */
import type { Blocker } from "../../../core/errors.js";
import type { ProviderContext, ProviderStep } from "../../../core/provider/provider.js";
import { duplicateUrns, resourcesOf, type State } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { isContainer, isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { describe } from "../../../kubernetes/objects/objects.js";
import { describeUids } from "../cluster/identity.js";
import type { LiveObjects, Match } from "../cluster/live-objects.js";
import { urnOf } from "../state/recorded-objects.js";

export function planNamesakes(
  { namesakes }: LiveObjects,
  state: State,
  context: Pick<ProviderContext, "forced">,
): { blockers: Blocker[]; steps: ProviderStep[] } {
  const deleted = namesakes.filter(({ record }) => record.onDestroy === "deleted");
  const namespaces = new Set(
    deleted.filter(({ object }) => isKind(object.kind, NAMESPACE)).map(({ object }) => object.name),
  );
  const isInRecreatedNamespace = ({ object }: Match): boolean => namespaces.has(object.namespace ?? "");
  // Dropping a URN that two entries share would drop both, and the other one may stand for a live object.
  const duplicates = duplicateUrns(resourcesOf(state));
  const canDrop = ({ record }: Match): boolean => !duplicates.has(urnOf(record));
  const isLeftAlone = (match: Match): boolean =>
    context.forced("unreachable") &&
    canDrop(match) &&
    (isContainer(match.object) || isInRecreatedNamespace(match) || !context.forced("foreign"));

  const blockers = deleted
    .filter((match) => !isLeftAlone(match) && !(isInRecreatedNamespace(match) && canDrop(match)))
    .map((match) => namesakeBlocker(match, canDrop(match)));
  const leftAlone = deleted.filter(isLeftAlone);
  if (leftAlone.length === 0) return { blockers, steps: [] };

  const names = truncateList(leftAlone.map(({ object }) => describe(object)));
  const drops = leftAlone.map(({ record }) => urnOf(record));
  const run: ProviderStep["run"] = async (step) => {
    await step.drop(drops, `${names} was re-created outside this stack, and has another UID`, { unproven: true });
    step.report({ forced: [{ word: "unreachable", what: `left alone ${names}, which this stack didn't create` }] });
  };
  return {
    blockers,
    steps: [
      { kind: "forget", title: `forget ${names}, which someone else has re-created`, drops, runsBefore: drops, run },
    ],
  };
}

/** A re-created namespace or CRD holds other people's objects, so no force word allows its deletion. */
function namesakeBlocker(match: Match, canDrop: boolean): Blocker {
  const ways = `${canDrop ? "--force unreachable drops its entry and leaves it alone, and " : ""}\`pulumi refresh\` adopts it.`;
  return {
    code: "kubernetes-namesake",
    object: describe(match.object),
    cause: `it was re-created outside this stack, and Pulumi would delete it by name: it ${describeUids(match)}`,
    ...(isContainer(match.object) ? { next: ways } : { next: `${ways} --force foreign deletes it.`, force: "foreign" }),
  };
}
