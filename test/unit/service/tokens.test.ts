import assert from "node:assert/strict";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { createVerifier } from "../../../src/service/tokens.js";
import { httpProxy, listen, PROXIED_HOST, stopServers } from "../../support/network.js";

describe("a realm's keys", () => {
  after(stopServers);

  it("are fetched through the proxy, whose failure is not blamed on the token", async () => {
    const { publicKey, privateKey } = await generateKeyPair("ES256");
    const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
    const { port } = await listen(createServer((request, response) => response.end(keys)));
    const realm = { issuer: `http://${PROXIED_HOST}:${port}`, audience: "unwind" };
    const token = await new SignJWT({ iss: realm.issuer, aud: realm.audience, sub: "jo" })
      .setProtectedHeader({ alg: "ES256" })
      .setExpirationTime("1h")
      .sign(privateKey);
    const proxy = await httpProxy();
    const verify = () => createVerifier(realm, { HTTP_PROXY: proxy.url })(`Bearer ${token}`);

    assert.equal((await verify()).subject, "jo");
    await proxy.stop();
    await assert.rejects(verify(), { code: "keys-unavailable", message: /the proxy/ });
  });
});
