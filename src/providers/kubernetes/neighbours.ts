/** What other stacks have in the same cluster. Their kubeconfigs may be sealed, so UIDs tell which cluster they mean. */
import type { DestroyContext, ProviderContext } from "../../core/provider/provider.js";
import type { Cluster } from "../../kubernetes/client/discovery.js";
import { isKind, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { keyOf, listObjects, type Named } from "../../kubernetes/objects/objects.js";
import type { Leaving } from "../../kubernetes/drain/preview.js";
import { ifAllowed } from "../../kubernetes/drain/scope.js";
import { mayOwn } from "./holdings.js";
import { isOwnable, recordsOf, type Recorded } from "./records.js";

export type Goes = DestroyContext["otherStacks"][number]["goes"];

export type Matcher = (object: Named & { readonly uid: string }) => boolean;

/** What the stacks that go before this one, or beside it, take with them. */
export function leavingOf(cluster: Cluster, outlook: DestroyContext, context: ProviderContext): Promise<Leaving> {
  return territoryOf(cluster, recordsOfOthers(outlook, "earlier", "alongside").filter(isOwnable), context);
}

export const recordsOfOthers = ({ otherStacks: others }: DestroyContext, ...when: Goes[]): Recorded[] =>
  others.filter(({ goes }) => when.includes(goes)).flatMap(({ state }) => recordsOf(state).objects);

/** Tells the very objects that these records stand for. Helm's have no UID, and are known by name. */
export function matcherOf(records: readonly Recorded[]): Matcher {
  const uids = new Set(records.map(({ uid }) => uid));
  const keys = new Set(
    records.filter(({ release }) => release).flatMap((it) => [keyOf(it), keyOf({ ...it, namespace: undefined })]),
  );
  return (object) => uids.has(object.uid) || keys.has(keyOf(object));
}

/** The namespaces of this cluster that these records own. */
async function namespacesOf(
  cluster: Cluster,
  records: readonly Recorded[],
  context: ProviderContext,
): Promise<Set<string>> {
  const owned = records.filter((record) => isKind(record.kind, NAMESPACE) && mayOwn(record));
  if (owned.length === 0) return new Set();
  const live = await context.once(`kubernetes namespaces ${cluster.client.server}`, () =>
    ifAllowed(listObjects(cluster.client, NAMESPACE), { report: () => {} }),
  );
  return new Set((live?.filter(matcherOf(owned)) ?? owned).map(({ name }) => name));
}

/** What these records stand for, and all in the namespaces that they own. */
export async function territoryOf(
  cluster: Cluster,
  records: readonly Recorded[],
  context: ProviderContext,
): Promise<{ namespaces: Set<string>; has: Matcher }> {
  const namespaces = await namespacesOf(cluster, records, context);
  const matches = matcherOf(records.filter(({ fate }) => fate !== "read"));
  return { namespaces, has: (object) => namespaces.has(object.namespace ?? "") || matches(object) };
}
