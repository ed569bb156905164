/**
 * The one HTTP client, behind every outgoing request. It takes the route that Pulumi's providers take, so that what we
 * learn of a server holds for them too: `proxy.ts` chooses the proxy, `trust.ts` the certificate authorities, and
 * `failures.ts` says what a failed request shows. It follows no redirect and repeats no request.
 */
import { setMaxListeners } from "node:events";
import { Agent, request, type ClientRequestArgs, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { ConnectionError, describeFailure, proxyFailure } from "./failures.js";
import { PROXY_VARIABLES, proxyFor, type Variables } from "./proxy.js";
import { isForwarded, openSocket, proxyHeaders } from "./sockets.js";
import { secureContextFor, TRUST_VARIABLES, type TlsSettings } from "./trust.js";

export interface NetworkSettings {
  /** Gives the proxy and certificate variables. */
  readonly env: Variables;
  /** Where relative paths in `env` start; by default, the working folder. */
  readonly dir?: string;
  /** Serves every address, whatever `env` says. */
  readonly proxy?: string;
  readonly tls?: TlsSettings;
}

export interface HttpRequest {
  readonly method?: string;
  /** Replaces the URL's path and query, and is sent exactly as it is written. */
  readonly path?: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string | Uint8Array;
  /** Ends the request, which then throws the signal's reason. */
  readonly signal?: AbortSignal;
  /** For the whole exchange, the answer's body included. `Infinity` leaves the deadline to `signal`. */
  readonly timeoutMs: number;
  /** Once the answer has begun, `timeoutMs` limits only each pause in it. */
  readonly download?: boolean;
}

export interface TextResponse {
  readonly status: number;
  readonly headers: IncomingMessage["headers"];
  readonly text: string;
  /** Undefined unless the body is JSON. */
  readonly json: unknown;
}

/** Most servers close an idle connection after five seconds or more. */
const IDLE_SOCKET_MS = 4000;
const MAX_HEADER_BYTES = 2 ** 20;
const MAX_TEXT_BYTES = 64 * 2 ** 20;

type PooledRequest = ClientRequestArgs & { readonly open?: () => Promise<Socket> };

/** Reuses sockets, and leaves the opening of a new one to the request that needs it. */
class SocketPool extends Agent {
  constructor() {
    super({ keepAlive: true, timeout: IDLE_SOCKET_MS });
  }

  override createConnection({ open }: PooledRequest, done?: (error: Error | null, socket: Socket) => void): undefined {
    open?.().then((socket) => done?.(null, socket), done as (error: Error) => void);
  }
}

export class HttpClient {
  readonly #plain = new SocketPool();
  readonly #secure = new SocketPool();
  #secureContext?: Promise<SecureContext>;

  constructor(private readonly settings: NetworkSettings) {}

  /** Resolves, whatever the status, when the headers have come. The caller must read the body or destroy it. */
  async send(address: string | URL, options: HttpRequest): Promise<IncomingMessage> {
    const { method = "GET", body, signal, timeoutMs } = options;
    const { env, dir = process.cwd(), tls = {} } = this.settings;
    signal?.throwIfAborted();
    const url = new URL(address);
    if (!/^https?:$/.test(url.protocol)) throw new Error("its address begins with neither http:// nor https://");
    const proxy = parseProxy(this.settings.proxy || proxyFor(url, env));
    const forwarder = proxy && isForwarded(url, proxy) ? proxy : undefined;

    const stop = new AbortController();
    const secureContext = (): Promise<SecureContext> => (this.#secureContext ??= secureContextFor(tls, env, dir));
    const pooled: PooledRequest = {
      agent: url.protocol === "https:" ? this.#secure : this.#plain,
      open: () => openSocket(url, proxy, { tls, secureContext, signal: stop.signal }),
      host: url.host,
      method,
      path: (forwarder ? url.origin : "") + (options.path ?? url.pathname + url.search),
      maxHeaderSize: MAX_HEADER_BYTES,
      headers: {
        host: url.host,
        "user-agent": "pulumi-unwind",
        ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
        ...(forwarder && proxyHeaders(forwarder)),
        ...options.headers,
      },
    };
    const outgoing = request(pooled);

    let response: IncomingMessage | undefined;
    const end = (reason: unknown): void => {
      stop.abort(reason);
      // Without a socket, the attempt to open one fails, and says whether the proxy or the server was silent.
      if (outgoing.socket) (response ?? outgoing).destroy(reason as Error);
    };
    const cancel = (): void => end(signal?.reason);
    const expire = (): void =>
      end(Object.assign(new Error(`no answer in ${timeoutMs / 1000} s`), { code: "ETIMEDOUT" }));
    const timer = Number.isFinite(timeoutMs) ? setTimeout(expire, timeoutMs).unref() : undefined;
    // Many requests may share one signal, and Node prints a warning at the eleventh listener.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener("abort", cancel);
    outgoing.on("socket", () => stop.signal.aborted && end(stop.signal.reason));
    outgoing.on("close", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });

    try {
      response = await new Promise<IncomingMessage>((resolve, reject) => {
        outgoing.on("response", resolve).on("error", reject).end(body);
      });
    } catch (error) {
      signal?.throwIfAborted();
      if (!forwarder || error instanceof ConnectionError) throw error;
      throw proxyFailure(forwarder, `gives no answer (${describeFailure(error)})`, error);
    }
    if (forwarder && isProxyRefusal(response)) {
      response.destroy();
      throw proxyFailure(forwarder, `refuses the request with ${response.statusCode}`);
    }
    if (options.download) {
      const { socket } = response;
      const renew = (): void => void timer?.refresh();
      socket.on("data", renew);
      outgoing.on("close", () => socket.off("data", renew));
    }
    return response;
  }

  /** Sends a request and reads all of its answer. */
  async fetch(address: string | URL, options: HttpRequest): Promise<TextResponse> {
    const response = await this.send(address, options);
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        chunks.push(chunk);
        if ((size += chunk.length) > MAX_TEXT_BYTES) throw new Error("it is longer than 64 MB");
      }
    } catch (cause) {
      options.signal?.throwIfAborted();
      // The server has answered, so it is not unreachable.
      throw new ConnectionError("inconclusive", `its answer broke off (${describeFailure(cause)})`, { cause });
    }
    const text = new TextDecoder().decode(Buffer.concat(chunks));
    return { status: response.statusCode ?? 0, headers: response.headers, text, json: parseJson(text) };
  }

  /** Optional: idle sockets close by themselves, and don't keep the process alive. */
  close(): void {
    this.#plain.destroy();
    this.#secure.destroy();
  }
}

/** Equal for two environments that lead through the same proxies and trust the same certificates. */
export function networkKey({ env, dir }: Pick<NetworkSettings, "env" | "dir">): string {
  const hasRelativePath = TRUST_VARIABLES.some((name) => /(^|:)[^/]/.test(env[name] ?? ""));
  return JSON.stringify([[...PROXY_VARIABLES, ...TRUST_VARIABLES].map((name) => env[name]), hasRelativePath && dir]);
}

function parseProxy(text: string | undefined): URL | undefined {
  if (!text) return undefined;
  const proxy = URL.parse(text);
  if (proxy && /^(https?|socks5h?):$/.test(proxy.protocol)) return proxy;
  // The text may hold a password, so it isn't quoted.
  throw new ConnectionError("inconclusive", "the proxy's address is not an http, https or socks5 URL");
}

/** An API words its own 403 in JSON or XML. Any other page is taken for the proxy's. */
const isProxyRefusal = ({ statusCode, headers }: IncomingMessage): boolean =>
  statusCode === 407 || (statusCode === 403 && !/json|xml/.test(headers["content-type"] ?? ""));

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
