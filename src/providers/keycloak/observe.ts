/**
 * The closing check. Each provider's entries are looked up through that provider's own connection, a realm at a time:
 *
 * 1. If the realm is gone, so is all in it.
 * 2. Otherwise one partial export, and lists of users, components and organizations, show which objects exist.
 * 3. An entry that no list shows, such as a role grant, is absent if the object that it belongs to is.
 */
import { groupBy } from "../../core/collections/groups.js";
import { messageOf } from "../../core/errors.js";
import type { Observation, ProviderContext, StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { textField, type KeycloakClient } from "./client.js";
import { connect, type Connection } from "./connections.js";
import { isAdopted, isRealm, isUser, realmKey, realmOf } from "./entries.js";
import { loginsOf } from "./own-login.js";
import { componentIds, existingUsers, exportRealm, organizationIds, type RealmExport } from "./realm-contents.js";
import { realmStatus } from "./realms.js";

type Answer = Pick<Observation, "status" | "reason">;

const unknown = (reason: string): Answer => ({ status: "unknown", reason });
const presentIf = (exists: boolean): Answer => ({ status: exists ? "present" : "absent" });

/** Deleting one of these resets settings, and removes no object. */
const SETTINGS =
  /:(RealmEvents|RealmUserProfile|RealmLocalization|Realm\w+ClientScopes|Default(Roles|Groups)|Bindings|\w+Permissions|Client(Default|Optional)Scopes?)$/;

/** A partial export has these under the entry's id. The first two kinds are in it only on request. */
const CLIENTS = /:(Client|\w+ProtocolMapper)$/;
const GROUPS_AND_ROLES = /:(Group|Role)$/;
const ALWAYS_EXPORTED = /:(ClientScope|Flow|\w+Identity(Provider)?Mapp(er|ing))$/;

/** What Keycloak stores as components. */
const COMPONENTS = /^keycloak:ldap\/|:(RealmKeystore\w+|CustomUserFederation|RealmClientRegistrationPolicy)$/;

export async function observe(
  stack: StackView,
  resources: readonly Resource[],
  context: ProviderContext,
): Promise<Observation[]> {
  const observations = (await connect(stack, context)).flatMap((connection) => {
    const { urn, id } = connection.provider;
    const own = resources.filter(({ provider }) => provider === `${urn}::${id}`);
    return groupBy(own, (it) => realmOf(it) ?? "").map((entries) => observeRealm(connection, entries, context.signal));
  });
  return (await Promise.all(observations)).flat();
}

async function observeRealm(
  connection: Connection,
  entries: readonly [Resource, ...Resource[]],
  signal: AbortSignal,
): Promise<Observation[]> {
  const name = realmOf(entries[0]) ?? "";
  const where = realmKey(connection.url, name);
  const unknownAfter = (error: unknown): Answer => {
    signal.throwIfAborted();
    return unknown(messageOf(error));
  };
  const lookUp = await lookUpIn(connection, name, entries, signal).catch(
    (error) => () => Promise.resolve(unknownAfter(error)),
  );
  return Promise.all(
    entries.map(async (resource) => {
      const { status, reason } = removesNothing(resource) ? EXEMPT : await lookUp(resource).catch(unknownAfter);
      const object = isRealm(resource) ? where : `${labelOf(resource)} (${resource.id}) in ${where}`;
      return { resource, status, object, reason: status === "unknown" ? `${where}: ${reason}` : reason };
    }),
  );
}

const EXEMPT: Answer = { status: "exempt" };

const removesNothing = (resource: Resource): boolean =>
  SETTINGS.test(resource.type) || (isAdopted(resource) && !resource.retainOnDelete);

/** Asks about the realm, and returns the function that answers for each entry in it. Throws if nothing can be said. */
async function lookUpIn(
  connection: Connection,
  name: string,
  entries: readonly Resource[],
  signal: AbortSignal,
): Promise<(resource: Resource) => Promise<Answer>> {
  const { client, resources, realms } = connection;
  const allAbsent = (): Promise<Answer> => Promise.resolve(presentIf(false));
  const realm = resources.find((it) => isRealm(it) && it.id === name);

  // A stack may have deleted its own login. Whether the login's realm is gone can still be asked without one.
  const mayBeLockedOut = loginsOf(connection).length > 0 || (realm && name === client.settings.realm);
  if (mayBeLockedOut && !client.settings.accessToken && (await client.login(signal)).status !== 200) {
    if (realm && name === client.settings.realm && (await isLoginRealmGone(client, signal))) return allAbsent;
    throw new Error("the provider can no longer log in");
  }
  if (connection.status !== "alive") throw new Error(connection.reason);
  if (name === "") throw new Error("the state doesn't record the realm");

  const status = await realmStatus(client, name, realm && textOf(realm, "internalId"), signal);
  if (status.is === "replaced") throw new Error("another realm has that name, so this may be another server");
  if (status.is === "gone") {
    if (!client.settings.ambient || realms.get(name)?.is === "live") return allAbsent;
    throw new Error("there is no such realm, but the address comes from KEYCLOAK_URL and may be another server's");
  }
  const lookUpObject = objectLookup(client, status.is === "renamed" ? status.name : name, entries, signal);
  return async (resource) => {
    if (!isRealm(resource)) return lookUpObject(resource);
    if (status.is === "unknown") return unknown(status.why);
    return { status: "present", reason: status.is === "renamed" ? `it was renamed to ${status.name}` : undefined };
  };
}

async function isLoginRealmGone(client: KeycloakClient, signal: AbortSignal): Promise<boolean> {
  const { status, body } = await client.realmInfo(client.settings.basePath, signal);
  return status === 404 && /realm does not exist/i.test(textField(body, "error") ?? "");
}

/** The user that this entry is, or belongs to. A service account is in no list of users, so it doesn't count. */
const userIdOf = (resource: Resource): string | undefined =>
  isUser(resource) ? resource.id : textOf(resource, "userId");

/** The properties with the id of the exported object that an entry belongs to. */
const EXPORTED_OWNERS = ["groupId", "resourceServerId", "serviceAccountUserId", "clientId", "clientScopeId"];

/** Each list is fetched once, and only if an entry needs it. */
function objectLookup(
  client: KeycloakClient,
  realm: string,
  entries: readonly Resource[],
  signal: AbortSignal,
): (resource: Resource) => Promise<Answer> {
  const checked = entries.filter((it) => !removesNothing(it));
  const parts = {
    clients: checked.some((it) => CLIENTS.test(it.type) || EXPORTED_OWNERS.slice(1).some((key) => textOf(it, key))),
    groupsAndRoles: checked.some((it) => GROUPS_AND_ROLES.test(it.type) || textOf(it, "groupId")),
  };
  let exported: Promise<RealmExport> | undefined;
  let users: Promise<Set<string>> | undefined;
  let organizations: Promise<Set<string>> | undefined;
  let components: Promise<Set<string>> | undefined;
  const userIds = [...new Set(checked.flatMap((it) => userIdOf(it) ?? []))];
  const notListed = ({ type }: Resource): Answer => unknown(`no list shows a ${type.split(":").at(-1)}`);

  return async (resource) => {
    const { type, id = "" } = resource;
    const userId = userIdOf(resource);
    if (userId) {
      const exists = (await (users ??= existingUsers(client, realm, userIds, signal))).has(userId);
      if (isUser(resource) && !isAdopted(resource)) return presentIf(exists);
      // The entry may be about a service account, so only a user that this stack created can be called absent.
      const isOurs = checked.some((it) => isUser(it) && !isAdopted(it) && it.id === userId);
      return (isUser(resource) && exists) || (isOurs && !exists) ? presentIf(exists) : notListed(resource);
    }
    if (type.endsWith(":Organization")) {
      return presentIf((await (organizations ??= organizationIds(client, realm, signal))).has(id));
    }
    if (COMPONENTS.test(type)) return presentIf((await (components ??= componentIds(client, realm, signal))).has(id));
    // A partial export leaves out the groups of organizations.
    if (type.endsWith(":Group") && textOf(resource, "organizationId")) return notListed(resource);
    const exists = existsIn(await (exported ??= exportRealm(client, realm, parts, signal)), resource);
    return exists === undefined ? notListed(resource) : presentIf(exists);
  };
}

/** Undefined if the export doesn't tell. */
function existsIn(exported: RealmExport, resource: Resource): boolean | undefined {
  const { type, id = "" } = resource;
  if ([CLIENTS, GROUPS_AND_ROLES, ALWAYS_EXPORTED].some((types) => types.test(type))) return exported.ids.has(id);
  if (type.endsWith("IdentityProvider")) {
    const internalId = textOf(resource, "internalId");
    return internalId ? exported.ids.has(internalId) : exported.hasAlias("identityProviders", id);
  }
  if (type.endsWith(":RequiredAction")) return exported.hasAlias("requiredActions", textOf(resource, "alias"));

  const flow = textOf(resource, "parentFlowAlias");
  if (flow) return exported.hasAlias("authenticationFlows", flow) ? undefined : false;
  const ownerIds = EXPORTED_OWNERS.flatMap((key) => textOf(resource, key) ?? []);
  return ownerIds.every((owner) => exported.ids.has(owner)) ? undefined : false;
}
