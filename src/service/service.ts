/** The HTTP service: it verifies a caller, reads the request, and hands it to the library. */
import { setMaxListeners } from "node:events";
import { fastify, type FastifyError, type FastifyReply, type FastifyRequest } from "fastify";
import { cancelled } from "../core/time/deadline.js";
import { blockerOf, messageOf, UnwindError, type Blocker } from "../core/errors.js";
import { durationOption, usageError } from "../core/usage.js";
import type { Telemetry } from "../system/telemetry.js";
import { Cleaner } from "../workspaces/clean.js";
import { checkSettings, type CleanerSettings } from "../workspaces/options.js";
import { startAudit, type AuditRecord } from "./audit.js";
import { openApi } from "./openapi.js";
import { HELP, ROUTE } from "./protocol.js";
import { CleaningQueue } from "./queue.js";
import { refusal, replyOf, statusOf, type CleanReply } from "./reply.js";
import { headersOf, invalid, parametersOf } from "./request.js";
import { authorize, createVerifier, type Bearer, type Realm } from "./tokens.js";

export interface ServiceOptions {
  readonly realm: Realm;
  readonly settings: CleanerSettings;
  readonly version: string;
  readonly host?: string;
  readonly port?: number;
  /** Cleanings in flight. */
  readonly maxRequests?: number;
  /** Requests that may wait for one of those to end. */
  readonly maxQueued?: number;
  /** Failures get the status 200 too, and differ by `code` alone. */
  readonly always200?: boolean;
  /** How long `stop` waits for the cleanings in flight before it cancels them. */
  readonly grace?: string;
}

export interface RunningService {
  readonly url: string;
  /** Takes no more requests, and cancels those that outlast the grace. Resolves when all have tidied up. */
  stop(): Promise<void>;
}

const BODY_LIMIT = 16 * 1024;

function checkService({ realm, settings, port = 0, maxRequests = 1, maxQueued = 0 }: ServiceOptions): void {
  for (const [name, url] of [
    ["issuer", realm.issuer],
    ["jwksUrl", realm.jwksUrl ?? realm.issuer],
  ] as const) {
    if (/^https?:\/\//.test(url) && URL.canParse(url)) continue;
    throw usageError(
      name,
      "it is not an http or https URL",
      "Give the realm's, such as https://sso.example.com/realms/che.",
    );
  }
  if (!realm.audience) throw usageError("audience", "it is empty", "Name the client that tokens must be made out to.");
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw usageError("port", "it is not a valid port", "Give 0 to 65535.");
  if (!Number.isInteger(maxRequests) || maxRequests < 1) {
    throw usageError("maxRequests", "it is not a positive whole number", "Give 1 or more.");
  }
  if (!Number.isInteger(maxQueued) || maxQueued < 0) {
    throw usageError("maxQueued", "it is negative, or not a whole number", "Give 0 or more.");
  }
  if (realm.usernameClaim === "") throw usageError("usernameClaim", "it is empty", "Name a claim, such as email.");
  checkSettings(settings, true);
}

export async function startService(options: ServiceOptions, telemetry: Telemetry): Promise<RunningService> {
  checkService(options);
  const { host = "127.0.0.1", port = 8080, maxRequests = 32, maxQueued = 1000 } = options;
  const grace = durationOption("grace", options.grace, 0) ?? 15_000;
  const verify = createVerifier(options.realm, options.settings.env ?? process.env);
  const cleaner = await Cleaner.open(options.settings);
  const cleanings = new Set<Promise<unknown>>();
  const queue = new CleaningQueue({ maxRunning: maxRequests, maxQueued });
  const audit = startAudit(telemetry, queue);
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const auditRecords = new WeakMap<FastifyRequest, AuditRecord>();

  /** Runs before the body is read, so that a request without a valid token costs little. */
  async function authenticate(request: FastifyRequest): Promise<void> {
    const record: AuditRecord = { method: request.method, headers: request.headers, startedAt: performance.now() };
    auditRecords.set(request, record);
    record.bearer = await verify(request.headers.authorization);
  }

  async function clean(request: FastifyRequest<{ Body?: string }>, reply: FastifyReply): Promise<FastifyReply> {
    const { method, url, headers } = request;
    const record = auditRecords.get(request) as AuditRecord & { bearer: Bearer };
    const { identityId, namespace } = headersOf(headers);
    const user = authorize(record.bearer, identityId, options.realm);
    // Fastify doesn't read the body of a GET.
    const hasBody = Number(headers["content-length"]) > 0 || headers["transfer-encoding"];
    record.parameters = parametersOf({ method, url, body: request.body ?? (hasBody ? "" : undefined) });
    // The cleaning goes on if the caller hangs up, so that a reset isn't left halfway.
    const parameters = {
      ...record.parameters,
      user,
      namespace,
      cheToken: record.bearer.token,
      signal: stopping.signal,
    };
    // An administrator acts for many users, so each namespace has a line of its own.
    const line = user === undefined ? `namespace ${namespace}` : `user ${identityId}`;
    const wait = { withinMs: durationOption("timeout", parameters.timeout)!, signal: stopping.signal };
    const cleaning = queue.run(line, () => cleaner.clean(parameters, { userId: user && identityId }), wait);
    cleanings.add(cleaning);
    return answer(request, reply, replyOf(await cleaning.finally(() => cleanings.delete(cleaning))));
  }

  function answer(
    request: FastifyRequest,
    reply: FastifyReply,
    body: CleanReply,
    status = statusOf(body),
  ): FastifyReply {
    const record = auditRecords.get(request);
    if (record) audit(record, status, body);
    if (status === 401) reply.header("www-authenticate", "Bearer");
    if (status === 429 || status === 503) reply.header("retry-after", "5");
    // A connection that is kept alive would hold a shutdown up.
    if (!app.server.listening) reply.header("connection", "close");
    reply.header("cache-control", "no-store");
    return reply.code(options.always200 && record ? 200 : status).send(body);
  }

  // A HEAD would run the GET's handler, and delete.
  const app = fastify({ bodyLimit: BODY_LIMIT, requestTimeout: 30_000, exposeHeadRoutes: false });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "string" }, (_, body, done) => done(null, body));
  app.route({ method: ["GET", "POST"], url: ROUTE, onRequest: authenticate, handler: clean });
  app.get(`${ROUTE}/help`, () => HELP);
  app.get("/openapi.json", () => openApi(options.version));
  for (const path of ["/", "/healthz"]) app.get(path, () => "ok\n");
  app.get("/metrics", (_, reply) => (reply.type(telemetry.registry.contentType), telemetry.registry.metrics()));
  app.setNotFoundHandler((request, reply) =>
    answer(request, reply, refusal(invalid("the request", "there is no such route").blocker), 404),
  );
  app.setErrorHandler((error: FastifyError, request, reply) => {
    const isClientError = error.statusCode !== undefined && error.statusCode < 500;
    if (isClientError)
      return answer(request, reply, refusal(invalid("the body", error.message).blocker), error.statusCode);
    return answer(request, reply, refusal(inProtocolTerms(blockerOf(error, "the service"))));
  });

  const url = await app.listen({ host, port }).catch((error: unknown) => {
    cleaner.close();
    const next = "Choose another --port or --host.";
    throw new UnwindError({ code: "service-listen", object: `${host}:${port}`, cause: messageOf(error), next });
  });
  return {
    url,
    async stop() {
      const timer = setTimeout(() => stopping.abort(cancelled("the service is stopping")), grace);
      const closed = app.close();
      while (cleanings.size > 0) await Promise.allSettled(cleanings);
      clearTimeout(timer);
      stopping.abort(cancelled("the service is stopping"));
      // The last replies get a moment to leave; a caller that never finishes its request is cut off.
      const cut = setTimeout(() => app.server.closeAllConnections(), 2000);
      await closed.finally(() => clearTimeout(cut));
      cleaner.close();
    },
  };
}

/** The library names a bad option by its flag, but a caller of the service knows it as a parameter. */
const inProtocolTerms = (blocker: Blocker): Blocker =>
  blocker.code === "usage"
    ? invalid(`parameter "${blocker.object.slice(2)}"`, blocker.cause, blocker.next).blocker
    : blocker;
