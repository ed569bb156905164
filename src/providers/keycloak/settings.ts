/** A Keycloak provider's settings, with the same fallbacks as the provider itself. */
import { withoutCredentials } from "../../core/endpoints/address.js";
import type { StackView } from "../../core/provider/provider.js";
import { providerEnv } from "../../core/state/properties.js";
import type { Properties, Resource } from "../../core/state/state.js";
import type { TlsSettings } from "../../system/http/trust.js";

export interface Settings {
  /** Without the base path. */
  readonly url: string;
  /** The state doesn't record the address, so it may now be another server's. */
  readonly ambient: boolean;
  readonly basePath: string;
  readonly adminUrl: string;
  /** The realm that it logs in to. */
  readonly realm: string;
  readonly clientId: string;
  readonly clientSecret: string;
  readonly username: string;
  readonly password: string;
  readonly accessToken: string;
  /** It logs in with a signed assertion, which we leave to the provider. */
  readonly usesJwt: boolean;
  readonly headers: Readonly<Record<string, string>>;
  readonly tls: TlsSettings;
}

/** Variables that supply fresh credentials, by the setting that each replaces. */
export const FRESH_CREDENTIAL_VARIABLES = {
  username: "UNWIND_KEYCLOAK_USER",
  password: "UNWIND_KEYCLOAK_PASSWORD",
  clientId: "UNWIND_KEYCLOAK_CLIENT_ID",
  clientSecret: "UNWIND_KEYCLOAK_CLIENT_SECRET",
  accessToken: "UNWIND_KEYCLOAK_ACCESS_TOKEN",
} as const;

export const freshCredentials = (env: StackView["env"]): Properties =>
  Object.fromEntries(
    Object.entries(FRESH_CREDENTIAL_VARIABLES).flatMap(([key, variable]) =>
      env[variable] ? [[key, env[variable]]] : [],
    ),
  );

export function settingsOf(provider: Resource, stackEnv: StackView["env"], fresh: Properties = {}): Settings {
  const env = providerEnv(provider, stackEnv);
  const saved = { ...provider.inputs, ...fresh };
  const text = (key: string, variable?: string): string | undefined => {
    const value = saved[key];
    return typeof value === "string" ? value : (variable && env[`KEYCLOAK_${variable}`]) || undefined;
  };
  // The SDK saves all that isn't text as JSON.
  const json = (key: string): unknown => (text(key) ? JSON.parse(text(key) ?? "") : saved[key]);
  const url = text("url", "URL") ?? "";
  return {
    url,
    ambient: text("url") === undefined,
    // Up to version 4, the provider's default was Keycloak's old base path.
    basePath: text("basePath", "BASE_PATH") ?? (/^[1-4]\./.test(text("version") ?? "") ? "/auth" : ""),
    adminUrl: text("adminUrl", "ADMIN_URL") || url,
    realm: text("realm", "REALM") ?? "master",
    clientId: text("clientId", "CLIENT_ID") ?? "",
    clientSecret: text("clientSecret", "CLIENT_SECRET") ?? "",
    username: text("username", "USER") ?? "",
    password: text("password", "PASSWORD") ?? "",
    accessToken: text("accessToken", "ACCESS_TOKEN") ?? "",
    usesJwt: Boolean(
      text("jwtSigningKey", "JWT_SIGNING_KEY") ||
      text("jwtToken", "JWT_TOKEN") ||
      text("jwtTokenFile", "JWT_TOKEN_FILE"),
    ),
    headers: (json("additionalHeaders") ?? {}) as Record<string, string>,
    tls: {
      ca: text("rootCaCertificate") || undefined,
      cert: text("tlsClientCertificate") || undefined,
      key: text("tlsClientPrivateKey") || undefined,
      insecure: json("tlsInsecureSkipVerify") === true,
    },
  };
}

/** The address of its API, fit to be printed. */
export const endpointUrl = ({ url, basePath }: Settings): string => withoutCredentials(url) + basePath;
