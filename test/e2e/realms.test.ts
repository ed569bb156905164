import assert from "node:assert/strict";
import * as keycloak from "@pulumi/keycloak";
import fc from "fast-check";
import { keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { createWorld, removeWorlds } from "../support/world.js";

/** Resources in three realms: one that the stack owns, one that it owns but may retain, and one that it doesn't. */
const blueprints = fc.record({
  retainRealm: fc.boolean(),
  things: fc.array(
    fc.record({
      kind: fc.constantFrom("Group", "Role", "User"),
      realm: fc.constantFrom("owned", "owned", "second", "foreign"),
      needs: fc.array(fc.nat(), { maxLength: 2 }),
      retain: fc.constantFrom(false, false, false, true),
    }),
    { minLength: 10, maxLength: 14 },
  ),
});

// UNWIND_SEED and UNWIND_ROUNDS widen the search.
const sampling = { seed: Number(process.env.UNWIND_SEED ?? 7), numRuns: Number(process.env.UNWIND_ROUNDS ?? 1) };

describe("a realm deleted whole", () => {
  let admin, gateway;
  before(async () => ([admin, gateway] = await Promise.all([keycloakAdmin(), keycloakGateway()])));
  after(() => (gateway.stop(), Promise.all([admin.cleanUp(), removeWorlds()])));

  async function destroyCopy({ retainRealm, things }, options) {
    const world = await createWorld();
    const names = { owned: admin.realmName(), second: admin.realmName(), foreign: await admin.newRealm() };
    await world.up("config", async () => {
      const provider = keycloakProvider(world.servers, { url: gateway.url });
      const owned = new keycloak.Realm("owned", { realm: names.owned }, { provider });
      const second = new keycloak.Realm(
        "second",
        { realm: names.second },
        { provider, dependsOn: owned, retainOnDelete: retainRealm },
      );
      const ids = { owned: owned.id, second: second.id, foreign: names.foreign };
      const made = [];
      things.forEach(({ kind, realm, needs, retain }, index) => {
        const dependsOn = index > 0 ? needs.map((need) => made[need % index]) : [];
        const args = { realmId: ids[realm], [kind === "User" ? "username" : "name"]: `thing-${index}` };
        made.push(
          new keycloak[kind](`thing-${index}`, args, {
            provider,
            dependsOn,
            retainOnDelete: retain && realm !== "owned",
          }),
        );
      });
    });
    await world.configure({ components: { config: {} } });
    const state = await world.state("config");
    gateway.deletes.length = 0;
    const report = await world.destroy(options);

    // Whichever way a thing went, what stood on it went no later.
    const goneAt = ({ id, outputs }) =>
      gateway.deletes.findIndex(({ path }) => path.endsWith(`/${id}`) || path.endsWith(`/${outputs.realmId}`));
    for (const resource of state.filter((it) => it.provider && !it.retainOnDelete)) {
      for (const need of state.filter(
        ({ urn, retainOnDelete }) => resource.dependencies?.includes(urn) && !retainOnDelete,
      )) {
        assert.ok(goneAt(resource) <= goneAt(need), `${resource.urn} outlived ${need.urn}`);
      }
    }
    const held = {};
    for (const [role, realm] of Object.entries(names)) {
      const lists = await Promise.all(
        ["groups", "roles", "users"].map((kind) => admin.call("GET", `/${realm}/${kind}`)),
      );
      held[role] =
        lists[0] &&
        lists
          .flat()
          .map((it) => it.name ?? it.username)
          .filter((it) => it.startsWith("thing-"))
          .sort();
    }
    return { report, end: { held, exitCode: report.exitCode, state: await world.state("config") } };
  }

  fc.sample(blueprints, sampling).forEach((blueprint, round) => {
    it(`ends as a plain destroy does (seed ${sampling.seed}, round ${round})`, async () => {
      const plain = await destroyCopy(blueprint, { fullOnly: true });
      const whole = await destroyCopy(blueprint, {});
      assert.deepEqual(whole.end, plain.end);
      assert.deepEqual([whole.end.exitCode, whole.end.state, whole.end.held.owned], [0, [], undefined]);
      assert.deepEqual(
        [plain, whole].map(({ report }) => report.steps.some(({ kind }) => kind === "container")),
        [false, true],
      );
    });
  });

  it("leaves to Pulumi what another provider reaches at the same address through another route", async () => {
    const [world, realm, other] = [await createWorld(), admin.realmName(), await admin.newRealm()];
    // With this header, the gateway serves another realm under the same name, as a second server would.
    gateway.intercept = (request) => {
      if (request.headers["x-tenant"]) request.url = request.url.replace(realm, other);
    };
    await world.up("config", async () => {
      const first = keycloakProvider(world.servers, { url: gateway.url });
      const second = keycloakProvider(world.servers, {
        url: gateway.url,
        name: "second",
        additionalHeaders: { "x-tenant": "second" },
      });
      new keycloak.Realm("realm", { realm }, { provider: first });
      new keycloak.Group("staff", { realmId: realm, name: "staff" }, { provider: second });
    });
    await world.configure({ components: { config: {} } });
    assert.deepEqual(await admin.groups(other), ["staff"]);
    const { exitCode } = await world.destroy();
    gateway.intercept = undefined;
    assert.deepEqual([exitCode, await admin.hasRealm(realm), await admin.groups(other)], [0, false, []]);
  });

  it("leaves a destroy in the history where that proves an endpoint gone, and otherwise spares the process", async () => {
    const world = await createWorld();
    const names = { host: admin.realmName(), guest: admin.realmName() };
    for (const [project, realm] of Object.entries(names)) {
      await world.up(project, async () => {
        new keycloak.Realm("realm", { realm }, { provider: keycloakProvider(world.servers) });
      });
    }
    await world.configure({ components: { host: {}, guest: { hostedBy: "host" } } });
    assert.equal((await world.destroy()).exitCode, 0);

    const last = {};
    for (const [project, realm] of Object.entries(names)) {
      assert.deepEqual([await admin.hasRealm(realm), await world.state(project)], [false, []]);
      [last[project]] = JSON.parse((await world.pulumi(project, ["stack", "history", "-s", "dev", "--json"])).stdout);
    }
    assert.match(last.host.message, /^unwind destroy; ends\/v1: /);
    assert.equal(last.guest.kind, "update");
  });
});
