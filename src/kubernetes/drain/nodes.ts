/** Nodes are emptied by eviction, which a disruption budget or a pod's annotation can refuse for ever. */
import { truncateList } from "../../core/text.js";
import { DISRUPTION_BUDGET, POD } from "../objects/kinds.js";
import { describe, list, listObjects, mergePatch, objectOf, remove } from "../objects/objects.js";
import { ifAllowed, type Drain } from "./scope.js";
import { NODE_PROVISIONERS } from "./waves.js";

/** Removes both, in every namespace. It is only for a cluster that goes. */
export async function allowEviction(drain: Drain): Promise<void> {
  await Promise.all(
    [deleteDisruptionBudgets(drain), removeAnnotations(drain)].map((it) => ifAllowed(it, drain.context)),
  );
}

async function deleteDisruptionBudgets({ cluster: { client }, context }: Drain): Promise<void> {
  const budgets = await listObjects(client, DISRUPTION_BUDGET);
  await Promise.all(budgets.map((budget) => remove(client, budget)));
  if (budgets.length > 0) context.report({ notes: [`Drained ${truncateList(budgets.map(describe), 5)}`] });
}

async function removeAnnotations({ cluster: { client }, context }: Drain): Promise<void> {
  for (const { doNotDisrupt } of NODE_PROVISIONERS) {
    const pods = await list(client, POD, {}, (pod) =>
      pod.metadata.annotations?.[doNotDisrupt] === undefined ? undefined : objectOf(POD, pod),
    );
    await Promise.all(
      pods.map((pod) => mergePatch(client, pod, { metadata: { annotations: { [doNotDisrupt]: null } } })),
    );
    if (pods.length > 0)
      context.report({ notes: [`Removed ${doNotDisrupt} from ${truncateList(pods.map(describe), 5)}`] });
  }
}
