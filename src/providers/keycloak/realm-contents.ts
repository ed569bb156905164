/**
 * Lists the ids of the objects in a realm. Most of Keycloak's lists answer 200 and leave out what the caller may not
 * see, so an empty one proves nothing. These functions use only calls that fail without the right, and then throw.
 */
import pLimit from "p-limit";
import { textField, encodePath, type KeycloakClient, type Reply } from "./client.js";
import { describeReply, hasUserFederation } from "./realms.js";

const PAGE_SIZE = 500;

function bodyOf(reply: Reply, what: string): unknown {
  if (reply.status !== 200 || reply.body === undefined)
    throw new Error(`${describeReply(reply)} when asked for ${what}`);
  return reply.body;
}

/** What a partial export holds: nearly everything but users, components and organizations. */
export interface RealmExport {
  /** The `id` or `internalId` of every object, at any depth. */
  readonly ids: ReadonlySet<string>;
  /** The aliases in `identityProviders`, `authenticationFlows` or `requiredActions`. */
  hasAlias(list: string, alias: string | undefined): boolean;
}

/** Needs the role `manage-realm`. Clients, groups and roles are asked for only if needed, as they can be many. */
export async function exportRealm(
  client: KeycloakClient,
  realm: string,
  parts: { readonly clients: boolean; readonly groupsAndRoles: boolean },
  signal: AbortSignal,
): Promise<RealmExport> {
  const query = `exportClients=${parts.clients}&exportGroupsAndRoles=${parts.groupsAndRoles}`;
  const reply = await client.admin("POST", `/${encodePath(realm)}/partial-export?${query}`, signal);
  const exported = bodyOf(reply, "a partial export") as Record<string, unknown[] | undefined>;
  if (textField(exported, "realm") !== realm) throw new Error("the partial export isn't that of this realm");
  return {
    ids: new Set(idsIn(exported)),
    hasAlias: (list, alias) => exported[list]?.some((it) => textField(it, "alias") === alias) ?? false,
  };
}

function idsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  const own = [textField(value, "id"), textField(value, "internalId")].filter((id) => id !== undefined);
  return [...own, ...Object.values(value).flatMap(idsIn)];
}

async function listIds(client: KeycloakClient, realm: string, what: string, signal: AbortSignal): Promise<Set<string>> {
  const ids = new Set<string>();
  for (let first = 0; ; first += PAGE_SIZE) {
    const route = `/${encodePath(realm, what)}?briefRepresentation=true&first=${first}&max=${PAGE_SIZE}`;
    const page = bodyOf(await client.admin("GET", route, signal), `its ${what}`) as unknown[];
    page.forEach((it) => ids.add(textField(it, "id") ?? ""));
    if (page.length < PAGE_SIZE) return ids;
  }
}

/** A partial export misses a component whose parent isn't the realm's id, as with keystores that the provider creates. */
export async function componentIds(client: KeycloakClient, realm: string, signal: AbortSignal): Promise<Set<string>> {
  const reply = await client.admin("GET", `/${encodePath(realm)}/components`, signal);
  return new Set(idsIn(bodyOf(reply, "its components")));
}

export const organizationIds = (client: KeycloakClient, realm: string, signal: AbortSignal): Promise<Set<string>> =>
  listIds(client, realm, "organizations", signal);

/** Those of these users that exist. Pages through all users if that is safe, and takes fewer calls than asking by id. */
export async function existingUsers(
  client: KeycloakClient,
  realm: string,
  ids: readonly string[],
  signal: AbortSignal,
): Promise<Set<string>> {
  if (await shouldListUsers(client, realm, ids.length, signal)) return listIds(client, realm, "users", signal);
  const found = await pLimit(8).map(ids, async (id) => {
    const reply = await client.admin("GET", `/${encodePath(realm, "users", id)}`, signal);
    if (reply.status === 404 && /user not found/i.test(textField(reply.body, "error") ?? "")) return [];
    return textField(bodyOf(reply, "a user"), "id") ?? [];
  });
  return new Set(found.flat());
}

/** The calls that `shouldListUsers` makes. */
const CALLS_TO_DECIDE = 3;

async function shouldListUsers(
  client: KeycloakClient,
  realm: string,
  wanted: number,
  signal: AbortSignal,
): Promise<boolean> {
  if (wanted <= CALLS_TO_DECIDE + 1) return false;
  const [count, mayViewAll, federated] = await Promise.all([
    client.admin("GET", `/${encodePath(realm)}/users/count`, signal),
    // For a user that doesn't exist, this route needs the right to view all users.
    client.admin("GET", `/${encodePath(realm)}/attack-detection/brute-force/users/none`, signal),
    // Listing a federated store would import all its users.
    hasUserFederation(client, realm, signal),
  ]);
  return mayViewAll.status === 200 && federated === false && Number(count.body) < wanted * PAGE_SIZE;
}
