/** Requests to one API server, each with a deadline, and repeated as client-go would repeat them. */
import { setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { pause } from "../../core/time/wait.js";
import { HttpClient } from "../../system/http/client.js";
import { isWorthRetrying } from "../../system/http/failures.js";
import { fetchCredentials, type Credentials } from "./credentials.js";
import type { ClusterAccess } from "./kubeconfig.js";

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
    /** The `reason` of Kubernetes' Status object, which a gateway's answer lacks. */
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

const MAX_IN_FLIGHT = 24;
const TIMEOUT_MS = 30_000;
const ATTEMPTS_WHEN_THROTTLED = 10;
const ATTEMPTS_WHEN_FAILING = 3;

/** What all clients of one cluster share: sockets, credentials and the limit on requests in flight. */
export class Connection {
  readonly limit = pLimit(MAX_IN_FLIGHT);
  #http?: { readonly client: HttpClient; readonly certificates: string };
  #credentials?: Promise<Credentials>;

  constructor(
    readonly access: ClusterAccess,
    private readonly conceal: (secret: string) => void = () => {},
  ) {}

  /** A socket is bound to the certificates that opened it, so new ones get a new client. */
  http({ ca, cert, key }: Credentials): HttpClient {
    const certificates = [ca, cert, key].join();
    if (this.#http?.certificates !== certificates) {
      const { cluster, env, dir } = this.access;
      const tls = { ca, cert, key, serverName: cluster.tlsServerName, insecure: cluster.skipTLSVerify };
      this.#http = { client: new HttpClient({ env, dir, proxy: cluster.proxyUrl, tls }), certificates };
    }
    return this.#http.client;
  }

  close(): void {
    this.#http?.client.close();
  }

  /** Concurrent requests share one fetch. Credentials are fetched again when they expire or the server rejects them. */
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
    const body = await this.#withRetries(request, text);
    try {
      return JSON.parse(body) as T;
    } catch {
      throw new ApiError(200, `its answer to ${request.path} is not JSON`);
    }
  }

  /** The JSON lines of a long answer, such as a watch. */
  async *stream<T>(request: Request): AsyncGenerator<T> {
    const response = await this.#withRetries(request, (opened) => Promise.resolve(opened));
    try {
      for await (const line of createInterface({ input: response })) yield JSON.parse(line) as T;
    } finally {
      response.destroy();
    }
  }

  async #withRetries<T>(request: Request, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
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

  async #send(request: Request, credentials: Credentials): Promise<IncomingMessage> {
    const { method = "GET", accept = "application/json", contentType = "application/json" } = request;
    const url = new URL(this.server + request.path);
    for (const [name, value] of Object.entries(request.query ?? {})) if (value) url.searchParams.set(name, value);
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const response = await this.connection.http(credentials).send(url, {
      method,
      headers: { ...credentials.headers, accept, ...(body && { "content-type": contentType }) },
      body,
      signal: this.signal,
      timeoutMs: request.within ?? TIMEOUT_MS,
    });
    if ((response.statusCode ?? 0) >= 300) throw await readApiError(response);
    return response;
  }
}

async function readApiError(response: IncomingMessage): Promise<ApiError> {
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
  if (hasStatus(error, 429)) return attempt < ATTEMPTS_WHEN_THROTTLED ? (error.retryAfter ?? 1) * 1000 : undefined;
  const transient =
    error instanceof ApiError ? error.status >= 500 && !error.message.includes("webhook") : isWorthRetrying(error);
  return transient && method !== "POST" && attempt < ATTEMPTS_WHEN_FAILING ? 200 * attempt : undefined;
}
