import type { Blocker } from "../../core/errors.js";
import { textOf } from "../../core/state/properties.js";
import type { Endpoint, Facts, ProviderContext, StackView } from "../../core/provider/provider.js";
import type { Resource } from "../../core/state/state.js";
import { isRealm, ownedRealms, realmKey, realmOf, resourcesByProvider, type ProviderResources } from "./entries.js";
import { loginsOf } from "./own-login.js";
import { probeProvider, type Probe } from "./probe.js";
import { realmStatus, type RealmStatus } from "./realms.js";

/** A site, with what its Keycloak says of each realm that it has something in. */
export interface Connection extends ProviderResources, Probe {
  readonly realms: ReadonlyMap<string, RealmStatus>;
}

/** `idOf` finds a realm's id in other stacks, for a site that doesn't record it. */
export function connect(
  stack: StackView,
  context: ProviderContext,
  idOf?: (url: string, realm: string) => string | undefined,
): Promise<Connection[]> {
  const sites = resourcesByProvider(stack.state, stack.env).map(async (site): Promise<Connection> => {
    const probe = await probeProvider(site.provider, stack, context);
    const names = probe.status === "alive" ? [...new Set(site.resources.flatMap((it) => realmOf(it) ?? []))] : [];
    const realms = names.map(async (name): Promise<[string, RealmStatus]> => {
      const own = site.resources.find((it) => isRealm(it) && it.id === name);
      const id = own ? textOf(own, "internalId") : idOf?.(site.url, name);
      const ask = (): Promise<RealmStatus> => realmStatus(probe.client, name, id, context.signal);
      return [name, await context.once(`${realmKey(site.url, name)} ${id} ${probe.client.settings.clientId}`, ask)];
    });
    return { ...site, ...probe, realms: new Map(await Promise.all(realms)) };
  });
  return Promise.all(sites);
}

export async function inspect(stack: StackView, context: ProviderContext): Promise<Facts> {
  const sites = await connect(stack, context);
  const uses = sites.map((site) => endpointOf(site, context));
  const realms = (pick: (site: ProviderResources) => readonly Resource[]): string[] => [
    ...new Set(sites.flatMap((site) => pick(site).map((it) => realmKey(site.url, realmOf(it) ?? "")))),
  ];
  return {
    uses,
    owns: realms(ownedRealms),
    inhabits: realms(({ resources }) => resources),
    blockers: sites.flatMap((site, index) =>
      site.blocker && uses[index]?.status === "refused" ? explained(site, site.blocker) : [],
    ),
    notChecked: sites.flatMap(({ status, url, reason }) =>
      status === "unchecked" ? `Keycloak ${url}: ${reason}` : [],
    ),
    settings: Object.fromEntries(
      sites.flatMap(({ fresh, status, provider }) => (fresh && status === "alive" ? [[provider.urn, fresh]] : [])),
    ),
  };
}

/** A run that was killed just after it deleted its own login can't log in to show that it did. */
const mayBeLockedOut = (site: Connection): boolean => loginsOf(site, site.client.settings).length > 0;

const explained = (site: Connection, blocker: Blocker): Blocker =>
  mayBeLockedOut(site) && !site.unrecognized
    ? {
        ...blocker,
        next: `${blocker.next} If an earlier run deleted this login, --force unreachable forgets what is left.`,
      }
    : blocker;

function endpointOf(site: Connection, context: ProviderContext): Endpoint {
  const { url, provider, reason, unrecognized: stranger, realms, client } = site;
  let { status } = site;
  if (context.forced("unreachable") && (stranger || (status === "refused" && mayBeLockedOut(site)))) status = "dead";
  // Only a server that shows every realm as recorded may be believed when it says "not found".
  if (
    status === "alive" &&
    [...realms.values()].some(({ is }) => is !== "live" && (is !== "gone" || client.settings.ambient))
  ) {
    status = "unchecked";
  }
  return {
    kind: "service",
    url,
    status,
    reason,
    unrecognized: stranger,
    providers: [provider.urn],
    detail: "Keycloak",
  };
}
