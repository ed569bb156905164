/** Requests to classic Che's REST API. They go to the configured address alone: no redirect or link is followed. */
import { Agent, ProxyAgent, request, type Dispatcher } from "undici";
import { messageOf, UnwindError } from "../../core/errors.js";
import { waitFor } from "../../core/time/wait.js";
import { proxyFor } from "../../system/proxy.js";

export interface CheAccess {
  readonly url: string;
  readonly token: string;
  readonly dispatcher: Dispatcher;
  readonly signal: AbortSignal;
  readonly waiting: (what: string) => void;
}

export interface CheReply {
  readonly status: number;
  /** Undefined unless it was JSON. */
  readonly body: unknown;
  readonly link: string;
}

const LIMITS = { headersTimeout: 30_000, bodyTimeout: 30_000, maxResponseSize: 64 * 2 ** 20 };
const PATIENCE = 120_000;
const BROKEN_CONNECTION = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];

export function cheDispatcher(url: string, env: Readonly<Record<string, string | undefined>>): Dispatcher {
  const uri = proxyFor(url, env);
  return uri ? new ProxyAgent({ uri, ...LIMITS }) : new Agent(LIMITS);
}

/** Che words its errors in JSON. A 403 or 404 without that is a gateway's, and says nothing of a workspace. */
function complaintOf({ body }: CheReply): string | undefined {
  const { message } = (body ?? {}) as { message?: unknown };
  return typeof message === "string" ? message : undefined;
}

/** Resolves to a success, or to Che's own answer with one of the `expected` statuses. A 503 is tried again. */
export async function askChe(
  { url, token, dispatcher, signal, waiting }: CheAccess,
  method: "GET" | "DELETE",
  path: string,
  expected: readonly number[] = [],
): Promise<CheReply> {
  const address = `${url.replace(/\/+$/, "")}/workspace${path}`;
  const failure = (cause: string): UnwindError => {
    const next = "Check Che's address, and that it takes the token. Running it again is safe.";
    return new UnwindError({ code: "che-failed", object: `${method} ${address}`, cause, next });
  };
  let reply: CheReply | undefined;
  async function attempt(): Promise<string | undefined> {
    try {
      const headers = { authorization: `Bearer ${token}`, accept: "application/json" };
      const answer = await request(address, { method, headers, dispatcher, signal });
      const body: unknown = await answer.body.json().catch(() => undefined);
      if (answer.statusCode === 503) return "Che, which answers 503";
      reply = { status: answer.statusCode, body, link: String(answer.headers.link ?? "") };
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      const { code = "" } = error as NodeJS.ErrnoException;
      if (BROKEN_CONNECTION.includes(code)) return "Che, which drops the connection";
      throw failure(`Che doesn't answer (${messageOf(error) || code})`);
    }
  }
  const awaited = await waitFor(attempt, { within: PATIENCE, signal, onWaiting: waiting });
  signal.throwIfAborted();
  if (!reply) throw failure(`two minutes went by waiting for ${awaited}`);
  const complaint = complaintOf(reply);
  if (reply.status < 300 || (expected.includes(reply.status) && complaint !== undefined)) return reply;
  throw failure(
    `the answer is ${reply.status}${complaint ? `: ${complaint.replaceAll(token, "[secret]").slice(0, 300)}` : ""}`,
  );
}
