/** A teardown under way. Each call goes on from what the status records, so the controller may be killed at any point. */
import { deadline } from "../core/time/deadline.js";
import { parseDuration } from "../core/time/duration.js";
import { UnwindError } from "../core/errors.js";
import { pluralize } from "../core/text.js";
import { Client } from "../kubernetes/client/client.js";
import { describe, getObject, type KubeObject } from "../kubernetes/objects/objects.js";
import { awaitEnd, deleteAll, notesOf, runDeletion, trackerFor, type Tracker } from "./deletion.js";
import { setFinalizer } from "./finalizers.js";
import { advanceJob, expireJobs, stopJobs } from "./jobs.js";
import { blockerFrom } from "./journal.js";
import { holdOf, isHold } from "./names.js";
import type { Reference, Run, Step } from "./policy.js";
import { addressOf, describeReference } from "./references.js";
import type { Task } from "./task.js";

/** A stall that lasts longer blocks the policy, which is then tried again with backoff. */
const PATIENCE = 60_000;
/** What the trigger's own operator gets before it is called stuck. */
const USUAL = 10_000;
const MOST_NOTES = 30;

export class StepError extends UnwindError {
  constructor(
    error: unknown,
    readonly step: string,
  ) {
    super(blockerFrom(error, "the step"));
  }
}

const now = (): string => new Date().toISOString();
const runOf = ({ journal }: Task): Run => journal.status.run!;
const record = (task: Task, changes: Partial<Run>): Promise<void> =>
  task.journal.save({ run: { ...runOf(task), ...changes } });

export function capped(lines: readonly string[]): string[] {
  const all = [...new Set(lines)].map((line) => line.slice(0, 500));
  return all.length > MOST_NOTES ? [...all.slice(0, MOST_NOTES - 1), `and ${all.length - MOST_NOTES + 1} more`] : all;
}

/** Resolves to false while a Job runs. */
export async function tearDown(task: Task, triggerUID: string): Promise<boolean> {
  const { journal, policy } = task;
  if (journal.status.run?.triggerUID !== triggerUID || journal.status.run.finishedAt) {
    const run = { triggerUID, startedAt: now(), steps: [] };
    await journal.say("Running", "The teardown has begun.", { run, triggerUID, plan: undefined });
  }
  for (const step of policy.spec.steps) {
    if (runOf(task).steps.some(({ name, finishedAt }) => name === step.name && finishedAt)) continue;
    const isDone = await runStep(task, step).catch((error) => Promise.reject(new StepError(error, step.name)));
    if (!isDone) return false;
  }
  if (!(await noJobRuns(task))) return false;
  await finish(task);
  await expireJobs(task);
  const message = `${pluralize(policy.spec.steps.length, "step")} succeeded, and ${describeReference(policy.spec.trigger)} was let go.`;
  await journal.say("Completed", message, { triggerUID: undefined, run: { ...runOf(task), finishedAt: now() } });
  return true;
}

/** One may still run for a step that has since been taken out of the policy. */
async function noJobRuns(task: Task): Promise<boolean> {
  const [job] = await stopJobs(task);
  if (job) await task.journal.say("Running", `Waiting for ${describe(job)} to stop, as its step was changed`);
  return !job;
}

async function runStep(task: Task, step: Step): Promise<boolean> {
  const { journal } = task;
  const { name } = step;
  const entry = (): Run["steps"][number] | undefined => runOf(task).steps.find((it) => it.name === name);
  const note = (changes: object, more?: Partial<Run>): Promise<void> => {
    const changed = { name, startedAt: now(), ...entry(), ...changes };
    return record(task, { ...more, steps: [...runOf(task).steps.filter((it) => it.name !== name), changed] });
  };
  if (!entry()) await Promise.all([note({}), journal.say("Running", `Step ${name} has begun.`)]);

  let deferred = runOf(task).deferred;
  if (step.job ?? step.destroy) {
    const awaited = await advanceJob(task, runOf(task).triggerUID, step);
    if (awaited) await journal.say("Running", `Step ${name}: waiting for ${awaited}`);
    if (awaited) return false;
  } else {
    if (!(await noJobRuns(task))) return false;
    const keep = (notes: string[]): Promise<void> => note({ notes: capped([...(entry()?.notes ?? []), ...notes]) });
    const left = await attempt(task, `Step ${name}: waiting`, keep, (timed, tracker) =>
      runDeletion(timed, tracker, step),
    );
    if (left.length > 0) deferred = [...(deferred ?? []), ...left.map(referenceTo)];
  }
  await note({ finishedAt: now() }, { deferred });
  await journal.event("Normal", "StepSucceeded", `Step ${name} has succeeded.`);
  return true;
}

const referenceTo = ({ kind, namespace, name, uid }: KubeObject): NonNullable<Run["deferred"]>[number] => ({
  apiVersion: [kind.group, kind.version].filter(Boolean).join("/"),
  ...{ kind: kind.name, namespace, name, uid },
});

async function find({ cluster }: Task, reference: Reference, uid: string): Promise<KubeObject | undefined> {
  const address = addressOf(cluster, reference);
  const object = address && (await getObject(cluster.client, address));
  return object?.uid === uid ? object : undefined;
}

/** Lets the trigger go, sees it gone if it is being deleted, and then deletes what had to wait for that. */
async function finish(task: Task): Promise<void> {
  const { policy, cluster, journal } = task;
  const { triggerUID, deferred = [] } = runOf(task);
  const held = await find(task, policy.spec.trigger, triggerUID);
  if (held) await setFinalizer(cluster.client, held, holdOf(policy), false);
  const keep = (notes: string[]): Promise<void> =>
    record(task, { notes: capped([...(runOf(task).notes ?? []), ...notes]) });

  await attempt(task, "The steps are done; waiting", keep, async (timed, tracker) => {
    const trigger = await find(timed, policy.spec.trigger, triggerUID);
    if (trigger?.terminating) {
      const usual = tracker.forced("finalizers") ? Math.min(USUAL, tracker.finalizerGraceMs) : USUAL;
      const said = new Set([describe(trigger)]);
      const waiting = (what: string): void => {
        tracker.waiting(what);
        const isNews = !said.has(what) && !trigger.finalizers.every(isHold) && journal.status.phase !== "Blocked";
        if (isNews) void journal.event("Warning", "TriggerHeld", what);
        said.add(what);
      };
      await awaitEnd({ cluster: timed.cluster, context: { ...tracker, waiting } }, [trigger], usual);
    }
    const left = (await Promise.all(deferred.map((it) => find(timed, it, it.uid)))).filter((it) => it !== undefined);
    await deleteAll(timed, tracker, left);
    tracker.report({ notes: left.map((it) => `Deleted ${describe(it)}`) });
  });
}

/** One try under the policy's time-out. What it did is kept even if it fails, and what was forced is also an Event. */
async function attempt<T>(
  task: Task,
  prefix: string,
  keep: (notes: string[]) => Promise<void>,
  work: (timed: Task, tracker: Tracker) => Promise<T>,
): Promise<T> {
  const { journal, cluster, policy } = task;
  const total = parseDuration(policy.spec.timeout) ?? 0;
  let awaited: string | undefined;
  function waiting(what: string): void {
    awaited = what;
    // A further try of what is blocked leaves the blocker in sight until it gets past.
    if (journal.status.phase !== "Blocked") journal.say("Running", `${prefix} for ${what}`).catch(() => {});
  }
  const tracker = trackerFor(task, waiting, PATIENCE);
  const clock = deadline([cluster.client.signal], { of: "this try", setting: "spec.timeout", total });
  try {
    const client = new Client(cluster.client.connection, clock.signal);
    return await work({ ...task, cluster: { ...cluster, client } }, tracker);
  } catch (error) {
    if (!(error instanceof UnwindError) || error.code !== "timed-out" || !awaited) throw error;
    throw new UnwindError({ ...error.blocker, cause: `${error.blocker.cause}, waiting for ${awaited}` });
  } finally {
    clock.clear();
    const notes = notesOf(tracker);
    for (const forced of capped(notes.filter((it) => it.startsWith("Forced"))))
      await journal.event("Warning", "Forced", forced);
    if (notes.length > 0) await keep(notes);
  }
}
