/** The checks that run before a policy is armed, that is, before it puts its finalizer on its trigger. */
import { NAMESPACE } from "../kubernetes/objects/kinds.js";
import { groupOf } from "../kubernetes/client/discovery.js";
import { read, readMetadata, type KubeObject, type Manifest } from "../kubernetes/objects/objects.js";
import { previewDeletion } from "./deletion.js";
import { missingForJob } from "./job-needs.js";
import { findSightings, neverSeen } from "./sightings.js";
import { checkJob } from "./jobs.js";
import { ARGO_CD_TRACKING } from "./names.js";
import type { PolicyStep } from "./policy.js";
import { addressOf, describeReference, kindOf } from "./references.js";
import { refuseSelfDeletion, targetsOf } from "./targets.js";
import type { TargetContext, ReconcileContext } from "./context.js";
import { StepError } from "./blockers.js";
import { truncateNotes } from "./status-writer.js";

interface WithConditions extends Manifest {
  readonly status?: { readonly conditions?: readonly { type?: string; status?: string }[] };
}

const SYNC_WAVE = "argocd.argoproj.io/sync-wave";

const forStep = <T>({ name }: PolicyStep, work: Promise<T>): Promise<T> =>
  work.catch((error) => Promise.reject(new StepError(error, name)));

/** Throws now for what would block the teardown later, so that there is time to fix it. */
export async function validatePolicy(context: ReconcileContext): Promise<void> {
  const { trigger, steps } = context.policy.spec;
  await refuseSelfDeletion(context, {
    kind: { group: groupOf(trigger.apiVersion), name: trigger.kind },
    name: trigger.name,
  });
  for (const step of steps)
    await forStep<unknown>(step, (step.job ?? step.destroy) ? checkJob(context, step) : targetsOf(context, step));
}

/** Mistakes that don't keep the policy from arming, since what a step names may yet be created. Call it once valid. */
export async function stepProblems(context: ReconcileContext): Promise<string[]> {
  const { policy, statusWriter } = context;
  await statusWriter.save({ seen: await findSightings(context, policy.spec.steps) });
  const problems: string[] = [];
  for (const step of policy.spec.steps) {
    const found =
      (step.job ?? step.destroy)
        ? (await missingForJob(context, step)).map((what) => `there is no ${what}, which its pod needs`)
        : await neverSeen(context, step);
    problems.push(...found.map((problem) => `Step ${step.name}: ${problem}.`));
  }
  return problems;
}

const syncWaveOf = ({ metadata }: Manifest): number => Number(metadata.annotations?.[SYNC_WAVE] ?? 0);
const applicationOf = ({ metadata }: Manifest): string | undefined =>
  metadata.annotations?.[ARGO_CD_TRACKING]?.split(":")[0];

/** Argo CD deletes the later wave first, and waits until it is gone. No grace is long enough for that. */
export async function syncWaveProblems(
  { policy, cluster }: Pick<ReconcileContext, "policy" | "cluster">,
  trigger: KubeObject | undefined,
): Promise<string[]> {
  if (!trigger || !applicationOf(policy) || policy.spec.onPolicyDelete === "Teardown") return [];
  const manifest = await readMetadata(cluster.client, trigger);
  if (!manifest || applicationOf(manifest) !== applicationOf(policy)) return [];
  if (syncWaveOf(policy) <= syncWaveOf(manifest)) return [];
  return [
    `The policy's sync wave is later than its trigger's, so Argo CD would delete it first and no step would run. ` +
      `Give it wave ${syncWaveOf(manifest)} or lower, or set onPolicyDelete: Teardown.`,
  ];
}

export function triggerWarnings({ policy, cluster }: Pick<ReconcileContext, "policy" | "cluster">): string[] {
  if (kindOf(cluster, policy.spec.trigger)?.name !== NAMESPACE.name) return [];
  return [
    "A finalizer on a Namespace doesn't hold what is inside it: that is deleted at once, beside the steps. " +
      "To act before then, use a PreDelete hook, or trigger on an object inside.",
  ];
}

/** Describes each entry of `spec.requires` that isn't met yet. */
export async function unmetRequirements({
  policy,
  cluster,
}: Pick<ReconcileContext, "policy" | "cluster">): Promise<string[]> {
  const found = await Promise.all(
    policy.spec.requires.map(async ({ condition, ...reference }) => {
      const address = addressOf(cluster, reference);
      const object = address && (await read<WithConditions>(cluster.client, address));
      if (!object) return `${describeReference(reference)} to exist`;
      const conditions = [object.status?.conditions ?? []].flat();
      const isMet = !condition || conditions.some((it) => it?.type === condition && it.status === "True");
      return isMet ? [] : `${describeReference(reference)} to be ${condition}`;
    }),
  );
  return found.flat();
}

/** What the steps would do now. */
export async function dryRunPlan(context: TargetContext): Promise<string[]> {
  const lines: string[] = [];
  for (const step of context.policy.spec.steps) {
    const work = step.destroy ? `destroy environment ${step.destroy.stack}, in a Job` : step.job && "run a Job";
    const found = work ? [work] : truncateNotes(await forStep(step, previewDeletion(context, step)));
    lines.push(...found.map((line) => `${step.name}: ${line}`));
  }
  return lines;
}
