/**
 * Runs a policy's teardown. Each call goes on from `status.run`, so the controller may be killed at any point.
 *
 * 1. Run each unfinished step in order. While a step's Job runs, return, and be called again later.
 * 2. Remove our finalizer from the trigger, and wait until the trigger is gone.
 * 3. Delete what could not go before the trigger, such as its namespace.
 */
import { deadline } from "../core/time/deadline.js";
import { parseDuration } from "../core/time/duration.js";
import { UnwindError } from "../core/errors.js";
import { pluralize } from "../core/text.js";
import { Client } from "../kubernetes/client/client.js";
import type { Cluster } from "../kubernetes/client/discovery.js";
import { describe, getObject, type KubeObject } from "../kubernetes/objects/objects.js";
import { deleteDrained, deleteAll, notesOf, runDeletion, drainRecorder, type DrainRecorder } from "./deletion.js";
import { setFinalizer } from "./finalizers.js";
import { advanceJob, expireJobs, stopJobs } from "./jobs.js";
import { StepError } from "./blockers.js";
import { findSightings, neverSeen, refuseUnknownKind } from "./sightings.js";
import { truncateNotes } from "./status-writer.js";
import { finalizerFor, isTriggerFinalizer } from "./names.js";
import type { ObjectReference, TeardownProgress, PolicyStep } from "./policy.js";
import { addressOf, describeReference } from "./references.js";
import type { ReconcileContext } from "./context.js";

/** A stall that lasts longer blocks the policy, which is then tried again with backoff. */
const DELETE_TIMEOUT_MS = 60_000;
/** How long the trigger's own operator may take over its finalizer before it is reported as stuck. */
const TRIGGER_STALL_MS = 10_000;

const now = (): string => new Date().toISOString();
const runOf = ({ statusWriter }: ReconcileContext): TeardownProgress => statusWriter.status.run!;
const saveRun = (context: ReconcileContext, changes: Partial<TeardownProgress>): Promise<void> =>
  context.statusWriter.save({ run: { ...runOf(context), ...changes } });

/** Resolves to false while a Job runs. */
export async function tearDown(context: ReconcileContext, triggerUID: string): Promise<boolean> {
  const { statusWriter, policy } = context;
  if (statusWriter.status.run?.triggerUID !== triggerUID || statusWriter.status.run.finishedAt) {
    const run = { triggerUID, startedAt: now(), steps: [] };
    await statusWriter.setPhase("Running", "The teardown has begun.", { run, triggerUID, plan: undefined });
  }
  for (const step of policy.spec.steps) {
    if (runOf(context).steps.some(({ name, finishedAt }) => name === step.name && finishedAt)) continue;
    const isDone = await runStep(context, step).catch((error) => Promise.reject(new StepError(error, step.name)));
    if (!isDone) return false;
  }
  if (!(await stopOutdatedJobs(context))) return false;
  await finish(context);
  await expireJobs(context);
  const message = `${pluralize(policy.spec.steps.length, "step")} succeeded, and ${describeReference(policy.spec.trigger)} was let go.`;
  await statusWriter.setPhase("Completed", message, {
    triggerUID: undefined,
    run: { ...runOf(context), finishedAt: now() },
  });
  return true;
}

/** Stops the Jobs of steps that have been edited or removed. Resolves to true once none runs. */
async function stopOutdatedJobs(context: ReconcileContext): Promise<boolean> {
  const [job] = await stopJobs(context);
  if (job)
    await context.statusWriter.setPhase("Running", `Waiting for ${describe(job)} to stop, as its step was changed`);
  return !job;
}

async function runStep(context: ReconcileContext, step: PolicyStep): Promise<boolean> {
  const { statusWriter } = context;
  const { name } = step;
  const entry = (): TeardownProgress["steps"][number] | undefined =>
    runOf(context).steps.find((it) => it.name === name);
  const saveStep = (changes: object, more?: Partial<TeardownProgress>): Promise<void> => {
    const changed = { name, startedAt: now(), ...entry(), ...changes };
    return saveRun(context, { ...more, steps: [...runOf(context).steps.filter((it) => it.name !== name), changed] });
  };
  if (!entry()) await Promise.all([saveStep({}), statusWriter.setPhase("Running", `Step ${name} has begun.`)]);

  let deferred = runOf(context).deferred;
  if (step.job ?? step.destroy) {
    const awaited = await advanceJob(context, runOf(context).triggerUID, step);
    if (awaited) await statusWriter.setPhase("Running", `Step ${name}: waiting for ${awaited}`);
    if (awaited) return false;
  } else {
    if (!(await stopOutdatedJobs(context))) return false;
    await checkTargets(context, step);
    const saveNotes = (notes: string[]): Promise<void> =>
      saveStep({ notes: truncateNotes([...(entry()?.notes ?? []), ...notes]) });
    const left = await attempt(context, `Step ${name}: waiting`, saveNotes, (timed, recorder) =>
      runDeletion(timed, recorder, step),
    );
    if (left.length > 0) deferred = [...(deferred ?? []), ...left.map(referenceTo)];
  }
  await saveStep({ finishedAt: now() }, { deferred });
  await statusWriter.emitEvent("Normal", "StepSucceeded", `Step ${name} has succeeded.`);
  return true;
}

/** Refuses a kind that was never served, and warns of a target that was never found. */
async function checkTargets(context: ReconcileContext, step: PolicyStep): Promise<void> {
  const { statusWriter } = context;
  const seen = new Set([...(statusWriter.status.seen ?? []), ...(await findSightings(context, [step]))]);
  await statusWriter.save({ seen: [...seen] });
  refuseUnknownKind(context, step);
  for (const problem of truncateNotes(await neverSeen(context, step))) {
    await statusWriter.emitEvent("Warning", "NothingFound", `Step ${step.name} never found its target: ${problem}.`);
  }
}

const referenceTo = ({
  kind,
  namespace,
  name,
  uid,
}: KubeObject): NonNullable<TeardownProgress["deferred"]>[number] => ({
  apiVersion: [kind.group, kind.version].filter(Boolean).join("/"),
  kind: kind.name,
  namespace,
  name,
  uid,
});

async function findByUid(cluster: Cluster, reference: ObjectReference, uid: string): Promise<KubeObject | undefined> {
  const address = addressOf(cluster, reference);
  const object = address && (await getObject(cluster.client, address));
  return object?.uid === uid ? object : undefined;
}

/** Removes our finalizer, waits for a terminating trigger to go, and then deletes the deferred objects. */
async function finish(context: ReconcileContext): Promise<void> {
  const { policy, cluster, statusWriter } = context;
  const { triggerUID, deferred = [] } = runOf(context);
  const held = await findByUid(cluster, policy.spec.trigger, triggerUID);
  if (held) await setFinalizer(cluster.client, held, finalizerFor(policy), false);
  const saveNotes = (notes: string[]): Promise<void> =>
    saveRun(context, { notes: truncateNotes([...(runOf(context).notes ?? []), ...notes]) });

  await attempt(context, "The steps are done; waiting", saveNotes, async (timed, recorder) => {
    const trigger = await findByUid(timed.cluster, policy.spec.trigger, triggerUID);
    if (trigger?.terminating) {
      const stallAfterMs = recorder.forced("finalizers")
        ? Math.min(TRIGGER_STALL_MS, recorder.finalizerGraceMs)
        : TRIGGER_STALL_MS;
      const reported = new Set([describe(trigger)]);
      const waiting = (what: string): void => {
        recorder.waiting(what);
        const isNew =
          !reported.has(what) &&
          !trigger.finalizers.every(isTriggerFinalizer) &&
          statusWriter.status.phase !== "Blocked";
        if (isNew) void statusWriter.emitEvent("Warning", "TriggerHeld", what);
        reported.add(what);
      };
      await deleteDrained({ cluster: timed.cluster, context: { ...recorder, waiting } }, [trigger], stallAfterMs);
    }
    const left = (await Promise.all(deferred.map((it) => findByUid(timed.cluster, it, it.uid)))).filter(
      (it) => it !== undefined,
    );
    await deleteAll(timed.cluster, recorder, left);
    recorder.report({ notes: left.map((it) => `Deleted ${describe(it)}`) });
  });
}

/** Runs `work` under the policy's time-out. Its notes are saved even if it fails, and each use of force is an Event. */
async function attempt<T>(
  context: ReconcileContext,
  prefix: string,
  saveNotes: (notes: string[]) => Promise<void>,
  work: (timed: ReconcileContext, recorder: DrainRecorder) => Promise<T>,
): Promise<T> {
  const { statusWriter, cluster, policy } = context;
  const total = parseDuration(policy.spec.timeout) ?? 0;
  let awaited: string | undefined;
  function waiting(what: string): void {
    awaited = what;
    // During a retry, the status keeps showing the blocker until the step gets past it.
    if (statusWriter.status.phase !== "Blocked")
      statusWriter.setPhase("Running", `${prefix} for ${what}`).catch(() => {});
  }
  const recorder = drainRecorder(policy.spec, waiting, DELETE_TIMEOUT_MS);
  const clock = deadline([cluster.client.signal], { of: "this try", setting: "spec.timeout", total });
  try {
    const client = new Client(cluster.client.connection, clock.signal);
    return await work({ ...context, cluster: { ...cluster, client } }, recorder);
  } catch (error) {
    if (!(error instanceof UnwindError) || error.code !== "timed-out" || !awaited) throw error;
    throw new UnwindError({ ...error.blocker, cause: `${error.blocker.cause}, waiting for ${awaited}` });
  } finally {
    clock.clear();
    const notes = notesOf(recorder);
    for (const forced of truncateNotes(notes.filter((it) => it.startsWith("Forced"))))
      await statusWriter.emitEvent("Warning", "Forced", forced);
    if (notes.length > 0) await saveNotes(notes);
  }
}
