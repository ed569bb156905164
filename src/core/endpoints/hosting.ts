/** Who hosts whose endpoint, and the record that a destroy leaves of the endpoints that went with it. */
import { createHash } from "node:crypto";
import type { Edit } from "../state/edits.js";
import { indexBy } from "../collections/groups.js";
import { endpointsOf, isLive, servedBy, type InspectedStack, type HistoryEntry } from "../state/inspected-stack.js";
import type { Endpoint } from "../provider/provider.js";
import { isDeleted, isManaged, labelOf, resourcesOf, type Resource } from "../state/state.js";
import { normalizeAddress } from "./address.js";

const MESSAGE = "unwind destroy";

/** An address may come from a secret kubeconfig, and history is not encrypted. */
const fingerprint = (url: string): string =>
  createHash("sha256").update(normalizeAddress(url)).digest("hex").slice(0, 16);

/** The message of a stack's last destroy. Later runs take it as proof, so its format is versioned. */
export const destroyMessage = (ended: readonly string[]): string =>
  ended.length === 0 ? MESSAGE : `${MESSAGE}; ends/v1: ${[...new Set(ended.map(fingerprint))].join(" ")}`;

const records = (message: unknown, url: string): boolean =>
  typeof message === "string" &&
  message.startsWith(`${MESSAGE}; ends/v1: `) &&
  message.split(" ").includes(fingerprint(url));

export const recordsEndOf = (update: HistoryEntry | undefined, url: string): boolean =>
  update?.kind === "destroy" && update.result === "succeeded" && records(update.message, url);

const MARK = "unwind:destroying";
const isRoot = ({ type }: Resource): boolean => type === "pulumi:pulumi:Stack";

/** A host whose container we have dropped looks like one that never held anything, so the drop leaves the record too. */
export const recordEndedEndpoints =
  (ended: readonly string[]): Edit =>
  (state) => {
    const mark = (it: Resource): Resource => ({ ...it, outputs: { ...it.outputs, [MARK]: destroyMessage(ended) } });
    return ended.length > 0
      ? { ...state, resources: resourcesOf(state).map((it) => (isRoot(it) ? mark(it) : it)) }
      : state;
  };

/** Its destroy deletes something that may be this service, or has done so already. */
export const mayHold = ({ state }: InspectedStack, url: string): boolean =>
  resourcesOf(state).some((it) => isDeleted(it) || (isRoot(it) && records(it.outputs?.[MARK], url)));

/** What would outlive this member's destroy and may hold data. */
export const dataKeptBy = (member: InspectedStack): string[] => [
  ...member.facts.flatMap(({ facts }) => facts.keepsData ?? []),
  ...resourcesOf(member.state)
    .filter((resource) => isManaged(resource) && resource.retainOnDelete)
    .map((resource) => `${labelOf(resource)} (retainOnDelete)`),
];

export class Hosting {
  readonly ofComponent: (name: string) => InspectedStack[];
  /** The members whose state proves that their destroy ends the server at this address. */
  readonly #enders: (address: string) => InspectedStack[];
  readonly #leaningOn: (component: string) => InspectedStack[];

  constructor(members: readonly InspectedStack[]) {
    this.ofComponent = indexBy(members, ({ component }) => [component]);
    this.#enders = indexBy(members, (member) =>
      servedBy(member).flatMap(({ url, ends }) => (ends ? [normalizeAddress(url)] : [])),
    );
    this.#leaningOn = indexBy(members, ({ config }) => [config.hostedBy ?? [], config.dataIn ?? []].flat());
  }

  clusterOwners(url: string): InspectedStack[] {
    return this.#enders(normalizeAddress(url));
  }

  declaredHosts({ config }: InspectedStack): InspectedStack[] {
    return config.hostedBy === undefined ? [] : this.ofComponent(config.hostedBy);
  }

  /**
   * A `hostedBy` that names the stack's own cluster says nothing of a service that it also configures, which may be
   * anybody's. Only `dataIn` then claims that it goes too.
   */
  serviceHosts(member: InspectedStack): InspectedStack[] {
    const clusters = endpointsOf(member).filter(({ kind }) => kind === "cluster");
    const isCluster = (host: InspectedStack): boolean =>
      clusters.some(({ url }) => this.clusterOwners(url).includes(host));
    return this.declaredHosts(member).filter((host) => member.config.dataIn !== undefined || !isCluster(host));
  }

  /** The addresses that go with this member: clusters that it owns, and services whose server or data it holds. */
  addressesEndedBy(member: InspectedStack): string[] {
    const clusters = servedBy(member).flatMap(({ url, ends }) => (ends ? [url] : []));
    const keepsData = dataKeptBy(member).length > 0;
    const services = this.#leaningOn(member.component)
      .filter(({ config }) => !(keepsData && (config.dataIn ?? config.hostedBy) === member.component))
      .filter((other) => other.config.dataIn !== undefined || this.serviceHosts(other).includes(member))
      .flatMap(endpointsOf)
      .filter(({ kind, url }) => kind === "service" && mayHold(member, url));
    return [...clusters, ...services.map(({ url }) => url)];
  }

  /** Warns of a `hostedBy` that the host's state doesn't bear out. */
  hostedByWarnings(member: InspectedStack): string[] {
    const hosts = this.declaredHosts(member).filter(isLive);
    const unhosted = ({ kind, url }: Endpoint): boolean => kind === "cluster" && this.clusterOwners(url).length === 0;
    const endpoints = endpointsOf(member);
    // A stack that configures a service may well use the cluster under that service too.
    if (hosts.length === 0 || endpoints.some(({ kind }) => kind === "service")) return [];
    return endpoints
      .filter(unhosted)
      .map(
        ({ url }) =>
          `hostedBy names ${member.config.hostedBy}, but its destroy would not end the cluster at ${url}: it only ` +
          "relays a kubeconfig, or retains its cluster. Nothing outside this stack's own namespaces is drained.",
      );
  }
}
