/** Finds the namespaces whose deletion admission control would deny. A policy that this run deletes first is no obstacle. */
import { withDependencies } from "../../../core/state/dependencies.js";
import { resourcesOf } from "../../../core/state/state.js";
import { findDenial } from "../../../kubernetes/drain/admission.js";
import { isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { clusterOf } from "../cluster/connection.js";
import { deletedByEarlierStacks, recordsOfOthers } from "../cluster/other-stacks.js";
import { isDeletedByPulumi, urnOf } from "../state/recorded-objects.js";
import type { StackDrain } from "../steps/drain-stack.js";
import type { Planning } from "../steps/planning.js";

/** Reports the blockers. Resolves to the URNs of the stack's own policies, which must go before its namespaces. */
export async function checkDeniedDeletes(
  { group: { live }, inCluster, scope }: StackDrain,
  { stack, destroy, context }: Planning,
): Promise<string[]> {
  const { client } = clusterOf(live.api, context);
  const { namespaces: goneFirst } = await deletedByEarlierStacks(live.api, destroy, context);
  const checks = live.objects.owned
    .filter(({ object, record }) => isKind(object.kind, NAMESPACE) && !record.resource.deletedWith)
    .map(async ({ object, record }) => {
      const denial = await findDenial(client, scope, object, goneFirst);
      if (!denial) return [];
      const earlier = recordsOfOthers(destroy, "earlier", "alongside").filter(isDeletedByPulumi);
      if (earlier.some(denial.comesFrom)) return [];
      // Pulumi deletes what the namespace depends on only after the namespace.
      const outlasting = withDependencies(resourcesOf(stack.state), [urnOf(record)]);
      const own = inCluster.objects
        .filter((it) => isDeletedByPulumi(it) && denial.comesFrom(it) && !outlasting.has(urnOf(it)))
        .map(urnOf);
      if (own.length === 0) context.report({ blockers: [denial.blocker] });
      return own;
    });
  return [...new Set((await Promise.all(checks)).flat())];
}
