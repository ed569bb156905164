/** Deletes what a policy names, by the same drain and waits as `unwind destroy`. */
import { parseDuration } from "../core/time/duration.js";
import { UnwindError } from "../core/errors.js";
import type { Findings } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { groupOf, resourceOf, type Cluster } from "../kubernetes/client/discovery.js";
import { drainScope } from "../kubernetes/drain/drain.js";
import { CRD, isContainer, isKind, NAMESPACE } from "../kubernetes/objects/kinds.js";
import { deleteNamespaces } from "../kubernetes/drain/delete-namespaces.js";
import { describe, keyOf, type KubeObject } from "../kubernetes/objects/objects.js";
import { withResume } from "../kubernetes/drain/pauses.js";
import { previewDrain } from "../kubernetes/drain/preview.js";
import { deleteAndWait } from "../kubernetes/drain/delete-and-wait.js";
import type { DrainContext, DrainScope, Drain } from "../kubernetes/drain/scope.js";
import { Deleter } from "../kubernetes/drain/deleter.js";
import { inPolicyTerms, forbiddenBlocker } from "./blockers.js";
import { isTriggerFinalizer } from "./names.js";
import type { PolicySpec, PolicyStep } from "./policy.js";
import { kindOf } from "./references.js";
import { targetsOf } from "./targets.js";
import type { TargetContext } from "./context.js";

/** A drain's context that keeps what the drain reports, for the policy's status. */
export interface DrainRecorder extends DrainContext {
  readonly findings: readonly Findings[];
}

/** A wait that outlasts `deleteTimeoutMs` blocks the policy, which is then tried again with backoff. */
export function drainRecorder(
  spec: PolicySpec,
  waiting: (what: string) => void,
  deleteTimeoutMs: number,
): DrainRecorder {
  const findings: Findings[] = [];
  return {
    findings,
    deleteTimeoutMs,
    waiting,
    finalizerGraceMs: parseDuration(spec.finalizerGrace) ?? 0,
    forced: (word) => spec.force.includes(word),
    report: (found) => void findings.push(found),
  };
}

export function notesOf({ findings, forced: isForced }: DrainRecorder): string[] {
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
  return {
    namespaces: names(NAMESPACE),
    crds: names(CRD),
    respects: isTriggerFinalizer,
    spares: (it) => keyOf(it) === spared,
  };
}

function triggerOf({ cluster, policy: { spec } }: TargetContext): { key: string; crd?: string } {
  const { apiVersion, kind: name, ...place } = spec.trigger;
  const kind = kindOf(cluster, spec.trigger);
  return { key: keyOf({ kind: { group: groupOf(apiVersion), name }, ...place }), crd: kind && resourceOf(kind) };
}

/** The trigger itself, its namespace or its CRD: none of them can go while the policy holds the trigger. */
function goesAfterTrigger(context: TargetContext, object: KubeObject): boolean {
  const { key, crd } = triggerOf(context);
  if (isKind(object.kind, NAMESPACE) && object.name === context.policy.spec.trigger.namespace) return true;
  return keyOf(object) === key || (isKind(object.kind, CRD) && object.name === crd);
}

/** Drains the namespaces and CRDs among the objects. Throws first if the drain's preview finds a blocker. */
async function drainContainers(drain: Drain, objects: readonly KubeObject[]): Promise<void> {
  if (!objects.some(isContainer)) return;
  const findings: Findings[] = [];
  await previewDrain(drain.cluster, drain.scope, { ...drain.context, report: (found) => findings.push(found) });
  const [blocker] = mergeFindings(findings, drain.context.forced).blockers;
  if (blocker) throw new UnwindError(blocker);
  await drainScope(drain);
}

/** Drains and deletes the objects, and resolves once they are gone. */
export async function deleteAll(
  cluster: Cluster,
  recorder: DrainRecorder,
  objects: readonly KubeObject[],
): Promise<void> {
  const drain = { cluster, context: recorder, scope: scopeOf(objects) };
  await withResume(drain, async () => {
    await drainContainers(drain, objects);
    await deleteDrained(drain, objects);
  });
}

/** Deletes objects that need no further drain, and waits. One that outlasts `stallAfterMs` counts as stalled. */
export async function deleteDrained(
  drain: Omit<Drain, "scope">,
  objects: readonly KubeObject[],
  stallAfterMs?: number,
): Promise<void> {
  const work = { ...drain, scope: { namespaces: scopeOf(objects).namespaces, respects: isTriggerFinalizer } };
  const namespaces = objects.filter(({ kind }) => isKind(kind, NAMESPACE));
  const others = objects.filter((it) => !namespaces.includes(it));
  const [forbidden] = await deleteAndWait(work, others, { usual: stallAfterMs });
  if (forbidden) throw mayNotDelete(forbidden);
  await deleteNamespaces(work, namespaces);
}

const mayNotDelete = (object: KubeObject): UnwindError =>
  new UnwindError(
    forbiddenBlocker(describe(object), `the controller may not delete resource "${resourceOf(object.kind)}"`),
  );

/** Runs a `delete` or `drain` step. Resolves to the targets that can only be deleted after the trigger. */
export async function runDeletion(
  context: TargetContext,
  recorder: DrainRecorder,
  step: PolicyStep,
): Promise<KubeObject[]> {
  const { cluster } = context;
  const targets = await targetsOf(context, step);
  const due = (all: KubeObject[]): KubeObject[] => all.filter((it) => !goesAfterTrigger(context, it));
  const deferred = targets.filter((it) => goesAfterTrigger(context, it));
  const drain = { cluster, context: recorder, scope: scopeOf(targets, triggerOf(context).key) };
  recorder.report({
    notes: [
      ...noTargetNotes(context.cluster, step, targets),
      ...deferred.map((it) => `${describe(it)} goes after the trigger`),
    ],
  });
  // Without targets, this still resumes what a killed controller paused for namespaces that are gone by now.
  if (targets.length === 0 || targets.some(isContainer)) {
    await withResume(drain, async () => {
      await drainContainers(drain, targets);
      await deleteDrained(drain, due(targets));
    });
    recorder.report({ notes: due(targets).map((it) => `Deleted ${describe(it)}`) });
  } else {
    const entriesOf = (all: KubeObject[]): { object: KubeObject; owners: [] }[] =>
      due(all).map((object) => ({ object, owners: [] }));
    const deleter = new Deleter(drain, "Deleted");
    await deleter.deleteAll(entriesOf(targets), async () => entriesOf(await targetsOf(context, step)));
    // The deleter skips what it has no right to delete, so this call reports it.
    await deleteDrained(drain, due(await targetsOf(context, step)));
  }
  return deferred;
}

function noTargetNotes(cluster: Cluster, step: PolicyStep, targets: readonly KubeObject[]): string[] {
  if (targets.length > 0) return [];
  const isUnknown = step.delete && !kindOf(cluster, step.delete);
  return [isUnknown ? `The cluster serves no ${step.delete?.kind} of ${step.delete?.apiVersion}` : "Nothing is there"];
}

/** What the step would do now, and what would stop it. Changes nothing. */
export async function previewDeletion(context: TargetContext, step: PolicyStep): Promise<string[]> {
  const targets = await targetsOf(context, step);
  const recorder = drainRecorder(context.policy.spec, () => {}, 0);
  const scope = scopeOf(targets, triggerOf(context).key);
  const { details } = targets.some(isContainer)
    ? await previewDrain(context.cluster, scope, recorder)
    : { details: [] };
  const deletes = targets.map(
    (it) => `delete ${describe(it)}${goesAfterTrigger(context, it) ? ", after the trigger" : ""}`,
  );
  return [...noTargetNotes(context.cluster, step, targets), ...notesOf(recorder), ...details, ...deletes];
}
