/** Finds which user owns a namespace. Che's annotation decides; without one, the namespace's name does. */
import { UnwindError } from "../core/errors.js";
import type { Client } from "../kubernetes/client/client.js";
import { isSystemNamespace, NAMESPACE, NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import { list, readMetadata, type Manifest } from "../kubernetes/objects/objects.js";
import type { CleanRequest } from "./options.js";

const OWNER = "che.eclipse.org/username";
/** Che's own namespace matches the default template, but belongs to no user. */
const CHE_ITSELF = "eclipse-che";

export interface UserNamespace {
  readonly namespace: string;
  readonly user: string;
  /** Undefined where the namespace is absent or being deleted. */
  readonly liveMetadata?: Manifest["metadata"];
}

/** Che gives users `a.b` and `a-b` the same namespace name, so a name identifies only the user spelt exactly so. */
function userNamespaceOf(
  namespace: string,
  template: string,
  metadata?: Manifest["metadata"],
): UserNamespace | undefined {
  const isReserved = isSystemNamespace(namespace) || namespace === CHE_ITSELF;
  const named = isReserved ? undefined : new RegExp(`^${template.replace("{username}", "(.+)")}$`).exec(namespace);
  const user = metadata?.annotations?.[OWNER] ?? named?.[1];
  return user ? { namespace, user, liveMetadata: metadata?.deletionTimestamp ? undefined : metadata } : undefined;
}

export async function findUserNamespaces(
  client: Client,
  { user, namespace, selector }: CleanRequest,
  template = "{username}-che",
): Promise<UserNamespace[]> {
  if (namespace) {
    const found = await readMetadata(client, { kind: NAMESPACE, name: namespace });
    const userNamespace = userNamespaceOf(namespace, template, found?.metadata);
    if (userNamespace && (user === undefined || user === userNamespace.user)) return [userNamespace];
    throw new UnwindError({
      code: "workspaces-owner",
      object: `Namespace ${namespace}`,
      cause: user === undefined ? "it is no user's" : `it doesn't belong to ${user}`,
      next: `Name the user's own namespace: one that is called ${template}, or has the annotation ${OWNER}.`,
    });
  }
  const userNamespaces = await list(client, NAMESPACE, { labelSelector: selector }, ({ metadata }: Manifest) =>
    userNamespaceOf(metadata.name, template, metadata),
  );
  if (user === undefined) return userNamespaces;
  const own = userNamespaces.filter((it) => it.user === user);
  if (own.length > 0) return own;
  // Classic Che keeps a user's workspaces even when the namespace is gone.
  const expected = template.replace("{username}", () => user);
  if (NAMESPACE_NAME.test(expected)) return findUserNamespaces(client, { user, namespace: expected }, template);
  const next = `Give the user's namespace the annotation ${OWNER}.`;
  throw new UnwindError({ code: "workspaces-owner", object: `user ${user}`, cause: "no namespace is theirs", next });
}
