/** What is looked at before a policy holds its trigger. */
import { NAMESPACE } from "../kubernetes/objects/kinds.js";
import { findKind, groupOf } from "../kubernetes/client/discovery.js";
import { read, type Manifest } from "../kubernetes/objects/objects.js";
import { previewDeletion } from "./deletion.js";
import { checkJob } from "./jobs.js";
import type { Step } from "./policy.js";
import { addressOf, describeReference, kindOf } from "./references.js";
import { refuseOwn, targetsOf } from "./targets.js";
import type { Task } from "./task.js";
import { capped, StepError } from "./teardown.js";

interface Conditioned extends Manifest {
  readonly status?: { readonly conditions?: readonly { type?: string; status?: string }[] };
}

const forStep = <T>({ name }: Step, work: Promise<T>): Promise<T> =>
  work.catch((error) => Promise.reject(new StepError(error, name)));

/** Throws for what would block the teardown later, while there is still time to mend it. */
export async function vet(task: Task): Promise<void> {
  const { trigger, steps } = task.policy.spec;
  await refuseOwn(task, { kind: { group: groupOf(trigger.apiVersion), name: trigger.kind }, name: trigger.name });
  for (const step of steps)
    await forStep<unknown>(step, (step.job ?? step.destroy) ? checkJob(task, step) : targetsOf(task, step));
}

export function warningsOf({ policy: { spec }, cluster }: Task): string[] | undefined {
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

/** What the policy still waits for, of what it requires. */
export async function unmet({ policy, cluster }: Task): Promise<string[]> {
  const found = await Promise.all(
    policy.spec.requires.map(async ({ condition, ...reference }) => {
      const address = addressOf(cluster, reference);
      const object = address && (await read<Conditioned>(cluster.client, address));
      if (!object) return `${describeReference(reference)} to exist`;
      const conditions = [object.status?.conditions ?? []].flat();
      const isMet = !condition || conditions.some((it) => it?.type === condition && it.status === "True");
      return isMet ? [] : `${describeReference(reference)} to be ${condition}`;
    }),
  );
  return found.flat();
}

/** What the steps would do now. */
export async function planOf(task: Task): Promise<string[]> {
  const lines: string[] = [];
  for (const step of task.policy.spec.steps) {
    const work = step.destroy ? `destroy environment ${step.destroy.stack}, in a Job` : step.job && "run a Job";
    const found = work ? [work] : capped(await forStep(step, previewDeletion(task, step)));
    lines.push(...found.map((line) => `${step.name}: ${line}`));
  }
  return lines;
}
