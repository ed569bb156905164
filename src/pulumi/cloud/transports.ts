/** The two ways in which a REST request reaches Pulumi Cloud with the CLI's own login. */
import { textAt, valueAt } from "../../core/state/properties.js";
import { HttpClient } from "../../system/http/client.js";
import type { Call, Cli } from "../cli.js";
import { parseFailure } from "../failures.js";
import type { CloudLogin } from "../login.js";

export interface CloudRequest {
  readonly method: "GET" | "POST";
  /** With its query. */
  readonly path: string;
  readonly body?: string;
  readonly signal: AbortSignal;
}

export interface CloudResponse {
  readonly status: number;
  readonly retryAfter: string | undefined;
  readonly json: unknown;
}

/** Resolves whatever the status, and throws where no answer came. */
export type Transport = (request: CloudRequest) => Promise<CloudResponse>;

/** The token goes to its own address alone: the client follows no redirect. */
export function overHttp({ address, token }: CloudLogin, cli: Cli): Transport {
  const http = new HttpClient({ env: cli.options.env });
  const base = address.replace(/\/+$/, "").replace(/^https:\/\/app\.pulumi\.com$/, "https://api.pulumi.com");
  const headers = {
    authorization: `token ${token}`,
    accept: "application/vnd.pulumi+8",
    "content-type": "application/json",
  };
  return async ({ method, path, body, signal }) => {
    const response = await http.fetch(base + path, { method, headers, body, signal, timeoutMs: Infinity });
    return { status: response.status, retryAfter: response.headers["retry-after"], json: response.json };
  };
}

/** `pulumi api` prints the status line and the headers, and then the body. An error's body is in a note on stderr. */
export function overCli(cli: Cli, call: Omit<Call, "signal">): Transport {
  return async ({ method, path, body, signal }) => {
    const args = ["api", path, "--method", method, "--include", ...(body === undefined ? [] : ["--input", "-"])];
    const { stdout, stderr } = await cli.spawn(args, { ...call, signal, input: body });
    const [, status, headers = "", text] = /^HTTP\/\S+ (\d+).*\n((?:.+\n)*)([^]*)/.exec(`${stdout}\n`) ?? [];
    const error = valueAt(parseJson(/^{"error":.*/m.exec(stderr)?.[0]), "error");
    if (status === undefined) throw parseFailure(call.object, cli.options.redact(textAt(error, "message") ?? stderr));
    return {
      status: Number(status),
      retryAfter: /^Retry-After: (.*)/im.exec(headers)?.[1],
      json: error ? valueAt(error, "httpBody") : parseJson(text),
    };
  };
}

function parseJson(text = ""): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
