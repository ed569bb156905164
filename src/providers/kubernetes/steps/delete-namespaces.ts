/**
 * The step that deletes a stack's namespaces, after their drain, and drops their contents from the state.
 * `state/namespace-plan.ts` decides which of them it may delete.
 */
import type { ProviderStep } from "../../../core/provider/provider.js";
import { withDependents } from "../../../core/state/dependencies.js";
import { resourcesOf } from "../../../core/state/state.js";
import { pluralize } from "../../../core/text.js";
import { deleteNamespaces } from "../../../kubernetes/drain/delete-namespaces.js";
import { NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { clusterOf } from "../cluster/connection.js";
import { deletedContainers } from "../cluster/live-objects.js";
import { planNamespaces } from "../state/namespace-plan.js";
import { urnOf } from "../state/recorded-objects.js";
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
  const plan = planNamespaces(all, inCluster, namespaces, targets);
  context.report({ notes: plan.notes });
  const going = [...plan.whole, ...plan.emptied];
  if (going.length === 0) return [];

  const objects = live.objects.owned.filter(({ record }) => going.includes(record)).map(({ object }) => object);
  const names = namespacesTitle(going.map(({ name }) => name));
  const drops = plan.drops.filter((urn) => !gone.has(urn));
  const contents = drops.length - plan.whole.length;
  return [
    {
      kind: plan.whole.length > 0 ? "container" : "drain",
      title: `delete ${names}${contents > 0 ? ` with ${pluralize(contents, "resource")}` : ""}`,
      destroyFirst: [...new Set([...plan.destroyFirst, ...policies])],
      deletes: plan.emptied.map(urnOf),
      drops,
      async run(step) {
        await deleteNamespaces({ cluster: clusterOf(live.api, step), scope, context: step }, objects);
        if (drops.length > 0) await step.drop(drops, `${endpoint.url} shows ${names} gone`);
      },
    },
  ];
}
