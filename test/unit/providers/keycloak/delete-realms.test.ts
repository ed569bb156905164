import assert from "node:assert/strict";
import { planRealmDeletes } from "../../../../src/providers/keycloak/delete-realms.js";
import { settingsOf } from "../../../../src/providers/keycloak/settings.js";
import { resource } from "../../../support/states.js";

describe("a realm goes the plain way", () => {
  async function reason({
    name = "shop",
    inside = {},
    loggedInTo = false,
    stores = [],
    outputs = { internalId: "1" },
  }) {
    const realm = resource("keycloak", "realm", { id: name, outputs });
    const contents = [realm, resource("keycloak", "it", inside)];
    const client = { admin: async () => ({ status: 200, body: stores }) };
    const { notes, steps } = await planRealmDeletes(
      { state: { resources: contents } },
      [{ client, realm, contents, loggedInTo }],
      {},
    );
    return steps ? "whole" : notes[0];
  }
  const user = { type: "keycloak:index/user:User" };
  const rows = [
    [{ name: "master" }, /master realm/],
    [{ loggedInTo: true }, /a provider logs in to it/],
    [{ outputs: {} }, /doesn't record its id/],
    [{ inside: { protect: true } }, /is protected/],
    [{ inside: { retainOnDelete: true } }, /is retained/],
    [{ inside: { resourceHooks: { AfterDelete: ["x"] } } }, /has a delete hook/],
    [{ inside: user, stores: [{ providerId: "ldap" }] }, /federated store/],
  ];
  for (const [given, expected] of rows)
    it(`where ${expected}`, async () => assert.match(await reason(given), expected));
  it("and otherwise whole", async () => assert.equal(await reason({ inside: user }), "whole"));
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
      [url, ambient, username, realm, basePath, headers, tls.rejectUnauthorized],
      ["https://sso", false, "ops", "master", "/auth", { "x-gate": "open" }, false],
    );
  });
});
