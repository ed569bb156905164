/** Deletes what a policy names, by the same drain and waits as `unwind destroy`. */
import { parseDuration } from "../core/time/duration.js";
import { UnwindError } from "../core/errors.js";
import type { Findings } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { groupOf, resourceOf } from "../kubernetes/client/discovery.js";
import { drainScope } from "../kubernetes/drain/drain.js";
import { CRD, isContainer, isKind, NAMESPACE } from "../kubernetes/objects/kinds.js";
import { deleteNamespaces } from "../kubernetes/drain/delete-namespaces.js";
import { describe, keyOf, type KubeObject } from "../kubernetes/objects/objects.js";
import { previewDrain } from "../kubernetes/drain/preview.js";
import { deleteAndWait, type Drain } from "../kubernetes/drain/delete-and-wait.js";
import type { DrainContext, DrainScope } from "../kubernetes/drain/scope.js";
import { Deleter } from "../kubernetes/drain/deleter.js";
import { inPolicyTerms, lacksRight } from "./journal.js";
import { isHold } from "./names.js";
import type { Step } from "./policy.js";
import { kindOf } from "./references.js";
import { targetsOf } from "./targets.js";
import type { Task } from "./task.js";

export interface Tracker extends DrainContext {
  readonly findings: readonly Findings[];
}

/** `patience` is for each wait: past it, a stall blocks the policy and is tried again with backoff. */
export function trackerFor({ policy: { spec } }: Task, waiting: (what: string) => void, patience: number): Tracker {
  const findings: Findings[] = [];
  return {
    ...{ findings, deleteTimeoutMs: patience, waiting },
    finalizerGraceMs: parseDuration(spec.finalizerGrace) ?? 0,
    forced: (word) => spec.force.includes(word),
    report: (found) => void findings.push(found),
  };
}

export function notesOf({ findings, forced: isForced }: Tracker): string[] {
  const { forced, leaks, retained, warnings, notChecked, notes, blockers } = mergeFindings(findings, isForced);
  return [
    ...blockers.map(({ object, cause, next }) => `Would be blocked: ${object}: ${cause}. ${inPolicyTerms(next)}`),
    ...forced.map(({ word, what }) => `Forced (${word}): ${what}`),
    ...leaks.map(({ object, reason }) => `May have leaked: ${object}: ${reason}`),
    ...retained.map(({ object, reason }) => `Retained: ${object}: ${reason}`),
    ...warnings,
    ...notChecked.map((what) => `Not checked: ${what}`),
    ...notes,
  ].map(inPolicyTerms);
}

function scopeOf(objects: readonly KubeObject[], spared?: string): DrainScope {
  const names = (kind: typeof CRD): Set<string> =>
    new Set(objects.filter((it) => isKind(it.kind, kind)).map(({ name }) => name));
  return { namespaces: names(NAMESPACE), crds: names(CRD), respects: isHold, spares: (it) => keyOf(it) === spared };
}

function triggerOf({ cluster, policy: { spec } }: Task): { key: string; crd?: string } {
  const { apiVersion, kind: name, ...place } = spec.trigger;
  const kind = kindOf(cluster, spec.trigger);
  return { key: keyOf({ kind: { group: groupOf(apiVersion), name }, ...place }), crd: kind && resourceOf(kind) };
}

/** The trigger itself, its namespace or its CRD: none of them can go while the policy holds the trigger. */
function outlastsSteps(task: Task, object: KubeObject): boolean {
  const { key, crd } = triggerOf(task);
  if (isKind(object.kind, NAMESPACE) && object.name === task.policy.spec.trigger.namespace) return true;
  return keyOf(object) === key || (isKind(object.kind, CRD) && object.name === crd);
}

/** Drains the containers among them, unless something in them is a blocker. */
async function drainContainers(drain: Drain, objects: readonly KubeObject[]): Promise<void> {
  if (!objects.some(isContainer)) return;
  const findings: Findings[] = [];
  await previewDrain(drain.cluster, drain.scope, { ...drain.context, report: (found) => findings.push(found) });
  const [blocker] = mergeFindings(findings, drain.context.forced).blockers;
  if (blocker) throw new UnwindError(blocker);
  await drainScope(drain);
}

/** Resolves once all of them are gone. */
export async function deleteAll({ cluster }: Task, context: Tracker, objects: readonly KubeObject[]): Promise<void> {
  const drain = { cluster, context, scope: scopeOf(objects) };
  await drainContainers(drain, objects);
  await awaitEnd(drain, objects);
}

/** For objects that need no drain, or have had it. `usual` is how long they may take before that is a stall. */
export async function awaitEnd(
  drain: Omit<Drain, "scope">,
  objects: readonly KubeObject[],
  usual?: number,
): Promise<void> {
  const work = { ...drain, scope: { namespaces: scopeOf(objects).namespaces, respects: isHold } };
  const namespaces = objects.filter(({ kind }) => isKind(kind, NAMESPACE));
  const others = objects.filter((it) => !namespaces.includes(it));
  const [forbidden] = await deleteAndWait(work, others, { usual });
  if (forbidden) throw mayNotDelete(forbidden);
  await deleteNamespaces(work, namespaces);
}

const mayNotDelete = (object: KubeObject): UnwindError =>
  new UnwindError(lacksRight(describe(object), `the controller may not delete resource "${resourceOf(object.kind)}"`));

/** Runs a `delete` or `drain` step. Resolves to what it leaves for after the trigger has gone. */
export async function runDeletion(task: Task, context: Tracker, step: Step): Promise<KubeObject[]> {
  const { cluster } = task;
  const targets = await targetsOf(task, step);
  const due = (all: KubeObject[]): KubeObject[] => all.filter((it) => !outlastsSteps(task, it));
  const deferred = targets.filter((it) => outlastsSteps(task, it));
  const drain = { cluster, context, scope: scopeOf(targets, triggerOf(task).key) };
  context.report({
    notes: [...emptiness(task, step, targets), ...deferred.map((it) => `${describe(it)} goes after the trigger`)],
  });
  await drainContainers(drain, targets);
  if (targets.some(isContainer)) {
    await awaitEnd(drain, due(targets));
    context.report({ notes: due(targets).map((it) => `Deleted ${describe(it)}`) });
  } else {
    const entriesOf = (all: KubeObject[]): { object: KubeObject; owners: [] }[] =>
      due(all).map((object) => ({ object, owners: [] }));
    const taker = new Deleter(drain, "Deleted");
    await taker.deleteAll(entriesOf(targets), async () => entriesOf(await targetsOf(task, step)));
    // The taker passes over what it has no right to delete.
    await awaitEnd(drain, due(await targetsOf(task, step)));
  }
  return deferred;
}

function emptiness({ cluster }: Task, step: Step, targets: readonly KubeObject[]): string[] {
  if (targets.length > 0) return [];
  const isUnknown = step.delete && !kindOf(cluster, step.delete);
  return [isUnknown ? `The cluster serves no ${step.delete?.kind} of ${step.delete?.apiVersion}` : "Nothing is there"];
}

/** What the step would do now, and what would stop it. Changes nothing. */
export async function previewDeletion(task: Task, step: Step): Promise<string[]> {
  const targets = await targetsOf(task, step);
  const context = trackerFor(task, () => {}, 0);
  const scope = scopeOf(targets, triggerOf(task).key);
  const { details } = targets.some(isContainer) ? await previewDrain(task.cluster, scope, context) : { details: [] };
  const deletes = targets.map((it) => `delete ${describe(it)}${outlastsSteps(task, it) ? ", after the trigger" : ""}`);
  return [...emptiness(task, step, targets), ...notesOf(context), ...details, ...deletes];
}
