/** Verifies bearer tokens against a realm's keys. */
import {
  createRemoteJWKSet,
  customFetch,
  errors,
  jwtVerify,
  type FetchImplementation,
  type JWTVerifyGetKey,
} from "jose";
import { messageOf, UnwindError } from "../core/errors.js";
import { HttpClient, type NetworkSettings } from "../system/http/client.js";
import { describeFailure } from "../system/http/failures.js";

export interface Realm {
  /** Exactly as tokens spell it. */
  readonly issuer: string;
  readonly audience: string;
  /** By default where Keycloak has them, below the issuer. */
  readonly jwksUrl?: string;
  /** A realm role, or one of the audience's client. Without it, users may clean only their own namespace. */
  readonly adminRole?: string;
  /** As Che's `che.oidc.username_claim`. By default `preferred_username`. */
  readonly usernameClaim?: string;
  /** As Che's `che.oidc.username_prefix`. */
  readonly usernamePrefix?: string;
}

export interface Bearer {
  readonly token: string;
  readonly subject: string;
  /** As Che spells it. */
  readonly username?: string;
  readonly isAdmin: boolean;
}

interface Claims {
  readonly typ?: string;
  readonly roles?: unknown;
  readonly realm_access?: { readonly roles?: unknown };
  readonly resource_access?: Readonly<Record<string, { readonly roles?: unknown }>>;
}

/** A new key is fetched when a token names it, at most once a second. A withdrawn one is forgotten in a minute. */
const KEY_CACHE = { cooldownDuration: 1000, cacheMaxAge: 60_000, timeoutDuration: 10_000 };
const CLOCK_TOLERANCE_SECONDS = 5;

const usernameClaimOf = ({ usernameClaim = "preferred_username" }: Realm): string => usernameClaim;

const fetchThrough =
  (http: HttpClient): FetchImplementation =>
  async (url, { headers, signal }) => {
    const { status, text } = await http.fetch(url, {
      headers: Object.fromEntries(headers),
      signal,
      timeoutMs: Infinity,
    });
    if (status !== 200) throw new Error(`the answer is ${status}`);
    return new Response(text);
  };

/** `env` gives the proxy and the trusted certificates for fetching the keys. */
export function createVerifier(realm: Realm, env: NetworkSettings["env"]): (authorization?: string) => Promise<Bearer> {
  const { issuer, audience, adminRole, usernamePrefix = "" } = realm;
  const url = new URL(realm.jwksUrl ?? `${issuer.replace(/\/+$/, "")}/protocol/openid-connect/certs`);
  // It holds public keys alone, so it takes neither an unsigned token nor one signed with a shared secret.
  const keySet = createRemoteJWKSet(url, { ...KEY_CACHE, [customFetch]: fetchThrough(new HttpClient({ env })) });
  const keys: JWTVerifyGetKey = (header, token) =>
    keySet(header, token).catch((error: unknown) => {
      const tokenErrors = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (tokenErrors.some((type) => error instanceof type)) throw error;
      const cause = `they can't be fetched (${describeFailure(error)})`;
      throw new UnwindError({ code: "keys-unavailable", object: "the realm's keys", cause, next: "Try again later." });
    });
  const rejected = (
    cause: string,
    next = `Send an access token of ${issuer} for the audience ${audience}.`,
  ): UnwindError => new UnwindError({ code: "token-invalid", object: "the bearer token", cause, next });

  /** jose checks the claims only after the signature, so these values are the realm's own. */
  function rejectedClaim({ claim, payload, message }: errors.JWTClaimValidationFailed): UnwindError {
    if (claim === "iss") return rejected(`its issuer is ${payload.iss ?? "missing"}, not ${issuer}`);
    if (claim !== "aud") return rejected(message);
    const actual = [payload.aud ?? []].flat().join(", ") || "missing";
    const client = typeof payload.azp === "string" ? `client ${payload.azp}` : "the client that asked for it";
    const next = `Give ${client} an Audience mapper that adds ${audience} to access tokens, or change --audience.`;
    return rejected(`its audience is ${actual}, not ${audience}`, next);
  }

  return async (authorization = "") => {
    const token = /^Bearer +([\w.-]+)$/i.exec(authorization)?.[1];
    if (!token) throw rejected("the Authorization header has none");
    const checks = { issuer, audience, requiredClaims: ["exp", "sub"], clockTolerance: CLOCK_TOLERANCE_SECONDS };
    const { payload } = await jwtVerify<Claims>(token, keys, checks).catch((error: unknown) => {
      if (error instanceof UnwindError) throw error;
      if (error instanceof errors.JWTClaimValidationFailed) throw rejectedClaim(error);
      throw rejected(error instanceof errors.JWTExpired ? "it has expired" : messageOf(error).slice(0, 100));
    });
    // Keycloak signs ID and logout tokens with the same key.
    if ((payload.typ ?? "Bearer") !== "Bearer") throw rejected("it is no access token");
    const roleLists = [payload.realm_access?.roles, payload.resource_access?.[audience]?.roles, payload.roles];
    const isAdmin =
      adminRole !== undefined && roleLists.some((roles) => Array.isArray(roles) && roles.includes(adminRole));
    const name = payload[usernameClaimOf(realm)];
    const username = typeof name === "string" && name ? usernamePrefix + name : undefined;
    return { token, subject: String(payload.sub), username, isAdmin };
  };
}

/** The user whose namespace it must be, or undefined for an administrator, who may clean any. */
export function authorize(
  { subject, username, isAdmin }: Bearer,
  identityId: string,
  realm: Realm,
): string | undefined {
  if (isAdmin) return undefined;
  if (subject === identityId && username) return username;
  throw new UnwindError({
    code: "token-forbidden",
    object: "the bearer token",
    cause: subject === identityId ? `it has no ${usernameClaimOf(realm)}` : "its subject is not X-Identity-Id",
    next: "Send the user's own token, with a scope that adds the user's name, or an administrator's.",
  });
}
