/** Reaches Keycloak once for each provider resource, with that provider's own address, headers and login. */
import { createHash } from "node:crypto";
import { normalizeAddress } from "../../core/endpoints/address.js";
import type { ProviderContext, StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { isRealm, realmKey, realmOf, resourcesByProvider, type ProviderResources } from "./entries.js";
import { probeProvider, type Probe } from "./probe.js";
import { realmStatus, type RealmStatus } from "./realms.js";

export interface Connection extends ProviderResources, Probe {
  /** By name, each realm that the provider has resources in, as it was when first asked about. */
  readonly realms: ReadonlyMap<string, RealmStatus>;
}

/** `findRealmId` looks in other stacks for the id of a realm that the provider doesn't manage itself. */
export function connect(
  stack: StackView,
  context: ProviderContext,
  findRealmId?: (url: string, realm: string) => string | undefined,
): Promise<Connection[]> {
  const connections = resourcesByProvider(stack.state, stack.env).map(async (managed): Promise<Connection> => {
    const { provider, url, resources } = managed;
    const probe = await probeProvider(provider, stack, context);
    const login = createHash("sha256").update(JSON.stringify(probe.client.settings)).digest("hex");
    const names = probe.status === "alive" ? [...new Set(resources.flatMap((it) => realmOf(it) ?? []))] : [];
    const realms = names.map(async (name): Promise<[string, RealmStatus]> => {
      const own = resources.find((it) => isRealm(it) && it.id === name);
      const id = own ? textOf(own, "internalId") : findRealmId?.(url, name);
      const ask = (): Promise<RealmStatus> => realmStatus(probe.client, name, id, context.signal);
      return [name, await context.once(`${realmKey(url, name)} ${id} ${login}`, ask)];
    });
    return { ...managed, ...probe, realms: new Map(await Promise.all(realms)) };
  });
  return Promise.all(connections);
}

/** One address may lead to several servers: a gateway can route by a header or by the client's certificate. */
export function reachSameServer(a: Connection, b: Connection): boolean {
  const route = ({ url, client: { settings } }: Connection): string =>
    JSON.stringify([normalizeAddress(url), normalizeAddress(settings.adminUrl), settings.headers, settings.tls.cert]);
  return route(a) === route(b);
}
