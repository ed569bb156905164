import type { Blocker } from "../../core/errors.js";
import { textOf } from "../../core/state/properties.js";
import type {
  DestroyContext,
  ProviderPlan,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { pluralize } from "../../core/text.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { planRealmDeletes, type OwnedRealm } from "./delete-realms.js";
import {
  isRealm,
  ownedRealms,
  realmKey,
  resourcesByProvider,
  entriesInRealm,
  type ProviderResources,
} from "./entries.js";
import { connect, type Connection } from "./inspect.js";
import { ownLoginStep } from "./own-login.js";
import { deleteFailed, realmStatus, type RealmStatus } from "./realms.js";

export async function prepare(
  stack: StackView,
  outlook: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  const others = outlook.otherStacks.map((other) => ({ ...other, sites: resourcesByProvider(other.state, stack.env) }));
  const idOf = (url: string, name: string): string | undefined => {
    const realm = others.flatMap(({ sites }) => entriesInRealm(sites, url, name)).find(isRealm);
    return realm && textOf(realm, "internalId");
  };
  const sites = (await connect(stack, context, idOf)).filter(({ provider }) => !outlook.forgotten.has(provider.urn));

  const blockers: Blocker[] = [];
  const notChecked: string[] = [];
  const steps: ProviderStep[] = [];
  const candidates: OwnedRealm[] = [];
  const doomed: string[] = [];
  for (const site of sites) {
    for (const [name, standing] of site.realms) {
      const doubt = doubtAbout(site, name, standing);
      if (doubt) blockers.push(doubt);
      if (standing.is === "unknown") notChecked.push(`${realmKey(site.url, name)}: ${standing.why}`);
      if (standing.is === "gone" || standing.is === "namesake")
        steps.push(forgetStep(site, name, idOf(site.url, name)));
    }
    for (const realm of ownedRealms(site)) {
      const name = realm.id ?? "";
      const is = site.realms.get(name)?.is ?? "unknown";
      if (is === "gone" || is === "namesake") continue;
      const contents = entriesInRealm(sites, site.url, name);
      const tenants = others.filter(
        ({ goes, sites }) => goes !== "earlier" && entriesInRealm(sites, site.url, name).some((it) => !isRealm(it)),
      );
      blockers.push(...deletionProtection(realm), ...tenants.map((tenant) => foreignTenant(site, name, tenant.name)));
      doomed.push(...contents.filter(({ retainOnDelete }) => retainOnDelete).map(({ urn }) => urn));
      const loggedInTo = sites.some(
        ({ url, client }) => normalizeAddress(url) === normalizeAddress(site.url) && client.settings.realm === name,
      );
      if (is === "live") candidates.push({ client: site.client, realm, contents, loggedInTo });
    }
  }

  const containers = outlook.fullOnly ? {} : await planRealmDeletes(stack, candidates, context);
  const isOurs = ({ status, realms, client }: Connection): boolean =>
    status === "alive" && realms.get(client.settings.realm)?.is === "live";
  const logins = sites.filter(isOurs).flatMap((site) => ownLoginStep(stack, site, site.client) ?? []);
  return {
    ...containers,
    blockers,
    notChecked,
    deletedWithContainer: doomed,
    steps: [...steps, ...(containers.steps ?? []), ...logins],
  };
}

function doubtAbout({ url, client }: Connection, name: string, standing: RealmStatus): Blocker | undefined {
  const object = realmKey(url, name);
  if (standing.is === "renamed") {
    const cause = `it lives on under the name ${standing.name}`;
    return { code: "realm-renamed", object, cause, next: `Rename it back to ${name}, or delete it, and run again.` };
  }
  const forgets = "--force unreachable forgets the stack's entries, and touches nothing there.";
  if (standing.is === "namesake") {
    const cause = `the realm of that name has the id ${standing.id}, which is not the one that the state records`;
    return {
      code: "realm-unproven",
      object,
      cause,
      next: `Check that this is the right Keycloak. ${forgets}`,
      force: "unreachable",
    };
  }
  if (standing.is !== "gone" || !client.settings.ambient) return undefined;
  const cause = "there is no such realm, but the address comes from KEYCLOAK_URL and may be another server's";
  return { code: "realm-unproven", object, cause, next: `Check KEYCLOAK_URL. ${forgets}`, force: "unreachable" };
}

/** For a realm that someone has deleted already, or a run that was killed before it could say so in the state. */
function forgetStep(
  { resources, url, client, provider }: Connection,
  name: string,
  otherId: string | undefined,
): ProviderStep {
  const contents = entriesInRealm([{ resources, url, provider }], url, name);
  const realm = contents.find(isRealm);
  const id = realm ? textOf(realm, "internalId") : otherId;
  const drops = contents.map(({ urn }) => urn);
  return {
    kind: "forget",
    title: `drop ${pluralize(drops.length, "resource")}: realm ${name} is gone already`,
    drops,
    async run(step) {
      const { is } = await realmStatus(client, name, id, step.signal);
      if (is !== "gone" && is !== "namesake") throw deleteFailed(client, `realm ${name}`, "it is no longer shown gone");
      await step.drop(drops, `${url} lists no realm with the id ${id}`, {
        unproven: is === "namesake" || client.settings.ambient,
      });
    },
  };
}

function deletionProtection(realm: Resource): Blocker[] {
  if (String(realm.outputs?.terraformDeletionProtection) !== "true") return [];
  const next = "Set terraformDeletionProtection to false in the program, run `pulumi up`, and then this command again.";
  return [
    {
      code: "realm-protected",
      object: labelOf(realm),
      cause: `realm ${realm.id} has terraformDeletionProtection`,
      next,
    },
  ];
}

const foreignTenant = ({ url }: ProviderResources, realm: string, stack: string): Blocker => ({
  code: "foreign-stack",
  object: stack,
  cause: `it has resources in ${realmKey(url, realm)}, and doesn't go before that realm`,
  next: "Destroy it first, or let it depend on this component. --force foreign goes on regardless.",
  force: "foreign",
});
