import assert from "node:assert/strict";
import * as keycloak from "@pulumi/keycloak";
import { groupsProgram, keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);
const providerIn = ({ resources }) => resources.find(({ type }) => type === "pulumi:providers:keycloak");

describe("a Keycloak that answers", () => {
  let admin;
  before(async () => (admin = await keycloakAdmin()));
  after(() => Promise.all([admin.cleanUp(), removeWorlds()]));

  it("refuses for a wrong base path, rejected credentials, or a renamed or replaced realm, and finishes for a deleted one", async () => {
    const world = await createWorld();
    const [realm, renamed] = [admin.realmName(), admin.realmName()];
    await world.up("config", async () => {
      const provider = keycloakProvider(world.servers);
      const { id } = new keycloak.Realm("realm", { realm }, { provider });
      new keycloak.Group("staff", { realmId: id, name: "staff" }, { provider });
    });
    await world.configure({ components: { config: {} } });
    const saved = (settings) => world.editState("config", (state) => Object.assign(providerIn(state).inputs, settings));
    async function refusal(options) {
      const report = await world.destroy(options);
      assert.deepEqual([report.result, (await world.state("config")).length], ["refused", 4]);
      return blockers(report)
        .map(({ code, cause }) => `${code}: ${cause}`)
        .join("\n");
    }

    await saved({ basePath: "/auth" });
    assert.match(await refusal({ force: ["unreachable"] }), /^keycloak-path: .* base path "", not "\/auth"$/);

    await saved({ basePath: "", password: "rotated-since" });
    assert.match(await refusal({ force: ["unreachable"] }), /^keycloak-credentials: credentials rejected: user /);
    const env = { ...world.env, UNWIND_KEYCLOAK_PASSWORD: world.servers.keycloak.password };

    await admin.call("PUT", `/${realm}`, { realm: renamed });
    assert.equal(await refusal({ env }), `realm-renamed: it still exists, under the name ${renamed}`);

    await admin.call("DELETE", `/${renamed}`);
    await admin.call("POST", "", { realm });
    assert.match(await refusal({ env }), /^realm-unproven: the realm of that name has the id /);
    assert.equal(await admin.hasRealm(realm), true);

    await admin.call("DELETE", `/${realm}`);
    const report = await world.destroy({ env });
    assert.deepEqual([report.exitCode, await world.state("config")], [0, []]);
    assert.match(report.components[0].evidence.join(), /lists no realm with the id/);
  });

  /** A realm with an administrator's client of its own, whose tokens live for `lifespan` seconds. */
  async function realmWithClient(lifespan) {
    const client = { clientId: "automation", secret: "automation-secret", serviceAccountsEnabled: true };
    const clientRoles = { "realm-management": ["realm-admin"] };
    const user = {
      username: "service-account-automation",
      enabled: true,
      serviceAccountClientId: "automation",
      clientRoles,
    };
    const realm = await admin.newRealm({ accessTokenLifespan: lifespan, clients: [client], users: [user] });
    const settings = {
      realm,
      clientId: "automation",
      clientSecret: client.secret,
      username: "",
      password: "",
    };
    return { realm, settings };
  }

  it("finishes though tokens live 5 seconds, with a secret that was rotated since", async () => {
    const [world, gateway, { realm, settings }] = await Promise.all([
      createWorld(),
      keycloakGateway(),
      realmWithClient(5),
    ]);
    await world.up(
      "config",
      groupsProgram(world.servers, { realm, url: gateway.url, names: ["a", "b", "c"], settings }),
    );
    await world.configure({ components: { config: {} } });
    const [client] = await admin.call("GET", `/${realm}/clients?clientId=automation`);
    const { value } = await admin.call("POST", `/${realm}/clients/${client.id}/client-secret`);
    gateway.intercept = ({ method }) => method === "DELETE" && new Promise((go) => setTimeout(go, 2200));

    const report = await world.destroy({ parallel: 1, env: { ...world.env, UNWIND_KEYCLOAK_CLIENT_SECRET: value } });
    gateway.stop();
    assert.deepEqual([codes(report), outcomes(report), await admin.groups(realm)], [[], { config: "destroyed" }, []]);
    assert.ok(!JSON.stringify(report).includes(value));
  });

  it("finishes though the stack manages the client that it logs in with", async () => {
    const [world, { realm, settings }] = await Promise.all([createWorld(), realmWithClient(60)]);
    const [management] = await admin.call("GET", `/${realm}/clients?clientId=realm-management`);
    // Bootstrapped by the administrator, and then switched to its own client, as teams do.
    await world.up("config", async () => {
      const provider = keycloakProvider(world.servers);
      const own = { realmId: realm, clientId: "pulumi", clientSecret: "pulumi-secret", accessType: "CONFIDENTIAL" };
      const { serviceAccountUserId } = new keycloak.openid.Client(
        "pulumi",
        { ...own, serviceAccountsEnabled: true },
        { provider },
      );
      const grant = { realmId: realm, serviceAccountUserId, clientId: management.id, role: "realm-admin" };
      new keycloak.openid.ClientServiceAccountRole("grant", grant, { provider });
      for (const name of ["a", "b", "c"]) new keycloak.Group(name, { realmId: realm, name }, { provider });
    });
    const login = { ...settings, clientId: "pulumi", clientSecret: "pulumi-secret" };
    await world.editState("config", (state) => Object.assign(providerIn(state).inputs, login));
    await world.configure({ components: { config: {} } });

    const report = await world.destroy();
    assert.deepEqual([codes(report), outcomes(report)], [[], { config: "destroyed" }]);
    assert.deepEqual(
      [await admin.groups(realm), await admin.call("GET", `/${realm}/clients?clientId=pulumi`)],
      [[], []],
    );
  });
});
