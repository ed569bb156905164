/** Says which Keycloaks a stack uses, whether they answer, and which realms it owns or has resources in. */
import type { Blocker } from "../../core/errors.js";
import type { Endpoint, Facts, ProviderContext, StackView } from "../../core/provider/provider.js";
import type { Resource } from "../../core/state/state.js";
import { connect, type Connection } from "./connections.js";
import { ownedRealms, realmKey, realmOf } from "./entries.js";
import { loginsOf } from "./own-login.js";

export async function inspect(stack: StackView, context: ProviderContext): Promise<Facts> {
  const connections = await connect(stack, context);
  const uses = connections.map((connection) => endpointOf(connection, context));
  const realmKeys = (pick: (connection: Connection) => readonly Resource[]): string[] => [
    ...new Set(connections.flatMap((it) => pick(it).map((resource) => realmKey(it.url, realmOf(resource) ?? "")))),
  ];
  return {
    uses,
    owns: realmKeys(ownedRealms),
    inhabits: realmKeys(({ resources }) => resources),
    blockers: connections.flatMap((connection, index) =>
      connection.blocker && uses[index]?.status === "refused" ? withLockoutHint(connection, connection.blocker) : [],
    ),
    notChecked: connections.flatMap(({ status, url, reason }) =>
      status === "unchecked" ? `Keycloak ${url}: ${reason}` : [],
    ),
    settings: Object.fromEntries(
      connections.flatMap(({ fresh, status, provider }) =>
        fresh && status === "alive" ? [[provider.urn, fresh]] : [],
      ),
    ),
  };
}

/** An earlier run may have been killed after it deleted the stack's own login, but before it updated the state. */
const mayBeLockedOut = (connection: Connection): boolean => loginsOf(connection).length > 0;

function withLockoutHint(connection: Connection, blocker: Blocker): Blocker {
  if (!mayBeLockedOut(connection) || connection.unrecognized) return blocker;
  const hint = "If an earlier run deleted this login, --force unreachable forgets what is left.";
  return { ...blocker, next: `${blocker.next} ${hint}` };
}

function endpointOf(connection: Connection, context: ProviderContext): Endpoint {
  const { url, provider, reason, unrecognized, realms, client } = connection;
  let { status } = connection;
  const mayBeDead = unrecognized || (status === "refused" && mayBeLockedOut(connection));
  if (context.forced("unreachable") && mayBeDead) status = "dead";
  // The core takes a live endpoint's "not found" as proof. So the server must show every realm as the state records it.
  const isDoubtful = [...realms.values()].some(({ is }) => is !== "live" && (is !== "gone" || client.settings.ambient));
  if (status === "alive" && isDoubtful) status = "unchecked";
  return { kind: "service", url, status, reason, unrecognized, providers: [provider.urn], detail: "Keycloak" };
}
