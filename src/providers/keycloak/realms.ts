/** Asks Keycloak about the very realm that a state records. */
import { UnwindError } from "../../core/errors.js";
import type { StepContext } from "../../core/provider/provider.js";
import { waitFor } from "../../core/time/wait.js";
import { fieldOf, path, type KeycloakClient, type Reply } from "./client.js";
import { endpointUrl } from "./settings.js";

export type RealmStatus =
  | { readonly is: "live" | "gone" }
  | { readonly is: "renamed"; readonly name: string }
  | { readonly is: "namesake"; readonly id: string }
  | { readonly is: "unknown"; readonly why: string };

/** A realm is gone only if Keycloak itself says so of its name, and lists no realm with its id. */
export async function realmStatus(
  client: KeycloakClient,
  name: string,
  id: string | undefined,
  signal: AbortSignal,
): Promise<RealmStatus> {
  const { status, body } = await client.admin("GET", `/${path(name)}`, signal);
  const found = fieldOf(body, "id");
  if (status === 200 && found && (found === id || !id)) return { is: "live" };
  const missing = status === 404 && /realm not found/i.test(fieldOf(body, "error") ?? "");
  if (!missing && !found) return { is: "unknown", why: `Keycloak answers ${status} and gives no id` };
  if (!id) return { is: "unknown", why: "no realm has that name, and no state records its id to rule out a rename" };

  const all = await client.admin("GET", "?briefRepresentation=true", signal);
  if (!Array.isArray(all.body)) return { is: "unknown", why: `listing the realms answers ${all.status}` };
  const renamed = fieldOf(
    all.body.find((realm) => fieldOf(realm, "id") === id),
    "realm",
  );
  if (renamed) return { is: "renamed", name: renamed };
  return found ? { is: "namesake", id: found } : { is: "gone" };
}

export function deleteFailed(client: KeycloakClient, what: string, cause: string): UnwindError {
  const next = "Mend the cause and run the command again, or add --full-only to leave it to Pulumi.";
  return new UnwindError({
    code: "keycloak-delete",
    object: `${what} at ${endpointUrl(client.settings)}`,
    cause,
    next,
  });
}

export const describeReply = ({ status, body }: Reply): string =>
  `Keycloak answers ${status} ${fieldOf(body, "error") ?? fieldOf(body, "errorMessage") ?? ""}`.trim();

const ATTEMPTS = 4;

/** Deletes that very realm, and resolves once Keycloak shows it gone. Keycloak has no conditional delete. */
export async function deleteRealm(
  client: KeycloakClient,
  name: string,
  id: string,
  context: StepContext,
): Promise<void> {
  const { signal, deleteTimeoutMs: patience } = context;
  const fail = (cause: string): UnwindError => deleteFailed(client, `realm ${name}`, cause);
  let failures = 0;
  const attempt = async (): Promise<string | undefined> => {
    let status = await realmStatus(client, name, id, signal);
    if (status.is === "live") {
      const reply = await client.admin("DELETE", `/${path(name)}`, signal);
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
  const left = await waitFor(attemptOrRetry, { within: patience, signal, onWaiting: (what) => context.waiting(what) });
  if (left) throw fail("it is still there");
}
