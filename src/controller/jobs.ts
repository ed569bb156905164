/**
 * Runs steps as Jobs. They run in the controller's own namespace, because a terminating namespace accepts no new Job.
 * They have no owner reference: Argo CD deletes a policy in the foreground, which would end the Job midway.
 */
import { messageOf, UnwindError } from "../core/errors.js";
import { truncateList } from "../core/text.js";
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
import { missingForJob } from "./job-needs.js";
import { jobOf } from "./job-spec.js";
import { POLICY_LABEL } from "./names.js";
import type { PolicyStep } from "./policy.js";
import type { ReconcileContext } from "./context.js";

interface JobManifest extends Manifest {
  readonly status?: { readonly conditions?: readonly { type: string; status: string; message?: string }[] };
}

interface ContainerState {
  readonly waiting?: { reason?: string; message?: string };
  readonly running?: object;
  readonly terminated?: { exitCode: number; message?: string; finishedAt?: string };
}

interface PodManifest extends Manifest {
  readonly status?: {
    readonly conditions?: readonly { reason?: string; message?: string }[];
    readonly initContainerStatuses?: readonly { state?: ContainerState }[];
    readonly containerStatuses?: readonly { state?: ContainerState }[];
  };
}

interface Job extends KubeObject {
  readonly finalCondition?: { readonly type: string; readonly message?: string };
}

type JobContext = Pick<ReconcileContext, "homeClient" | "controller" | "policy">;

/** Seconds for which the Jobs of a finished teardown stay, for their logs. */
const FINISHED_JOB_TTL_SECONDS = 86_400;

/** Why a container waits, where waiting longer won't help. */
const STUCK_REASONS = /^(ImagePullBackOff|InvalidImageName|ErrImageNeverPull|CreateContainer(Config)?Error)$/;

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
  if (job) return awaitedOf(context, job, step);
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

function podsOf(homeClient: Client, { namespace, uid }: Job): Promise<PodManifest[]> {
  const query = { namespace, labelSelector: `batch.kubernetes.io/controller-uid=${uid}`, whole: true };
  return list(homeClient, POD, query, (pod: PodManifest) => pod);
}

const containerStatesOf = ({ status }: PodManifest): ContainerState[] =>
  [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].flatMap(({ state }) => state ?? []);

/** Describes the unfinished Job. Throws if its pod can't start; the Job stays, and starts once the cause is fixed. */
async function awaitedOf(context: JobContext, job: Job, step: PolicyStep): Promise<string> {
  const cannotStart = (why: string, next: string): UnwindError =>
    new UnwindError({ code: "policy-job", object: describe(job), cause: `its pod can't start: ${why}`, next });
  const pods = await podsOf(context.homeClient, job);
  const states = pods.flatMap(containerStatesOf);
  if (job.terminating || states.some(({ running }) => running)) return describe(job);

  const missing = states.some(({ terminated }) => terminated) ? [] : await missingForJob(context, step);
  if (missing.length > 0) throw cannotStart(`there is no ${truncateList(missing)}`, "Create it, or correct the step.");
  const next = `Fix that, or correct the step. See \`kubectl describe -n ${job.namespace} job/${job.name}\`.`;
  const refusal = pods.length === 0 && (await lastWarning(context.homeClient, job));
  if (refusal) throw cannotStart(refusal, next);
  const waiting = states.find((it) => it.waiting?.message)?.waiting;
  const detail = waiting && `${waiting.reason} (${waiting.message})`;
  if (detail && STUCK_REASONS.test(waiting.reason ?? "")) throw cannotStart(detail, next);
  // An autoscaler may yet add a node, so a pod that fits none is no blocker.
  const unscheduled = pods.flatMap((it) => it.status?.conditions ?? []).find((it) => it.reason === "Unschedulable");
  return [describe(job), detail ?? unscheduled?.message].filter(Boolean).join(": ");
}

async function failureOf(homeClient: Client, job: Job, step: PolicyStep): Promise<UnwindError> {
  const last = (await podsOf(homeClient, job))
    .flatMap(containerStatesOf)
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
