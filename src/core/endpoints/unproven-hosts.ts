import type { Endpoint } from "../provider/provider.js";
import { endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import type { Hosting } from "./hosting.js";

/** Warns of a `hostedBy` that the host's state doesn't bear out. */
export function hostedByWarnings(stack: InspectedStack, hosting: Hosting): string[] {
  const hosts = hosting.declaredHosts(stack).filter(isLive);
  const hasNoOwner = ({ kind, url }: Endpoint): boolean =>
    kind === "cluster" && hosting.clusterOwners(url).length === 0;
  const endpoints = endpointsOf(stack);
  // A stack that configures a service may well use the cluster under that service too.
  if (hosts.length === 0 || endpoints.some(({ kind }) => kind === "service")) return [];
  return endpoints
    .filter(hasNoOwner)
    .map(
      ({ url }) =>
        `hostedBy names ${stack.config.hostedBy}, but its destroy would not end the cluster at ${url}: it only ` +
        "relays a kubeconfig, or retains its cluster. Nothing outside this stack's own namespaces is drained.",
    );
}
