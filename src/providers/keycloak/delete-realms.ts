/**
 * Deletes each of a stack's realms with one call, where that has the same result as Pulumi deleting its contents.
 *
 * 1. Pulumi destroys all outside the realms that depends on something in them.
 * 2. The realms are deleted one after the other, those that depend on others first.
 * 3. Their entries are dropped from the state.
 *
 * For example, realm `shop` has an identity provider that depends on a client of realm `staff`, so `shop` goes first.
 * If a role of `staff` also depends on a role of `shop`, neither order is right, so Pulumi destroys one of the two
 * dependents in step 1.
 */
import type { ProviderContext, ProviderPlan, StackView } from "../../core/provider/provider.js";
import { withDependents } from "../../core/state/dependencies.js";
import { textOf } from "../../core/state/properties.js";
import { hasDeleteHook, labelOf, needsPulumi, resourcesOf, type Resource } from "../../core/state/state.js";
import { pluralize, truncateList } from "../../core/text.js";
import type { KeycloakClient } from "./client.js";
import { isUser } from "./entries.js";
import { deleteRealm, hasUserFederation } from "./realms.js";

/** A live realm that the stack owns. */
export interface OwnedRealm {
  readonly client: KeycloakClient;
  readonly realm: Resource;
  /** The stack's entries in it, its own included. */
  readonly contents: readonly Resource[];
  /** Entries in a realm of this name and address whose providers may reach another server. Pulumi deletes these. */
  readonly possibleContents: readonly Resource[];
  /** One of the stack's providers logs in to it. */
  readonly isLoginRealm: boolean;
}

const urnsOf = (resources: readonly Resource[]): string[] => resources.map(({ urn }) => urn);

/** Why one call wouldn't have the same result, if it wouldn't. */
async function reasonToLeaveToPulumi(
  { client, realm, contents, isLoginRealm }: OwnedRealm,
  resources: readonly Resource[],
  signal: AbortSignal,
): Promise<string | undefined> {
  if (realm.id === "master") return "it is the master realm";
  if (isLoginRealm) return "a provider logs in to it";
  if (!textOf(realm, "internalId")) return "the state doesn't record its id";
  const special = contents.find((it) => it.protect || it.retainOnDelete || hasDeleteHook(it));
  if (special) {
    return `${labelOf(special)} ${special.protect ? "is protected" : special.retainOnDelete ? "is retained" : "has a delete hook"}`;
  }
  // Pulumi skips a `deletedWith` resource only if it deletes the other one in the same run.
  const inside = new Set(urnsOf(contents));
  const linked = resources.find(({ urn, deletedWith }) => deletedWith && inside.has(urn) !== inside.has(deletedWith));
  if (linked) return `the deletedWith option of ${labelOf(linked)} crosses the realm's boundary`;
  if (!contents.some(isUser)) return undefined;
  const federated = await hasUserFederation(client, realm.id ?? "", signal);
  if (federated === undefined) return "its user federation providers can't be listed";
  return federated ? "deleting its users also deletes them from a federated store" : undefined;
}

/** The order of the realms, and what Pulumi must destroy first so that nothing outlives what it depends on. */
export function orderRealms<T extends Pick<OwnedRealm, "contents" | "possibleContents">>(
  realms: readonly T[],
  resources: readonly Resource[],
): { ordered: T[]; destroyFirst: string[] } {
  const inAnyRealm = new Set(realms.flatMap(({ contents }) => urnsOf(contents)));
  const measured = realms.map((realm) => {
    const own = new Set(urnsOf(realm.contents));
    const dependents = [...withDependents(resources, own)].filter((urn) => !own.has(urn));
    return { realm, own, dependents, inOtherRealms: dependents.filter((urn) => inAnyRealm.has(urn)).length };
  });
  measured.sort((a, b) => a.inOtherRealms - b.inOtherRealms);

  const deleted = new Set<string>();
  const inTheWay = new Set<string>();
  for (const { realm, own, dependents } of measured) {
    for (const urn of [...dependents, ...urnsOf(realm.possibleContents)]) if (!deleted.has(urn)) inTheWay.add(urn);
    own.forEach((urn) => deleted.add(urn));
  }
  return {
    ordered: measured.map(({ realm }) => realm),
    destroyFirst: urnsOf(resources.filter((it) => inTheWay.has(it.urn) && needsPulumi(it))),
  };
}

export async function planRealmDeletes(
  stack: StackView,
  realms: readonly OwnedRealm[],
  context: ProviderContext,
): Promise<ProviderPlan> {
  const resources = resourcesOf(stack.state);
  const reasons = await Promise.all(realms.map((realm) => reasonToLeaveToPulumi(realm, resources, context.signal)));
  const notes = realms.flatMap(({ realm }, index) =>
    reasons[index] ? [`realm ${realm.id} is deleted by Pulumi, one resource at a time: ${reasons[index]}`] : [],
  );
  const direct = realms.filter((_, index) => !reasons[index]);
  if (direct.length === 0) return { notes };

  const { ordered, destroyFirst } = orderRealms(direct, resources);
  const drops = [...new Set(ordered.flatMap(({ contents }) => urnsOf(contents)))];
  const names = `${ordered.length === 1 ? "realm" : "realms"} ${truncateList(ordered.map(({ realm }) => realm.id ?? ""))}`;
  return {
    notes,
    steps: [
      {
        kind: "container",
        title: `delete ${names} whole, with ${pluralize(drops.length - ordered.length, "resource")}`,
        destroyFirst,
        deletes: ordered.map(({ realm }) => realm.urn),
        drops,
        async run(step) {
          // One at a time: each changes the master realm's roles, and Keycloak fails when two do so at once.
          for (const { client, realm } of ordered) {
            await deleteRealm(client, realm.id ?? "", textOf(realm, "internalId") ?? "", step);
          }
          await step.drop(drops, `${names} deleted whole; Keycloak no longer lists the recorded id`);
        },
      },
    ],
  };
}
