// Certificates, TLS fronts and proxies on loopback. A proxy leads to 127.0.0.1, whatever host it is asked for.
import { once } from "node:events";
import { mkdtemp, readFile } from "node:fs/promises";
import * as http from "node:http";
import * as https from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { execa } from "execa";

/** Go never proxies loopback, but does proxy this address. It needs no DNS, and means this machine without a proxy too. */
export const PROXIED_HOST = "0.0.0.0";

const running = new Set();

/** For an `after` hook. */
export const stopServers = () => Promise.all([...running].map((it) => it.stop()));

/** Listens on a free port. After `stop`, `start` listens on the same one again. */
export async function listen(server, scheme = "http") {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  const it = {
    port: 0,
    url: "",
    async start() {
      await once(server.listen(it.port, "127.0.0.1"), "listening");
      it.port = server.address().port;
      it.url = `${scheme}://127.0.0.1:${it.port}`;
      running.add(it);
    },
    async stop() {
      running.delete(it);
      sockets.forEach((socket) => socket.destroy());
      await new Promise((resolve) => server.close(resolve));
    },
  };
  await it.start();
  return it;
}

/** A root, an intermediate, and a leaf for this machine. Each has `cert` and `key` as PEM, and `file`. */
export async function certificateChain(parent) {
  const dir = await mkdtemp(join(parent, "chain-"));
  async function issue(name, issuer, ...extensions) {
    const [file, keyFile] = [join(dir, `${name}.pem`), join(dir, `${name}.key`)];
    await execa("openssl", [
      ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "1"],
      ...["-subj", `/CN=${name} ${dir.slice(-6)}`, "-keyout", keyFile, "-out", file],
      ...(issuer ? ["-CA", issuer.file, "-CAkey", issuer.keyFile] : []),
      ...extensions.flatMap((extension) => ["-addext", extension]),
    ]);
    return { file, keyFile, cert: await readFile(file, "utf8"), key: await readFile(keyFile, "utf8") };
  }
  const root = await issue("root");
  const intermediate = await issue("intermediate", root);
  const names = `subjectAltName=IP:127.0.0.1,IP:${PROXIED_HOST},DNS:localhost`;
  const leaf = await issue("leaf", intermediate, "basicConstraints=CA:FALSE", names);
  return { root, intermediate, leaf, identity: { key: leaf.key, cert: leaf.cert + intermediate.cert } };
}

function forward(incoming, outgoing, url, options = {}) {
  const { method, headers } = incoming;
  const onward = (url.startsWith("https:") ? https : http).request(url, { method, headers, ...options }, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    pipeline(answer, outgoing, () => {});
  });
  incoming.pipe(onward.on("error", () => outgoing.destroy()));
}

/** Serves `target` under another certificate. `ca` is the target's own; `rewrite` may change a request's headers. */
export function tlsFront({ identity }, target, { ca, rewrite } = {}) {
  const server = https.createServer(identity, (incoming, outgoing) => {
    rewrite?.(incoming.headers);
    incoming.headers.host = new URL(target).host;
    forward(incoming, outgoing, target + incoming.url, { ca });
  });
  return listen(server, "https");
}

/** `proxy.answer` may be set to a status to give, or to "silence" or "hang up". `proxy.requests` lists what came. */
export async function httpProxy(identity) {
  const server = identity ? https.createServer(identity) : http.createServer();
  const proxy = Object.assign(await listen(server, identity ? "https" : "http"), { requests: [], answer: undefined });
  function intercepted({ url, headers, socket }) {
    proxy.requests.push({ url, login: headers["proxy-authorization"] });
    if (proxy.answer === "hang up") socket.destroy();
    if (typeof proxy.answer === "number") socket.end(`HTTP/1.1 ${proxy.answer} No\r\nconnection: close\r\n\r\n`);
    return proxy.answer !== undefined;
  }
  server.on("request", (incoming, outgoing) => {
    if (intercepted(incoming)) return;
    const { port, pathname, search } = new URL(incoming.url);
    forward(incoming, outgoing, `http://127.0.0.1:${port}${pathname}${search}`);
  });
  server.on("connect", (incoming, socket) => {
    if (intercepted(incoming)) return;
    const port = Number(incoming.url.split(":").at(-1));
    const onward = connect(port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    pipeline(socket, onward, socket, () => {});
  });
  return proxy;
}

/** SOCKS 5 without a login. */
export const socksProxy = () =>
  listen(
    createServer(async (socket) => {
      await once(socket, "data");
      socket.write(Buffer.from([5, 0]));
      const [request] = await once(socket, "data");
      const onward = connect(request.readUInt16BE(request.length - 2), "127.0.0.1");
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      pipeline(socket, onward, socket, () => {});
    }),
    "socks5",
  );
