/**
 * Decides how each of a stack's namespaces is deleted:
 *
 * - whole: unwind deletes it in one call, and drops its contents from the state;
 * - emptied: Pulumi deletes its contents, and unwind then deletes the namespace, so that a stall is still explained;
 * - neither: Pulumi deletes the contents and the namespace.
 */
import { indexBy } from "../../../core/collections/groups.js";
import { withDependents } from "../../../core/state/dependencies.js";
import { hasDeleteHook, labelOf, needsPulumi, type Resource } from "../../../core/state/state.js";
import type { DrainTarget } from "../../../kubernetes/drain/targets.js";
import { cleanupFinalizersOf } from "../../../kubernetes/drain/waves.js";
import { describe } from "../../../kubernetes/objects/objects.js";
import {
  isWorkload,
  matcherOf,
  namespaceOf,
  urnOf,
  type HelmRelease,
  type Recorded,
  type RecordedObject,
} from "./recorded-objects.js";

export interface NamespacePlan {
  readonly whole: readonly RecordedObject[];
  readonly emptied: readonly RecordedObject[];
  /** URNs that Pulumi destroys before the namespaces are deleted. */
  readonly destroyFirst: readonly string[];
  /** URNs that are dropped from the state once the namespaces are gone. */
  readonly drops: readonly string[];
  /** Why a namespace isn't deleted whole. */
  readonly notes: readonly string[];
}

/**
 * `recorded` is all that the stack has in the cluster, `namespaces` are those to delete, and `targets` their drain's.
 * `whyHelmUninstalls` says why a release can't simply go with its namespace, if it can't.
 */
export function planNamespaces(
  resources: readonly Resource[],
  recorded: Recorded,
  namespaces: readonly RecordedObject[],
  targets: readonly DrainTarget[],
  whyHelmUninstalls: (release: HelmRelease) => string | undefined,
): NamespacePlan {
  const objectsIn = indexBy(recorded.objects, (record) => [namespaceOf(record)]);
  const replaced = new Set(resources.filter((it) => it.delete).map(({ urn }) => urn));
  const [whole, emptied, notes] = [[] as RecordedObject[], [] as RecordedObject[], [] as string[]];
  const [inWhole, inEmptied] = [new Set<string>(), new Set<string>()];

  for (const namespace of namespaces) {
    const objects = objectsIn(namespace.name);
    const releases = recorded.releases.filter((it) => it.namespace === namespace.name);
    const inside = [...new Set([...objects, ...releases].map(({ resource }) => resource))];
    const urns = new Set(inside.map(({ urn }) => urn));
    const leftToPulumi = whyPulumiDeletes(namespace, resources, urns, replaced);
    if (leftToPulumi) {
      notes.push(`${describe(namespace)} is deleted by Pulumi, one resource at a time, because ${leftToPulumi}`);
      continue;
    }
    const [uninstall] = [...new Set([...releases, ...objects.flatMap(({ release }) => release ?? [])])].flatMap(
      (it) => {
        const why = whyHelmUninstalls(it);
        return why ? `Helm has to uninstall ${labelOf(it.resource)}: ${why}` : [];
      },
    );
    const reason = uninstall ?? whyPulumiEmpties(inside, objects, targets, namespace.name);
    if (reason) notes.push(`${describe(namespace)} is emptied by Pulumi, one resource at a time, because ${reason}`);
    (reason ? emptied : whole).push(namespace);
    for (const urn of urns) (reason ? inEmptied : inWhole).add(urn);
  }

  const emptiedUrns = new Set(emptied.map(urnOf));
  const affected = withDependents(resources, [...inWhole, ...inEmptied]);
  const destroyFirst = resources
    .filter(({ urn }) => affected.has(urn) && !inWhole.has(urn) && !emptiedUrns.has(urn))
    // Components and providers stand for nothing, and a provider is often given the name of the namespace that it fills.
    .filter(needsPulumi)
    .map(({ urn }) => urn);
  const byPulumi = withDependents(resources, destroyFirst);
  const drops = [...withDependents(resources, inWhole)].filter((urn) => !byPulumi.has(urn) && !emptiedUrns.has(urn));
  return { whole, emptied, destroyFirst, drops, notes };
}

function whyPulumiDeletes(
  namespace: RecordedObject,
  resources: readonly Resource[],
  inside: ReadonlySet<string>,
  replaced: ReadonlySet<string>,
): string | undefined {
  if (namespace.release) return `it is part of Helm release ${namespace.release.name}`;
  if (hasDeleteHook(namespace.resource)) return "it has a delete hook";
  if ([...inside].some((urn) => replaced.has(urn))) return "a replacement in it was cut short";
  const outside = resources.find(({ urn, deletedWith }) => deletedWith && inside.has(deletedWith) && !inside.has(urn));
  return outside && `${labelOf(outside)} is deletedWith something in it`;
}

function whyPulumiEmpties(
  inside: readonly Resource[],
  objects: readonly RecordedObject[],
  targets: readonly DrainTarget[],
  namespace: string,
): string | undefined {
  for (const resource of inside) {
    if (hasDeleteHook(resource)) return `${labelOf(resource)} has a delete hook`;
    if (resource.protect) return `${labelOf(resource)} is protected`;
    if (resource.retainOnDelete) return `${labelOf(resource)} is retainOnDelete`;
  }
  // The drain deletes the stack's own objects for good. What someone else has made may be made again afterwards.
  const isOwn = matcherOf(objects);
  const held = targets.find(
    ({ object }) => object.namespace === namespace && cleanupFinalizersOf(object).length > 0 && !isOwn(object),
  );
  return held && objects.some(isWorkload)
    ? `${describe(held.object)} has a finalizer, and its controller may run in the same namespace`
    : undefined;
}
