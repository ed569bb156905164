/** Pulumi's exported state, as far as a teardown reads it. Fields not named here are carried along untouched. */

export type Properties = Readonly<Record<string, unknown>>;

/** One entry of a stack's state. */
export interface Resource {
  readonly urn: string;
  readonly type: string;
  readonly id?: string;
  /** False for component resources, which stand for nothing outside the state. */
  readonly custom?: boolean;
  /** Only read, so never deleted. */
  readonly external?: boolean;
  /** An old copy, left by a replacement that was cut short. Its URN repeats. */
  readonly delete?: boolean;
  readonly protect?: boolean;
  readonly retainOnDelete?: boolean;
  readonly parent?: string;
  /** `URN::ID` of the provider resource. */
  readonly provider?: string;
  readonly dependencies?: readonly string[];
  readonly propertyDependencies?: Readonly<Record<string, readonly string[] | null>>;
  readonly deletedWith?: string;
  readonly replaceWith?: readonly string[];
  readonly viewOf?: string;
  readonly resourceHooks?: Readonly<Record<string, readonly string[]>>;
  readonly customTimeouts?: { readonly create?: number; readonly update?: number; readonly delete?: number };
  /** When Pulumi created it, and when it last changed it, as ISO 8601. */
  readonly created?: string;
  readonly modified?: string;
  readonly inputs?: Properties;
  readonly outputs?: Properties;
}

export interface State {
  readonly manifest?: { readonly time?: string };
  readonly secrets_providers?: { readonly type: string; readonly state?: Properties };
  readonly resources?: readonly Resource[];
  readonly pending_operations?: readonly { readonly type: string; readonly resource: Resource }[];
}

const PROVIDER_PREFIX = "pulumi:providers:";

export const isProvider = (resource: Pick<Resource, "type">): boolean => resource.type.startsWith(PROVIDER_PREFIX);

/** `random` for both `random:index/randomId:RandomId` and `pulumi:providers:random`. */
export const packageOf = (resource: Resource): string =>
  isProvider(resource) ? resource.type.slice(PROVIDER_PREFIX.length) : (resource.type.split(":")[0] ?? "");

/** It stands for something outside the state, so it is no component, provider, or resource that was only read. */
export const isManaged = (resource: Resource): boolean =>
  resource.custom === true && !resource.external && !isProvider(resource);

/** A destroy asks its provider to delete it. */
export const isDeleted = (resource: Resource): boolean => isManaged(resource) && !resource.retainOnDelete;

const INERT_PACKAGES = new Set(["pulumi", "random", "tls", "time", "null"]);

/** It lives in the state alone, so deleting it needs no server. */
export const isInert = (resource: Resource): boolean => INERT_PACKAGES.has(packageOf(resource));

/** A destroy drops its entry, and leaves it alive. */
export const isRetained = (resource: Resource): boolean => isManaged(resource) && resource.retainOnDelete === true;

/** Tells the old and the new entry of a replacement apart, which share a URN. */
export const identityOf = ({ urn, id }: Resource): string => `${urn}::${id}`;

/** What plans and reports count: all but the root, the providers and what was only read. */
export const isCounted = (resource: Pick<Resource, "urn" | "type" | "external">): boolean =>
  resource.type !== "pulumi:pulumi:Stack" && !resource.external && !isProvider(resource);

export const hasDeleteHook = (resource: Resource): boolean =>
  Object.entries(resource.resourceHooks ?? {}).some(([when, hooks]) => /delete/i.test(when) && hooks.length > 0);

/** Whether Pulumi has more to do for it than to drop its entry. */
export const needsPulumi = (resource: Resource): boolean => isManaged(resource) || hasDeleteHook(resource);

/** The URN of the provider resource that manages this one. */
export const providerOf = (resource: Resource): string | undefined =>
  resource.provider?.slice(0, resource.provider.lastIndexOf("::"));

export const nameOf = (urn: string): string => urn.split("::").slice(3).join("::");
export const projectOf = (urn: string): string => urn.split("::")[1] ?? "";

/** `Vpc main`: short enough for a progress line. */
export const labelOf = ({ type, urn }: Pick<Resource, "type" | "urn">): string =>
  `${type.split(":").at(-1)} ${nameOf(urn)}`;

export const resourcesOf = (state: State | undefined): readonly Resource[] => state?.resources ?? [];

export const pendingCreates = (state: State | undefined): Resource[] =>
  (state?.pending_operations ?? []).filter(({ type }) => type === "creating").map(({ resource }) => resource);

export const isEmpty = (state: State | undefined): boolean =>
  resourcesOf(state).length === 0 && pendingCreates(state).length === 0;

/** URNs that two entries share, because a replacement was cut short. Dropping such a URN would drop both. */
export function duplicateUrns(resources: readonly Resource[]): Set<string> {
  const old = new Set(resources.filter((resource) => resource.delete).map(({ urn }) => urn));
  return new Set(resources.filter((resource) => !resource.delete && old.has(resource.urn)).map(({ urn }) => urn));
}

export const isStackReference = ({ type }: Resource): boolean => type === "pulumi:pulumi:StackReference";

/** The stacks that this one reads, named as its program named them, with the outputs that it saw. */
export function referencesOf(state: State | undefined): { name: string; outputs: Properties }[] {
  return resourcesOf(state)
    .filter(isStackReference)
    .map(({ id, inputs, outputs }) => ({
      name: typeof inputs?.name === "string" ? inputs.name : (id ?? ""),
      outputs: (outputs?.outputs ?? {}) as Properties,
    }));
}
