/** What the state's dependencies mean for a drain. Pure. */
import { referencedUrns, withDependents } from "../../core/state/dependencies.js";
import { hasDeleteHook, isDeleted, packageOf, type Resource } from "../../core/state/state.js";
import { CLAIM, isCustom, isKind, SERVICE } from "../../kubernetes/objects/kinds.js";
import { keyOf, type KubeObject } from "../../kubernetes/objects/objects.js";
import { isEntrance } from "../../kubernetes/drain/waves.js";
import type { Recorded, Records } from "./records.js";

/** A drain takes the stack's custom resources in Pulumi's own order: each after those that stand on it. */
export function ranksOf(
  resources: readonly Resource[],
  records: readonly Recorded[],
): (object: KubeObject) => number | undefined {
  const custom = new Set(records.filter(({ kind }) => isCustom(kind)).map(({ resource }) => resource.urn));
  const heights = new Map<string, number>();
  for (const resource of resources.toReversed()) {
    const above = (heights.get(resource.urn) ?? 0) + (custom.has(resource.urn) ? 1 : 0);
    for (const urn of referencedUrns(resource)) heights.set(urn, Math.max(heights.get(urn) ?? 0, above));
  }
  const declared = new Map<string, number>();
  for (const record of records.filter(({ fate }) => fate === "deleted")) {
    const keys = record.uid ? [record.uid] : [keyOf(record), keyOf({ ...record, namespace: undefined })];
    for (const key of keys) declared.set(key, heights.get(record.resource.urn) ?? 0);
  }
  return (object) => declared.get(object.uid) ?? declared.get(keyOf(object));
}

export const isWorkload = ({ kind }: Recorded): boolean =>
  kind.group === "apps" || kind.group === "batch" || isKind(kind, { group: "", name: "Pod" });

/**
 * Other providers' resources that stand on something which runs here, such as a database inside a StatefulSet. One
 * that only took a name from a namespace or a service account is not among them: operators often stand on those.
 */
export function tenantsOf(resources: readonly Resource[], { objects, releases }: Records): string[] {
  const serves = (it: Recorded): boolean =>
    isWorkload(it) || isCustom(it.kind) || isEntrance(it.kind) || isKind(it.kind, SERVICE) || isKind(it.kind, CLAIM);
  const servers = [...objects.filter(serves), ...releases].map(({ resource }) => resource.urn);
  const above = withDependents(resources, servers);
  return resources.filter((it) => above.has(it.urn) && isDeleted(it) && packageOf(it) !== "kubernetes").map(urnOf);
}

/** Entries that Pulumi must delete while their object is still there: a hook would miss it, and a patch re-make it. */
export function needingTheirObject(records: readonly Recorded[], drained: readonly KubeObject[]): string[] {
  const keys = new Set(drained.map(keyOf));
  return records
    .filter(
      (it) => (it.fate === "patched" || hasDeleteHook(it.resource)) && isDeleted(it.resource) && keys.has(keyOf(it)),
    )
    .map(({ resource }) => resource.urn);
}

export const urnOf = ({ urn }: Resource): string => urn;
