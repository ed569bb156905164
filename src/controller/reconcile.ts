/**
 * Reconciles one policy. It works from the policy and its trigger as they are now, and remembers nothing else.
 *
 * 1. Watch the trigger, and correct the status if the trigger is gone or was replaced.
 * 2. If the trigger is being deleted, or a teardown is unfinished, go on with the teardown.
 * 3. If the policy itself is being deleted, give the trigger a moment to follow. Then release both.
 * 4. Otherwise arm the policy: check it, wait for what it requires, and put our finalizer on the trigger.
 *
 * For example, a policy is `Waiting` until Installation shop/main exists, and then `Armed`. When the Installation is
 * deleted, the policy is `Running` until its steps succeed. Then the finalizer is removed, and it is `Completed`.
 */
import { truncateList } from "../core/text.js";
import { findKind, groupOf, resourceOf } from "../kubernetes/client/discovery.js";
import { CRD } from "../kubernetes/objects/kinds.js";
import { getObject, type KubeObject } from "../kubernetes/objects/objects.js";
import {
  dryRunPlan,
  stepProblems,
  syncWaveProblems,
  triggerWarnings,
  unmetRequirements,
  validatePolicy,
} from "./arming.js";
import { setPolicyFinalizer, setFinalizer } from "./finalizers.js";
import { expireJobs, stopJobs } from "./jobs.js";
import { missedTriggerWarning, trackUnarmedTrigger } from "./missed-triggers.js";
import { releaseDelay } from "./release-grace.js";
import { truncateNotes } from "./status-writer.js";
import { finalizerFor, POLICY } from "./names.js";
import { addressOf, describeReference, findTrigger } from "./references.js";
import type { Subscription, ClusterWatcher } from "./cluster-watcher.js";
import type { ReconcileContext } from "./context.js";
import { tearDown } from "./teardown.js";

/** A watch reports a Job's end, but not why its pod can't start. Polling finds that. */
const JOB_POLL_MS = 15_000;
/** No watch covers a step's targets. While one is missing it is looked for again, less often as time passes. */
const PROBLEM_POLL_MS = { shortest: 2000, longest: 60_000 };

/** Resolves to the milliseconds after which to reconcile again, or to undefined if a watch will prompt that. */
export async function reconcile(context: ReconcileContext, watcher: ClusterWatcher): Promise<number | undefined> {
  const { policy, statusWriter, homeClient, cluster } = context;
  const { spec, metadata } = policy;
  watcher.subscribe(metadata.name, subscriptionsOf(context));
  const trigger = await findTrigger(cluster, policy);
  await syncStatus(context, trigger);
  const { triggerUID, run } = statusWriter.status;
  const isDeleted = metadata.deletionTimestamp !== undefined;
  const isDue =
    (run && !run.finishedAt) || (triggerUID && (trigger?.terminating || (await tearsDownOnDelete(context))));

  if (isDue && (spec.suspend || spec.dryRun)) {
    await statusWriter.setPhase(
      "Suspended",
      `The teardown is due, and waits until ${spec.suspend ? "suspend" : "dryRun"} is off.`,
    );
    return undefined;
  }
  if (
    isDue &&
    !(await tearDown({ ...context, cluster: await watcher.cluster(homeClient.signal, { fresh: true }) }, triggerUID!))
  ) {
    return JOB_POLL_MS;
  }
  const delay = isDeleted && !isDue && !spec.dryRun && trigger && (await releaseDelay(cluster, policy, trigger));
  if (delay) {
    await statusWriter.save({ message: delay.message });
    return delay.ms;
  }
  if (!isDue && trigger && (isDeleted || spec.dryRun))
    await setFinalizer(cluster.client, trigger, finalizerFor(policy), false);
  if (isDeleted) {
    if (!isDue)
      await statusWriter.emitEvent("Normal", "Released", "The policy was deleted on its own, so nothing else was.");
    await setPolicyFinalizer(homeClient, policy, false);
    return undefined;
  }
  return isDue ? 0 : arm(context, trigger);
}

function subscriptionsOf(context: ReconcileContext): Subscription[] {
  const {
    cluster,
    policy: { spec },
    statusWriter,
  } = context;
  const isArmed = statusWriter.status.triggerUID !== undefined;
  const subscriptions = [spec.trigger, ...(isArmed ? [] : spec.requires)].map((reference): Subscription => {
    const object = addressOf(cluster, reference);
    return object ? { to: reference === spec.trigger ? "lifecycle" : "changes", object } : { to: "kinds" };
  });
  const lacksKind = spec.steps.some(
    (it) => it.delete && !findKind(cluster, groupOf(it.delete.apiVersion), it.delete.kind),
  );
  return lacksKind ? [...subscriptions, { to: "kinds" }] : subscriptions;
}

/** Whether deleting the policy starts its teardown. Not if the CRD is being deleted, which deletes every policy. */
async function tearsDownOnDelete({
  policy,
  homeClient,
}: Pick<ReconcileContext, "policy" | "homeClient">): Promise<boolean> {
  if (policy.metadata.deletionTimestamp === undefined || policy.spec.onPolicyDelete !== "Teardown") return false;
  return !(await getObject(homeClient, { kind: CRD, name: resourceOf(POLICY) }))?.terminating;
}

/** Corrects the status. A trigger with another UID is not ours, and one with our finalizer shows that we are armed. */
async function syncStatus(context: ReconcileContext, trigger: KubeObject | undefined): Promise<void> {
  const { statusWriter, policy } = context;
  const { triggerUID, run } = statusWriter.status;
  const isUnderWay = run !== undefined && !run.finishedAt;
  const object = describeReference(policy.spec.trigger);
  if (triggerUID && trigger?.uid !== triggerUID && (trigger || !isUnderWay)) {
    await stopJobs(context);
    await expireJobs(context);
    await statusWriter.save({ triggerUID: undefined, run: isUnderWay ? undefined : run });
    const what = isUnderWay
      ? `A new ${object} exists, so the old one's teardown ends here`
      : `${object} went without the policy's finalizer, so no step ran`;
    context.controller.onTriggerMissed?.();
    await statusWriter.emitEvent("Warning", "TriggerLost", `${what}.`);
  }
  if (!statusWriter.status.triggerUID && trigger?.finalizers.includes(finalizerFor(policy))) {
    await statusWriter.save({ triggerUID: trigger.uid });
  }
}

async function arm(context: ReconcileContext, trigger: KubeObject | undefined): Promise<number | undefined> {
  const { policy, statusWriter, homeClient, cluster } = context;
  const { spec } = policy;
  const object = describeReference(spec.trigger);
  const isArmed = statusWriter.status.triggerUID !== undefined && !spec.dryRun;
  if (isArmed && trigger) {
    // Someone may have overwritten the finalizers. Restore them before the checks, which may throw.
    await setPolicyFinalizer(homeClient, policy, true);
    await setFinalizer(cluster.client, trigger, finalizerFor(policy), true);
  }
  const mayMiss = !isArmed && !spec.dryRun;
  let problems, awaited;
  try {
    await validatePolicy(context);
    problems = [...(await stepProblems(context)), ...(await syncWaveProblems(context, trigger))];
    awaited = isArmed ? [] : [...(trigger ? [] : [`${object} to exist`]), ...(await unmetRequirements(context))];
  } catch (error) {
    if (mayMiss) await trackUnarmedTrigger(context, trigger);
    throw error;
  }
  if (mayMiss && awaited.length > 0) await trackUnarmedTrigger(context, trigger);
  const isMissed = awaited.length > 0 && statusWriter.status.missedTriggerUID !== undefined;
  const warnings = [...(isMissed ? [missedTriggerWarning(context)] : []), ...triggerWarnings(context), ...problems];
  const known = { warnings: warnings.length > 0 ? truncateNotes(warnings) : undefined, plan: undefined };

  if (spec.dryRun) {
    const message = `Nothing is held or deleted; status.plan lists what would go.${awaited[0] ? ` It would wait for ${truncateList(awaited)}.` : ""}`;
    await statusWriter.setProblems(problems);
    await statusWriter.setPhase("DryRun", message, {
      ...known,
      triggerUID: undefined,
      unarmedTriggerUID: undefined,
      plan: await dryRunPlan(context),
    });
  } else if (!trigger && statusWriter.status.run?.finishedAt) {
    const but = problems.length > 0 ? ", but see status.warnings" : "";
    const message = `The teardown has finished${but}. It is armed again when a new ${object} exists.`;
    await statusWriter.setProblems(problems);
    await statusWriter.setPhase("Completed", message, known);
    return undefined;
  } else if (!trigger || awaited.length > 0) {
    // The steps' targets often come with the trigger, so their absence is no problem yet.
    await statusWriter.setProblems([]);
    await statusWriter.setPhase("Waiting", `Waiting for ${truncateList(awaited, 10)}.`, known);
  } else {
    if (statusWriter.status.unarmedTriggerUID !== trigger.uid) await trackUnarmedTrigger(context, undefined);
    // The policy gets its finalizer and its status first, so that a held trigger always has a policy to release it.
    await setPolicyFinalizer(homeClient, policy, true);
    await statusWriter.save({
      triggerUID: trigger.uid,
      unarmedTriggerUID: undefined,
      missedTriggerUID: undefined,
      run: undefined,
    });
    // A terminating trigger accepts no new finalizer, but the teardown can still run.
    if (trigger.terminating) return 0;
    await setFinalizer(cluster.client, trigger, finalizerFor(policy), true);
    const does = spec.suspend ? "no step runs until suspend is off" : "the steps run when it is deleted";
    await statusWriter.setProblems(problems);
    await statusWriter.setPhase(spec.suspend ? "Suspended" : "Armed", `Holding ${object}; ${does}.`, known);
  }
  const { degradedForMs } = statusWriter;
  if (degradedForMs === undefined) return undefined;
  return Math.min(Math.max(degradedForMs, PROBLEM_POLL_MS.shortest), PROBLEM_POLL_MS.longest);
}
