/** Decides how each of a stack's namespaces goes: whole, in one call, or after Pulumi has emptied it. Pure. */
import { groupBy } from "../../core/collections/groups.js";
import { withDependents } from "../../core/state/dependencies.js";
import { hasDeleteHook, labelOf, needsPulumi, type Resource } from "../../core/state/state.js";
import type { DrainTarget } from "../../kubernetes/drain/targets.js";
import { describe } from "../../kubernetes/objects/objects.js";
import { cleanupsOf } from "../../kubernetes/drain/waves.js";
import { isWorkload, urnOf } from "./order.js";
import { placeOf, type Recorded, type Records } from "./records.js";

export interface ContainerPlan {
  /** Deleted with all that the state records in them. */
  readonly whole: readonly Recorded[];
  /** Deleted once Pulumi has emptied them, so that a stall is still explained. */
  readonly emptied: readonly Recorded[];
  readonly first: readonly string[];
  readonly drops: readonly string[];
  /** Why a namespace doesn't go whole. */
  readonly notes: readonly string[];
}

/** `namespaces` are those that the stack owns; `entries` is what a drain finds. */
export function planContainers(
  resources: readonly Resource[],
  records: Records,
  namespaces: readonly Recorded[],
  entries: readonly DrainTarget[],
): ContainerPlan {
  const byPlace = new Map(groupBy(records.objects, placeOf).map((group) => [placeOf(group[0]), group]));
  const replaced = new Set(resources.filter((it) => it.delete).map(urnOf));
  const [whole, emptied, notes] = [[] as Recorded[], [] as Recorded[], [] as string[]];
  const [inWhole, inEmptied] = [new Set<string>(), new Set<string>()];

  for (const namespace of namespaces) {
    const objects = byPlace.get(namespace.name) ?? [];
    const releases = records.releases.filter((it) => it.namespace === namespace.name);
    const inside = [...new Set([...objects, ...releases].map(({ resource }) => resource))];
    const urns = new Set(inside.map(urnOf));
    const pulumis = whyPulumis(namespace, resources, urns, replaced);
    const reason = pulumis ?? whyEmptied(inside, objects, entries, namespace.name);
    if (reason) notes.push(`${describe(namespace)} goes the plain way: ${reason}`);
    if (pulumis) continue;
    (reason ? emptied : whole).push(namespace);
    for (const urn of urns) (reason ? inEmptied : inWhole).add(urn);
  }

  const shells = new Set(emptied.map(({ resource }) => resource.urn));
  const reached = withDependents(resources, [...inWhole, ...inEmptied]);
  const others = resources.filter(({ urn }) => reached.has(urn) && !inWhole.has(urn) && !shells.has(urn));
  // Components and providers stand for nothing, and a provider is often given the name of the namespace that it fills.
  const first = others.filter(needsPulumi).map(urnOf);
  const byPulumi = withDependents(resources, first);
  const drops = [...withDependents(resources, inWhole)].filter((urn) => !byPulumi.has(urn) && !shells.has(urn));
  return { whole, emptied, first, drops, notes };
}

/** Why the namespace's own delete has to be Pulumi's. */
function whyPulumis(
  namespace: Recorded,
  resources: readonly Resource[],
  inside: ReadonlySet<string>,
  replaced: ReadonlySet<string>,
): string | undefined {
  if (namespace.release) return `Helm release ${namespace.release.name} deletes it`;
  if (hasDeleteHook(namespace.resource)) return "it has a delete hook";
  if ([...inside].some((urn) => replaced.has(urn))) return "a replacement in it was cut short";
  const rider = resources.find(({ urn, deletedWith }) => deletedWith && inside.has(deletedWith) && !inside.has(urn));
  return rider && `${labelOf(rider)} is deletedWith something in it`;
}

function whyEmptied(
  inside: readonly Resource[],
  objects: readonly Recorded[],
  entries: readonly DrainTarget[],
  name: string,
): string | undefined {
  for (const resource of inside) {
    if (resource.type.startsWith("kubernetes:helm.sh/")) return `Helm has to uninstall ${labelOf(resource)}`;
    if (hasDeleteHook(resource)) return `${labelOf(resource)} has a delete hook`;
    if (resource.protect) return `${labelOf(resource)} is protected`;
    if (resource.retainOnDelete) return `${labelOf(resource)} is retainOnDelete`;
  }
  const held = entries.find(({ object }) => object.namespace === name && cleanupsOf(object).length > 0);
  return held && objects.some(isWorkload)
    ? `${describe(held.object)} has a finalizer that a workload in the same namespace may serve`
    : undefined;
}
