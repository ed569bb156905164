import assert from "node:assert/strict";
import fc from "fast-check";
import { withDependents } from "../../../../src/core/state/dependencies.js";
import { orderRealms, planRealmDeletes } from "../../../../src/providers/keycloak/delete-realms.js";
import { settingsOf } from "../../../../src/providers/keycloak/settings.js";
import { referencesIn, resource, SEEDED, states } from "../../../support/states.js";

describe("a realm is left to Pulumi", () => {
  async function reason({
    name = "shop",
    inside = {},
    isLoginRealm = false,
    stores = [],
    outputs = { internalId: "1" },
  }) {
    const realm = resource("keycloak", "realm", { id: name, outputs });
    const contents = [realm, resource("keycloak", "it", inside)];
    const client = { admin: async () => ({ status: 200, body: stores }) };
    const { notes, steps } = await planRealmDeletes(
      { state: { resources: contents } },
      [{ client, realm, contents, possibleContents: [], isLoginRealm }],
      {},
    );
    return steps ? "whole" : notes[0];
  }
  const user = { type: "keycloak:index/user:User" };
  const rows = [
    [{ name: "master" }, /master realm/],
    [{ isLoginRealm: true }, /a provider logs in to it/],
    [{ outputs: {} }, /doesn't record its id/],
    [{ inside: { protect: true } }, /is protected/],
    [{ inside: { retainOnDelete: true } }, /is retained/],
    [{ inside: { resourceHooks: { AfterDelete: ["x"] } } }, /has a delete hook/],
    [{ inside: { deletedWith: "urn:outside" } }, /deletedWith option/],
    [{ inside: user, stores: [{ providerId: "ldap" }] }, /federated store/],
  ];
  for (const [given, expected] of rows)
    it(`where ${expected}`, async () => assert.match(await reason(given), expected));
  it("but is deleted with one call otherwise", async () => assert.equal(await reason({ inside: user }), "whole"));
});

describe("the order of realms that are deleted whole", () => {
  it("never deletes a resource before one that depends on it", () => {
    const property = fc.property(states, fc.infiniteStream(fc.nat(3)), ({ resources }, draws) => {
      // One draw in four leaves an entry outside every realm.
      const realms = [0, 1, 2].map(() => ({ contents: [], possibleContents: [] }));
      for (const it of resources.filter(({ provider }) => provider)) realms[draws.next().value]?.contents.push(it);
      const { ordered, destroyFirst } = orderRealms(realms, resources);
      const byPulumi = withDependents(resources, destroyFirst);
      const turnOf = (urn) => {
        const turn = ordered.findIndex(({ contents }) => contents.some((it) => it.urn === urn));
        return byPulumi.has(urn) ? -1 : turn < 0 ? ordered.length : turn;
      };
      for (const it of resources) {
        for (const dependency of referencesIn(it)) assert.ok(turnOf(it.urn) <= turnOf(dependency));
      }
    });
    fc.assert(property, SEEDED);
  });

  it("needs no pass of Pulumi's if one realm only depends on another", () => {
    const staff = resource("keycloak", "staff");
    const shop = resource("keycloak", "shop", { dependencies: [staff.urn] });
    const realms = [staff, shop].map((it) => ({ contents: [it], possibleContents: [] }));
    assert.deepEqual(orderRealms(realms, [staff, shop]), { ordered: realms.toReversed(), destroyFirst: [] });
  });
});

describe("a Keycloak provider's settings", () => {
  it("come from the state, then from the provider's own variables", () => {
    const inputs = {
      url: "https://sso",
      tlsInsecureSkipVerify: "true",
      additionalHeaders: '{"x-gate":"open"}',
      version: "4.11.0",
    };
    const settings = settingsOf(
      { inputs },
      { KEYCLOAK_URL: "https://other", KEYCLOAK_USER: "ops", KEYCLOAK_REALM: "" },
    );
    const { url, ambient, username, realm, basePath, headers, tls } = settings;
    assert.deepEqual(
      [url, ambient, username, realm, basePath, headers, tls.insecure],
      ["https://sso", false, "ops", "master", "/auth", { "x-gate": "open" }, true],
    );
  });
});
