// What Keycloak says of entries that have left the state. The tests follow one stack to its end.
import assert from "node:assert/strict";
import * as keycloak from "@pulumi/keycloak";
import { provider as keycloakSupport } from "../../src/providers/keycloak/index.js";
import { contextOf } from "../support/aws-stack.js";
import { keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { createWorld, removeWorlds } from "../support/world.js";

const USERS = ["ann", "bob", "cyd", "dee", "eve"];
const OBJECTS = [
  ...USERS,
  "app",
  "app-mapper",
  "app-role",
  "scope",
  "role",
  "team",
  "subteam",
  "key",
  "flow",
  "idp",
  "idp-mapper",
  "org",
];
/** No list shows these, but they go with their group, user, client or flow. */
const LINKS = ["team-roles", "ann-roles", "app-grant", "execution"];
const EXEMPT = ["account", "events"];

function program(servers, url, realmId) {
  const options = { provider: keycloakProvider(servers, { url }) };
  const add = (Kind, name, args) => new Kind(name, { realmId, ...args }, options);
  const [ann] = USERS.map((username) => add(keycloak.User, username, { username }));
  const app = add(keycloak.openid.Client, "app", {
    clientId: "app",
    accessType: "CONFIDENTIAL",
    serviceAccountsEnabled: true,
  });
  add(keycloak.openid.FullNameProtocolMapper, "app-mapper", { clientId: app.id });
  add(keycloak.Role, "app-role", { clientId: app.id });
  add(keycloak.openid.ClientScope, "scope");
  const role = add(keycloak.Role, "role");
  const team = add(keycloak.Group, "team", { name: "team" });
  add(keycloak.Group, "subteam", { parentId: team.id });
  add(keycloak.RealmKeystoreHmacGenerated, "key");
  const flow = add(keycloak.authentication.Flow, "flow", { alias: "flow" });
  add(keycloak.authentication.Execution, "execution", { parentFlowAlias: flow.alias, authenticator: "auth-cookie" });
  add(keycloak.GroupRoles, "team-roles", { groupId: team.id, roleIds: [role.id] });
  add(keycloak.UserRoles, "ann-roles", { userId: ann.id, roleIds: [role.id] });
  add(keycloak.openid.ClientServiceAccountRealmRole, "app-grant", {
    serviceAccountUserId: app.serviceAccountUserId,
    role: role.name,
  });
  add(keycloak.openid.Client, "account", { clientId: "account", import: true, accessType: "PUBLIC" });
  add(keycloak.RealmEvents, "events", { eventsEnabled: true });
  const urls = { authorizationUrl: "https://idp.test/auth", tokenUrl: "https://idp.test/token" };
  const idp = new keycloak.oidc.IdentityProvider(
    "idp",
    { realm: realmId, alias: "idp", clientId: "a", clientSecret: "idp-secret", ...urls },
    options,
  );
  const mapper = { identityProviderAlias: idp.alias, attributeName: "a", attributeValue: "b", userSession: false };
  new keycloak.HardcodedAttributeIdentityProviderMapper("idp-mapper", { realm: realmId, ...mapper }, options);
  new keycloak.Organization("org", { realm: realmId, name: "org", domains: [{ name: "org.test" }] }, options);
}

describe("Keycloak's closing check", function () {
  this.timeout(300_000);
  let admin, gateway, world, realm, deployed;

  before(async () => {
    [admin, gateway, world] = await Promise.all([keycloakAdmin(), keycloakGateway(), createWorld()]);
    realm = await admin.newRealm({
      organizationsEnabled: true,
      clients: [{ clientId: "reader", secret: "reader-secret", serviceAccountsEnabled: true }],
      users: [
        {
          username: "service-account-reader",
          enabled: true,
          serviceAccountClientId: "reader",
          clientRoles: { "realm-management": ["query-users", "query-groups", "query-clients", "view-realm"] },
        },
      ],
    });
    await world.up("config", async () => program(world.servers, gateway.url, realm));
    await world.configure({ components: { config: {} } });
    deployed = await world.deployment("config");
  });
  after(() => (gateway.stop(), Promise.all([admin.cleanUp(), removeWorlds()])));

  /** The names of the deployed entries, by what `observe` says of them with this login. */
  async function observed(login = { password: world.servers.keycloak.password }) {
    const resources = deployed.resources.map((it) =>
      it.type === "pulumi:providers:keycloak" ? { ...it, inputs: { ...it.inputs, ...login } } : it,
    );
    const entries = resources.filter(({ provider }) => provider);
    const names = {};
    for (const { resource, status } of await keycloakSupport.observe(
      { state: { resources }, env: {} },
      entries,
      contextOf(),
    )) {
      (names[status] ??= []).push(resource.urn.split("::").at(-1));
    }
    Object.values(names).forEach((list) => list.sort());
    return names;
  }
  const sorted = (...lists) => lists.flat().sort();

  it("finds every kind of object, with a few lists", async () => {
    const calls = [];
    gateway.intercept = ({ url }) => void calls.push(url);
    assert.deepEqual(await observed(), { present: sorted(OBJECTS), unknown: sorted(LINKS), exempt: EXEMPT });
    assert.ok(calls.length <= 10 && !calls.some((url) => /[\da-f-]{36}/.test(url)), calls.join("\n"));
  });

  it("calls nothing absent that the login may not see", async () => {
    const { absent, unknown } = await observed({
      realm,
      clientId: "reader",
      clientSecret: "reader-secret",
      username: "",
      password: "",
    });
    assert.equal(absent, undefined);
    assert.ok(["ann", "app", "team"].every((name) => unknown.includes(name)));
  });

  it("names what a gateway only pretended to delete, and exits 1", async () => {
    gateway.intercept = ({ method }) => (method === "DELETE" ? 204 : undefined);
    const { exitCode, components } = await world.destroy();
    assert.deepEqual([exitCode, await world.state("config"), await admin.groups(realm)], [1, [], ["team"]]);
    assert.deepEqual(components[0].leaks.map(({ object }) => object.split(" ")[1]).sort(), sorted(OBJECTS));
  });

  it("confirms all gone after a real destroy, and doesn't count a built-in client or a setting as left", async () => {
    gateway.intercept = undefined;
    await world.editState("config", (state) => Object.assign(state, deployed));
    const { exitCode, components } = await world.destroy();
    assert.deepEqual(await observed(), { absent: sorted(OBJECTS, LINKS), exempt: EXEMPT });
    assert.deepEqual([exitCode, components[0].leaks], [0, []]);
    assert.equal(components[0].verified.gone, OBJECTS.length + LINKS.length);
    assert.equal((await admin.call("GET", `/${realm}/clients?clientId=account`)).length, 1);
  });

  it("announces retained entries that go with their parent or a later stack's realm, and confirms the others", async () => {
    const [layered, owned] = [await createWorld(), admin.realmName()];
    await layered.up("realm", async () => {
      new keycloak.Realm("realm", { realm: owned }, { provider: keycloakProvider(layered.servers) });
    });
    await layered.up("config", async () => {
      const provider = keycloakProvider(layered.servers);
      const retained = { provider, retainOnDelete: true };
      const parent = new keycloak.Group("parent", { realmId: realm, name: "parent" }, { provider });
      new keycloak.Group("child", { realmId: realm, name: "child", parentId: parent.id }, retained);
      new keycloak.Group("guest", { realmId: owned, name: "guest" }, retained);
      new keycloak.Group("kept", { realmId: realm, name: "kept" }, retained);
    });
    await layered.configure({ components: { realm: {}, config: {} } });
    const report = await layered.destroy();
    const { lost, verified } = report.components.find(({ name }) => name === "config");
    assert.deepEqual([report.exitCode, await admin.groups(realm), await admin.hasRealm(owned)], [0, ["kept"], false]);
    assert.deepEqual(lost.map(({ object }) => object.split(" ")[1]).sort(), ["child", "guest"]);
    // The parent and its retained child are confirmed gone.
    assert.deepEqual([verified.gone, verified.retained], [2, 1]);
  });
});
