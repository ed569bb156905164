/** Sends the AWS SDK's requests through our HTTP client, with the provider's proxy and certificate settings. */
import { readFile } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { HttpClient } from "../../../system/http/client.js";
import type { Profiles } from "./profiles.js";
import { resolvePath, type Settings } from "./settings.js";

interface SdkRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | string[] | null>>;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
}

interface SdkResponse {
  readonly statusCode: number;
  readonly headers: Record<string, string>;
  readonly body: IncomingMessage;
}

/** What the SDK takes as its `requestHandler`. */
export interface Transport {
  handle(request: SdkRequest): Promise<{ response: SdkResponse }>;
}

const TIMEOUT_MS = 30_000;

/** Every request has a deadline, and ends with `signal`. */
export async function openTransport(settings: Settings, profiles: Profiles, signal: AbortSignal): Promise<Transport> {
  const bundle = settings.customCaBundle || settings.env.AWS_CA_BUNDLE || profiles.current.ca_bundle;
  const ca = bundle && (await readFile(resolvePath(settings, bundle), "utf8"));
  const http = new HttpClient({
    env: withProxySettings(settings),
    dir: settings.dir,
    tls: { ca, insecure: settings.insecure },
  });
  return {
    async handle({ method, protocol, hostname, port, path, query = {}, headers, body }) {
      const answer = await http.send(`${protocol}//${hostname}${port ? `:${port}` : ""}`, {
        method,
        path: path + formatQuery(query),
        headers,
        body: body ?? undefined,
        signal,
        timeoutMs: TIMEOUT_MS,
        download: true,
      });
      const joined = Object.entries(answer.headers).map(([name, value]) => [name, String(value)] as const);
      return { response: { statusCode: answer.statusCode ?? 0, headers: Object.fromEntries(joined), body: answer } };
    },
  };
}

/** Escapes as a signature does, for stores that check it against the query as it was sent. */
function formatQuery(query: NonNullable<SdkRequest["query"]>): string {
  const escape = (text: string): string =>
    encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().map((value) => (value === null ? escape(name) : `${escape(name)}=${escape(value)}`)),
  );
  return pairs.length > 0 ? `?${pairs.sort().join("&")}` : "";
}

/** The provider's settings come before the variables, and `httpProxy` serves HTTPS too. */
export const withProxySettings = ({ env, httpProxy, httpsProxy, noProxy }: Settings): Settings["env"] => ({
  ...env,
  HTTPS_PROXY: httpsProxy || env.HTTPS_PROXY || env.https_proxy || httpProxy,
  HTTP_PROXY: httpProxy || env.HTTP_PROXY,
  NO_PROXY: noProxy || env.NO_PROXY,
});
