/**
 * Which stack hosts which endpoint. For a cluster, the states show it. For a service there are two kinds of knowledge:
 *
 * - A host is *inferred* where a stack exposes the service's address. That orders the stacks, and allows nothing else.
 * - A host is *declared* by `hostedBy`. Only that allows forgetting.
 *
 * The local end of a tunnel may lead anywhere, so such an address identifies no host, and is never recorded as ended.
 */
import { indexBy } from "../collections/groups.js";
import type { Endpoint, ExposedAddress } from "../provider/provider.js";
import { endpointsOf, servedBy, type InspectedStack } from "../state/inspected-stack.js";
import { isRetained, labelOf, resourcesOf } from "../state/state.js";
import { isLoopback, normalizeAddress, normalizeHost, parseAddress } from "./address.js";
import { hasBegunToEnd, mayHold } from "./ends-record.js";

/** What would outlive this stack's destroy, and may hold data. */
export const dataKeptBy = (stack: InspectedStack): string[] => [
  ...stack.facts.flatMap(({ facts }) => facts.keepsData ?? []),
  ...resourcesOf(stack.state)
    .filter(isRetained)
    .map((resource) => `${labelOf(resource)} (retainOnDelete)`),
];

const ownedClusters = (stack: InspectedStack): string[] =>
  servedBy(stack).flatMap(({ url, ends }) => (ends ? [url] : []));

export const urlsOf = ({ url, otherUrls = [] }: Endpoint): string[] => [url, ...otherUrls];

/** An address, with the stack that exposes it. */
export interface Exposure extends ExposedAddress {
  readonly stack: InspectedStack;
}

const prefixOf = ({ path = "" }: ExposedAddress): string => path.replace(/\/*$/, "/");

export class Hosting {
  readonly ofComponent: (name: string) => InspectedStack[];
  readonly #ownersAt: (address: string) => InspectedStack[];
  readonly #exposedAt: (host: string) => Exposure[];
  /** The stacks whose `hostedBy` or `dataIn` names a component. */
  readonly #hostedBy: (component: string) => InspectedStack[];
  readonly #tunnelPorts: ReadonlySet<number | undefined>;

  constructor(stacks: readonly InspectedStack[]) {
    const exposures = stacks.flatMap((stack) => (stack.exposes ?? []).map((it) => ({ ...it, stack })));
    this.ofComponent = indexBy(stacks, ({ component }) => [component]);
    this.#ownersAt = indexBy(stacks, (stack) => ownedClusters(stack).map(normalizeAddress));
    this.#exposedAt = indexBy(exposures, ({ host }) => [normalizeHost(host)]);
    this.#hostedBy = indexBy(stacks, ({ config }) => [config.hostedBy ?? [], config.dataIn ?? []].flat());
    this.#tunnelPorts = new Set(stacks.flatMap(({ tunnelPorts }) => tunnelPorts));
  }

  /** A port belongs to one tunnel at a time, so it doesn't matter which component opened it. */
  isTunnel(url: string): boolean {
    const address = this.#tunnelPorts.size > 0 ? parseAddress(url) : undefined;
    return address !== undefined && isLoopback(address.host) && this.#tunnelPorts.has(address.port);
  }

  /** The stacks whose state proves that their destroy ends the server at this address. */
  clusterOwners(url: string): InspectedStack[] {
    return this.isTunnel(url) ? [] : this.#ownersAt(normalizeAddress(url));
  }

  /** All that a request to this address passes or reaches, the longest path first. */
  exposuresOf(url: string): Exposure[] {
    const address = this.isTunnel(url) ? undefined : parseAddress(url);
    if (!address) return [];
    const matches = (it: Exposure): boolean =>
      (!it.ports || it.ports.includes(address.port ?? NaN)) && `${address.path}/`.startsWith(prefixOf(it));
    return this.#exposedAt(address.host)
      .filter(matches)
      .sort((a, b) => prefixOf(b).length - prefixOf(a).length);
  }

  /** The stacks that expose every address of the service. Where several share a host name, the longest path wins. */
  inferredHosts(endpoint: Endpoint): InspectedStack[] {
    const [first = [], ...others] = urlsOf(endpoint).map((url) => {
      const all = this.exposuresOf(url);
      return all.filter((it) => all[0] && prefixOf(it) === prefixOf(all[0])).map(({ stack }) => stack);
    });
    return [...new Set(first)].filter((stack) => others.every((stacks) => stacks.includes(stack)));
  }

  declaredHosts({ config }: InspectedStack): InspectedStack[] {
    return config.hostedBy === undefined ? [] : this.ofComponent(config.hostedBy);
  }

  /** The declared hosts that speak for this service of the stack. */
  serviceHosts(stack: InspectedStack, endpoint: Endpoint): InspectedStack[] {
    const declared = this.declaredHosts(stack);
    if (endpoint.hostMustExpose) {
      const inferred = this.inferredHosts(endpoint);
      return declared.filter((host) => inferred.includes(host) || hasBegunToEnd(host, endpoint.url));
    }
    // A stack may use a cluster and also configure a service that runs somewhere else. So a `hostedBy` that names the
    // stack's own cluster says nothing of the service, unless the stack has a `dataIn` too.
    const clusters = endpointsOf(stack).filter(({ kind }) => kind === "cluster");
    const ownsCluster = (host: InspectedStack): boolean =>
      clusters.some(({ url }) => this.clusterOwners(url).includes(host));
    return declared.filter((host) => stack.config.dataIn !== undefined || !ownsCluster(host));
  }

  /** The addresses that go with this stack: clusters that it owns, and services whose server or data it holds. */
  addressesEndedBy(stack: InspectedStack): string[] {
    const keepsData = dataKeptBy(stack).length > 0;
    const ends = (user: InspectedStack, endpoint: Endpoint): boolean => {
      const { dataIn, hostedBy } = user.config;
      const hosts = this.serviceHosts(user, endpoint);
      if (endpoint.kind !== "service" || !mayHold(stack, endpoint.url)) return false;
      if (!endpoint.hostMustExpose) {
        return (
          !(keepsData && (dataIn ?? hostedBy) === stack.component) && (dataIn !== undefined || hosts.includes(stack))
        );
      }
      return !keepsData && (hostedBy === stack.component ? hosts.includes(stack) : hosts.length > 0);
    };
    const services = this.#hostedBy(stack.component).flatMap((user) =>
      endpointsOf(user).filter((it) => ends(user, it)),
    );
    return [...ownedClusters(stack), ...services.map(({ url }) => url)].filter((url) => !this.isTunnel(url));
  }
}
