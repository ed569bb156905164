/** Deletes a stack's realms in one call each, where that ends exactly as deleting their contents one by one would. */
import { textOf } from "../../core/state/properties.js";
import type { ProviderPlan, ProviderContext, StackView } from "../../core/provider/provider.js";
import { withDependents } from "../../core/state/dependencies.js";
import { hasDeleteHook, isManaged, labelOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { pluralize, truncateList } from "../../core/text.js";
import { path, type KeycloakClient } from "./client.js";
import { deleteRealm } from "./realms.js";

/** A live realm that the stack owns. */
export interface OwnedRealm {
  readonly client: KeycloakClient;
  readonly realm: Resource;
  /** With the realm itself. */
  readonly contents: readonly Resource[];
  readonly loggedInTo: boolean;
}

/** Why its contents must go one by one, if they must. */
async function objection(
  { client, realm, contents, loggedInTo }: OwnedRealm,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (realm.id === "master") return "it is the master realm";
  if (loggedInTo) return "a provider logs in to it";
  if (!textOf(realm, "internalId")) return "the state doesn't record its id";
  const special = contents.find((it) => it.protect || it.retainOnDelete || hasDeleteHook(it));
  if (special) {
    return `${labelOf(special)} ${special.protect ? "is protected" : special.retainOnDelete ? "is retained" : "has a delete hook"}`;
  }
  if (!contents.some(({ type }) => type === "keycloak:index/user:User")) return undefined;
  const stores = `/${path(realm.id ?? "")}/components?type=org.keycloak.storage.UserStorageProvider`;
  const { body } = await client.admin("GET", stores, signal);
  if (!Array.isArray(body)) return "its user stores can't be listed";
  return body.length > 0 ? "deleting its users also deletes them from a federated store" : undefined;
}

export async function planRealmDeletes(
  stack: StackView,
  candidates: readonly OwnedRealm[],
  context: ProviderContext,
): Promise<ProviderPlan> {
  const objections = await Promise.all(candidates.map((candidate) => objection(candidate, context.signal)));
  const notes = candidates.flatMap(({ realm }, index) =>
    objections[index] ? [`realm ${realm.id} goes the plain way: ${objections[index]}`] : [],
  );
  const whole = candidates.filter((_, index) => !objections[index]);
  if (whole.length === 0) return { notes };

  const resources = resourcesOf(stack.state);
  const inside = new Set(whole.flatMap(({ contents }) => contents.map(({ urn }) => urn)));
  const above = withDependents(resources, inside);
  const names = `${whole.length === 1 ? "realm" : "realms"} ${truncateList(whole.map(({ realm }) => realm.id ?? ""))}`;
  return {
    notes,
    steps: [
      {
        kind: "container",
        title: `delete ${names} whole, with ${pluralize(inside.size - whole.length, "resource")}`,
        destroyFirst: resources
          .filter((it) => above.has(it.urn) && !inside.has(it.urn) && isManaged(it))
          .map(({ urn }) => urn),
        drops: [...inside],
        async run(step) {
          // One at a time: each changes the master realm's roles, and Keycloak fails when two do so at once.
          for (const { client, realm } of whole) {
            await deleteRealm(client, realm.id ?? "", textOf(realm, "internalId") ?? "", step);
          }
          await step.drop([...inside], `${names} deleted whole, and shown gone by id`);
        },
      },
    ],
  };
}
