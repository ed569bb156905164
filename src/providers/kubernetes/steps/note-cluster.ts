/**
 * Without a saved kubeconfig, the objects' UIDs are the only proof of which cluster a stack is in, and the destroy
 * removes them. So the cluster is noted in the state first, and a rerun after an interruption has proof too.
 */
import { messageOf } from "../../../core/errors.js";
import type { ProviderStep, StepContext } from "../../../core/provider/provider.js";
import type { State } from "../../../core/state/state.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterNote } from "../cluster/identity.js";

const TITLE = "note the cluster in the state, so that an interrupted run can be finished";

/** Puts the step that notes these groups' clusters before the others, where it is needed. */
export function withClusterNote(steps: ProviderStep[], groups: readonly LiveResources[], state: State): ProviderStep[] {
  const notes = groups
    .filter(({ needsCluster, live }) => needsCluster && live.objects.owned.length > 0)
    .flatMap(({ live }) => live.needingProof.map((it) => ({ urn: it.urn, outputs: clusterNote(it, live.api, state) })));
  if (notes.length === 0) return steps;

  async function run(context: StepContext): Promise<void> {
    try {
      for (const { urn, outputs } of notes) await context.saveOutputs(urn, outputs, TITLE);
    } catch (error) {
      context.signal.throwIfAborted();
      // Pulumi can destroy a stack whose state we may not import.
      context.report({ warnings: [`the cluster could not be noted in the state: ${messageOf(error)}`] });
    }
  }
  // It moves up with any step that an earlier pass pulls forward.
  const runsBefore = steps.flatMap((step) => step.runsBefore ?? []);
  return [{ kind: "wait", title: TITLE, runsBefore, run }, ...steps];
}
