/** What to say of a `hostedBy` whose component isn't shown to end the cluster. Such a cluster is not drained as a whole. */
import type { Findings } from "../provider/provider.js";
import { endpointsOf, isLive, servedBy, type InspectedStack } from "../state/inspected-stack.js";
import { isDeleted, providerOf, resourcesOf } from "../state/state.js";
import { truncateList } from "../text.js";
import { normalizeAddress } from "./address.js";
import type { Hosting } from "./hosting.js";

/** The addresses of the clusters that this stack uses, and that no state shows to end. */
function unownedClusters(stack: InspectedStack, hosting: Hosting): string[] {
  const endpoints = endpointsOf(stack);
  // A stack that configures a service may well use the cluster under that service too.
  if (endpoints.some(({ kind }) => kind === "service")) return [];
  return endpoints.flatMap(({ kind, url }) =>
    kind === "cluster" && hosting.clusterOwners(url).length === 0 ? url : [],
  );
}

const isSame = (one: string, other: string): boolean => normalizeAddress(one) === normalizeAddress(other);

const keepsCluster = (host: InspectedStack, url: string): boolean => servedBy(host).some((it) => isSame(it.url, url));

/** Any resource outside the cluster might be the cluster: a command, a dynamic resource, or a kind that we don't know. */
function mayEndCluster(host: InspectedStack, url: string): boolean {
  if (keepsCluster(host, url)) return false;
  const inside = endpointsOf(host).flatMap((it) => (isSame(it.url, url) ? it.providers : []));
  return (
    host.unreadable || resourcesOf(host.state).some((it) => isDeleted(it) && !inside.includes(providerOf(it) ?? ""))
  );
}

/**
 * A host that certainly leaves the cluster gives a warning in each stack that names it. Where we can't tell, the host
 * says so, once for all those stacks.
 */
export function checkDeclaredHosts(
  stack: InspectedStack,
  stacks: readonly InspectedStack[],
  hosting: Hosting,
): Findings {
  const hosts = hosting.declaredHosts(stack).filter(isLive);
  const warnings = unownedClusters(stack, hosting)
    .filter((url) => hosts.length > 0 && !hosts.some((host) => mayEndCluster(host, url)))
    .map((url) => {
      const why = hosts.some((host) => keepsCluster(host, url))
        ? "retains or only reads it"
        : "only relays a kubeconfig";
      return (
        `hostedBy names ${stack.config.hostedBy}, but its destroy would not end the cluster at ${url}: it ${why}. ` +
        "Nothing outside this stack's own namespaces is drained."
      );
    });

  const speaksFor = (url: string): boolean =>
    hosting.ofComponent(stack.component).find((host) => mayEndCluster(host, url)) === stack;
  const hosted = stacks.filter((it) => hosting.declaredHosts(it).includes(stack));
  const doubtful = [...new Set(hosted.flatMap((it) => unownedClusters(it, hosting)))].filter(speaksFor);
  const doubt =
    `whether destroying ${stack.component} ends the cluster at ${truncateList(doubtful)}: no cluster of a kind that ` +
    "unwind knows has that address. So only the stacks' own namespaces are drained, and leaks aren't looked for";
  return { warnings, notChecked: doubtful.length > 0 ? [doubt] : [] };
}
