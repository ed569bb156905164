/** Which state entries lie in which realm of which Keycloak. This is read from their properties, never from names. */
import { normalizeAddress } from "../../core/endpoints/address.js";
import type { StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { isDeleted, isManaged, isProvider, packageOf, resourcesOf } from "../../core/state/state.js";
import type { Resource, State } from "../../core/state/state.js";
import { endpointUrl, settingsOf } from "./settings.js";

export const isRealm = ({ type }: Resource): boolean => type === "keycloak:index/realm:Realm";
export const isUser = ({ type }: Resource): boolean => type === "keycloak:index/user:User";

/** A client, role or user with `import` existed before, and the provider's delete leaves it alone. */
export const isAdopted = ({ outputs }: Resource): boolean => outputs?.import === true;

export const realmOf = (resource: Resource): string | undefined =>
  isRealm(resource) ? resource.id : (textOf(resource, "realmId") ?? textOf(resource, "realm"));

const OWNER_PROPERTIES = [
  "clientId",
  "clientScopeId",
  "resourceServerId",
  "groupId",
  "parentId",
  "userId",
  "serviceAccountUserId",
  "ldapUserFederationId",
  "organizationId",
];

/** The ids of the objects that Keycloak deletes this one with, such as a mapper's client or a subgroup's parent. */
export function ownerIdsOf(resource: Resource): string[] {
  // A client's `clientId` is its name. An identity provider's is its name at the other end, and it outlives its organization.
  if (/:(Client|\w*IdentityProvider)$/.test(resource.type)) return [];
  return OWNER_PROPERTIES.flatMap((name) => textOf(resource, name) ?? []);
}

/** One provider resource, and what it manages. */
export interface ProviderResources {
  readonly provider: Resource;
  readonly url: string;
  readonly resources: readonly Resource[];
}

/** Providers that manage nothing are never asked to log in, so they are left out. */
export function resourcesByProvider(state: State, env: StackView["env"]): ProviderResources[] {
  const all = resourcesOf(state).filter((resource) => packageOf(resource) === "keycloak");
  return all
    .filter(isProvider)
    .map((provider) => ({
      provider,
      url: endpointUrl(settingsOf(provider, env)),
      resources: all.filter(
        (resource) => isManaged(resource) && resource.provider === `${provider.urn}::${provider.id}`,
      ),
    }))
    .filter(({ resources }) => resources.length > 0);
}

export const realmKey = (url: string, realm: string): string => `realm ${realm} at ${normalizeAddress(url)}`;

export const ownedRealms = ({ resources }: ProviderResources): Resource[] =>
  resources.filter((it) => isRealm(it) && isDeleted(it));

/** All that these providers have in the realm of this name at this address, the realm itself included. */
export const entriesInRealm = (providers: readonly ProviderResources[], url: string, realm: string): Resource[] =>
  providers
    .filter((provider) => normalizeAddress(provider.url) === normalizeAddress(url))
    .flatMap(({ resources }) => resources.filter((resource) => realmOf(resource) === realm));
