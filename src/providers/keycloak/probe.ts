/** Whether a provider's Keycloak answers, is where its settings say, and takes its credentials. */
import { createHash } from "node:crypto";
import type { Blocker } from "../../core/errors.js";
import type { Endpoint, ProviderContext, StackView } from "../../core/provider/provider.js";
import { providerEnv } from "../../core/state/properties.js";
import type { Properties, Resource } from "../../core/state/state.js";
import { networkKey } from "../../system/http/client.js";
import { describeFailure, failureKindOf, isGatewayStatus, proxyRefusal } from "../../system/http/failures.js";
import { textField, KeycloakClient, type Reply } from "./client.js";
import { endpointUrl, FRESH_CREDENTIAL_VARIABLES, freshCredentials, settingsOf, type Settings } from "./settings.js";

export interface Probe extends Pick<Endpoint, "status" | "reason" | "unrecognized"> {
  readonly client: KeycloakClient;
  readonly blocker?: Blocker;
  /** Credentials that were taken in place of the saved ones. */
  readonly fresh?: Properties;
}

export async function probeProvider(provider: Resource, stack: StackView, context: ProviderContext): Promise<Probe> {
  const network = { env: providerEnv(provider, stack.env), dir: stack.dir };
  const attempt = (settings: Settings): Promise<Probe> => {
    const key = createHash("sha256")
      .update(JSON.stringify(settings) + networkKey(network))
      .digest("hex");
    return context.once(`keycloak ${key}`, () =>
      probe(new KeycloakClient(settings, network, context.conceal), context.signal),
    );
  };
  const settings = settingsOf(provider, stack.env);
  const saved = await attempt(settings);
  const fresh = freshCredentials(stack.env);
  if (saved.blocker?.code === "keycloak-credentials" && Object.keys(fresh).length > 0) {
    return { ...(await attempt(settingsOf(provider, stack.env, fresh))), fresh };
  }
  const dependsOnVariables =
    settings.ambient ||
    saved.blocker?.code === "proxy-failed" ||
    !["password", "clientSecret", "accessToken"].some((key) => provider.inputs?.[key]);
  return stack.usesEsc && dependsOnVariables && saved.status !== "alive"
    ? { client: saved.client, status: "unchecked", reason: "its settings may come from ESC" }
    : saved;
}

const isKeycloak = ({ status, body }: Reply): boolean =>
  status === 200 && textField(body, "token-service") !== undefined;

async function probe(client: KeycloakClient, signal: AbortSignal): Promise<Probe> {
  const { url, clientSecret, username, password, accessToken, usesJwt } = client.settings;
  const unchecked = (reason: string): Probe => ({ client, status: "unchecked", reason });
  if (!URL.canParse(url)) return unchecked("neither the state nor KEYCLOAK_URL gives its address");
  const canLogIn = Boolean(accessToken || (username && password) || clientSecret) && !usesJwt;
  try {
    let reply: Reply;
    if (!canLogIn) reply = await client.realmInfo(client.settings.basePath, signal);
    else if (accessToken) reply = await client.admin("GET", "?briefRepresentation=true", signal);
    else reply = await client.login(signal);

    const { status, body } = reply;
    if (isGatewayStatus(status)) return { client, status: "dead", reason: `a gateway answers ${status}` };
    if (status >= 500 || status === 429) return unchecked(`it answers ${status}`);
    if (status === 200 && body !== undefined) {
      return canLogIn ? { client, status: "alive" } : unchecked("only the provider can get its credentials");
    }
    if (status >= 300 && status < 400) return { ...unchecked("it redirects"), unrecognized: true };
    return status !== 404 && textField(body, "error")
      ? credentialsRejected(client, reply)
      : await explainMissingRealm(client, reply, signal);
  } catch (error) {
    signal.throwIfAborted();
    const [kind, reason] = [failureKindOf(error), describeFailure(error)];
    if (kind === "unreachable") return { client, status: "dead", reason };
    if (kind === "proxy") return refused(client, proxyRefusal(reason));
    return { ...unchecked(reason), unrecognized: kind === "server-certificate" || kind === "wrong-protocol" };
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

function credentialsRejected(client: KeycloakClient, { body }: Reply): Probe {
  const { username, password, clientId, realm, accessToken } = client.settings;
  const [who, variable] = accessToken
    ? ["the access token", FRESH_CREDENTIAL_VARIABLES.accessToken]
    : username && password
      ? [`user ${username}`, FRESH_CREDENTIAL_VARIABLES.password]
      : [`client ${clientId}`, FRESH_CREDENTIAL_VARIABLES.clientSecret];
  return refused(client, {
    code: "keycloak-credentials",
    cause: `credentials rejected: ${who} in realm ${realm} (${textField(body, "error_description") ?? textField(body, "error")})`,
    next: `Put fresh ones in ${variable} and run again; no \`pulumi up\` is needed.`,
  });
}

async function explainMissingRealm(
  client: KeycloakClient,
  { status, body }: Reply,
  signal: AbortSignal,
): Promise<Probe> {
  const { basePath, realm } = client.settings;
  const otherPath = basePath === "" ? "/auth" : "";
  if (isKeycloak(await client.realmInfo(otherPath, signal))) {
    return refused(client, {
      code: "keycloak-path",
      cause: `Keycloak answers, but under the base path "${otherPath}", not "${basePath}"`,
      next: `Set the provider's basePath to "${otherPath}" and run \`pulumi up\`, or serve Keycloak under "${basePath}" again.`,
    });
  }
  const error = textField(body, "error");
  const blocker = {
    code: "keycloak-path",
    cause: `it answers ${status}${error ? ` (${error})` : ""}, and has no realm ${realm} under the base path "${basePath}"`,
    next: "Fix the address or its route. If that Keycloak is gone for good, --force unreachable forgets its resources.",
  };
  return { ...refused(client, blocker), unrecognized: true };
}
