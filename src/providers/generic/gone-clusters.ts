/**
 * Judges what a cluster's own provider says of it. "Not found" is no proof by itself, since another account's token gets
 * that answer too. It counts if the cluster's id names its account, or if the provider still finds a witness: another of
 * its resources, which only that account can see.
 *
 * For example, a GKE cluster's id is `projects/shop/locations/…`, so it needs no witness. A DigitalOcean cluster's id is
 * a bare UUID, so the stack's VPC is read too.
 */
import type { HostEvidence } from "../../core/provider/provider.js";
import { withDependents } from "../../core/state/dependencies.js";
import { duplicateUrns, isManaged, labelOf, resourcesOf, type Resource, type State } from "../../core/state/state.js";

const NAMES_ACCOUNT = /(^|\/)(projects|subscriptions)\/[^/]+\//i;
/** An id that the cloud gave out. A name, such as a tag's, may exist in another account too. */
const GENERATED_ID = /^(\d+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})$/i;
const MAX_WITNESSES = 5;

const namesAccount = ({ id = "" }: Resource): boolean => NAMES_ACCOUNT.test(id);

/** Whether a refresh asks the provider about it, and about nothing else under the same URN. */
function isReadable(resource: Resource & { readonly pendingReplacement?: boolean }, duplicates: Set<string>): boolean {
  return !resource.pendingReplacement && !duplicates.has(resource.urn);
}

/** The resources to read beside the cluster. What depends on the cluster has probably gone with it, so it comes last. */
export function witnessesOf(cluster: Resource, state: State): Resource[] {
  if (namesAccount(cluster)) return [];
  const resources = resourcesOf(state);
  const duplicates = duplicateUrns(resources);
  const dependents = withDependents(resources, [cluster.urn]);
  return resources
    .filter((it) => it !== cluster && it.provider === cluster.provider && isManaged(it))
    .filter((it) => GENERATED_ID.test(it.id ?? "") && isReadable(it, duplicates))
    .sort((a, b) => Number(dependents.has(a.urn)) - Number(dependents.has(b.urn)))
    .slice(0, MAX_WITNESSES);
}

/** `exists` is the refresh preview's answer for the cluster and its witnesses, by URN. */
export function judgeCluster(cluster: Resource, state: State, exists: ReadonlyMap<string, boolean>): HostEvidence {
  const label = labelOf(cluster);
  if (!isReadable(cluster, duplicateUrns(resourcesOf(state))) || !exists.has(cluster.urn)) {
    return { status: "unknown", evidence: `a refresh preview gives no answer for ${label} alone` };
  }
  const asked = `the provider of ${label}, asked by a refresh preview,`;
  if (exists.get(cluster.urn)) return { status: "exists", evidence: `${asked} still finds it` };
  if (namesAccount(cluster)) return { status: "gone", evidence: `${asked} says that ${cluster.id} is gone` };
  const witness = witnessesOf(cluster, state).find(({ urn }) => exists.get(urn));
  return witness
    ? { status: "gone", evidence: `${asked} says that it is gone, and still finds ${labelOf(witness)}` }
    : {
        status: "unknown",
        evidence: `${asked} doesn't find it, but nothing shows that its credentials are those of the cluster's account`,
      };
}
