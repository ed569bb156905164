/** The checks and steps for one stack that is destroyed. */
import { normalizeAddress } from "../../core/endpoints/address.js";
import type { Blocker } from "../../core/errors.js";
import type {
  DestroyContext,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { isDeleted, labelOf, type Resource } from "../../core/state/state.js";
import { pluralize } from "../../core/text.js";
import { keptStoreWarning } from "../shared/kept-store.js";
import { connect, reachSameServer, type Connection } from "./connections.js";
import { planRealmDeletes, type OwnedRealm } from "./delete-realms.js";
import { entriesInRealm, isRealm, ownedRealms, realmKey, resourcesByProvider } from "./entries.js";
import { ownLoginStep } from "./own-login.js";
import { countUsers, deleteFailed, realmStatus, type RealmStatus } from "./realms.js";
import { retainedButLost } from "./retained.js";

export async function prepare(
  stack: StackView,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  const others = destroy.otherStacks.map((it) => ({ ...it, providers: resourcesByProvider(it.state, stack.env) }));
  const findRealmId = (url: string, name: string): string | undefined => {
    const realm = others.flatMap(({ providers }) => entriesInRealm(providers, url, name)).find(isRealm);
    return realm && textOf(realm, "internalId");
  };
  const connections = (await connect(stack, context, findRealmId)).filter(
    ({ provider }) => !destroy.forgotten.has(provider.urn),
  );
  const destroyed = [...connections, ...others.flatMap(({ goes, providers }) => (goes === "never" ? [] : providers))];

  const blockers: Blocker[] = [];
  const notChecked: string[] = [];
  const warnings: string[] = [];
  const forgetSteps: ProviderStep[] = [];
  const liveRealms: OwnedRealm[] = [];
  for (const connection of connections) {
    const { url, realms } = connection;
    for (const [name, status] of realms) {
      blockers.push(...checkRealmIdentity(connection, name, status));
      if (status.is === "unknown") notChecked.push(`${realmKey(url, name)}: ${status.why}`);
      if (isGone(status)) forgetSteps.push(...forgetRealm(connection, name, findRealmId(url, name)));
    }
    for (const realm of ownedRealms(connection)) {
      const name = realm.id ?? "";
      const status = realms.get(name);
      if (isGone(status)) continue;
      const stillUsing = others.filter(
        ({ goes, providers }) => goes !== "earlier" && entriesInRealm(providers, url, name).some((it) => !isRealm(it)),
      );
      blockers.push(...checkDeletionProtection(realm), ...stillUsing.map((it) => foreignStack(it.name, url, name)));
      const store = realm.deletedWith ? undefined : destroy.keptStore(url);
      if (store) {
        const users = status?.is === "live" ? await countUsers(connection.client, name, context.signal) : undefined;
        const what = `realm ${name}, with ${users === undefined ? "all its users" : pluralize(users, "user")},`;
        warnings.push(keptStoreWarning(what, store));
      }
      // With `deletedWith`, Pulumi wouldn't delete the realm itself, so we don't either.
      if (status?.is === "live" && !realm.deletedWith) liveRealms.push(describeRealm(realm, connection, connections));
    }
  }

  const realmDeletes = destroy.fullOnly ? {} : await planRealmDeletes(stack, liveRealms, context);
  const loginSteps = connections.flatMap((connection) => {
    const { status, realms, url, client } = connection;
    if (status !== "alive" || realms.get(client.settings.realm)?.is !== "live") return [];
    const sameServer = connections.filter((other) => reachSameServer(connection, other));
    return ownLoginStep(stack, connection, entriesInRealm(sameServer, url, client.settings.realm)) ?? [];
  });
  return {
    ...realmDeletes,
    blockers,
    warnings,
    notChecked,
    deletedWithContainer: connections.flatMap((connection) => retainedButLost(connection, destroyed)),
    steps: [...forgetSteps, ...(realmDeletes.steps ?? []), ...loginSteps],
  };
}

/** The server doesn't have the realm that the state records. */
const isGone = (status: RealmStatus | undefined): boolean => status?.is === "gone" || status?.is === "replaced";

function describeRealm(realm: Resource, owner: Connection, connections: readonly Connection[]): OwnedRealm {
  const name = realm.id ?? "";
  const sameAddress = connections.filter(({ url }) => normalizeAddress(url) === normalizeAddress(owner.url));
  const sameServer = sameAddress.filter((other) => reachSameServer(owner, other));
  const otherRoutes = sameAddress.filter((other) => !sameServer.includes(other));
  return {
    client: owner.client,
    realm,
    contents: entriesInRealm(sameServer, owner.url, name),
    possibleContents: entriesInRealm(otherRoutes, owner.url, name).filter((it) => !isRealm(it)),
    isLoginRealm: sameAddress.some(({ client }) => client.settings.realm === name),
  };
}

/** Refuses if the realm was renamed, or if this may be another server than the one that the state was made on. */
function checkRealmIdentity({ url, client }: Connection, name: string, status: RealmStatus): Blocker[] {
  const object = realmKey(url, name);
  if (status.is === "renamed") {
    const cause = `it still exists, under the name ${status.name}`;
    return [{ code: "realm-renamed", object, cause, next: `Rename it back to ${name}, or delete it, and run again.` }];
  }
  const unproven = (cause: string, check: string): Blocker[] => {
    const next = `${check} --force unreachable forgets the stack's entries, and touches nothing there.`;
    return [{ code: "realm-unproven", object, cause, next, force: "unreachable" }];
  };
  if (status.is === "replaced") {
    const cause = `the realm of that name has the id ${status.id}, which is not the one that the state records`;
    return unproven(cause, "Check that this is the right Keycloak.");
  }
  if (status.is !== "gone" || !client.settings.ambient) return [];
  const cause = "there is no such realm, but the address comes from KEYCLOAK_URL and may be another server's";
  return unproven(cause, "Check KEYCLOAK_URL.");
}

/**
 * Drops the entries of a realm that someone has deleted already, or that a killed run deleted before it could update
 * the state. Retained entries are left to Pulumi, which drops them without a call.
 */
function forgetRealm(connection: Connection, name: string, idInOtherStack: string | undefined): ProviderStep[] {
  const { url, client } = connection;
  const contents = entriesInRealm([connection], url, name);
  const realm = contents.find(isRealm);
  const id = realm ? textOf(realm, "internalId") : idInOtherStack;
  const drops = contents.filter(isDeleted).map(({ urn }) => urn);
  if (drops.length === 0) return [];
  return [
    {
      kind: "forget",
      title: `drop ${pluralize(drops.length, "resource")}: realm ${name} is gone already`,
      drops,
      async run(step) {
        const status = await realmStatus(client, name, id, step.signal);
        if (!isGone(status)) throw deleteFailed(client, `realm ${name}`, "Keycloak no longer says that it is gone");
        const unproven = status.is === "replaced" || client.settings.ambient;
        await step.drop(drops, `${url} lists no realm with the id ${id}`, { unproven });
      },
    },
  ];
}

function checkDeletionProtection(realm: Resource): Blocker[] {
  if (String(realm.outputs?.terraformDeletionProtection) !== "true" || realm.deletedWith) return [];
  return [
    {
      code: "realm-protected",
      object: labelOf(realm),
      cause: `realm ${realm.id} has terraformDeletionProtection`,
      next: "Set terraformDeletionProtection to false in the program, run `pulumi up`, and then this command again.",
    },
  ];
}

const foreignStack = (stack: string, url: string, realm: string): Blocker => ({
  code: "foreign-stack",
  object: stack,
  cause: `it has resources in ${realmKey(url, realm)}, and isn't destroyed before that realm`,
  next: "Destroy it first, or let it depend on this component. --force foreign goes on regardless.",
  force: "foreign",
});
