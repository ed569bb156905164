/**
 * Judges a drain by what its deletes take along, beyond the objects that it deletes itself:
 *
 * - A GitOps object deletes its inventory, in this cluster or another. That may hold further GitOps objects.
 * - An operator's object deletes what it stands for, such as a database. So does deleting that object's owner.
 *
 * A GitOps object that the caller declared may delete its inventory. A cloud resource that the caller didn't declare,
 * itself or by an owner, always needs a force word.
 *
 * For example, our namespace holds someone's Application, whose finalizer deletes a ConfigMap in another cluster. That
 * needs `--force foreign`, and `--force data` too if the inventory has a database.
 */
import type { Blocker } from "../../core/errors.js";
import type { RemainingResource } from "../../core/provider/provider.js";
import { truncateList } from "../../core/text.js";
import { describe, keyOf, type KubeObject, type Named } from "../objects/objects.js";
import type { SyncingObject } from "./gitops.js";
import { isInScope, type DrainScope } from "./scope.js";
import { isDeclared, withOwners, type DrainTarget } from "./targets.js";
import { isCloudKind } from "./waves.js";

export interface Cascade {
  readonly source: SyncingObject;
  /** What it deletes that nothing else would. Empty where it lists no inventory, so that only the place is known. */
  readonly outside: readonly Named[];
  /** The caller declared it, its owner, or a GitOps object that applies it. */
  readonly isDeclared: boolean;
}

/** The GitOps objects that are deleted: those in scope, and those in the inventory of one that cascades. */
export function deletedSyncingObjects(scope: DrainScope, all: readonly SyncingObject[]): Set<SyncingObject> {
  const inScope = all.filter(({ object }) => isInScope(scope, object) && !scope.spares?.(object));
  return withApplied(inScope, all, ({ howToOrphan }) => howToOrphan !== undefined);
}

/** These objects, and the ones that they apply, as far as `follows` allows. */
function withApplied(
  roots: readonly SyncingObject[],
  all: readonly SyncingObject[],
  follows: (parent: SyncingObject) => boolean,
): Set<SyncingObject> {
  const byKey = new Map(all.map((it) => [keyOf(it.object), it]));
  const found = new Set(roots);
  // A set's iterator also visits what is added meanwhile.
  for (const parent of found) {
    if (parent.remote || !follows(parent)) continue;
    for (const child of parent.inventory.flatMap((it) => byKey.get(keyOf(it)) ?? [])) found.add(child);
  }
  return found;
}

/** The deleted GitOps objects that delete something beyond the scope. */
export function findCascades(
  scope: DrainScope,
  all: readonly SyncingObject[],
  targets: readonly DrainTarget[],
): Cascade[] {
  const declaredUids = new Set(targets.filter((it) => isDeclared(scope, it)).map(({ object }) => object.uid));
  const roots = all.filter(({ object }) => declaredUids.has(object.uid) || scope.rankOf?.(object) !== undefined);
  const declared = withApplied(roots, all, () => true);
  const goesAnyway = (it: Named): boolean => isInScope(scope, it) || (scope.deletedInRun?.(it) ?? false);
  const survives = (it: Named): boolean => !goesAnyway(it) && (!scope.clusterEnds || isCloudObject(it));

  return [...deletedSyncingObjects(scope, all)].flatMap((source) => {
    const { howToOrphan, remote, inventory, namespace, object } = source;
    if (!howToOrphan || object.terminating) return [];
    const outside = remote ? inventory : inventory.filter(survives);
    const anyObject = { kind: { group: "", name: "" }, namespace, name: "" };
    const isUnlisted = inventory.length === 0 && (remote !== undefined || (!!namespace && survives(anyObject)));
    return outside.length > 0 || isUnlisted ? { source, outside, isDeclared: declared.has(source) } : [];
  });
}

const isCloudObject = ({ kind }: Named): boolean => isCloudKind({ version: "", plural: "", namespaced: true, ...kind });

export function describeCascade({ source: { remote, namespace }, outside }: Cascade): string {
  const what =
    outside.length > 0
      ? truncateList(outside.map(describe).sort(), 5)
      : `what it deployed${namespace ? ` to namespace ${namespace}` : ""}`;
  return what + (remote ? `, in ${remote}` : "");
}

export function cascadeBlockers(cascade: Cascade): Blocker[] {
  const { source, outside } = cascade;
  const blocker = (code: string, force: "foreign" | "data", what: string): Blocker => ({
    code,
    object: describe(source.object),
    cause: `it would be deleted, and its controller would then delete ${what}`,
    next: `Move it, or ${source.howToOrphan} to keep what it manages; --force ${force} deletes that too.`,
    force,
  });
  const data = outside.filter(isCloudObject);
  const cloudResources = `the cloud resources behind ${describeCascade({ ...cascade, outside: data })}`;
  return [
    ...(cascade.isDeclared ? [] : [blocker("kubernetes-cascade", "foreign", describeCascade(cascade))]),
    ...(data.length > 0 ? [blocker("kubernetes-data", "data", cloudResources)] : []),
  ];
}

export interface ExternalVerdict {
  /** One for each undeclared target that would be deleted, with what it stands for. */
  readonly blockers: readonly Blocker[];
  /** Those that nothing deletes without `--force data`, in a cluster that goes. */
  readonly left: readonly DrainTarget[];
}

/** Judges the targets that stand for something outside the cluster. `deletedFor` is what the drain deletes for a target. */
export function judgeExternalResources(
  scope: DrainScope,
  targets: readonly DrainTarget[],
  deletedFor: (target: DrainTarget) => KubeObject,
): ExternalVerdict {
  const undeclared = new Set(targets.filter((it) => it.standsFor && !isDeclared(scope, it)));
  if (undeclared.size === 0) return { blockers: [], left: [] };
  const deleted = new Set(targets.filter((it) => it.wave && !undeclared.has(it)).map((it) => deletedFor(it).uid));
  const [blockers, left] = [[] as Blocker[], [] as DrainTarget[]];
  for (const target of undeclared) {
    const root = withOwners(target).find((it) => isInScope(scope, it) || deleted.has(it.uid));
    if (root) blockers.push(dataBlocker(target, root));
    else left.push(target);
  }
  return { blockers, left };
}

const dataBlocker = ({ object, standsFor }: DrainTarget, root: KubeObject): Blocker => ({
  code: "kubernetes-data",
  object: describe(object),
  cause:
    `it stands for ${standsFor}, which would be deleted with it` +
    (root === object ? "" : `; its owner ${describe(root)} has to be deleted, and takes it along`),
  next: "Move it, or delete it yourself; --force data deletes it.",
  force: "data",
});

export const leakedCloudResource = ({ object }: DrainTarget): RemainingResource => ({
  object: describe(object),
  reason: "it stands for a cloud resource, which outlives the cluster unless --force data deletes it first",
});
