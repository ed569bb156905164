/**
 * A stack that manages the client or user that it logs in with would lock itself out halfway. So Pulumi destroys all
 * else first. Then one call deletes the login, and Keycloak deletes the login's role grants with it.
 */
import type { ProviderStep, StackView } from "../../core/provider/provider.js";
import { withDependencies, withDependents } from "../../core/state/dependencies.js";
import { textOf } from "../../core/state/properties.js";
import { isDeleted, labelOf, needsPulumi, resourcesOf, type Resource } from "../../core/state/state.js";
import { encodePath } from "./client.js";
import type { Connection } from "./connections.js";
import { isAdopted, isUser, ownedRealms, ownerIdsOf, realmOf } from "./entries.js";
import { deleteFailed, describeReply } from "./realms.js";

/** The provider's own clients and users that it needs in order to log in. */
export function loginsOf({ resources, client }: Connection): Resource[] {
  const { realm, clientId, username, password } = client.settings;
  const isLogin = (it: Resource): boolean =>
    (it.type === "keycloak:openid/client:Client" && textOf(it, "clientId") === clientId) ||
    (isUser(it) && password !== "" && textOf(it, "username") === username.toLowerCase());
  return resources.filter((it) => isLogin(it) && realmOf(it) === realm && isDeleted(it) && !isAdopted(it));
}

/** `inLoginRealm` holds the entries that any of the stack's providers has in the realm that this one logs in to. */
export function ownLoginStep(
  stack: StackView,
  connection: Connection,
  inLoginRealm: readonly Resource[],
): ProviderStep | undefined {
  const { client, resources: own } = connection;
  const { realm: name } = client.settings;
  // The user goes last: its token is void once it is gone, while a client's tokens outlive the client for a moment.
  const logins = loginsOf(connection).sort((a, b) => Number(isUser(a)) - Number(isUser(b)));
  if (logins.length === 0) return undefined;

  const resources = resourcesOf(stack.state);
  const loginIds = new Set(logins.flatMap((login) => [login.id, textOf(login, "serviceAccountUserId")]));
  const isGrant = (it: Resource): boolean => ownerIdsOf(it).some((id) => loginIds.has(id));
  const loginAndGrants = own.filter((it) => logins.includes(it) || (realmOf(it) === name && isGrant(it)));
  const needed = withDependencies(resources, urnsOf(loginAndGrants));

  // If the stack owns the login's realm, that is what the call deletes.
  const realm = ownedRealms(connection).find(({ id }) => id === name && name !== "master");
  const targets = realm ? [realm] : logins;
  const routes = targets.map((it) =>
    it === realm ? encodePath(name) : encodePath(name, isUser(it) ? "users" : "clients", it.id ?? ""),
  );
  const lost = realm ? inLoginRealm.filter(({ urn }) => needed.has(urn) || urn === realm.urn) : loginAndGrants;
  const lostUrns = new Set(urnsOf(lost));
  const earlier = new Set([
    ...withDependents(resources, lostUrns),
    ...urnsOf(own),
    ...urnsOf(realm ? inLoginRealm : []),
  ]);
  const drops = urnsOf(lost.filter(isDeleted));
  const what = targets.map(labelOf).join(" and ");

  return {
    kind: "container",
    title: `delete ${what} last, as the provider logs in with it`,
    destroyFirst: urnsOf(
      resources.filter((it) => earlier.has(it.urn) && needsPulumi(it) && !needed.has(it.urn) && !lostUrns.has(it.urn)),
    ),
    deletes: urnsOf(targets),
    drops,
    async run(step) {
      for (const route of routes) {
        const reply = await client.admin("DELETE", `/${route}`, step.signal);
        if (reply.status !== 204) throw deleteFailed(client, what, describeReply(reply));
      }
      if ((await client.login(step.signal)).status === 200) throw deleteFailed(client, what, "it can still log in");
      await step.drop(drops, `${what} deleted; Keycloak confirmed it, and now rejects its login`);
    },
  };
}

const urnsOf = (resources: readonly Resource[]): string[] => resources.map(({ urn }) => urn);
