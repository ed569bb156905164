/** Reads a request. An unknown, repeated, unclear or misplaced parameter is refused, as it may have meant a dry run. */
import type { IncomingHttpHeaders } from "node:http";
import { UnwindError } from "../core/errors.js";
import { suggest } from "../core/text.js";
import { NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import type { CleanRequest } from "../workspaces/options.js";
import { MAX_TIMEOUT_SECONDS, PARAMETERS, ROUTE, type HEADERS } from "./protocol.js";

const SEE_HELP = `See ${ROUTE}/help.`;

export const invalid = (object: string, cause: string, next = SEE_HELP): UnwindError =>
  new UnwindError({ code: "request-invalid", object, cause, next });

export interface RequestHeaders {
  readonly requestId: string;
  readonly identityId: string;
  readonly namespace: string;
}

export function headersOf(headers: IncomingHttpHeaders): RequestHeaders {
  function header(name: keyof typeof HEADERS, shape: RegExp, what: string): string {
    const value = headers[name.toLowerCase()];
    if (!value) throw invalid(`header ${name}`, "it is missing");
    if (typeof value !== "string" || !shape.test(value)) throw invalid(`header ${name}`, `it must be ${what}`);
    return value;
  }
  const id = [/^[ -~]{1,200}$/, "up to 200 ASCII characters"] as const;
  return {
    requestId: header("X-Request-Id", ...id),
    identityId: header("X-Identity-Id", ...id),
    namespace: header("X-User-Namespace", NAMESPACE_NAME, "a namespace's name"),
  };
}

function pairsOfJson(body: string): [string, unknown][] {
  let parsed: unknown;
  try {
    parsed = JSON.parse(body);
  } catch {
    // Reported below. The parser's message would quote the body.
  }
  if (typeof parsed !== "object" || parsed === null || Array.isArray(parsed)) {
    throw invalid("the body", "it must be a JSON object", "Send {} for the defaults.");
  }
  const pairs = Object.entries(parsed);
  // JSON.parse keeps the last of a repeated key, so they are counted in the text.
  const keys = [...body.matchAll(/"(?:[^"\\]|\\.)*"\s*(:)?/g)].filter(([, colon]) => colon);
  if (keys.length !== pairs.length) throw invalid("the body", "a key is repeated, or an object is nested");
  return pairs;
}

export interface RawRequest {
  readonly method: string;
  readonly url: string;
  /** Undefined where there is none. */
  readonly body?: string;
}

function pairsOf({ method, url, body }: RawRequest): [string, unknown][] {
  const query = [...new URLSearchParams(/[?#](.*)/s.exec(url)?.[1])];
  if (method === "GET") {
    if (body !== undefined) throw invalid("the body", "a GET takes its parameters in the query", "Use POST.");
    return query;
  }
  if (query.length > 0) throw invalid("the query", "a POST takes its parameters in the body", "Move them there.");
  return pairsOfJson(body ?? "");
}

export type RequestParameters = Required<Pick<CleanRequest, "deleteAllWorkspaces" | "dryRun" | "keep" | "timeout">>;

export function parametersOf(request: RawRequest): RequestParameters {
  const given = new Map<string, unknown>();
  for (const [name, value] of pairsOf(request)) {
    const object = `parameter ${JSON.stringify(name.slice(0, 40))}`;
    if (["che-server", "os-master-url"].includes(name)) {
      throw invalid(object, "the service's own settings choose the servers", "Leave it out.");
    }
    if (!Object.hasOwn(PARAMETERS, name))
      throw invalid(object, "it is unknown", suggest(name, Object.keys(PARAMETERS)));
    if (given.has(name)) throw invalid(object, "it is given more than once");
    given.set(name, value);
  }

  function read(name: keyof typeof PARAMETERS, isValid: (text: string) => boolean, what: string): string {
    const fallback = PARAMETERS[name].default;
    const value = given.has(name) ? given.get(name) : fallback;
    const text = typeof value === "string" || typeof value === typeof fallback ? String(value) : undefined;
    if (text === undefined || !isValid(text)) throw invalid(`parameter "${name}"`, `it must be ${what}`);
    return text;
  }
  const flag = (name: keyof typeof PARAMETERS): boolean =>
    read(name, (text) => /^(true|false)$/i.test(text), "true or false").toLowerCase() === "true";
  const isSeconds = (text: string): boolean => /^\d+$/.test(text) && +text >= 1 && +text <= MAX_TIMEOUT_SECONDS;
  return {
    deleteAllWorkspaces: flag("delete-all-workspaces"),
    dryRun: flag("dry-run"),
    // A query that was put together wrongly leaves the next parameter inside this one.
    keep: read("keep", (text) => !/dry-?run=/i.test(text), "globs, with no other parameter among them"),
    timeout: `${Number(read("command-timeout", isSeconds, `whole seconds, from 1 to ${MAX_TIMEOUT_SECONDS}`))}s`,
  };
}
