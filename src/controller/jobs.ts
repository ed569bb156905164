/**
 * Runs steps as Jobs in the controller's own namespace, where they can be made while the trigger's is terminating.
 * The policy doesn't own them: Argo CD deletes in the foreground, which would end a Job that its teardown needs.
 */
import { messageOf, UnwindError } from "../core/errors.js";
import { hasStatus } from "../kubernetes/client/client.js";
import { lastWarning } from "../kubernetes/drain/stall-causes.js";
import { JOB, POD } from "../kubernetes/objects/kinds.js";
import {
  describe,
  list,
  objectOf,
  patch,
  pathOf,
  type KubeObject,
  type Manifest,
} from "../kubernetes/objects/objects.js";
import { jobOf } from "./job-spec.js";
import { POLICY_LABEL } from "./names.js";
import type { Step } from "./policy.js";
import type { Task } from "./task.js";

interface JobManifest extends Manifest {
  readonly status?: { readonly conditions?: readonly { type: string; status: string; message?: string }[] };
}

interface ContainerState {
  readonly waiting?: { reason?: string; message?: string };
  readonly terminated?: { exitCode: number; message?: string; finishedAt?: string };
}

interface PodManifest extends Manifest {
  readonly status?: { readonly containerStatuses?: readonly { state?: ContainerState }[] };
}

interface Job extends KubeObject {
  readonly end?: { readonly type: string; readonly message?: string };
}

type Place = Pick<Task, "home" | "self" | "policy">;

/** Seconds for which the Jobs of a finished teardown stay, for their logs. */
const KEPT = 86_400;

const jobsOf = ({ home, self, policy }: Place): Promise<Job[]> =>
  list(
    home,
    JOB,
    { namespace: self.namespace, labelSelector: `${POLICY_LABEL}=${policy.metadata.name}`, whole: true },
    (job: JobManifest) => ({
      ...objectOf(JOB, job),
      end: job.status?.conditions?.find(({ type, status }) => /^(Complete|Failed)$/.test(type) && status === "True"),
    }),
  );

/** Starts the step's Job unless it exists. Resolves to what is still awaited, or to undefined once it has succeeded. */
export async function advanceJob(task: Task, triggerUID: string, step: Step): Promise<string | undefined> {
  const wanted = jobOf(task, triggerUID, step);
  const jobs = await jobsOf(task);
  const job = jobs.find(({ name }) => name === wanted.metadata.name);
  if (job?.end?.type === "Complete") return undefined;
  if (job?.end && !job.terminating) throw await failureOf(task, job, step);
  if (job) return [describe(job), await troubleOf(task, job)].filter(Boolean).join(": ");
  const [outdated] = await stopJobs(task);
  if (outdated) return `${describe(outdated)} to stop, as its step was changed`;
  await submit(task, wanted);
  return describe({ kind: JOB, namespace: task.self.namespace, name: wanted.metadata.name });
}

/** Has the server check the step's Job, without making it. */
export const checkJob = (task: Task, step: Step): Promise<void> => submit(task, jobOf(task, "", step), "All");

async function submit({ home, self }: Place, body: object, dryRun?: string): Promise<void> {
  const path = pathOf({ kind: JOB, namespace: self.namespace });
  await home.request({ method: "POST", path, query: { dryRun, fieldValidation: "Strict" }, body }).catch((error) => {
    if (hasStatus(error, 409)) return;
    if (!hasStatus(error, 400, 422)) throw error;
    const cause = `the server refuses it: ${messageOf(error)}`;
    throw new UnwindError({ code: "policy-job", object: "its Job", cause, next: "Correct the step." });
  });
}

/** Deletes the policy's unfinished Jobs, and resolves to them. Each stays until its pods are gone. */
export async function stopJobs(place: Place): Promise<Job[]> {
  const active = (await jobsOf(place)).filter(({ end }) => !end);
  for (const job of active.filter(({ terminating }) => !terminating)) {
    const body = { propagationPolicy: "Foreground", preconditions: { uid: job.uid } };
    await place.home.request({ method: "DELETE", path: pathOf(job), body });
  }
  return active;
}

/** Only once the status records their end: a Job that is missing before then is run again. */
export async function expireJobs(place: Place): Promise<void> {
  const expiry = { op: "add", path: "/spec/ttlSecondsAfterFinished", value: KEPT } as const;
  await Promise.all((await jobsOf(place)).map((job) => patch(place.home, job, [expiry])));
}

async function statesOf({ home }: Task, { namespace, uid }: Job): Promise<ContainerState[]> {
  const query = { namespace, labelSelector: `batch.kubernetes.io/controller-uid=${uid}`, whole: true };
  const pods = await list(home, POD, query, (pod: PodManifest) => pod.status?.containerStatuses ?? []);
  return pods.flat().flatMap(({ state }) => state ?? []);
}

async function troubleOf(task: Task, job: Job): Promise<string | undefined> {
  const states = await statesOf(task, job);
  const waiting = states.find(({ waiting }) => waiting?.message)?.waiting;
  if (waiting) return `${waiting.reason} (${waiting.message})`;
  return states.length > 0 ? undefined : lastWarning(task.home, job);
}

async function failureOf(task: Task, job: Job, step: Step): Promise<UnwindError> {
  const last = (await statesOf(task, job))
    .flatMap(({ terminated }) => (terminated?.exitCode ? terminated : []))
    .sort((a, b) => (a.finishedAt ?? "").localeCompare(b.finishedAt ?? ""))
    .at(-1);
  // What another's script prints may hold secrets, so it stays in the log.
  const words = step.destroy && last?.message ? `, and ended with:\n${last.message.trim()}\n` : "";
  const where = `-n ${job.namespace} job/${job.name}`;
  return new UnwindError({
    code: "policy-job",
    object: describe(job),
    cause: `it failed (${job.end?.message})${last ? ` with exit code ${last.exitCode}` : ""}${words}`,
    next: `See \`kubectl logs ${where}\`; \`kubectl delete ${where}\` runs it again.`,
  });
}
