/** What other stacks have in the same cluster. Their kubeconfigs may be sealed, so UIDs tell which cluster they mean. */
import type { DestroyContext, ProviderContext } from "../../../core/provider/provider.js";
import type { DeletedByOthers } from "../../../kubernetes/drain/preview.js";
import { ifAllowed } from "../../../kubernetes/drain/scope.js";
import { isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { listObjects } from "../../../kubernetes/objects/objects.js";
import { isDeletedByPulumi, isOwnable, matcherOf, recordedIn, type RecordedObject } from "../state/recorded-objects.js";
import { clusterOf, type ClusterApi } from "./connection.js";

type When = DestroyContext["otherStacks"][number]["goes"];

/** The objects, in any cluster, of the other stacks that go at these times. */
export const recordsOfOthers = ({ otherStacks }: DestroyContext, ...when: When[]): RecordedObject[] =>
  otherStacks.filter(({ goes }) => when.includes(goes)).flatMap(({ state }) => recordedIn(state).objects);

/** What the stacks that go before this one, or beside it, delete. */
export const deletedByEarlierStacks = (
  api: ClusterApi,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<DeletedByOthers> =>
  withNamespaceContents(api, recordsOfOthers(destroy, "earlier", "alongside").filter(isDeletedByPulumi), context);

/** Matches the objects that these records stand for, and everything in the namespaces that they own in this cluster. */
export async function withNamespaceContents(
  api: ClusterApi,
  records: readonly RecordedObject[],
  context: ProviderContext,
): Promise<DeletedByOthers> {
  const namespaces = await namespacesOwnedBy(api, records, context);
  const isRecorded = matcherOf(records.filter(({ onDestroy }) => onDestroy !== "read"));
  return { namespaces, has: (object) => namespaces.has(object.namespace ?? "") || isRecorded(object) };
}

async function namespacesOwnedBy(
  api: ClusterApi,
  records: readonly RecordedObject[],
  context: ProviderContext,
): Promise<Set<string>> {
  const owned = records.filter((record) => isKind(record.kind, NAMESPACE) && isOwnable(record));
  if (owned.length === 0) return new Set();
  const live = await context.once(`kubernetes namespaces ${api.key}`, () =>
    ifAllowed(listObjects(clusterOf(api, context).client, NAMESPACE), { report: () => {} }),
  );
  return new Set((live?.filter(matcherOf(owned)) ?? owned).map(({ name }) => name));
}
