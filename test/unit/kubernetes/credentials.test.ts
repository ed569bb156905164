import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { UnsecuredJWT } from "jose";
import { parse, stringify } from "yaml";
import { fetchCredentials } from "../../../src/kubernetes/client/credentials.js";
import { loadAccess } from "../../../src/kubernetes/client/kubeconfig.js";
import { certificateChain, listen, stopServers } from "../../support/network.js";

describe("a kubeconfig's credentials", function () {
  this.timeout(60_000);
  let dir, concealed;
  const configOf = (user, cluster = {}) => ({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "other" }, { name: "u", user }],
  });
  const accessOf = (kubeconfig) => loadAccess({ kubeconfig }, { env: {}, dir });
  const fetchFor = (access) => fetchCredentials(access, new AbortController().signal, (it) => concealed.push(it));
  const headersOf = async (...args) => (await fetchFor(await accessOf(stringify(configOf(...args))))).headers;

  before(async () => (dir = await mkdtemp(join(tmpdir(), "unwind-credentials-"))));
  beforeEach(() => (concealed = []));
  after(async () => {
    await stopServers();
    await rm(dir, { recursive: true });
  });

  it("rank a token file, then a token or certificate, then a plugin", async () => {
    await writeFile(join(dir, "token"), "from-file\n");
    const exec = { command: "/nowhere/get-token" };
    assert.equal((await headersOf({ tokenFile: "token", token: "saved", exec })).authorization, "Bearer from-file");
    assert.equal((await headersOf({ tokenFile: "missing", token: "saved", exec })).authorization, "Bearer saved");
    assert.deepEqual(await headersOf({ "client-certificate-data": "AA==", "client-key-data": "AA==", exec }), {});
    await assert.rejects(headersOf({ exec }), /get-token is not installed/);
  });

  it("impersonate a user, with its UID, groups and extra fields", async () => {
    const user = { as: "jo", "as-uid": 7, "as-groups": ["ops"], "as-user-extra": { "acme.com/team": ["a"] } };
    assert.deepEqual(await headersOf(user), {
      "impersonate-user": "jo",
      "impersonate-uid": "7",
      "impersonate-group": ["ops"],
      "impersonate-extra-acme.com%2Fteam": ["a"],
    });
  });

  it("tell a plugin about the cluster, where it asks for that", async () => {
    const script = "console.log(JSON.stringify({ status: { token: process.env.KUBERNETES_EXEC_INFO } }))";
    const exec = { command: process.execPath, args: ["-e", script], env: null, provideClusterInfo: true };
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "ours" } }];
    const { authorization } = await headersOf({ exec }, { extensions, "tls-server-name": "api" });
    assert.deepEqual(JSON.parse(authorization.replace("Bearer ", "")).spec.cluster, {
      server: "https://127.0.0.1:1",
      "tls-server-name": "api",
      config: { audience: "ours" },
    });
  });

  describe("from an OIDC issuer", () => {
    const idToken = (lifetime) => new UnsecuredJWT().setExpirationTime(lifetime).setJti(String(Math.random())).encode();
    const usable = new Set();
    let settings, issued;
    const oidc = (config) => ({ "auth-provider": { name: "oidc", config: { ...settings, ...config } } });

    // It takes each refresh token once, and the client's login in the form alone.
    before(async () => {
      const chain = await certificateChain(dir);
      const issuer = await listen(
        createServer(chain.identity, async (request, response) => {
          const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
          if (request.method === "GET") return answer(200, { token_endpoint: `${issuer.url}/token` });
          const form = new URLSearchParams(await text(request));
          if (form.get("client_secret") !== "client-secret") return answer(401, { error: "invalid_client" });
          if (!usable.delete(form.get("refresh_token"))) return answer(400, { error: "invalid_grant" });
          issued = { id_token: idToken("1h"), refresh_token: `after-${form.get("refresh_token")}` };
          answer(200, issued);
        }),
        "https",
      );
      settings = {
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority": chain.root.file,
        "client-id": "kubectl",
        "client-secret": "client-secret",
      };
    });

    it("use the saved ID token while it is valid", async () => {
      const token = idToken("1h");
      assert.equal((await headersOf(oidc({ "id-token": token }))).authorization, `Bearer ${token}`);
    });

    for (const [format, write, read] of [
      ["YAML", (config) => `# ours\n${stringify(config)}`, (saved) => parse(saved.match(/^# ours\n([^]*)/)[1])],
      ["JSON", JSON.stringify, JSON.parse],
    ]) {
      it(`refresh an expiring one once, and save both tokens in the ${format} file`, async () => {
        usable.add(format);
        await writeFile(
          join(dir, "config"),
          write(configOf(oidc({ "id-token": idToken("5s"), "refresh-token": format }))),
        );
        const both = await Promise.all([await accessOf("config"), await accessOf("config")].map(fetchFor));
        for (const { headers } of both) assert.equal(headers.authorization, `Bearer ${issued.id_token}`);
        assert.deepEqual(
          read(await readFile(join(dir, "config"), "utf8")),
          configOf(oidc({ "id-token": issued.id_token, "refresh-token": issued.refresh_token })),
        );
        for (const secret of [format, ...Object.values(issued)]) assert.ok(concealed.includes(secret));
      });
    }

    it("keep the new tokens in memory where the kubeconfig is no file", async () => {
      usable.add("inline");
      const user = oidc({ "refresh-token": "inline" });
      assert.deepEqual(await headersOf(user), await headersOf(user));
    });

    it("give the issuer's reason for a refusal", async () => {
      await assert.rejects(headersOf(oidc({ "refresh-token": "revoked" })), /gave no id_token.*invalid_grant$/);
      await assert.rejects(headersOf(oidc({ "id-token": idToken("-1h") })), /no refresh-token/);
    });
  });
});
