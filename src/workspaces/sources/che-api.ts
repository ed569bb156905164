/** Requests to classic Che's REST API. They go to the configured address alone: no redirect or link is followed. */
import { UnwindError } from "../../core/errors.js";
import { waitFor } from "../../core/time/wait.js";
import type { HttpClient } from "../../system/http/client.js";
import { describeFailure, isDroppedConnection } from "../../system/http/failures.js";

export interface CheAccess {
  readonly url: string;
  readonly token: string;
  readonly http: HttpClient;
  readonly signal: AbortSignal;
  readonly waiting: (what: string) => void;
}

export interface CheReply {
  readonly status: number;
  /** Undefined unless it was JSON. */
  readonly body: unknown;
  readonly link: string;
}

const TIMEOUT_MS = 30_000;
const RETRY_FOR_MS = 120_000;

/** Che words its errors in JSON. A 403 or 404 without that is a gateway's, and says nothing of a workspace. */
function errorMessageOf({ body }: CheReply): string | undefined {
  const { message } = (body ?? {}) as { message?: unknown };
  return typeof message === "string" ? message : undefined;
}

/** Resolves to a success, or to Che's own answer with one of the `expected` statuses. A 503 is tried again. */
export async function requestChe(
  { url, token, http, signal, waiting }: CheAccess,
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
      const answer = await http.fetch(address, { method, headers, signal, timeoutMs: TIMEOUT_MS, download: true });
      if (answer.status === 503) return "Che, which answers 503";
      reply = { status: answer.status, body: answer.json, link: String(answer.headers.link ?? "") };
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      if (isDroppedConnection(error)) return "Che, which drops the connection";
      throw failure(`Che doesn't answer (${describeFailure(error)})`);
    }
  }
  const awaited = await waitFor(attempt, { within: RETRY_FOR_MS, signal, onWaiting: waiting });
  signal.throwIfAborted();
  if (!reply) throw failure(`two minutes went by waiting for ${awaited}`);
  const message = errorMessageOf(reply);
  if (reply.status < 300 || (expected.includes(reply.status) && message !== undefined)) return reply;
  throw failure(
    `the answer is ${reply.status}${message ? `: ${message.replaceAll(token, "[secret]").slice(0, 300)}` : ""}`,
  );
}
