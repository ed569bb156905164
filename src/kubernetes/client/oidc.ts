/**
 * A kubeconfig's `oidc` auth provider, as in client-go. The saved ID token serves until it expires. Then the refresh
 * token buys a new one, and both are written back to the kubeconfig: many issuers accept a refresh token only once, so
 * Pulumi could not log in with the one that we have spent.
 */
import { open, readFile, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { decodeJwt } from "jose/jwt/decode";
import pLimit from "p-limit";
import { isSeq, parseDocument } from "yaml";
import { textAt } from "../../core/state/properties.js";
import { HttpClient } from "../../system/http/client.js";
import { parseKubeconfig, YAML_OPTIONS, type AuthProvider } from "./kubeconfig-file.js";
import type { ClusterAccess } from "./kubeconfig.js";

type Config = NonNullable<AuthProvider["config"]>;
type Tokens = Readonly<Record<"id-token" | "refresh-token", string>>;

const EXPIRY_MARGIN_MS = 10_000;
const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 10;

const oneAtATime = pLimit(1);
/** Tokens that no file has taken, by the refresh token that the kubeconfig still holds. */
const unsaved = new Map<string | undefined, Tokens>();

/** `expires` is in milliseconds since the epoch. */
export function fetchIdToken(
  access: ClusterAccess,
  signal: AbortSignal,
  conceal: (secret: string) => void,
): Promise<{ token: string; expires: number }> {
  return oneAtATime(async () => {
    const saved = await readSavedConfig(access);
    const config: Config = { ...saved, ...unsaved.get(saved["refresh-token"]) };
    for (const secret of [config["client-secret"], config["refresh-token"]]) if (secret) conceal(secret);

    let token = config["id-token"];
    if (!token || expiryOf(token) < Date.now() + EXPIRY_MARGIN_MS) {
      const tokens = await refresh(config, access, signal);
      conceal(tokens["refresh-token"]);
      if (!(await saveTokens(access, tokens))) unsaved.set(saved["refresh-token"], tokens);
      token = tokens["id-token"];
    }
    return { token, expires: expiryOf(token) };
  });
}

/** The file is read again, since Pulumi or kubectl may have refreshed the tokens meanwhile. */
async function readSavedConfig({ user, userFile, dir }: ClusterAccess): Promise<Config> {
  const users = userFile ? parseKubeconfig(await readFile(userFile, "utf8"), dir).users : [];
  return (users.find(({ name }) => name === user.name) ?? user).authProvider?.config ?? {};
}

function expiryOf(token: string): number {
  try {
    return (decodeJwt(token).exp ?? 0) * 1000;
  } catch (cause) {
    throw new Error("the OIDC id-token is not a JWT", { cause });
  }
}

async function refresh(config: Config, { env, dir }: ClusterAccess, signal: AbortSignal): Promise<Tokens> {
  const { "idp-issuer-url": issuer, "client-id": id, "client-secret": secret, "refresh-token": refreshToken } = config;
  if (!refreshToken) throw new Error("the kubeconfig has no OIDC id-token that is still valid, and no refresh-token");
  if (!issuer || !id) throw new Error("the kubeconfig's OIDC settings lack idp-issuer-url or client-id");
  const { "idp-certificate-authority-data": caData, "idp-certificate-authority": caFile } = config;
  const ca = caData
    ? Buffer.from(caData, "base64").toString()
    : caFile && (await readFile(resolve(dir, caFile), "utf8"));

  const http = new HttpClient({ env, dir, tls: { ca } });
  try {
    const endpoint = await findTokenEndpoint(http, issuer, signal);
    const post = (form: Record<string, string>, headers = {}): ReturnType<HttpClient["fetch"]> =>
      http.fetch(endpoint, {
        method: "POST",
        headers: { "content-type": "application/x-www-form-urlencoded", ...headers },
        body: new URLSearchParams({ grant_type: "refresh_token", refresh_token: refreshToken, ...form }).toString(),
        signal,
        timeoutMs: TIMEOUT_MS,
      });
    // Issuers differ in where they want the client's login, so Go tries the header and then the form.
    const basic = btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret ?? "")}`);
    let answer = await post({}, { authorization: `Basic ${basic}` });
    if (answer.status !== 200) answer = await post({ client_id: id, ...(secret && { client_secret: secret }) });

    const { status, json } = answer;
    const idToken = textAt(json, "id_token");
    if (idToken) return { "id-token": idToken, "refresh-token": textAt(json, "refresh_token") ?? refreshToken };
    const reason = textAt(json, "error_description") ?? textAt(json, "error") ?? `it answers ${status}`;
    throw new Error(`the OIDC issuer ${issuer} gave no id_token for the refresh-token: ${reason}`);
  } finally {
    http.close();
  }
}

async function findTokenEndpoint(http: HttpClient, issuer: string, signal: AbortSignal): Promise<string> {
  let url = new URL(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`);
  for (let redirects = 0; ; redirects++) {
    const { status, headers, json } = await http.fetch(url, { signal, timeoutMs: TIMEOUT_MS });
    const endpoint = textAt(json, "token_endpoint");
    if (status === 200 && endpoint) return endpoint;
    if (!headers.location || redirects === MAX_REDIRECTS) {
      throw new Error(`the OIDC issuer ${issuer} names no token endpoint: it answers ${status}`);
    }
    url = new URL(headers.location, url);
  }
}

/** Takes kubectl's lock, and keeps the file's comments. False where there is no file that can be written. */
async function saveTokens({ user, userFile }: ClusterAccess, tokens: Tokens): Promise<boolean> {
  const lock = userFile && (await open(`${userFile}.lock`, "wx").catch(() => undefined));
  if (!userFile || !lock) return false;
  try {
    const document = parseDocument(await readFile(userFile, "utf8"), YAML_OPTIONS);
    const users = document.get("users");
    const index = isSeq(users) ? users.items.findIndex((_, at) => users.getIn([at, "name"]) === user.name) : -1;
    if (index < 0) return false;
    for (const [key, value] of Object.entries(tokens)) {
      document.setIn(["users", index, "user", "auth-provider", "config", key], value);
    }
    // Go takes a file that opens with a brace for JSON, so it must stay JSON.
    const yaml = document.toString({ lineWidth: 0 });
    await writeFile(userFile, yaml.startsWith("{") ? JSON.stringify(document.toJS(), null, 2) : yaml);
    return true;
  } catch {
    return false;
  } finally {
    await lock.close();
    await rm(`${userFile}.lock`, { force: true });
  }
}
