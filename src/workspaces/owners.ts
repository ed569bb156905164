/** Whose a namespace is. Che's annotation decides, and without one the namespace's name does. */
import { UnwindError } from "../core/errors.js";
import type { Client } from "../kubernetes/client/client.js";
import { isSystemNamespace, NAMESPACE, NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import { list, readMetadata, type Manifest } from "../kubernetes/objects/objects.js";
import type { Cleaning } from "./options.js";

const OWNER = "che.eclipse.org/username";
/** Che's own namespace fits the default template. */
const CHE_ITSELF = "eclipse-che";

export interface Tenant {
  readonly namespace: string;
  readonly user: string;
  /** Undefined where the namespace is absent or being deleted. */
  readonly live?: Manifest["metadata"];
}

/** Che turns `a.b` and `a-b` into one name, so a name counts only for the user who is spelt exactly so. */
function tenantOf(namespace: string, template: string, metadata?: Manifest["metadata"]): Tenant | undefined {
  const isReserved = isSystemNamespace(namespace) || namespace === CHE_ITSELF;
  const named = isReserved ? undefined : new RegExp(`^${template.replace("{username}", "(.+)")}$`).exec(namespace);
  const user = metadata?.annotations?.[OWNER] ?? named?.[1];
  return user ? { namespace, user, live: metadata?.deletionTimestamp ? undefined : metadata } : undefined;
}

export async function findTenants(
  client: Client,
  { user, namespace, selector }: Cleaning,
  template = "{username}-che",
): Promise<Tenant[]> {
  if (namespace) {
    const found = await readMetadata(client, { kind: NAMESPACE, name: namespace });
    const tenant = tenantOf(namespace, template, found?.metadata);
    if (tenant && (user === undefined || user === tenant.user)) return [tenant];
    throw new UnwindError({
      code: "workspaces-owner",
      object: `Namespace ${namespace}`,
      cause: user === undefined ? "it is no user's" : `it doesn't belong to ${user}`,
      next: `Name the user's own namespace: one that is called ${template}, or has the annotation ${OWNER}.`,
    });
  }
  const tenants = await list(client, NAMESPACE, { labelSelector: selector }, ({ metadata }: Manifest) =>
    tenantOf(metadata.name, template, metadata),
  );
  if (user === undefined) return tenants;
  const own = tenants.filter((it) => it.user === user);
  if (own.length > 0) return own;
  // Classic Che keeps a user's workspaces even when the namespace is gone.
  const expected = template.replace("{username}", () => user);
  if (NAMESPACE_NAME.test(expected)) return findTenants(client, { user, namespace: expected }, template);
  const next = `Give the user's namespace the annotation ${OWNER}.`;
  throw new UnwindError({ code: "workspaces-owner", object: `user ${user}`, cause: "no namespace is theirs", next });
}
