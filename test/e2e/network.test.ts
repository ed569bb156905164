// unwind gets through to a server wherever Pulumi's providers do, and concludes nothing from a proxy that fails.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { decodeJwt } from "jose";
import { lt } from "semver";
import { stringify } from "yaml";
import { keycloakAdmin, groupsProgram } from "../support/keycloak.js";
import * as k from "../support/kube.js";
import { declarer } from "../support/kube-stacks.js";
import { certificateChain, httpProxy, listen, PROXIED_HOST, stopServers, tlsFront } from "../support/network.js";
import { blockers, createWorld, removeWorlds, unique } from "../support/world.js";

describe("the route to a server", () => {
  let world, api, admin, kube, realm;

  beforeEach(async () => {
    // The servers' environment exempts every host from proxies.
    world = await createWorld({ env: { NO_PROXY: "", no_proxy: "" } });
    ({ kube } = world.servers);
    api = k.kubeApi(kube);
    admin = await keycloakAdmin();
    realm = await admin.newRealm();
    await world.configure({ components: { apps: {} } });
  });
  afterEach(async () => {
    await admin.cleanUp();
    await stopServers();
    await removeWorlds();
  });

  const kubeconfigOf = (server, ca, user = { token: kube.token }) =>
    stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "c",
      contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
      clusters: [{ name: "c", cluster: { server, "certificate-authority-data": ca && btoa(ca) } }],
      users: [{ name: "u", user }],
    });
  const proxied = (url) => url.replace("127.0.0.1", PROXIED_HOST);

  /** Deploys a ConfigMap through each kubeconfig, and a group in Keycloak. Resolves to what lists those that exist. */
  async function deploy(kubeconfigs, keycloakUrl, env) {
    const maps = kubeconfigs.map(() => k.configMap("default", unique("route")));
    const before = () => maps.forEach((map, at) => declarer({ kubeconfig: kubeconfigs[at] }, `cluster-${at}`)(map));
    await world.up("apps", groupsProgram(world.servers, { realm, names: ["staff"], url: keycloakUrl, before }), {
      env,
    });
    return async () => [...(await Promise.all(maps.map(api.exists))).filter(Boolean), ...(await admin.groups(realm))];
  }

  /** A destroy would finish without our probes too, so this also asserts that they got through. */
  async function assertDestroys(env, existing) {
    const { code, stdout, stderr, report } = await world.unwind("destroy", { env });
    assert.equal(code, 0, stdout + stderr);
    assert.deepEqual(await existing(), []);
    assert.doesNotMatch(JSON.stringify(report), /neither probed|certificate|KEYCLOAK_URL|:"unchecked"/);
    assert.equal(report.components[0].verified.unchecked, 0);
  }

  it("trusts an intermediate, the server's own certificate, SSL_CERT_FILE and SSL_CERT_DIR", async () => {
    const chains = await Promise.all([1, 2, 3].map(() => certificateChain(world.dir)));
    const [own, inFile, inFolder] = chains;
    const [first, second, third] = await Promise.all(chains.map((chain) => tlsFront(chain, kube.server, kube)));
    const env = { SSL_CERT_FILE: inFile.root.file, SSL_CERT_DIR: dirname(inFolder.root.file) };
    const kubeconfigs = [
      kubeconfigOf(first.url, own.intermediate.cert),
      kubeconfigOf(first.url, own.leaf.cert),
      kubeconfigOf(second.url),
      kubeconfigOf(third.url),
    ];
    const existing = await deploy(kubeconfigs, (await tlsFront(inFile, world.servers.keycloak.url)).url, env);

    const untrusted = await world.unwind("destroy");
    assert.ok(blockers(untrusted.report).some(({ code }) => code === "kubernetes-certificate"));
    assert.equal((await existing()).length, 5);
    await assertDestroys(env, existing);
  });

  it("forgets nothing behind a proxy that is stopped or refuses us, and finishes once it works", async () => {
    const [chain, proxy] = [await certificateChain(world.dir), await httpProxy()];
    const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url };
    const kubeconfig = kubeconfigOf(proxied((await tlsFront(chain, kube.server, kube)).url), chain.root.cert);
    const existing = await deploy([kubeconfig], proxied(world.servers.keycloak.url), env);
    const deployed = await world.state("apps");

    async function assertRefused(cause) {
      const { report } = await world.unwind("destroy", "--force", "unreachable", { env });
      const found = blockers(report).filter(({ code }) => code === "proxy-failed");
      assert.equal(found.length, 2, JSON.stringify(report));
      for (const blocker of found) assert.match(`${blocker.cause} ${blocker.next}`, cause);
      assert.deepEqual(await world.state("apps"), deployed);
    }
    await proxy.stop();
    await assertRefused(/the proxy .* can't be used .*ECONNREFUSED.*Start the proxy/);
    await proxy.start();
    proxy.answer = 403;
    await assertRefused(/the proxy .* refuses .* 403/);
    proxy.answer = undefined;
    await assertDestroys(env, existing);
  });

  it("probes Keycloak with the address and proxy that its provider's envVarMappings give it", async () => {
    const [url, proxy] = [proxied(world.servers.keycloak.url), await httpProxy()];
    const existing = await deploy([], undefined, {});
    await world.editState("apps", ({ resources }) => {
      const { inputs, outputs } = resources.find(({ type }) => type === "pulumi:providers:keycloak");
      delete inputs.url;
      delete outputs.url;
      inputs.__internal = { envVarMappings: { SSO_URL: "KEYCLOAK_URL", SSO_PROXY: "HTTP_PROXY" } };
    });
    const env = { SSO_URL: url, SSO_PROXY: proxy.url };
    proxy.answer = 407;
    const refusal = blockers((await world.unwind("destroy", { env })).report).find(
      ({ code }) => code === "proxy-failed",
    );
    assert.equal(refusal?.object, url);

    proxy.answer = undefined;
    // Pulumi applies the mappings from 3.220 on.
    const { stdout: version } = await world.pulumi("apps", ["version"]);
    await assertDestroys(lt(version, "3.220.0") ? { ...env, KEYCLOAK_URL: world.servers.keycloak.url } : env, existing);
  });

  it("leaves Pulumi a login that works after it has spent the kubeconfig's OIDC refresh token", async () => {
    const issuerRealm = await admin.newRealm({
      revokeRefreshToken: true,
      clients: [
        {
          clientId: "kubectl",
          secret: "oidc-client-secret",
          serviceAccountsEnabled: true,
          attributes: { "client_credentials.use_refresh_token": "true" },
        },
      ],
    });
    const tokenEndpoint = `${world.servers.keycloak.url}/realms/${issuerRealm}/protocol/openid-connect/token`;
    const client = { client_id: "kubectl", client_secret: "oidc-client-secret" };
    const body = new URLSearchParams({ grant_type: "client_credentials", scope: "openid", ...client });
    const tokens = await (await fetch(tokenEndpoint, { method: "POST", body })).json();

    // The shared API server knows no issuer, so the front lets this one's ID tokens stand for the administrator's.
    function rewrite(headers) {
      const token = headers.authorization?.replace("Bearer ", "") ?? "";
      if (token.startsWith("ey") && decodeJwt(token).typ === "ID") headers.authorization = `Bearer ${kube.token}`;
    }
    const chain = await certificateChain(world.dir);
    const { url } = await tlsFront(chain, kube.server, { ca: kube.ca, rewrite });
    const env = { KUBECONFIG: join(world.dir, "kubeconfig") };
    await writeFile(env.KUBECONFIG, kubeconfigOf(url, chain.root.cert));
    const existing = await deploy([undefined], undefined, env);

    // The issuer is slow, so that a preview which started beside the probe would spend the same token.
    const refreshes = [];
    const slowIssuer = await listen(
      createServer(async (request, response) => {
        response.setHeader("content-type", "application/json");
        if (request.method === "GET") return response.end(JSON.stringify({ token_endpoint: slowIssuer.url }));
        const { authorization = "", "content-type": type } = request.headers;
        const sent = { method: "POST", headers: { authorization, "content-type": type }, body: await text(request) };
        await setTimeout(4000);
        const answer = await fetch(tokenEndpoint, sent);
        refreshes.push(answer.status);
        response.writeHead(answer.status).end(await answer.text());
      }),
    );
    const config = {
      "idp-issuer-url": slowIssuer.url,
      "client-id": client.client_id,
      "client-secret": client.client_secret,
      "refresh-token": tokens.refresh_token,
    };
    await writeFile(env.KUBECONFIG, kubeconfigOf(url, chain.root.cert, { "auth-provider": { name: "oidc", config } }));
    await assertDestroys(env, existing);
    assert.ok(!(await readFile(env.KUBECONFIG, "utf8")).includes(tokens.refresh_token));
    assert.deepEqual(refreshes, [200]);
  });
});
