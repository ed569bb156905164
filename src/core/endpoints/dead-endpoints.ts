/**
 * What to do when an API doesn't answer. Silence proves nothing: entries are forgotten only where their host and
 * their data are shown gone, or go in this run before the forgetting. Everything else is refused.
 */
import type { Blocker } from "../errors.js";
import { dataKeptBy, mayHold, recordsEndOf, type Hosting } from "./hosting.js";
import { endpointsOf, isLive, type InspectedStack, type HistoryEntry } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import type { Endpoint, HostEvidence } from "../provider/provider.js";
import { resourcesOf, duplicateUrns } from "../state/state.js";
import { truncateList } from "../text.js";

export interface HostProof {
  /** What a cloud says of a dead endpoint's host. */
  readonly cloud: ReadonlyMap<Endpoint, HostEvidence>;
  /** The newest update of each member whose state is empty. */
  readonly history: ReadonlyMap<InspectedStack, HistoryEntry>;
}

export interface ForgetDecision {
  readonly endpoint: Endpoint;
  /** Members that must have been destroyed before the forgetting. */
  readonly after: readonly InspectedStack[];
  /** Why the entries may be forgotten. */
  readonly evidence: string;
  /** Present where nothing but `--force unreachable` allows it. */
  readonly refusal?: Blocker;
}

export interface DeadEndpointInput extends HostProof {
  readonly hosting: Hosting;
  /** It is live, and is destroyed in this run. */
  readonly goes: (member: InspectedStack) => boolean;
}

export function decideDeadEndpoint(
  member: InspectedStack,
  endpoint: Endpoint,
  situation: DeadEndpointInput,
): ForgetDecision {
  const twins = duplicateUrns(resourcesOf(member.state));
  const twin = endpoint.providers.find((urn) => twins.has(urn));
  if (twin) {
    const cause = `it doesn't answer, and the state holds an old and a new ${twin}, whose resources can't be told apart here`;
    const next =
      "Drop the one that is dead with `pulumi state delete --target-dependents URN`, which asks which; then run again.";
    return {
      endpoint,
      after: [],
      evidence: "",
      refusal: { code: "provider-replaced", object: endpoint.url, cause, next },
    };
  }
  return (endpoint.kind === "cluster" ? decideCluster : decideService)(member, endpoint, situation);
}

function decideCluster(member: InspectedStack, endpoint: Endpoint, situation: DeadEndpointInput): ForgetDecision {
  const { hosting, cloud, history } = situation;
  const said = cloud.get(endpoint);
  if (said?.status === "gone") return { endpoint, after: [], evidence: said.evidence };

  const owners = hosting.clusterOwners(endpoint.url);
  const hosts = owners.length > 0 ? owners : hosting.declaredHosts(member);
  if (said?.status === "exists" || owners.length > 0) {
    const exists = said?.status === "exists" ? said.evidence : `the state of ${ids(owners)} still holds its cluster`;
    const after = owners.filter((host) => host !== member && situation.goes(host));
    return refuse(
      member,
      endpoint,
      after,
      "cluster-unreachable",
      `${exists}, so load balancers and volumes would leak`,
    );
  }

  const witness = [...history].find(([, update]) => recordsEndOf(update, endpoint.url));
  if (witness) return { endpoint, after: [], evidence: wentWith(...witness) };
  return unproven(member, endpoint, hosts, situation);
}

function decideService(member: InspectedStack, endpoint: Endpoint, situation: DeadEndpointInput): ForgetDecision {
  const { hosting } = situation;
  const { dataIn } = member.config;
  const hosts = hosting.serviceHosts(member);
  const stays = (why: string): ForgetDecision =>
    refuse(member, endpoint, hosts.filter(situation.goes), "data-stays", `its data stays: ${why}`);

  if (dataIn === "external") return stays("dataIn is external");
  const stores = dataIn === undefined ? hosts : hosting.ofComponent(dataIn);
  const kept = stores.flatMap(dataKeptBy);
  if (kept.length > 0) return stays(`${ids(stores)} leaves ${truncateList(kept)}`);
  if (dataIn !== undefined && stores.some((store) => isLive(store) && !situation.goes(store))) {
    return stays(`${dataIn} holds it, and is not destroyed in this run`);
  }

  const holders = [...new Set([...hosts, ...stores])];
  // The cluster that the cloud is asked about may be just the stack's own.
  const byCloud = dataIn !== undefined || !endpointsOf(member).some(({ kind }) => kind === "cluster");
  const fates = holders.map((holder) => fateOf(holder, byCloud && hosts.includes(holder), endpoint, situation));
  const doubtful = holders.filter((_, index) => fates[index] === undefined);
  if (hosts.length === 0 || doubtful.length > 0) {
    return { ...unproven(member, endpoint, doubtful, situation), after: holders.filter(situation.goes) };
  }
  return {
    endpoint,
    after: fates.flatMap((fate) => fate?.after ?? []),
    evidence: fates.map((fate) => fate?.evidence).join("; "),
  };
}

/** How a service's host or data store is known to end, if it is. */
function fateOf(
  holder: InspectedStack,
  byCloud: boolean,
  endpoint: Endpoint,
  situation: DeadEndpointInput,
): Pick<ForgetDecision, "after" | "evidence"> | undefined {
  if (!isLive(holder)) {
    const update = situation.history.get(holder);
    if (update && recordsEndOf(update, endpoint.url)) return { after: [], evidence: wentWith(holder, update) };
    const said = situation.cloud.get(endpoint);
    return byCloud && said?.status === "gone" ? { after: [], evidence: said.evidence } : undefined;
  }

  const clusters = endpointsOf(holder).filter(({ kind }) => kind === "cluster");
  const lost = clusters.filter(({ status }) => status === "dead").map((it) => decideCluster(holder, it, situation));
  if (lost.length > 0 && lost.length === clusters.length && lost.every(({ refusal }) => !refusal)) {
    return { after: [], evidence: `the cluster under ${holder.id} is gone: ${lost[0]?.evidence}` };
  }
  // A holder that would itself be forgotten by force, with its cluster left running, ends nothing.
  const ends = lost.every(({ refusal, after }) => !refusal || after.length > 0);
  return situation.goes(holder) && ends && mayHold(holder, endpoint.url)
    ? { after: [holder], evidence: `${holder.id}, which held it, was destroyed first in this run` }
    : undefined;
}

function unproven(
  member: InspectedStack,
  endpoint: Endpoint,
  hosts: readonly InspectedStack[],
  situation: DeadEndpointInput,
): ForgetDecision {
  const said = situation.cloud.get(endpoint);
  const asked = said?.status === "unknown" ? ` (${said.evidence})` : "";
  const empty = hosts.find((host) => !isLive(host));
  if (!empty) {
    const why = hosts.length > 0 ? `nothing shows that ${ids(hosts)} ends it in this run` : "no host of it is known";
    return refuse(member, endpoint, [], "endpoint-dead", why + asked);
  }
  const update = situation.history.get(empty);
  const past = !empty.state
    ? "its stack is missing"
    : `its stack is empty, and ${update ? `its history ends in "${update.kind}", ${update.result}, at ${update.startTime}` : "has no history"}` +
      ` (\`pulumi stack history --stack ${fullName(empty.name)}\`)`;
  const why = `nothing proves that it went with ${empty.id}, which may have retained it: ${past}${asked}`;
  return refuse(member, endpoint, [], "host-unproven", why);
}

function refuse(
  member: InspectedStack,
  endpoint: Endpoint,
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
      next: `Make it reachable and run again. If it is gone for good, --force unreachable=${member.component} ${order} its resources.`,
      force: "unreachable",
    },
  };
}

const ids = (members: readonly InspectedStack[]): string => truncateList(members.map(({ id }) => id));

const wentWith = (host: InspectedStack, update: HistoryEntry): string =>
  `the history of ${fullName(host.name)} ends in our destroy of ${update.startTime}, which records that this endpoint went with it`;
