/** Opens the socket for a request: to the server, or through a proxy. A failure says which of the two it came from. */
import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { unescape } from "node:querystring";
import { checkServerIdentity, connect as connectTls, type SecureContext } from "node:tls";
import { ConnectionError, describeFailure, hasUnknownAuthority, isGatewayStatus, proxyFailure } from "./failures.js";
import { hostOf, portOf } from "./proxy.js";
import { knowsAllAuthorities, type TlsSettings } from "./trust.js";

export interface SocketOptions {
  readonly tls: TlsSettings;
  readonly secureContext: () => Promise<SecureContext>;
  /** Its reason is the error to throw. */
  readonly signal: AbortSignal;
}

const isSocks = (proxy: URL): boolean => /^socks5h?:$/.test(proxy.protocol);

/** An HTTP proxy is handed a plain HTTP request whole. Everything else goes through a tunnel. */
export const isForwarded = (url: URL, proxy: URL): boolean => url.protocol === "http:" && !isSocks(proxy);

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString("base64");
  return username || password ? { "proxy-authorization": `Basic ${login}` } : {};
}

export async function openSocket(url: URL, proxy: URL | undefined, options: SocketOptions): Promise<Socket> {
  const socket = proxy ? await openThroughProxy(url, proxy, options) : await openTcp(url, options.signal);
  return url.protocol === "https:" ? startTls(socket, options.tls.serverName || hostOf(url), options) : socket;
}

async function openThroughProxy(url: URL, proxy: URL, options: SocketOptions): Promise<Socket> {
  const { signal } = options;
  let socket: Socket | undefined;
  const close = (): void => void socket?.destroy(signal.reason as Error);
  signal.addEventListener("abort", close);
  try {
    socket = await openTcp(proxy, signal);
    if (proxy.protocol === "https:") socket = await startTls(socket, hostOf(proxy), options);
    if (isSocks(proxy)) await openSocksTunnel(socket, url, proxy);
    else if (!isForwarded(url, proxy)) await openHttpTunnel(socket, url, proxy);
    signal.throwIfAborted();
    return socket;
  } catch (error) {
    socket?.destroy();
    if (error instanceof ConnectionError) throw error;
    throw proxyFailure(proxy, `can't be used (${describeFailure(signal.reason ?? error)})`, error);
  } finally {
    signal.removeEventListener("abort", close);
  }
}

async function openHttpTunnel(socket: Socket, url: URL, proxy: URL): Promise<void> {
  const target = `${url.hostname}:${portOf(url)}`;
  const headers = { host: target, ...proxyHeaders(proxy) };
  const connect = request({ method: "CONNECT", path: target, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(connect, "connect")) as [IncomingMessage];
  if (statusCode === 200) return;
  if (!isGatewayStatus(statusCode)) throw proxyFailure(proxy, `refuses the connection with ${statusCode}`);
  throw new ConnectionError("unreachable", `the proxy gets no answer from it, and says ${statusCode}`);
}

async function openSocksTunnel(socket: Socket, url: URL, proxy: URL): Promise<void> {
  const { SocksClient } = await import("socks");
  await SocksClient.createConnection({
    command: "connect",
    existing_socket: socket,
    destination: { host: hostOf(url), port: portOf(url) },
    proxy: {
      type: 5,
      host: hostOf(proxy),
      port: portOf(proxy),
      userId: unescape(proxy.username),
      password: unescape(proxy.password),
    },
  });
}

const openTcp = (url: URL, signal: AbortSignal): Promise<Socket> =>
  whenReady(connectTcp({ host: hostOf(url), port: portOf(url), noDelay: true }), "connect", signal);

async function startTls(socket: Socket, name: string, { tls, secureContext, signal }: SocketOptions): Promise<Socket> {
  try {
    const secure = connectTls({
      socket,
      secureContext: await secureContext(),
      servername: isIP(name) ? undefined : name.replace(/\.$/, ""),
      checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
      rejectUnauthorized: !tls.insecure,
    });
    return await whenReady(secure, "secureConnect", signal);
  } catch (error) {
    socket.destroy();
    if (!hasUnknownAuthority(error) || knowsAllAuthorities(tls)) throw error;
    const message = `its certificate may be trusted by the system's store alone (${describeFailure(error)})`;
    throw new ConnectionError("inconclusive", message, { cause: error });
  }
}

async function whenReady(socket: Socket, event: string, signal: AbortSignal): Promise<Socket> {
  // Between the steps here nothing else listens, and an error that nobody hears would end the process.
  socket.on("error", () => undefined);
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw signal.reason ?? error;
  }
}
