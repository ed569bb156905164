/** Whether a provider's Keycloak answers, is where its settings say, and takes its credentials. */
import { createHash } from "node:crypto";
import { messageOf, type Blocker } from "../../core/errors.js";
import type { Endpoint, ProviderContext, StackView } from "../../core/provider/provider.js";
import type { Properties, Resource } from "../../core/state/state.js";
import { fieldOf, KeycloakClient, type Reply } from "./client.js";
import { endpointUrl, FRESH, freshCredentials, settingsOf, type Settings } from "./settings.js";

export interface Probe extends Pick<Endpoint, "status" | "reason" | "unrecognized"> {
  readonly client: KeycloakClient;
  readonly blocker?: Blocker;
  /** Credentials that were taken in place of the saved ones. */
  readonly fresh?: Properties;
}

export async function probeProvider(provider: Resource, stack: StackView, context: ProviderContext): Promise<Probe> {
  const attempt = (settings: Settings): Promise<Probe> => {
    const key = createHash("sha256").update(JSON.stringify(settings)).digest("hex");
    return context.once(`keycloak ${key}`, () => probe(new KeycloakClient(settings, context.conceal), context.signal));
  };
  const settings = settingsOf(provider, stack.env);
  const saved = await attempt(settings);
  const fresh = freshCredentials(stack.env);
  if (saved.blocker?.code === "keycloak-credentials" && Object.keys(fresh).length > 0) {
    return { ...(await attempt(settingsOf(provider, stack.env, fresh))), fresh };
  }
  const guessed =
    settings.ambient || !["password", "clientSecret", "accessToken"].some((key) => provider.inputs?.[key]);
  return stack.usesEsc && guessed && saved.status !== "alive"
    ? { client: saved.client, status: "unchecked", reason: "its settings may come from ESC" }
    : saved;
}

const DEAD =
  /^(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(HOST|NET)UNREACH|UND_ERR_(\w+_TIMEOUT|SOCKET))$/;
const isKeycloak = ({ status, body }: Reply): boolean => status === 200 && fieldOf(body, "token-service") !== undefined;

async function probe(client: KeycloakClient, signal: AbortSignal): Promise<Probe> {
  const { url, clientSecret, username, password, accessToken, usesJwt, proxy } = client.settings;
  const unchecked = (reason: string): Probe => ({ client, status: "unchecked", reason });
  if (!URL.canParse(url)) return unchecked("neither the state nor KEYCLOAK_URL gives its address");
  const canLogIn = Boolean(accessToken || (username && password) || clientSecret) && !usesJwt;
  try {
    let reply: Reply;
    if (!canLogIn) reply = await client.realmInfo(client.settings.basePath, signal);
    else if (accessToken) reply = await client.admin("GET", "?briefRepresentation=true", signal);
    else reply = await client.login(signal);

    const { status, body } = reply;
    if ([502, 503, 504].includes(status)) return { client, status: "dead", reason: `a gateway answers ${status}` };
    if (status >= 500 || status === 429) return unchecked(`it answers ${status}`);
    if (status === 200 && body !== undefined) {
      return canLogIn ? { client, status: "alive" } : unchecked("only the provider can get its credentials");
    }
    if (status >= 300 && status < 400) return { ...unchecked("it redirects"), unrecognized: true };
    return status !== 404 && fieldOf(body, "error") ? rejected(client, reply) : await misplaced(client, reply, signal);
  } catch (error) {
    signal.throwIfAborted();
    const { code = "" } = error as NodeJS.ErrnoException;
    // Through a proxy, a refused connection is the proxy's own.
    if (proxy && /response \(50[234]\)/.test(messageOf(error)))
      return { client, status: "dead", reason: messageOf(error) };
    return DEAD.test(code) && !(proxy && code === "ECONNREFUSED")
      ? { client, status: "dead", reason: messageOf(error) || code }
      : { ...unchecked(messageOf(error)), unrecognized: /CERT|TLS|SSL|UNABLE_TO_/.test(code) };
  }
}

function refused(client: KeycloakClient, blocker: Omit<Blocker, "object">): Probe {
  return {
    client,
    status: "refused",
    reason: blocker.cause,
    blocker: { object: endpointUrl(client.settings), ...blocker },
  };
}

function rejected(client: KeycloakClient, { body }: Reply): Probe {
  const { username, password, clientId, realm, accessToken } = client.settings;
  const [who, variable] = accessToken
    ? ["the access token", FRESH.accessToken]
    : username && password
      ? [`user ${username}`, FRESH.password]
      : [`client ${clientId}`, FRESH.clientSecret];
  return refused(client, {
    code: "keycloak-credentials",
    cause: `credentials rejected: ${who} in realm ${realm} (${fieldOf(body, "error_description") ?? fieldOf(body, "error")})`,
    next: `Put fresh ones in ${variable} and run again; no \`pulumi up\` is needed.`,
  });
}

async function misplaced(client: KeycloakClient, { status, body }: Reply, signal: AbortSignal): Promise<Probe> {
  const { basePath, realm } = client.settings;
  const other = basePath === "" ? "/auth" : "";
  if (isKeycloak(await client.realmInfo(other, signal))) {
    return refused(client, {
      code: "keycloak-path",
      cause: `Keycloak answers, but under the base path "${other}", not "${basePath}"`,
      next: `Set the provider's basePath to "${other}" and run \`pulumi up\`, or serve Keycloak under "${basePath}" again.`,
    });
  }
  const said = fieldOf(body, "error");
  const blocker = {
    code: "keycloak-path",
    cause: `it answers ${status}${said ? ` (${said})` : ""}, and has no realm ${realm} under the base path "${basePath}"`,
    next: "Mend the address or its route. If that Keycloak is gone for good, --force unreachable forgets its resources.",
  };
  return { ...refused(client, blocker), unrecognized: true };
}
