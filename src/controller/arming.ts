/** The checks that run before a policy is armed, that is, before it puts its finalizer on its trigger. */
import { NAMESPACE } from "../kubernetes/objects/kinds.js";
import { findKind, groupOf } from "../kubernetes/client/discovery.js";
import { read, type Manifest } from "../kubernetes/objects/objects.js";
import { previewDeletion } from "./deletion.js";
import { checkJob } from "./jobs.js";
import type { PolicyStep } from "./policy.js";
import { addressOf, describeReference, kindOf } from "./references.js";
import { refuseSelfDeletion, targetsOf } from "./targets.js";
import type { TargetContext, ReconcileContext } from "./context.js";
import { StepError } from "./blockers.js";
import { truncateNotes } from "./status-writer.js";

interface WithConditions extends Manifest {
  readonly status?: { readonly conditions?: readonly { type?: string; status?: string }[] };
}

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

export function warningsOf({
  policy: { spec },
  cluster,
}: Pick<ReconcileContext, "policy" | "cluster">): string[] | undefined {
  const warnings = spec.steps.flatMap(({ name, delete: target }) =>
    target && !findKind(cluster, groupOf(target.apiVersion), target.kind)
      ? `Step ${name}: the cluster serves no ${target.kind} of ${target.apiVersion} yet. Is it spelt right?`
      : [],
  );
  if (kindOf(cluster, spec.trigger)?.name === NAMESPACE.name) {
    warnings.push(
      "A finalizer on a Namespace doesn't hold what is inside it: that is deleted at once, beside the steps. " +
        "To act before then, use a PreDelete hook, or trigger on an object inside.",
    );
  }
  return warnings.length > 0 ? warnings : undefined;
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
