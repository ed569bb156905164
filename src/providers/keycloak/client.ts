/** Keycloak's token endpoint and admin API, as far as a teardown needs them. */
import { Agent, ProxyAgent, request, type Dispatcher } from "undici";
import type { Settings } from "./settings.js";

export interface Reply {
  readonly status: number;
  /** Undefined unless it was JSON: a page from a gateway or a login form says nothing of Keycloak. */
  readonly body: unknown;
}

const REQUEST_TIME = 10_000;

export const fieldOf = (body: unknown, key: string): string | undefined => {
  const value = (body as Record<string, unknown> | null | undefined)?.[key];
  return typeof value === "string" ? value : undefined;
};

export const path = (...parts: readonly string[]): string => parts.map(encodeURIComponent).join("/");

export class KeycloakClient {
  readonly #agent: Dispatcher;
  #token: string;

  constructor(
    readonly settings: Settings,
    private readonly conceal: (secret: string) => void,
  ) {
    const { proxy, tls, accessToken, password, clientSecret, headers } = settings;
    this.#agent = proxy ? new ProxyAgent({ uri: proxy, requestTls: tls }) : new Agent({ connect: tls });
    this.#token = accessToken;
    [accessToken, password, clientSecret, ...Object.values(headers)].forEach(conceal);
  }

  async #send(url: string, signal: AbortSignal, options: Parameters<typeof request>[1] & object): Promise<Reply> {
    const { statusCode, body } = await request(url, {
      ...{ dispatcher: this.#agent, signal, headersTimeout: REQUEST_TIME, bodyTimeout: REQUEST_TIME, ...options },
      headers: { ...this.settings.headers, accept: "application/json", ...(options.headers as object) },
    });
    return { status: statusCode, body: await body.json().catch(() => undefined) };
  }

  /** Whether a Keycloak has the login realm under this base path. Needs no credentials. */
  realmInfo(basePath: string, signal: AbortSignal): Promise<Reply> {
    return this.#send(`${this.settings.url}${basePath}/realms/${path(this.settings.realm)}`, signal, {});
  }

  async login(signal: AbortSignal): Promise<Reply> {
    const { url, basePath, realm, clientId, clientSecret, username, password } = this.settings;
    const grant =
      username && password ? { grant_type: "password", username, password } : { grant_type: "client_credentials" };
    const form = { client_id: clientId, ...(clientSecret && { client_secret: clientSecret }), ...grant };
    const reply = await this.#send(`${url}${basePath}/realms/${path(realm)}/protocol/openid-connect/token`, signal, {
      method: "POST",
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams(form as Record<string, string>).toString(),
    });
    this.#token = fieldOf(reply.body, "access_token") ?? "";
    this.conceal(this.#token);
    return reply;
  }

  /** A call below `/admin/realms`. Tokens may live for seconds only, so a 401 gets one new login. */
  async admin(method: "GET" | "POST" | "DELETE", route: string, signal: AbortSignal): Promise<Reply> {
    const { adminUrl, basePath, accessToken } = this.settings;
    const call = (): Promise<Reply> =>
      this.#send(`${adminUrl}${basePath}/admin/realms${route}`, signal, {
        ...{ method, headers: { authorization: `Bearer ${this.#token}` } },
        // A large realm takes long to delete; the step's own deadline bounds that.
        ...(method === "DELETE" && { headersTimeout: 0 }),
      });
    const reply = await call();
    if (reply.status !== 401 || accessToken) return reply;
    return (await this.login(signal)).status === 200 ? call() : reply;
  }
}
