/**
 * Runs steps as Jobs. They run in the controller's own namespace, because a terminating namespace accepts no new Job.
 * They have no owner reference: Argo CD deletes a policy in the foreground, which would end the Job midway.
 */
import { messageOf, UnwindError } from "../core/errors.js";
import { hasStatus, type Client } from "../kubernetes/client/client.js";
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
import type { PolicyStep } from "./policy.js";
import type { ReconcileContext } from "./context.js";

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
  readonly finalCondition?: { readonly type: string; readonly message?: string };
}

type JobContext = Pick<ReconcileContext, "homeClient" | "controller" | "policy">;

/** Seconds for which the Jobs of a finished teardown stay, for their logs. */
const FINISHED_JOB_TTL_SECONDS = 86_400;

const jobsOf = ({ homeClient, controller, policy }: JobContext): Promise<Job[]> =>
  list(
    homeClient,
    JOB,
    { namespace: controller.namespace, labelSelector: `${POLICY_LABEL}=${policy.metadata.name}`, whole: true },
    (job: JobManifest) => ({
      ...objectOf(JOB, job),
      finalCondition: job.status?.conditions?.find(
        ({ type, status }) => /^(Complete|Failed)$/.test(type) && status === "True",
      ),
    }),
  );

/** Starts the step's Job unless it exists. Resolves to what is still awaited, or to undefined once it has succeeded. */
export async function advanceJob(
  context: JobContext,
  triggerUID: string,
  step: PolicyStep,
): Promise<string | undefined> {
  const wanted = jobOf(context, triggerUID, step);
  const jobs = await jobsOf(context);
  const job = jobs.find(({ name }) => name === wanted.metadata.name);
  if (job?.finalCondition?.type === "Complete") return undefined;
  if (job?.finalCondition && !job.terminating) throw await failureOf(context.homeClient, job, step);
  if (job) return [describe(job), await whyPending(context.homeClient, job)].filter(Boolean).join(": ");
  const [outdated] = await stopJobs(context);
  if (outdated) return `${describe(outdated)} to stop, as its step was changed`;
  await submit(context, wanted);
  return describe({ kind: JOB, namespace: context.controller.namespace, name: wanted.metadata.name });
}

/** Validates the step's Job with a server-side dry run. */
export const checkJob = (context: JobContext, step: PolicyStep): Promise<void> =>
  submit(context, jobOf(context, "", step), "All");

async function submit({ homeClient, controller }: JobContext, body: object, dryRun?: string): Promise<void> {
  const path = pathOf({ kind: JOB, namespace: controller.namespace });
  await homeClient
    .request({ method: "POST", path, query: { dryRun, fieldValidation: "Strict" }, body })
    .catch((error) => {
      if (hasStatus(error, 409)) return;
      if (!hasStatus(error, 400, 422)) throw error;
      const cause = `the server refuses it: ${messageOf(error)}`;
      throw new UnwindError({ code: "policy-job", object: "its Job", cause, next: "Correct the step." });
    });
}

/** Deletes the policy's unfinished Jobs, and resolves to them. Each stays until its pods are gone. */
export async function stopJobs(context: JobContext): Promise<Job[]> {
  const active = (await jobsOf(context)).filter(({ finalCondition }) => !finalCondition);
  for (const job of active.filter(({ terminating }) => !terminating)) {
    const body = { propagationPolicy: "Foreground", preconditions: { uid: job.uid } };
    await context.homeClient.request({ method: "DELETE", path: pathOf(job), body });
  }
  return active;
}

/** Sets a TTL on the policy's Jobs. Call it only after their steps are recorded, because a missing Job is run again. */
export async function expireJobs(context: JobContext): Promise<void> {
  const expiry = { op: "add", path: "/spec/ttlSecondsAfterFinished", value: FINISHED_JOB_TTL_SECONDS } as const;
  await Promise.all((await jobsOf(context)).map((job) => patch(context.homeClient, job, [expiry])));
}

async function containerStatesOf(homeClient: Client, { namespace, uid }: Job): Promise<ContainerState[]> {
  const query = { namespace, labelSelector: `batch.kubernetes.io/controller-uid=${uid}`, whole: true };
  const pods = await list(homeClient, POD, query, (pod: PodManifest) => pod.status?.containerStatuses ?? []);
  return pods.flat().flatMap(({ state }) => state ?? []);
}

async function whyPending(homeClient: Client, job: Job): Promise<string | undefined> {
  const states = await containerStatesOf(homeClient, job);
  const waiting = states.find(({ waiting }) => waiting?.message)?.waiting;
  if (waiting) return `${waiting.reason} (${waiting.message})`;
  return states.length > 0 ? undefined : lastWarning(homeClient, job);
}

async function failureOf(homeClient: Client, job: Job, step: PolicyStep): Promise<UnwindError> {
  const last = (await containerStatesOf(homeClient, job))
    .flatMap(({ terminated }) => (terminated?.exitCode ? terminated : []))
    .sort((a, b) => (a.finishedAt ?? "").localeCompare(b.finishedAt ?? ""))
    .at(-1);
  // The output of a user's script may hold secrets, so only unwind's own is quoted.
  const output = step.destroy && last?.message ? `, and ended with:\n${last.message.trim()}\n` : "";
  const where = `-n ${job.namespace} job/${job.name}`;
  return new UnwindError({
    code: "policy-job",
    object: describe(job),
    cause: `it failed (${job.finalCondition?.message})${last ? ` with exit code ${last.exitCode}` : ""}${output}`,
    next: `See \`kubectl logs ${where}\`; \`kubectl delete ${where}\` runs it again.`,
  });
}
