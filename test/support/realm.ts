// A realm on the shared Keycloak for the service: two users, an operator, and clients with and without its audience.
import { decodeJwt } from "jose";
import { request } from "undici";
import { keycloakAdmin } from "./keycloak.js";
import { testServers } from "./servers.js";

const password = "service-test-password";

const audience = {
  name: "audience",
  protocol: "openid-connect",
  protocolMapper: "oidc-audience-mapper",
  config: { "included.client.audience": "unwind", "access.token.claim": "true" },
};
const client = (clientId, more) => ({ clientId, publicClient: true, directAccessGrantsEnabled: true, ...more });
const person = (username, realmRoles = []) => ({
  username,
  realmRoles,
  enabled: true,
  email: `${username}@example.com`,
  firstName: "A",
  lastName: "User",
  credentials: [{ type: "password", value: password }],
});

export async function stageRealm(usernames) {
  const admin = await keycloakAdmin();
  const realm = await admin.newRealm({
    accessTokenLifespan: 1800,
    passwordPolicy: "hashAlgorithm(pbkdf2-sha256) and hashIterations(1)",
    roles: { realm: [{ name: "workspace-admin" }] },
    clients: [
      client("cli", { protocolMappers: [audience] }),
      client("brief", { protocolMappers: [audience], attributes: { "access.token.lifespan": "1" } }),
      client("other"),
      client("stock"),
      client("unwind"),
    ],
    users: [...usernames.map((name) => person(name)), person("operator", ["workspace-admin"])],
  });
  const issuer = `${(await testServers()).keycloak.url}/realms/${realm}`;
  return {
    issuer,
    /** Keycloak spells a token's issuer with the `host` that it was asked under. */
    async signIn(username, { client = "cli", host } = {}) {
      const form = { grant_type: "password", client_id: client, scope: "openid", username, password };
      const { body } = await request(`${issuer}/protocol/openid-connect/token`, {
        method: "POST",
        headers: { "content-type": "application/x-www-form-urlencoded", ...(host && { host }) },
        body: String(new URLSearchParams(form)),
      });
      const { access_token: token, id_token: idToken } = await body.json();
      return { token, idToken, id: decodeJwt(token).sub };
    },
    async addMapper(clientId, mapper) {
      const [{ id }] = await admin.call("GET", `/${realm}/clients?clientId=${clientId}`);
      await admin.call("POST", `/${realm}/clients/${id}/protocol-mappers/models`, mapper);
    },
    rotateKeys: () =>
      admin.call("POST", `/${realm}/components`, {
        name: "newer",
        providerId: "rsa-generated",
        providerType: "org.keycloak.keys.KeyProvider",
        config: { priority: ["1000"] },
      }),
    remove: () => admin.cleanUp(),
  };
}
