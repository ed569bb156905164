/** Which of a stack's resources lie in which realm of which Keycloak: read from what they record, never from names. */
import { textOf } from "../../core/state/properties.js";
import type { StackView } from "../../core/provider/provider.js";
import { isDeleted, isManaged, isProvider, packageOf, resourcesOf } from "../../core/state/state.js";
import type { Resource, State } from "../../core/state/state.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { endpointUrl, settingsOf } from "./settings.js";

export const isRealm = ({ type }: Resource): boolean => type === "keycloak:index/realm:Realm";

export const realmOf = (resource: Resource): string | undefined =>
  isRealm(resource) ? resource.id : (textOf(resource, "realmId") ?? textOf(resource, "realm"));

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

/** All that these sites have in one realm, the realm itself included. */
export const entriesInRealm = (sites: readonly ProviderResources[], url: string, realm: string): Resource[] =>
  sites
    .filter((site) => normalizeAddress(site.url) === normalizeAddress(url))
    .flatMap(({ resources }) => resources.filter((resource) => realmOf(resource) === realm));
