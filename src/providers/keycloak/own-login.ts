/**
 * A stack that manages the client or user that it logs in with would lock itself out halfway. So all else goes first,
 * and then one call takes the login together with its grants.
 */
import { textOf } from "../../core/state/properties.js";
import type { ProviderStep, StackView } from "../../core/provider/provider.js";
import { withDependencies } from "../../core/state/dependencies.js";
import { isDeleted, labelOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { path, type KeycloakClient } from "./client.js";
import { ownedRealms, realmOf, type ProviderResources } from "./entries.js";
import { describeReply, deleteFailed } from "./realms.js";
import type { Settings } from "./settings.js";

const CLIENT = "keycloak:openid/client:Client";
const USER = "keycloak:index/user:User";

/** The clients and users of this site that its own provider needs to log in. */
export function loginsOf(site: ProviderResources, { realm, clientId, username, password }: Settings): Resource[] {
  const needed = (it: Resource): boolean =>
    (it.type === CLIENT && textOf(it, "clientId") === clientId) ||
    (it.type === USER && password !== "" && textOf(it, "username") === username.toLowerCase());
  return site.resources.filter(
    (it) => needed(it) && realmOf(it) === realm && isDeleted(it) && it.outputs?.import !== true,
  );
}

export function ownLoginStep(
  stack: StackView,
  site: ProviderResources,
  client: KeycloakClient,
): ProviderStep | undefined {
  const { realm: name } = client.settings;
  // Once its user is gone a token is void, while a client's tokens outlive it for a moment.
  const logins = loginsOf(site, client.settings).sort((a, b) => Number(a.type === USER) - Number(b.type === USER));
  if (logins.length === 0) return undefined;

  const ids = new Set(logins.flatMap((login) => [login.id, textOf(login, "serviceAccountUserId")]).filter(Boolean));
  const isGrant = (it: Resource): boolean =>
    ["userId", "serviceAccountUserId"].some((key) => ids.has(textOf(it, key))) ||
    (it.type !== CLIENT && ids.has(textOf(it, "clientId")));
  const last = site.resources.filter((it) => logins.includes(it) || (realmOf(it) === name && isGrant(it)));
  const needed = withDependencies(
    resourcesOf(stack.state),
    last.map(({ urn }) => urn),
  );
  const realm = ownedRealms(site).find(({ id }) => id === name && name !== "master");
  const going = realm ? site.resources.filter((it) => needed.has(it.urn) && realmOf(it) === name) : last;
  const routes = realm
    ? [path(name)]
    : logins.map(({ type, id = "" }) => path(name, type === USER ? "users" : "clients", id));
  const what = (realm ? [realm] : logins).map(labelOf).join(" and ");

  return {
    kind: "container",
    title: `delete ${what} last, as the provider logs in with it`,
    destroyFirst: site.resources.filter(({ urn }) => !needed.has(urn)).map(({ urn }) => urn),
    drops: going.map(({ urn }) => urn),
    async run(step) {
      for (const route of routes) {
        const reply = await client.admin("DELETE", `/${route}`, step.signal);
        if (reply.status !== 204) throw deleteFailed(client, what, describeReply(reply));
      }
      if ((await client.login(step.signal)).status === 200) throw deleteFailed(client, what, "it can still log in");
      const urns = going.map(({ urn }) => urn);
      await step.drop(urns, `${what} deleted; Keycloak confirmed it, and no longer takes its login`);
    },
  };
}
