/**
 * The step that deletes a stack's namespaces, after their drain, and drops their contents from the state.
 * `state/namespace-plan.ts` decides which of them it may delete.
 */
import { indexBy } from "../../../core/collections/groups.js";
import type { ProviderStep } from "../../../core/provider/provider.js";
import { withDependents } from "../../../core/state/dependencies.js";
import { resourcesOf } from "../../../core/state/state.js";
import { pluralize } from "../../../core/text.js";
import { findKind, type Kind } from "../../../kubernetes/client/discovery.js";
import { deleteNamespaces } from "../../../kubernetes/drain/delete-namespaces.js";
import { NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { describe } from "../../../kubernetes/objects/objects.js";
import { clusterOf } from "../cluster/connection.js";
import type { LiveCluster } from "../cluster/cluster-resources.js";
import { containingNamespace, deletedContainers } from "../cluster/live-objects.js";
import { planNamespaces } from "../state/namespace-plan.js";
import { urnOf, type HelmRelease, type Recorded } from "../state/recorded-objects.js";
import { namespacesTitle, type StackDrain } from "./drain-stack.js";
import type { Planning } from "./planning.js";

/**
 * One step for all namespaces of a connection, since the namespace controller takes five seconds for each. `policies`
 * are the URNs of the stack's own admission policies that would deny it.
 */
export function planNamespaceDeletion(
  { group: { live, endpoint }, inCluster, scope, targets }: StackDrain,
  policies: readonly string[],
  earlierSteps: readonly ProviderStep[],
  { stack, context }: Planning,
): ProviderStep[] {
  const all = resourcesOf(stack.state);
  const destroyedEarlier = [...earlierSteps.flatMap(({ destroyFirst = [] }) => destroyFirst), ...policies];
  const gone = new Set([...withDependents(all, destroyedEarlier), ...earlierSteps.flatMap(({ drops = [] }) => drops)]);
  const namespaces = deletedContainers(live.objects, NAMESPACE)
    .filter((record) => !gone.has(urnOf(record)))
    .sort((a, b) => a.name.localeCompare(b.name));
  const plan = planNamespaces(all, inCluster, namespaces, targets, (it) => whyHelmUninstalls(it, inCluster, live));
  context.report({ notes: plan.notes });
  const going = [...plan.whole, ...plan.emptied];
  if (going.length === 0) return [];

  const objects = live.objects.owned.filter(({ record }) => going.includes(record)).map(({ object }) => object);
  const names = namespacesTitle(going.map(({ name }) => name));
  const drops = plan.drops.filter((urn) => !gone.has(urn));
  const recordsIn = indexBy(inCluster.objects, ({ namespace }) => (namespace ? [namespace] : []));
  const kindsIn = (namespace: string): Kind[] => {
    const records = plan.whole.some(({ name }) => name === namespace) ? recordsIn(namespace) : [];
    const kinds = records.flatMap(({ kind }) => findKind(live.api, kind.group, kind.name) ?? []);
    return [...new Set(kinds)].filter(({ namespaced }) => namespaced);
  };
  const contents = drops.length - plan.whole.length;
  return [
    {
      kind: plan.whole.length > 0 ? "container" : "drain",
      title: `delete ${names}${contents > 0 ? ` with ${pluralize(contents, "resource")}` : ""}`,
      destroyFirst: [...new Set([...plan.destroyFirst, ...policies])],
      deletes: plan.emptied.map(urnOf),
      drops,
      async run(step) {
        await deleteNamespaces({ cluster: clusterOf(live.api, step), scope, context: step }, objects, kindsIn);
        if (drops.length > 0) await step.drop(drops, `${endpoint.url} shows ${names} gone`);
      },
    },
  ];
}

/**
 * An uninstall runs the delete hooks, deletes the stored manifest's objects, and deletes the revisions, which lie in the
 * release's namespace. So without hooks, and with every object in that namespace, deleting the namespace does all of it.
 */
function whyHelmUninstalls(release: HelmRelease, { objects }: Recorded, live: LiveCluster): string | undefined {
  const { hasDeleteHook, reason = "another provider manages it" } = live.releases.get(release) ?? {};
  if (hasDeleteHook === undefined) return reason;
  if (hasDeleteHook) return "it has a delete hook";
  const own = objects.filter((it) => it.release === release);
  const outside = own.find((it) => containingNamespace(live.api, it) !== release.namespace);
  if (outside)
    return `${describe({ ...outside, namespace: containingNamespace(live.api, outside) })} is outside its namespace`;
  const kept = own.find(({ onDestroy }) => onDestroy !== "deleted");
  return kept && `it keeps ${describe(kept)}`;
}
