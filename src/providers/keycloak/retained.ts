/** Finds the retained entries that Keycloak deletes anyway, with their realm or with the object that they belong to. */
import { textOf } from "../../core/state/properties.js";
import { isDeleted, type Resource } from "../../core/state/state.js";
import { entriesInRealm, isAdopted, isRealm, ownerIdsOf, realmOf, type ProviderResources } from "./entries.js";

/** `destroyed` are the providers of all stacks that go in this run, this one's included. Returns URNs. */
export function retainedButLost(
  { url, resources }: ProviderResources,
  destroyed: readonly ProviderResources[],
): string[] {
  const retained = resources.filter(({ retainOnDelete }) => retainOnDelete);
  return [...new Set(retained.map(realmOf))].flatMap((realm = "") => {
    const lost = lostIn(entriesInRealm(destroyed, url, realm));
    return retained.filter((it) => lost.has(it)).map(({ urn }) => urn);
  });
}

/** Those of one realm's entries whose objects won't exist afterwards. */
function lostIn(entries: readonly Resource[]): Set<Resource> {
  const lost = new Set(entries.filter((it) => isDeleted(it) && !isAdopted(it)));
  if ([...lost].some(isRealm)) return new Set(entries);
  // A set's iterator also visits what is added on the way, so this reaches a subgroup's subgroups too.
  const retained = entries.filter((it) => !lost.has(it));
  for (const owner of lost) {
    const ids = [owner.id, owner.type.endsWith(":Client") && textOf(owner, "serviceAccountUserId")];
    for (const entry of retained) if (ownerIdsOf(entry).some((id) => ids.includes(id))) lost.add(entry);
  }
  return lost;
}
