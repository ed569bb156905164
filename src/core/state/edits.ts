/** Pure edits of a state. Each leaves it valid: whatever an entry refers to is there, and comes before it. */
import { asSecret } from "./secrets.js";
import { identityOf, isManaged, providerOf, resourcesOf, type Properties, type Resource, type State } from "./state.js";

export type Edit = (state: State) => State;

const each =
  (change: (resource: Resource) => Resource): Edit =>
  (state) => ({ ...state, resources: resourcesOf(state).map(change) });

/**
 * Drops these entries, and whatever can't exist without them: a provider's resources, a resource's views. An entry
 * that depended on a dropped one takes over that one's dependencies, so that the order of what is left stays the same.
 */
export function drop(urns: Iterable<string>): Edit {
  return (state) => {
    const gone = new Set(urns);
    const newParents = new Map<string, string | undefined>();
    const inherited = new Map<string, readonly string[]>();
    const stays = (urn: string): boolean => !gone.has(urn);
    const staying = (urn: string | undefined): string | undefined => (urn && stays(urn) ? urn : undefined);
    const resources: Resource[] = [];
    for (const resource of resourcesOf(state)) {
      const { urn, propertyDependencies, deletedWith, replaceWith, viewOf } = resource;
      const parent = resource.parent && (staying(resource.parent) ?? newParents.get(resource.parent));
      const dependencies = resource.dependencies && [
        ...new Set(resource.dependencies.flatMap((it) => (stays(it) ? it : (inherited.get(it) ?? [])))),
      ];
      if ([urn, providerOf(resource), viewOf].some((need) => need && gone.has(need))) {
        gone.add(urn);
        newParents.set(urn, parent);
        inherited.set(urn, dependencies ?? []);
        continue;
      }
      const byProperty = Object.entries(propertyDependencies ?? {});
      resources.push({
        ...resource,
        parent,
        dependencies,
        propertyDependencies:
          propertyDependencies &&
          Object.fromEntries(byProperty.map(([key, needs]) => [key, needs?.filter(stays) ?? null])),
        deletedWith: staying(deletedWith),
        replaceWith: replaceWith?.filter(stays),
      });
    }
    return { ...state, resources };
  };
}

export const unprotect: Edit = each((resource) => (resource.protect ? { ...resource, protect: false } : resource));

export const clearPending: Edit = (state) => ({ ...state, pending_operations: [] });

/** `withOwnTimeout` is for resources that ignore the engine's time-out. */
export const setDeleteTimeout = (seconds: number, withOwnTimeout: (resource: Resource) => Resource): Edit =>
  each((resource) =>
    isManaged(resource)
      ? withOwnTimeout({ ...resource, customTimeouts: { ...resource.customTimeouts, delete: seconds } })
      : resource,
  );

/** Saves settings for provider resources, by URN, as secrets. An undefined value takes the setting away. */
export const setProviderSettings = (settings: Readonly<Record<string, Properties>>): Edit =>
  each((resource) => {
    const given = settings[resource.urn];
    if (!given) return resource;
    const sealed = Object.fromEntries(
      Object.entries(given).map(([key, value]) => [key, value === undefined ? undefined : asSecret(value)]),
    );
    return { ...resource, inputs: { ...resource.inputs, ...sealed }, outputs: { ...resource.outputs, ...sealed } };
  });

export const setOutputs = (urn: string, outputs: Properties): Edit =>
  each((resource) => (resource.urn === urn ? { ...resource, outputs: { ...resource.outputs, ...outputs } } : resource));

/** Entries of `now` that stand for something which `before` didn't record. */
export function addedResources(before: State | undefined, now: State | undefined): Resource[] {
  const known = new Set(resourcesOf(before).map(identityOf));
  return resourcesOf(now).filter((resource) => isManaged(resource) && !known.has(identityOf(resource)));
}
