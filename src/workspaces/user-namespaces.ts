/**
 * Finds which user owns a namespace, as Che does: its annotation decides, and without one, the namespace's name.
 * Where a user's name makes no valid namespace name, Che changes it and adds a random suffix, so only the annotation
 * leads to such a namespace.
 */
import { UnwindError } from "../core/errors.js";
import { suggest } from "../core/text.js";
import { isForbidden, type Client } from "../kubernetes/client/client.js";
import { isSystemNamespace, NAMESPACE, NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import { list, readMetadata, type Manifest } from "../kubernetes/objects/objects.js";
import type { CleanerSettings, CleanRequest } from "./options.js";

/** Che's own namespace matches the default template, but belongs to no user. */
const CHE_ITSELF = "eclipse-che";

type Naming = Pick<CleanerSettings, "namespaceTemplate" | "userAnnotation">;

export interface UserNamespace {
  readonly namespace: string;
  /** The user's name, or their id where only a template with `{userid}` identifies them. */
  readonly user: string;
  readonly exists: boolean;
  /** Undefined where the namespace is absent or being deleted. */
  readonly liveMetadata?: Manifest["metadata"];
}

const templateOf = ({ namespaceTemplate = "{username}-che" }: Naming): string => namespaceTemplate;

const annotationOf = ({ userAnnotation = "che.eclipse.org/username" }: Naming): string => userAnnotation;

const fill = (template: string, user: string, userId: string): string =>
  template.replace(/\{(username|userid)\}/g, (_, which) => (which === "username" ? user : userId));

function userNamespaceOf(
  namespace: string,
  naming: Naming,
  metadata?: Manifest["metadata"],
): UserNamespace | undefined {
  const isReserved = isSystemNamespace(namespace) || namespace === CHE_ITSELF;
  const pattern = new RegExp(`^${fill(templateOf(naming), "(?<name>.+?)", "(?<id>.+)")}$`);
  const named = isReserved ? undefined : pattern.exec(namespace)?.groups;
  const user = metadata?.annotations?.[annotationOf(naming)] ?? named?.name ?? named?.id;
  const liveMetadata = metadata?.deletionTimestamp ? undefined : metadata;
  return user ? { namespace, user, exists: metadata !== undefined, liveMetadata } : undefined;
}

const listUserNamespaces = (client: Client, naming: Naming, labelSelector?: string): Promise<UserNamespace[]> =>
  list(client, NAMESPACE, { labelSelector }, ({ metadata }: Manifest) =>
    userNamespaceOf(metadata.name, naming, metadata),
  );

/** `userId` is known to the service alone, from the caller's token. */
export async function findUserNamespaces(
  client: Client,
  { user, namespace, selector, userId }: CleanRequest & { readonly userId?: string },
  naming: Naming,
): Promise<UserNamespace[]> {
  const [template, annotation] = [templateOf(naming), annotationOf(naming)];
  if (namespace) {
    const metadata = (await readMetadata(client, { kind: NAMESPACE, name: namespace }))?.metadata;
    const found = userNamespaceOf(namespace, naming, metadata);
    if (found && user === undefined) return [found];
    if (found && user !== undefined) {
      const owner = metadata?.annotations?.[annotation];
      const isOwn = owner === undefined ? namespace === fill(template, user, userId ?? user) : owner === user;
      if (isOwn) return [{ ...found, user }];
    }
    const claimHint = userId ? " If Che names users by another claim, the service needs --username-claim." : "";
    throw new UnwindError({
      code: "workspaces-owner",
      object: `Namespace ${namespace}`,
      cause: user === undefined ? "it is no user's" : `it doesn't belong to ${user}`,
      next: `Name the user's own namespace: one that is called ${template}, or has the annotation ${annotation}.${claimHint}`,
    });
  }
  const userNamespaces = await listUserNamespaces(client, naming, selector);
  if (user === undefined) return userNamespaces;
  const own = userNamespaces.filter((it) => it.user === user);
  if (own.length > 0) return own;
  // Classic Che keeps a user's workspaces even when the namespace is gone.
  const expected = fill(template, user, user);
  if (NAMESPACE_NAME.test(expected)) return findUserNamespaces(client, { user, namespace: expected }, naming);
  const next = `${nearUsers(user, userNamespaces)} Or give the user's namespace the annotation ${annotation}.`;
  throw new UnwindError({ code: "workspaces-owner", object: `user ${user}`, cause: "no namespace is theirs", next });
}

const nearUsers = (user: string, known: readonly UserNamespace[]): string =>
  known.length > 0
    ? suggest(user, [...new Set(known.map((it) => it.user))])
    : "No user's namespace was found: check the context and --namespace-template.";

export const nothingFound = ({ namespace }: UserNamespace): string =>
  `nothing was found: there is no Namespace ${namespace}, and no workspace`;

/** For a user with neither a namespace nor a workspace. It names other users, so the service never sends it. */
export async function unknownUser(client: Client, missing: UserNamespace, naming: Naming): Promise<UnwindError> {
  const known = await listUserNamespaces(client, naming).catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
  });
  const next = known ? nearUsers(missing.user, known) : "Check the name and the context.";
  return new UnwindError({
    code: "workspaces-unknown-user",
    object: `user ${missing.user}`,
    cause: nothingFound(missing),
    next,
  });
}
