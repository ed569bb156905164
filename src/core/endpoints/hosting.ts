/** Which stack hosts which endpoint: by what the states show for a cluster, and by `hostedBy` and `dataIn` for a service. */
import { indexBy } from "../collections/groups.js";
import { endpointsOf, servedBy, type InspectedStack } from "../state/inspected-stack.js";
import { isRetained, labelOf, resourcesOf } from "../state/state.js";
import { normalizeAddress } from "./address.js";
import { mayHold } from "./ends-record.js";

/** What would outlive this stack's destroy, and may hold data. */
export const dataKeptBy = (stack: InspectedStack): string[] => [
  ...stack.facts.flatMap(({ facts }) => facts.keepsData ?? []),
  ...resourcesOf(stack.state)
    .filter(isRetained)
    .map((resource) => `${labelOf(resource)} (retainOnDelete)`),
];

const ownedClusters = (stack: InspectedStack): string[] =>
  servedBy(stack).flatMap(({ url, ends }) => (ends ? [url] : []));

export class Hosting {
  readonly ofComponent: (name: string) => InspectedStack[];
  readonly #ownersAt: (address: string) => InspectedStack[];
  /** The stacks whose `hostedBy` or `dataIn` names a component. */
  readonly #hostedBy: (component: string) => InspectedStack[];

  constructor(stacks: readonly InspectedStack[]) {
    this.ofComponent = indexBy(stacks, ({ component }) => [component]);
    this.#ownersAt = indexBy(stacks, (stack) => ownedClusters(stack).map(normalizeAddress));
    this.#hostedBy = indexBy(stacks, ({ config }) => [config.hostedBy ?? [], config.dataIn ?? []].flat());
  }

  /** The stacks whose state proves that their destroy ends the server at this address. */
  clusterOwners(url: string): InspectedStack[] {
    return this.#ownersAt(normalizeAddress(url));
  }

  declaredHosts({ config }: InspectedStack): InspectedStack[] {
    return config.hostedBy === undefined ? [] : this.ofComponent(config.hostedBy);
  }

  /**
   * A stack may use a cluster and also configure a service that runs somewhere else. So a `hostedBy` that names the
   * stack's own cluster says nothing of the service, unless the stack has a `dataIn` too.
   */
  serviceHosts(stack: InspectedStack): InspectedStack[] {
    const clusters = endpointsOf(stack).filter(({ kind }) => kind === "cluster");
    const ownsCluster = (host: InspectedStack): boolean =>
      clusters.some(({ url }) => this.clusterOwners(url).includes(host));
    return this.declaredHosts(stack).filter((host) => stack.config.dataIn !== undefined || !ownsCluster(host));
  }

  /** The addresses that go with this stack: clusters that it owns, and services whose server or data it holds. */
  addressesEndedBy(stack: InspectedStack): string[] {
    const keepsData = dataKeptBy(stack).length > 0;
    const services = this.#hostedBy(stack.component)
      .filter(({ config }) => !(keepsData && (config.dataIn ?? config.hostedBy) === stack.component))
      .filter((other) => other.config.dataIn !== undefined || this.serviceHosts(other).includes(stack))
      .flatMap(endpointsOf)
      .filter(({ kind, url }) => kind === "service" && mayHold(stack, url));
    return [...ownedClusters(stack), ...services.map(({ url }) => url)];
  }
}
