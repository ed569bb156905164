import assert from "node:assert/strict";
import dns from "node:dns";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { HttpClient } from "../../../src/system/http/client.js";
import { failureKindOf } from "../../../src/system/http/failures.js";
import { proxyFor } from "../../../src/system/http/proxy.js";
import { certificateChain, httpProxy, listen, PROXIED_HOST, socksProxy, stopServers } from "../../support/network.js";

describe("the HTTP client", function () {
  this.timeout(60_000);
  let dir, chain, otherChain, plain, secure;
  const greet = (request, response) => response.end("hello");
  const proxied = ({ url }) => url.replace("127.0.0.1", PROXIED_HOST);

  /** The answer's text, or the kind of failure. */
  const outcome = (url, settings = {}, timeoutMs = 30_000) =>
    new HttpClient({ env: {}, dir, ...settings }).fetch(url, { timeoutMs }).then(({ text }) => text, failureKindOf);

  before(async () => {
    dir = await mkdtemp(join(tmpdir(), "unwind-http-"));
    [chain, otherChain] = await Promise.all([certificateChain(dir), certificateChain(dir)]);
    plain = await listen(createServer(greet));
    secure = await listen(createSecureServer(chain.identity, greet), "https");
  });
  after(async () => {
    await stopServers();
    await rm(dir, { recursive: true });
  });

  describe("trusts", () => {
    it("a root, an intermediate or the server's own certificate, and no other", async () => {
      for (const { cert: ca } of [chain.root, chain.intermediate, chain.leaf]) {
        assert.equal(await outcome(secure.url, { tls: { ca } }), "hello");
      }
      assert.equal(await outcome(secure.url, { tls: { ca: otherChain.root.cert } }), "server-certificate");
      assert.equal(await outcome(secure.url, { tls: { ca: otherChain.root.cert, insecure: true } }), "hello");
    });

    it("what SSL_CERT_FILE, SSL_CERT_DIR or NODE_EXTRA_CA_CERTS name, unless it is given a CA", async () => {
      const damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
      await writeFile(join(dir, "bundle.pem"), `# ours\n${damaged}${chain.root.cert}`.replaceAll("\n", "\r\n"));
      for (const env of [
        { SSL_CERT_FILE: "bundle.pem" },
        { SSL_CERT_DIR: `missing:${dirname(chain.root.file)}` },
        { NODE_EXTRA_CA_CERTS: chain.intermediate.file, SSL_CERT_FILE: otherChain.root.file },
      ]) {
        assert.equal(await outcome(secure.url, { env }), "hello");
        assert.equal(await outcome(secure.url, { env, tls: { ca: otherChain.root.cert } }), "server-certificate");
      }
      assert.equal(await outcome(secure.url), process.platform === "linux" ? "server-certificate" : "inconclusive");
    });

    it("a certificate only for the name that it bears", async () => {
      const ca = chain.root.cert;
      assert.equal(await outcome(secure.url, { tls: { ca, serverName: "localhost" } }), "hello");
      assert.equal(await outcome(secure.url, { tls: { ca, serverName: "api.test" } }), "server-certificate");
    });
  });

  describe("without a proxy", () => {
    it("calls a closed port, a reset and silence unreachable", async () => {
      const closed = await listen(createServer());
      await closed.stop();
      assert.equal(await outcome(closed.url), "unreachable");
      assert.equal(await outcome((await listen(createServer(({ socket }) => socket.destroy()))).url), "unreachable");
      assert.equal(await outcome((await listen(createServer())).url, {}, 100), "unreachable");
    });

    it("never calls a server unreachable that has answered", async () => {
      const breaking = createServer((request, response) => response.write("he", () => request.socket.destroy()));
      assert.equal(await outcome((await listen(breaking)).url), "inconclusive");
      assert.equal(await outcome(plain.url.replace("http:", "https:")), "wrong-protocol");
    });

    it("shows its own certificate, and tells when that is missing", async () => {
      const demanding = createSecureServer({ ...chain.identity, requestCert: true, ca: otherChain.root.cert }, greet);
      const { url } = await listen(demanding, "https");
      assert.equal(await outcome(url, { tls: { ca: chain.root.cert, ...otherChain.identity } }), "hello");
      assert.equal(await outcome(url, { tls: { ca: chain.root.cert } }), "client-certificate");
    });

    it("ends with the signal's reason, and reuses its sockets", async () => {
      const [stop, reason, ports] = [new AbortController(), new Error("enough"), new Set()];
      const { url } = await listen(
        createServer((request, response) => {
          ports.add(request.socket.remotePort);
          if (request.url === "/hang") stop.abort(reason);
          else response.end();
        }),
      );
      const client = new HttpClient({ env: {} });
      const options = { signal: stop.signal, timeoutMs: Infinity };
      await client.fetch(url, options);
      await assert.rejects(client.fetch(`${url}/hang`, options), reason);
      assert.equal(ports.size, 1);
    });
  });

  describe("with a proxy", () => {
    const through = (proxy, timeoutMs) => {
      const env = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, SSL_CERT_FILE: chain.root.file };
      return Promise.all([plain, secure].map((server) => outcome(proxied(server), { env }, timeoutMs)));
    };

    it("goes through one that speaks HTTP, HTTPS or SOCKS 5", async () => {
      for (const proxy of [await httpProxy(), await httpProxy(chain.identity), await socksProxy()]) {
        assert.deepEqual(await through(proxy.url), ["hello", "hello"]);
        assert.equal(await outcome(secure.url, { proxy: proxy.url, tls: { ca: chain.root.cert } }), "hello");
        await proxy.stop();
        assert.deepEqual(await through(proxy.url), ["proxy", "proxy"]);
      }
    });

    it("logs in to it, and never quotes that login", async () => {
      const proxy = await httpProxy();
      const url = proxy.url.replace("//", "//me:hunter%402@");
      assert.deepEqual(await through(url), ["hello", "hello"]);
      assert.deepEqual(new Set(proxy.requests.map(({ login }) => login)), new Set([`Basic ${btoa("me:hunter@2")}`]));
      proxy.answer = 407;
      await assert.rejects(new HttpClient({ env: {}, proxy: url }).fetch(secure.url, { timeoutMs: 30_000 }), {
        message: `the proxy ${proxy.url} refuses the connection with 407`,
      });
    });

    it("blames it, and not the server, when it refuses, hangs up, stays silent or isn't trusted", async () => {
      const proxy = await httpProxy();
      for (proxy.answer of [403, 407, "hang up", "silence"]) {
        assert.deepEqual(await through(proxy.url, proxy.answer === "silence" ? 100 : undefined), ["proxy", "proxy"]);
      }
      assert.deepEqual(await through((await httpProxy(otherChain.identity)).url), ["proxy", "proxy"]);
    });

    it("blames it when its name can't be resolved", async () => {
      const { lookup } = dns;
      dns.lookup = (...args) =>
        setImmediate(args.at(-1), Object.assign(new Error("no such name"), { code: "ENOTFOUND" }));
      try {
        assert.deepEqual(await through("localhost:1"), ["proxy", "proxy"]);
      } finally {
        dns.lookup = lookup;
      }
    });

    it("believes its word that the server doesn't answer", async () => {
      const proxy = Object.assign(await httpProxy(), { answer: 503 });
      assert.equal(await outcome(secure.url, { proxy: proxy.url }), "unreachable");
    });

    it("concludes nothing where it is of an unknown kind", async () => {
      assert.deepEqual(await through("gopher://127.0.0.1:1"), ["inconclusive", "inconclusive"]);
    });
  });
});

describe("choosing a proxy", () => {
  const HTTPS_PROXY = "proxy.invalid:3128";
  const cases = [
    ["https://api.example.com", "", true],
    ["https://api.example.com", "example.com", false],
    ["https://api.example.com", " other.org, .EXAMPLE.com", false],
    ["https://example.com", ".example.com", true],
    ["https://notexample.com", "example.com", true],
    ["https://api.example.com:6443", "api.example.com:443", true],
    ["https://10.1.2.3:6443", "10.0.0.0/8", false],
    ["https://11.1.2.3", "10.0.0.0/8,11.0.0.0/99,2.3", true],
    ["https://[fd00::1]:6443", "[fd00::1]:6443", false],
    ["https://127.0.0.1:6443", "", false],
    ["https://[::1]:6443", "", false],
    ["https://localhost", "", false],
    ["https://sso.localhost", "", true],
    ["https://api.example.com", "*", false],
  ];
  for (const [server, NO_PROXY, proxied] of cases) {
    it(`${proxied ? "uses it" : "goes direct"} for ${server} with NO_PROXY="${NO_PROXY}"`, () => {
      assert.equal(proxyFor(server, { HTTPS_PROXY, NO_PROXY }), proxied ? `http://${HTTPS_PROXY}` : undefined);
    });
  }
});
