/** Keycloak's token endpoint and admin API, as far as a teardown needs them. */
import { HttpClient, type HttpRequest, type NetworkSettings } from "../../system/http/client.js";
import type { Settings } from "./settings.js";

export interface Reply {
  readonly status: number;
  /** Undefined unless it was JSON: a page from a gateway or a login form says nothing of Keycloak. */
  readonly body: unknown;
}

const TIMEOUT_MS = 10_000;

export const textField = (body: unknown, key: string): string | undefined => {
  const value = (body as Record<string, unknown> | null | undefined)?.[key];
  return typeof value === "string" ? value : undefined;
};

export const encodePath = (...parts: readonly string[]): string => parts.map(encodeURIComponent).join("/");

export class KeycloakClient {
  readonly #http: HttpClient;
  #token: string;

  constructor(
    readonly settings: Settings,
    { env, dir }: Pick<NetworkSettings, "env" | "dir">,
    private readonly conceal: (secret: string) => void,
  ) {
    const { tls, accessToken, password, clientSecret, headers } = settings;
    this.#http = new HttpClient({ env, dir, tls });
    this.#token = accessToken;
    [accessToken, password, clientSecret, ...Object.values(headers)].forEach(conceal);
  }

  async #send(url: string, signal: AbortSignal, options: Partial<HttpRequest> = {}): Promise<Reply> {
    const { status, json } = await this.#http.fetch(url, {
      signal,
      timeoutMs: TIMEOUT_MS,
      download: options.method !== "DELETE",
      ...options,
      headers: { ...this.settings.headers, accept: "application/json", ...options.headers },
    });
    return { status, body: json };
  }

  /** Whether a Keycloak has the login realm under this base path. Needs no credentials. */
  realmInfo(basePath: string, signal: AbortSignal): Promise<Reply> {
    return this.#send(`${this.settings.url}${basePath}/realms/${encodePath(this.settings.realm)}`, signal);
  }

  async login(signal: AbortSignal): Promise<Reply> {
    const { url, basePath, realm, clientId, clientSecret, username, password } = this.settings;
    const grant =
      username && password ? { grant_type: "password", username, password } : { grant_type: "client_credentials" };
    const form = { client_id: clientId, ...(clientSecret && { client_secret: clientSecret }), ...grant };
    const reply = await this.#send(
      `${url}${basePath}/realms/${encodePath(realm)}/protocol/openid-connect/token`,
      signal,
      {
        method: "POST",
        headers: { "content-type": "application/x-www-form-urlencoded" },
        body: new URLSearchParams(form as Record<string, string>).toString(),
      },
    );
    this.#token = textField(reply.body, "access_token") ?? "";
    this.conceal(this.#token);
    return reply;
  }

  /** A call below `/admin/realms`. Tokens may live for seconds only, so a 401 gets one new login. */
  async admin(method: "GET" | "POST" | "DELETE", route: string, signal: AbortSignal): Promise<Reply> {
    const { adminUrl, basePath, accessToken } = this.settings;
    const call = (): Promise<Reply> =>
      this.#send(`${adminUrl}${basePath}/admin/realms${route}`, signal, {
        method,
        headers: { authorization: `Bearer ${this.#token}` },
        // A large realm takes long to delete; the step's own deadline bounds that.
        timeoutMs: method === "DELETE" ? Infinity : TIMEOUT_MS,
      });
    const reply = await call();
    if (reply.status !== 401 || accessToken) return reply;
    return (await this.login(signal)).status === 200 ? call() : reply;
  }
}
