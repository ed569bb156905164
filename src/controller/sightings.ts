/**
 * Tells a misspelt target from one that is already gone. Both are absent when the teardown runs, so `status.seen`
 * records each kind and target that was ever found.
 *
 * For example, a step deletes Tenants. If their CRD was served while the policy was armed and has since been deleted,
 * they are gone and the step succeeds. If the step says `Tennant`, that kind was never seen, and the step is blocked.
 */
import { closest, distance } from "fastest-levenshtein";
import { UnwindError } from "../core/errors.js";
import { groupOf, type Discovery } from "../kubernetes/client/discovery.js";
import { NAMESPACE } from "../kubernetes/objects/kinds.js";
import { getObject } from "../kubernetes/objects/objects.js";
import type { ReconcileContext } from "./context.js";
import type { PolicyStep } from "./policy.js";
import { describeReference, kindOf } from "./references.js";
import { findMatches, selectorText, targetReferencesOf, type TargetReference } from "./targets.js";

type SightingContext = Pick<ReconcileContext, "policy" | "cluster" | "statusWriter">;

const kindKey = ({ apiVersion, kind }: TargetReference): string => `${groupOf(apiVersion)}/${kind}`;

const targetKey = (target: TargetReference): string =>
  `${kindKey(target)}/${target.namespace ?? ""}/${target.name ?? selectorText(target.selector ?? {})}`;

const hasSeen = ({ statusWriter }: SightingContext, key: string): boolean =>
  statusWriter.status.seen?.includes(key) ?? false;

/** Resolves to the new `status.seen`. It keeps only what these steps name, and looks only for what it lacks. */
export async function findSightings(context: SightingContext, steps: readonly PolicyStep[]): Promise<string[]> {
  const { cluster } = context;
  async function sightingsOf(target: TargetReference): Promise<string[]> {
    const both = [kindKey(target), targetKey(target)];
    if (hasSeen(context, targetKey(target)) || (await findMatches(cluster, target)).length > 0) return both;
    return hasSeen(context, kindKey(target)) || kindOf(cluster, target) ? [kindKey(target)] : [];
  }
  return [...new Set((await Promise.all(steps.flatMap(targetReferencesOf).map(sightingsOf))).flat())];
}

function unknownKindText({ kinds }: Discovery, { apiVersion, kind }: TargetReference): string {
  const served = new Map(kinds.map((it) => [`${it.name}.${it.group}`, it]));
  const typed = `${kind}.${groupOf(apiVersion)}`;
  const nearest = closest(typed, [...served.keys()]);
  const { name, group, version } = served.get(nearest)!;
  const hint = name === kind || distance(typed, nearest) <= 3 ? ` (did you mean ${name} of ${group}/${version}?)` : "";
  return `the cluster serves no ${kind} of ${apiVersion}${hint}`;
}

/** Describes each of the step's targets that has never been found. */
export async function neverSeen(context: SightingContext, step: PolicyStep): Promise<string[]> {
  const { cluster } = context;
  async function explain(target: TargetReference): Promise<string> {
    const { kind, namespace, selector } = target;
    if (!hasSeen(context, kindKey(target))) return unknownKindText(cluster, target);
    if (namespace && !(await hasNamespace(namespace))) return `there is no Namespace ${namespace}`;
    if (!selector) return `there is no ${describeReference(target)}`;
    return `no ${kind}${namespace ? ` in ${namespace}` : ""} matches ${selectorText(selector)}`;
  }
  // It only chooses the words, so a namespace that can't be read counts as present.
  const hasNamespace = (name: string): Promise<boolean> =>
    getObject(cluster.client, { kind: NAMESPACE, name }).then(Boolean, () => true);
  const unseen = targetReferencesOf(step).filter((target) => !hasSeen(context, targetKey(target)));
  return Promise.all(unseen.map(explain));
}

/** Throws if the step names a kind that was never served, as then nothing shows that its objects are gone. */
export function refuseUnknownKind(context: SightingContext, { delete: target }: PolicyStep): void {
  if (!target || hasSeen(context, kindKey(target))) return;
  throw new UnwindError({
    code: "policy-unknown-kind",
    object: describeReference(target),
    cause: `${unknownKindText(context.cluster, target)}, and the controller has never seen that kind`,
    next: "Correct the step's kind and apiVersion, or take the step out if there is nothing to delete.",
  });
}
