// The shared Keycloak as tests see it: its admin API, and a gateway in front of it that can delay, fail or die.
import { once } from "node:events";
import { createServer, request } from "node:http";
import * as keycloak from "@pulumi/keycloak";
import { testServers } from "./servers.js";
import { unique } from "./world.js";

export async function keycloakAdmin() {
  const { url, username, password } = (await testServers()).keycloak;
  let token;
  async function login() {
    const body = new URLSearchParams({ grant_type: "password", client_id: "admin-cli", username, password });
    const reply = await fetch(`${url}/realms/master/protocol/openid-connect/token`, { method: "POST", body });
    token = (await reply.json()).access_token;
  }
  async function call(method, path, body) {
    const send = () =>
      fetch(`${url}/admin/realms${path}`, {
        method,
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body: body && JSON.stringify(body),
      });
    let reply = await send();
    // A token doesn't hold the roles of realms that were made after it.
    if ([401, 403].includes(reply.status)) reply = await login().then(send);
    if (reply.status === 404) return undefined;
    if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${await reply.text()}`);
    return reply.json().catch(() => true);
  }
  const made = [];
  return {
    call,
    /** A name for a realm that `cleanUp` deletes. */
    realmName() {
      made.push(unique("realm"));
      return made.at(-1);
    },
    /** Makes a realm that no stack owns. */
    async newRealm(settings = {}) {
      const realm = this.realmName();
      await call("POST", "", { realm, enabled: true, ...settings });
      return realm;
    },
    hasRealm: async (realm) => (await call("GET", `/${realm}`)) !== undefined,
    groups: async (realm) => ((await call("GET", `/${realm}/groups?max=10000`)) ?? []).map(({ name }) => name).sort(),
    async cleanUp() {
      for (const realm of made.splice(0)) await call("DELETE", `/${realm}`);
    },
  };
}

/** A provider resource for the administrator, at `url`. Call it inside a program. */
export const keycloakProvider = (
  servers,
  { url = servers.keycloak.url, name = "keycloak", ...settings } = {},
  options,
) =>
  new keycloak.Provider(
    name,
    {
      clientId: "admin-cli",
      clientTimeout: 120,
      username: servers.keycloak.username,
      password: servers.keycloak.password,
      url,
      ...settings,
    },
    options,
  );

/**
 * Forwards to the shared Keycloak. `gateway.intercept = (request) => …` may wait, return a status to answer with, or
 * return "reset". `gateway.deletes` lists the DELETE requests that got through.
 */
export async function keycloakGateway() {
  const target = new URL((await testServers()).keycloak.url);
  const gateway = { url: "", deletes: [], intercept: undefined };
  const server = createServer(async (incoming, outgoing) => {
    const staged = await gateway.intercept?.(incoming);
    if (staged === "reset") return incoming.socket.destroy();
    if (typeof staged === "number") return outgoing.writeHead(staged).end("<html>from the gateway</html>");
    const { method, url: path, headers } = incoming;
    const forwarded = request({ host: target.hostname, port: target.port, method, path, headers }, (reply) => {
      if (method === "DELETE") gateway.deletes.push({ path, time: Date.now() });
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    forwarded.on("error", () => outgoing.destroy());
    incoming.pipe(forwarded);
  });
  let port = 0;
  gateway.start = async () => {
    if (!server.listening) await once(server.listen(port, "127.0.0.1"), "listening");
    port = server.address().port;
    gateway.url = `http://127.0.0.1:${port}`;
  };
  gateway.stop = () => {
    server.close();
    server.closeAllConnections();
  };
  await gateway.start();
  return gateway;
}

/** A program with these groups in a realm that it doesn't own, so that Pulumi deletes them one by one. */
export const groupsProgram =
  (servers, { realm, names, url, options = {}, settings, before }) =>
  async () => {
    const outputs = await before?.();
    const provider = keycloakProvider(servers, { url, ...settings });
    for (const name of names) new keycloak.Group(name, { realmId: realm, name }, { provider, ...options });
    return outputs;
  };
