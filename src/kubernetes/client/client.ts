/** Requests to one API server, each with a deadline, and repeated as client-go would repeat them. */
import { setMaxListeners } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { pause } from "../../core/time/wait.js";
import { fetchCredentials, type Credentials } from "./credentials.js";
import type { ClusterAccess } from "./kubeconfig.js";
import { proxyFor } from "../../system/proxy.js";

export interface Request {
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly accept?: string;
  readonly contentType?: string;
  readonly body?: unknown;
  /** Milliseconds for the whole answer. */
  readonly within?: number;
}

/** The server answered, but not with what was asked for. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** Kubernetes' own word for it, which a gateway's answer lacks. */
    readonly reason?: string,
    /** Seconds, from `Retry-After`. */
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

/** A missing right, whose message names the verb and resource. Admission control refuses with 403 too. */
export const isForbidden = (error: unknown): error is ApiError =>
  hasStatus(error, 403) && / cannot \w+ (resource|path) /.test(error.message);

const IN_FLIGHT = 24;
const DEADLINE = 30_000;
const THROTTLED_ATTEMPTS = 10;
const FAULTY_ATTEMPTS = 3;
const BROKEN_CONNECTION = new Set(["ECONNRESET", "ECONNREFUSED", "EPIPE", "EAI_AGAIN"]);

/** What all clients of one cluster share: sockets, credentials and the limit on requests in flight. */
export class Connection {
  readonly limit = pLimit(IN_FLIGHT);
  #agent?: Promise<http.Agent>;
  #credentials?: Promise<Credentials>;

  constructor(
    readonly access: ClusterAccess,
    private readonly conceal: (secret: string) => void = () => {},
  ) {}

  agent(): Promise<http.Agent> {
    const proxy = proxyOf(this.access);
    const { Agent } = this.access.cluster.server.startsWith("https:") ? https : http;
    return (this.#agent ??= proxy
      ? import("proxy-agent").then(({ ProxyAgent }) => new ProxyAgent({ keepAlive: true, getProxyForUrl: () => proxy }))
      : Promise.resolve(new Agent({ keepAlive: true })));
  }

  /** Fetches once for all who wait, and again when they expire or the server has rejected them. */
  async credentials(signal: AbortSignal, rejected?: Credentials): Promise<Credentials> {
    const known = this.#credentials;
    const credentials = await known?.catch(() => undefined);
    if (credentials && credentials !== rejected && credentials.expires > Date.now()) return credentials;
    if (this.#credentials === known || !this.#credentials) {
      this.#credentials = fetchCredentials(this.access, signal, this.conceal);
    }
    return this.#credentials;
  }
}

/** A connection as one task uses it: every call ends with the task's signal, by throwing its reason. */
export class Client {
  readonly signal: AbortSignal;

  constructor(
    readonly connection: Connection,
    ...signals: AbortSignal[]
  ) {
    this.signal = AbortSignal.any(signals);
    setMaxListeners(0, this.signal);
  }

  get server(): string {
    return this.connection.access.cluster.server;
  }

  async request<T>(request: Request): Promise<T> {
    const body = await this.#persist(request, text);
    try {
      return JSON.parse(body) as T;
    } catch {
      throw new ApiError(200, `its answer to ${request.path} is not JSON`);
    }
  }

  /** The JSON lines of a long answer, such as a watch. */
  async *stream<T>(request: Request): AsyncGenerator<T> {
    const response = await this.#persist(request, (opened) => Promise.resolve(opened));
    try {
      for await (const line of createInterface({ input: response })) yield JSON.parse(line) as T;
    } finally {
      response.destroy();
    }
  }

  async #persist<T>(request: Request, read: (response: http.IncomingMessage) => Promise<T>): Promise<T> {
    let rejected: Credentials | undefined;
    for (let attempt = 1; ; attempt++) {
      const credentials = await this.connection.credentials(this.signal, rejected);
      try {
        return await this.connection.limit(async () => read(await this.#send(request, credentials)));
      } catch (error) {
        this.signal.throwIfAborted();
        const delay = hasStatus(error, 401) && !rejected ? 0 : retryDelay(error, attempt, request);
        if (delay === undefined) throw error;
        if (hasStatus(error, 401)) rejected = credentials;
        await pause(delay, this.signal);
      }
    }
  }

  async #send(request: Request, { headers, ca, cert, key }: Credentials): Promise<http.IncomingMessage> {
    const { cluster } = this.connection.access;
    const { method = "GET", accept = "application/json", contentType = "application/json" } = request;
    const url = new URL(cluster.server + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
    const body = request.body === undefined ? "" : JSON.stringify(request.body);
    const options = {
      method,
      agent: await this.connection.agent(),
      signal: this.signal,
      headers: {
        ...headers,
        accept,
        "user-agent": "pulumi-unwind",
        ...(body && { "content-type": contentType, "content-length": Buffer.byteLength(body) }),
      },
      ...{ ca, cert, key, rejectUnauthorized: !cluster.skipTLSVerify },
      ...(cluster.tlsServerName && { servername: cluster.tlsServerName }),
    };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const within = request.within ?? DEADLINE;
      const outgoing = (url.protocol === "https:" ? https : http).request(url, options, resolve);
      const timer = setTimeout(() => {
        const error = Object.assign(new Error(`no answer in ${within / 1000} s`), { code: "ETIMEDOUT" });
        reject(error);
        outgoing.destroy(error);
      }, within).unref();
      outgoing.on("error", reject).on("close", () => clearTimeout(timer));
      outgoing.end(body);
    });
    if ((response.statusCode ?? 0) >= 300) throw await errorOf(response);
    return response;
  }
}

async function errorOf(response: http.IncomingMessage): Promise<ApiError> {
  const { statusCode = 0, statusMessage = "" } = response;
  const body = await text(response);
  let status: { message?: string; reason?: string } | null = null;
  try {
    status = JSON.parse(body) as { message?: string; reason?: string } | null;
  } catch {
    // A gateway's page says no more than its status.
  }
  const message = status?.message ?? `${statusCode} ${statusMessage}`.trim();
  return new ApiError(statusCode, message, status?.reason, Number(response.headers["retry-after"]) || undefined);
}

/** Milliseconds until the next attempt, or undefined where another is pointless. */
function retryDelay(error: unknown, attempt: number, { method }: Request): number | undefined {
  if (hasStatus(error, 429)) return attempt < THROTTLED_ATTEMPTS ? (error.retryAfter ?? 1) * 1000 : undefined;
  const passing =
    error instanceof ApiError
      ? error.status >= 500 && !error.message.includes("webhook")
      : BROKEN_CONNECTION.has((error as NodeJS.ErrnoException).code ?? "");
  return passing && method !== "POST" && attempt < FAULTY_ATTEMPTS ? 200 * attempt : undefined;
}

export const proxyOf = ({ cluster, env }: Pick<ClusterAccess, "cluster" | "env">): string | undefined =>
  cluster.proxyUrl || proxyFor(cluster.server, env);
