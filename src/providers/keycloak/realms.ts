/** Finds and deletes the realm that a state records. A realm is known by its id, since names can be reused. */
import { UnwindError } from "../../core/errors.js";
import type { StepContext } from "../../core/provider/provider.js";
import { waitFor } from "../../core/time/wait.js";
import { textField, encodePath, type KeycloakClient, type Reply } from "./client.js";
import { endpointUrl } from "./settings.js";

/** `replaced`: the recorded realm is gone, and another, with this `id`, has its name. */
export type RealmStatus =
  | { readonly is: "live" | "gone" }
  | { readonly is: "renamed"; readonly name: string }
  | { readonly is: "replaced"; readonly id: string }
  | { readonly is: "unknown"; readonly why: string };

/** A realm is gone only if Keycloak itself says so of its name, and lists no realm with its id. */
export async function realmStatus(
  client: KeycloakClient,
  name: string,
  id: string | undefined,
  signal: AbortSignal,
): Promise<RealmStatus> {
  const { status, body } = await client.admin("GET", `/${encodePath(name)}`, signal);
  const found = textField(body, "id");
  if (status === 200 && found && (found === id || !id)) return { is: "live" };
  const missing = status === 404 && /realm not found/i.test(textField(body, "error") ?? "");
  if (!missing && !found) return { is: "unknown", why: `Keycloak answers ${status} and gives no id` };
  if (!id) return { is: "unknown", why: "no realm has that name, and no state records its id to rule out a rename" };

  const all = await client.admin("GET", "?briefRepresentation=true", signal);
  if (!Array.isArray(all.body)) return { is: "unknown", why: `listing the realms answers ${all.status}` };
  const renamed = textField(
    all.body.find((realm) => textField(realm, "id") === id),
    "realm",
  );
  if (renamed) return { is: "renamed", name: renamed };
  return found ? { is: "replaced", id: found } : { is: "gone" };
}

/** Whether the realm's users may live in LDAP or another store. Undefined if Keycloak doesn't say. */
export async function hasUserFederation(
  client: KeycloakClient,
  realm: string,
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const route = `/${encodePath(realm)}/components?type=org.keycloak.storage.UserStorageProvider`;
  const { body } = await client.admin("GET", route, signal);
  return Array.isArray(body) ? body.length > 0 : undefined;
}

/** Undefined if Keycloak doesn't say, as without the role `view-users`. */
export async function countUsers(
  client: KeycloakClient,
  realm: string,
  signal: AbortSignal,
): Promise<number | undefined> {
  const reply = await client
    .admin("GET", `/${encodePath(realm)}/users/count`, signal)
    .catch(() => signal.throwIfAborted());
  return typeof reply?.body === "number" ? reply.body : undefined;
}

export function deleteFailed(client: KeycloakClient, what: string, cause: string): UnwindError {
  const next = "Fix the cause and run the command again, or add --full-only to leave it to Pulumi.";
  return new UnwindError({
    code: "keycloak-delete",
    object: `${what} at ${endpointUrl(client.settings)}`,
    cause,
    next,
  });
}

export const describeReply = ({ status, body }: Reply): string =>
  `Keycloak answers ${status} ${textField(body, "error") ?? textField(body, "errorMessage") ?? ""}`.trim();

const ATTEMPTS = 4;

/** Checks the realm's id, deletes it, and resolves once it is gone. Keycloak has no delete that checks the id itself. */
export async function deleteRealm(
  client: KeycloakClient,
  name: string,
  id: string,
  context: StepContext,
): Promise<void> {
  const { signal, deleteTimeoutMs } = context;
  const fail = (cause: string): UnwindError => deleteFailed(client, `realm ${name}`, cause);
  let failures = 0;
  const attempt = async (): Promise<string | undefined> => {
    let status = await realmStatus(client, name, id, signal);
    if (status.is === "live") {
      const reply = await client.admin("DELETE", `/${encodePath(name)}`, signal);
      if (reply.status >= 500 || reply.status === 429) throw new Error(describeReply(reply));
      if (reply.status >= 300 && reply.status !== 404) throw fail(describeReply(reply));
      status = await realmStatus(client, name, id, signal);
    }
    if (status.is === "unknown") throw new Error(status.why);
    if (status.is === "renamed") throw fail(`it has been renamed to ${status.name}`);
    return status.is === "live" ? `realm ${name} to go` : undefined;
  };
  const attemptOrRetry = (): Promise<string | undefined> =>
    attempt().catch((error: Error) => {
      signal.throwIfAborted();
      if (error instanceof UnwindError) throw error;
      if (++failures >= ATTEMPTS) throw fail(error.message);
      return `realm ${name}: trying again after ${error.message}`;
    });
  const left = await waitFor(attemptOrRetry, {
    within: deleteTimeoutMs,
    signal,
    onWaiting: (what) => context.waiting(what),
  });
  if (left) throw fail("it is still there");
}
