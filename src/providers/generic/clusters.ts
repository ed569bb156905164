/** Clusters of clouds that have no provider of their own here: enough to know that a stack hosts another. */
import type { Facts } from "../../core/provider/provider.js";
import { labelOf, resourcesOf, type Resource, type State } from "../../core/state/state.js";
import { isReallyDeleted } from "../shared/really-deleted.js";

/** The outputs that hold each kind of cluster's API address. */
const ADDRESSES = new Map([
  ["gcp:container/cluster:Cluster", ["endpoint"]],
  ["google-native:container/v1:Cluster", ["endpoint"]],
  ["azure-native:containerservice:ManagedCluster", ["fqdn", "privateFQDN"]],
  ["azure:containerservice/kubernetesCluster:KubernetesCluster", ["fqdn", "privateFqdn"]],
  ["digitalocean:index/kubernetesCluster:KubernetesCluster", ["endpoint"]],
  ["linode:index/lkeCluster:LkeCluster", ["apiEndpoints"]],
  ["civo:index/kubernetesCluster:KubernetesCluster", ["apiEndpoint"]],
]);

export const clustersIn = (state: State): Resource[] => resourcesOf(state).filter(({ type }) => ADDRESSES.has(type));

export const addressesOf = (cluster: Resource): string[] =>
  (ADDRESSES.get(cluster.type) ?? [])
    .flatMap((key) => cluster.outputs?.[key])
    .filter((url): url is string => typeof url === "string" && url !== "");

export function inspectClusters(state: State): Facts {
  const clusters = clustersIn(state);
  const serves = clusters.flatMap((cluster) =>
    addressesOf(cluster).map((url) => ({ url, ends: isReallyDeleted(cluster) })),
  );
  const notChecked = clusters
    .filter(isReallyDeleted)
    .map(
      (cluster) => `leaks of ${labelOf(cluster)}: its cloud isn't searched for load balancers, volumes and instances`,
    );
  return { serves, notChecked };
}
