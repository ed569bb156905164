/** Reports a trigger that is deleted while its policy is not armed, so that a skipped cleanup is never silent. */
import type { KubeObject } from "../kubernetes/objects/objects.js";
import type { ReconcileContext } from "./context.js";
import { describeReference } from "./references.js";

type MissContext = Pick<ReconcileContext, "controller" | "policy" | "statusWriter">;

export const missedTriggerWarning = ({ policy }: Pick<MissContext, "policy">): string =>
  `${describeReference(policy.spec.trigger)} was deleted while the policy was not armed, so no step ran.`;

/** Reports each trigger once. Pass the present trigger if the policy has failed to arm for it. */
export async function trackUnarmedTrigger(context: MissContext, trigger: KubeObject | undefined): Promise<void> {
  const { controller, statusWriter } = context;
  const { unarmedTriggerUID, missedTriggerUID, message, run } = statusWriter.status;
  const goneUID = trigger?.uid === unarmedTriggerUID ? undefined : unarmedTriggerUID;
  const missedUID = trigger?.terminating ? trigger.uid : goneUID;
  await statusWriter.save({
    unarmedTriggerUID: trigger?.uid,
    missedTriggerUID: missedUID ?? missedTriggerUID,
    // An earlier trigger's teardown must not pass for this one's.
    run: trigger ? undefined : run,
  });
  if (!missedUID || missedUID === missedTriggerUID) return;
  controller.onTriggerMissed?.();
  await statusWriter.emitEvent("Warning", "TriggerMissed", `${missedTriggerWarning(context)} ${message ?? ""}`.trim());
}
