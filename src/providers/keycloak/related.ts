/** What the Keycloak checks need to know of the stacks that the config doesn't list. */
import type { StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { isManaged, packageOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { isRealm, realmOf } from "./entries.js";

const isKeycloakObject = (resource: Resource): boolean => packageOf(resource) === "keycloak" && isManaged(resource);

/**
 * For each realm that this stack uses, keeps the realm's own entry, which records its id. It also keeps one other entry
 * of each provider, which is enough to show that another stack has resources there.
 */
export function selectRelated({ state }: StackView): (resource: Resource) => Resource | undefined {
  const realms = new Set(resourcesOf(state).filter(isKeycloakObject).map(realmOf));
  /** The URN that is kept, by provider and realm. */
  const samples = new Map<string, string>();
  return (resource) => {
    const realmId = isKeycloakObject(resource) ? realmOf(resource) : undefined;
    if (realmId === undefined || !realms.has(realmId)) return undefined;
    const { urn, type, id, custom, provider } = resource;
    const entry = { urn, type, id, custom, provider };
    if (isRealm(resource)) return { ...entry, outputs: { internalId: textOf(resource, "internalId") } };
    const key = `${provider} ${realmId}`;
    if (!samples.has(key)) samples.set(key, urn);
    return samples.get(key) === urn ? { ...entry, outputs: { realmId } } : undefined;
  };
}
