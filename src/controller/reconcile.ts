/** Decides what a policy needs now, from the policy and its trigger as they are. Nothing else is remembered. */
import { truncateList } from "../core/text.js";
import type { Client } from "../kubernetes/client/client.js";
import { resourceOf } from "../kubernetes/client/discovery.js";
import { CRD } from "../kubernetes/objects/kinds.js";
import { getObject, objectOf, type KubeObject } from "../kubernetes/objects/objects.js";
import { planOf, unmet, vet, warningsOf } from "./arming.js";
import { setFinalizer } from "./finalizers.js";
import { expireJobs, stopJobs } from "./jobs.js";
import { holdOf, POLICY, POLICY_FINALIZER, type Policy } from "./names.js";
import { addressOf, describeReference } from "./references.js";
import type { Interest, Site } from "./site.js";
import type { Task } from "./task.js";
import { tearDown } from "./teardown.js";

/** A Job's end is watched; this is for what keeps its pod from starting. */
const JOB_LOOK = 15_000;

export const guardPolicy = (home: Client, policy: Policy, on: boolean): Promise<void> =>
  setFinalizer(home, objectOf(POLICY, policy), POLICY_FINALIZER, on);

export async function findTrigger({
  cluster,
  policy,
}: Pick<Task, "cluster" | "policy">): Promise<KubeObject | undefined> {
  const address = addressOf(cluster, policy.spec.trigger);
  return address && getObject(cluster.client, address);
}

/** Resolves to milliseconds after which to look again, where no watch would tell. */
export async function reconcile(task: Task, site: Site): Promise<number | undefined> {
  const { policy, journal, home, cluster } = task;
  const { spec, metadata } = policy;
  site.subscribe(metadata.name, interestsOf(task));
  const trigger = await findTrigger(task);
  await settleStatus(task, trigger);
  const { triggerUID, run } = journal.status;
  const isDeleted = metadata.deletionTimestamp !== undefined;
  const isDue = (run && !run.finishedAt) || (triggerUID && (trigger?.terminating || (await tearsDownByItself(task))));

  if (isDue && (spec.suspend || spec.dryRun)) {
    await journal.say(
      "Suspended",
      `The teardown is due, and waits until ${spec.suspend ? "suspend" : "dryRun"} is off.`,
    );
    return undefined;
  }
  if (isDue && !(await tearDown({ ...task, cluster: await site.cluster(home.signal, { fresh: true }) }, triggerUID!))) {
    return JOB_LOOK;
  }
  if (!isDue && trigger && (isDeleted || spec.dryRun))
    await setFinalizer(cluster.client, trigger, holdOf(policy), false);
  if (isDeleted) {
    if (!isDue) await journal.event("Normal", "Released", "The policy was deleted on its own, so nothing else was.");
    await guardPolicy(home, policy, false);
    return undefined;
  }
  return isDue ? 0 : arm(task, trigger);
}

function interestsOf(task: Task): Interest[] {
  const {
    cluster,
    policy: { spec },
    journal,
  } = task;
  const isArmed = journal.status.triggerUID !== undefined;
  const interests = [spec.trigger, ...(isArmed ? [] : spec.requires)].map((reference): Interest => {
    const of = addressOf(cluster, reference);
    return of ? { in: reference === spec.trigger ? "life" : "changes", of } : { in: "kinds" };
  });
  return warningsOf(task) ? [...interests, { in: "kinds" }] : interests;
}

/** Deleting the CRD deletes every policy, which nobody means as an order to tear every product down. */
async function tearsDownByItself({ policy, home }: Task): Promise<boolean> {
  if (policy.metadata.deletionTimestamp === undefined || policy.spec.onPolicyDelete !== "Teardown") return false;
  return !(await getObject(home, { kind: CRD, name: resourceOf(POLICY) }))?.terminating;
}

/** Squares the status with the trigger: our finalizer proves that it is armed, and a namesake is not the trigger. */
async function settleStatus(task: Task, trigger: KubeObject | undefined): Promise<void> {
  const { journal, policy } = task;
  const { triggerUID, run } = journal.status;
  const isUnderWay = run !== undefined && !run.finishedAt;
  const object = describeReference(policy.spec.trigger);
  if (triggerUID && trigger?.uid !== triggerUID && (trigger || !isUnderWay)) {
    await stopJobs(task);
    await expireJobs(task);
    await journal.save({ triggerUID: undefined, run: isUnderWay ? undefined : run });
    const what = isUnderWay
      ? `A new ${object} exists, so the old one's teardown ends here`
      : `${object} went without the policy's finalizer, so no step ran`;
    await journal.event("Warning", "TriggerLost", `${what}.`);
  }
  if (!journal.status.triggerUID && trigger?.finalizers.includes(holdOf(policy))) {
    await journal.save({ triggerUID: trigger.uid });
  }
}

async function arm(task: Task, trigger: KubeObject | undefined): Promise<number | undefined> {
  const { policy, journal, home, cluster } = task;
  const { spec } = policy;
  const object = describeReference(spec.trigger);
  const isArmed = journal.status.triggerUID !== undefined && !spec.dryRun;
  if (isArmed && trigger) {
    // Someone may have overwritten the finalizers, and a fault in a step is no reason to stay unguarded.
    await guardPolicy(home, policy, true);
    await setFinalizer(cluster.client, trigger, holdOf(policy), true);
  }
  await vet(task);
  const known = { warnings: warningsOf(task), plan: undefined };
  const awaited = isArmed ? [] : [...(trigger ? [] : [`${object} to exist`]), ...(await unmet(task))];

  if (spec.dryRun) {
    const message = `Nothing is held or deleted; status.plan lists what would go.${awaited[0] ? ` It would wait for ${truncateList(awaited)}.` : ""}`;
    await journal.say("DryRun", message, { ...known, triggerUID: undefined, plan: await planOf(task) });
  } else if (!trigger && journal.status.run?.finishedAt) {
    await journal.say("Completed", `The teardown has finished. It is armed again when a new ${object} exists.`, known);
  } else if (!trigger || awaited.length > 0) {
    await journal.say("Waiting", `Waiting for ${truncateList(awaited, 10)}.`, known);
  } else {
    // In this order, whatever holds a trigger is known to a policy that can't go unnoticed.
    await guardPolicy(home, policy, true);
    await journal.save({ triggerUID: trigger.uid, run: undefined });
    // It is too late to hold one that is being deleted, but not to clean up after it.
    if (trigger.terminating) return 0;
    await setFinalizer(cluster.client, trigger, holdOf(policy), true);
    const does = spec.suspend ? "no step runs until suspend is off" : "the steps run when it is deleted";
    await journal.say(spec.suspend ? "Suspended" : "Armed", `Holding ${object}; ${does}.`, known);
  }
  return undefined;
}
