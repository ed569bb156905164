/**
 * Decides whether the entries behind an API that doesn't answer may be forgotten. Silence alone proves nothing.
 *
 * A cluster's objects may be forgotten if:
 * 1. the cloud says that the cluster is gone; or
 * 2. no state holds the cluster, and a host's history records that our destroy ended it.
 *
 * A service's entries, such as Keycloak's, may be forgotten if its data doesn't stay, and each component that holds its
 * server or its data:
 * 1. is gone already, by the same two kinds of proof; or
 * 2. is destroyed in this run. The forgetting then waits until it has been.
 *
 * For a service with `hostMustExpose`, such as PostgreSQL, the declared host must also expose its address.
 *
 * A record in a history counts only for entries that are older than it. All else is refused, unless forced.
 *
 * For example, `keycloak` has `hostedBy: apps`, and its URL is dead. If `apps` goes in this run and retains no volume,
 * `apps` is destroyed first and the realm is then forgotten. With `--except apps`, the run is refused.
 */
import type { Blocker } from "../errors.js";
import type { Endpoint, HostEvidence } from "../provider/provider.js";
import { endpointsOf, isLive, type HistoryEntry, type InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import { duplicateUrns, providerOf, resourcesOf } from "../state/state.js";
import { truncateList } from "../text.js";
import { mayHold, recordsEndOf } from "./ends-record.js";
import { dataKeptBy, type Hosting } from "./hosting.js";

export interface HostProof {
  /** What a cloud says of a dead endpoint's host. */
  readonly cloud: ReadonlyMap<Endpoint, HostEvidence>;
  /** The newest history entry of each stack whose state is empty. */
  readonly history: ReadonlyMap<InspectedStack, HistoryEntry>;
}

export interface ForgetDecision {
  readonly endpoint: Endpoint;
  /** Stacks that must have been destroyed before the forgetting. */
  readonly after: readonly InspectedStack[];
  /** Why the entries may be forgotten. */
  readonly evidence: string;
  /** Present where only `--force unreachable` allows it. */
  readonly refusal?: Blocker;
}

export interface DeadEndpointInput extends HostProof {
  readonly hosting: Hosting;
  /** Whether the stack is live, and is destroyed in this run. */
  readonly goes: (stack: InspectedStack) => boolean;
}

/** The endpoint to decide on, and the stack that uses it. */
interface DeadEndpoint {
  readonly stack: InspectedStack;
  readonly endpoint: Endpoint;
}

export function decideDeadEndpoint(
  stack: InspectedStack,
  endpoint: Endpoint,
  input: DeadEndpointInput,
): ForgetDecision {
  const duplicates = duplicateUrns(resourcesOf(stack.state));
  const replaced = endpoint.providers.find((urn) => duplicates.has(urn));
  if (!replaced) return (endpoint.kind === "cluster" ? decideCluster : decideService)({ stack, endpoint }, input);
  const cause = `it doesn't answer, and the state holds an old and a new ${replaced}, whose resources can't be told apart here`;
  const next =
    "Drop the one that is dead with `pulumi state delete --target-dependents URN`, which asks which; then run again.";
  return {
    endpoint,
    after: [],
    evidence: "",
    refusal: { code: "provider-replaced", object: endpoint.url, cause, next },
  };
}

function decideCluster(dead: DeadEndpoint, input: DeadEndpointInput): ForgetDecision {
  const { stack, endpoint } = dead;
  const answer = input.cloud.get(endpoint);
  if (answer?.status === "gone") return { endpoint, after: [], evidence: answer.evidence };

  const owners = input.hosting.clusterOwners(endpoint.url);
  if (answer?.status === "exists" || owners.length > 0) {
    const exists =
      answer?.status === "exists"
        ? answer.evidence
        : `the state of ${ids(owners)} still holds its cluster${answer ? ` (${answer.evidence})` : ""}`;
    const after = owners.filter((host) => host !== stack && input.goes(host));
    return refuse(dead, after, "cluster-unreachable", `${exists}, so load balancers and volumes would leak`);
  }

  const proof = [...input.history].find(([, entry]) => provesGone(entry, dead, input));
  if (proof) return { endpoint, after: [], evidence: wentWith(...proof) };
  return refuseUnproven(dead, input.hosting.declaredHosts(stack), input);
}

function decideService(dead: DeadEndpoint, input: DeadEndpointInput): ForgetDecision {
  const { stack, endpoint } = dead;
  const { dataIn } = stack.config;
  const declared = input.hosting.declaredHosts(stack);
  // An empty stack exposes nothing, but its history lists an address only if it did.
  const emptied = endpoint.hostMustExpose ? declared.filter((host) => !isLive(host)) : [];
  const hosts = [...input.hosting.serviceHosts(stack, endpoint), ...emptied];
  if (endpoint.hostMustExpose && hosts.length === 0 && declared.length > 0) {
    const why = input.hosting.isTunnel(endpoint.url)
      ? `a tunnel's address doesn't show that ${ids(declared)} runs it`
      : `${ids(declared)}, which hostedBy names, exposes nothing at that address`;
    return refuse(dead, declared.filter(input.goes), "endpoint-dead", why);
  }
  const dataStays = (why: string): ForgetDecision =>
    refuse(dead, hosts.filter(input.goes), "data-stays", `its data stays: ${why}`);

  if (dataIn === "external") return dataStays("dataIn is external");
  const stores = dataIn === undefined ? hosts : input.hosting.ofComponent(dataIn);
  const holders = [...new Set([...hosts, ...stores])];
  // Like `hostedBy`, `dataIn` may have been written for another service of the stack.
  const keepers = (endpoint.hostMustExpose ? holders : stores).filter((it) => dataKeptBy(it).length > 0);
  if (keepers.length > 0) return dataStays(`${ids(keepers)} leaves ${truncateList(keepers.flatMap(dataKeptBy))}`);
  if (dataIn !== undefined && stores.some((store) => isLive(store) && !input.goes(store))) {
    return dataStays(`${dataIn} holds it, and is not destroyed in this run`);
  }

  // If the stack also uses a cluster, the cloud may have answered about that one rather than about the service's.
  const cloudCounts =
    !endpoint.hostMustExpose && (dataIn !== undefined || !endpointsOf(stack).some(({ kind }) => kind === "cluster"));
  const endings = holders.map((holder) => howHolderEnds(holder, cloudCounts && hosts.includes(holder), dead, input));
  const unproven = holders.filter((_, index) => endings[index] === undefined);
  if (hosts.length === 0 || unproven.length > 0) {
    return { ...refuseUnproven(dead, unproven, input), after: holders.filter(input.goes) };
  }
  return {
    endpoint,
    after: endings.flatMap((ending) => ending?.after ?? []),
    evidence: endings.map((ending) => ending?.evidence).join("; "),
  };
}

/** How the stack that holds a service's server or data is known to end. Undefined where nothing shows that it does. */
function howHolderEnds(
  holder: InspectedStack,
  cloudCounts: boolean,
  dead: DeadEndpoint,
  input: DeadEndpointInput,
): Pick<ForgetDecision, "after" | "evidence"> | undefined {
  if (!isLive(holder)) {
    const entry = input.history.get(holder);
    if (entry && provesGone(entry, dead, input)) return { after: [], evidence: wentWith(holder, entry) };
    const answer = input.cloud.get(dead.endpoint);
    return cloudCounts && answer?.status === "gone" ? { after: [], evidence: answer.evidence } : undefined;
  }

  const clusters = endpointsOf(holder).filter(({ kind }) => kind === "cluster");
  const deadClusters = clusters
    .filter(({ status }) => status === "dead")
    .map((endpoint) => decideCluster({ stack: holder, endpoint }, input));
  if (
    deadClusters.length > 0 &&
    deadClusters.length === clusters.length &&
    deadClusters.every(({ refusal }) => !refusal)
  ) {
    return { after: [], evidence: `the cluster under ${holder.id} is gone: ${deadClusters[0]?.evidence}` };
  }
  // A holder that is itself forgotten by force, with its cluster left running, ends nothing.
  const isReallyDestroyed = deadClusters.every(({ refusal, after }) => !refusal || after.length > 0);
  return input.goes(holder) && isReallyDestroyed && mayHold(holder, dead.endpoint.url)
    ? { after: [holder], evidence: `${holder.id}, which held it, was destroyed first in this run` }
    : undefined;
}

const provesGone = (entry: HistoryEntry, dead: DeadEndpoint, { hosting }: DeadEndpointInput): boolean =>
  !hosting.isTunnel(dead.endpoint.url) && recordsEndOf(entry, dead.endpoint.url) && !wasUsedSince(entry, dead);

/** A server that was written to after the destroy is another server at the same address. History has whole seconds. */
function wasUsedSince({ startTime, endTime = startTime }: HistoryEntry, { stack, endpoint }: DeadEndpoint): boolean {
  const ended = Date.parse(endTime) + 1000;
  return resourcesOf(stack.state)
    .filter((it) => endpoint.providers.includes(providerOf(it) ?? ""))
    .some(({ created = "", modified = created }) => Date.parse(modified) >= ended);
}

function refuseUnproven(
  dead: DeadEndpoint,
  hosts: readonly InspectedStack[],
  input: DeadEndpointInput,
): ForgetDecision {
  const answer = input.cloud.get(dead.endpoint);
  const asked = answer?.status === "unknown" ? ` (${answer.evidence})` : "";
  const empty = hosts.find((host) => !isLive(host));
  if (!empty) {
    const inferred = input.hosting.inferredHosts(dead.endpoint).filter((host) => host !== dead.stack);
    const unknown =
      inferred.length > 0
        ? `${ids(inferred)} exposes that address, but hostedBy doesn't name it`
        : "no host of it is known";
    const why = hosts.length > 0 ? `nothing shows that ${ids(hosts)} ends it in this run` : unknown;
    return refuse(dead, [], "endpoint-dead", why + asked);
  }
  const entry = input.history.get(empty);
  if (entry && recordsEndOf(entry, dead.endpoint.url) && wasUsedSince(entry, dead)) {
    const why = `this stack has written to it since ${empty.id} was destroyed at ${entry.startTime}, so something else serves it`;
    return refuse(dead, [], "host-unproven", why + asked);
  }
  const past = !empty.state
    ? "its stack is missing"
    : `its stack is empty, and ${entry ? `its history ends in "${entry.kind}", ${entry.result}, at ${entry.startTime}` : "has no history"}` +
      ` (\`pulumi stack history --stack ${fullName(empty.name)}\`)`;
  return refuse(
    dead,
    [],
    "host-unproven",
    `nothing proves that it went with ${empty.id}, which may have retained it: ${past}${asked}`,
  );
}

function refuse(
  { stack, endpoint }: DeadEndpoint,
  after: readonly InspectedStack[],
  code: string,
  why: string,
): ForgetDecision {
  const order = after.length > 0 ? `destroys ${ids(after)} and then forgets` : "forgets";
  return {
    endpoint,
    after,
    evidence: "--force unreachable",
    refusal: {
      code,
      object: endpoint.url,
      cause: `it doesn't answer (${endpoint.reason}), and ${why}`,
      next: `Make it reachable and run again. If it is gone for good, --force unreachable=${stack.component} ${order} its resources.`,
      force: "unreachable",
    },
  };
}

const ids = (stacks: readonly InspectedStack[]): string => truncateList(stacks.map(({ id }) => id));

const wentWith = (host: InspectedStack, entry: HistoryEntry): string =>
  `the history of ${fullName(host.name)} ends in our destroy of ${entry.startTime}, which records that this endpoint went with it`;
