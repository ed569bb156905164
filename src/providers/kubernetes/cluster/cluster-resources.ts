/**
 * A stack's Kubernetes resources, grouped by the connection that manages them. For each group: whether its cluster
 * answers, whether that is the cluster of the deploy, and which of the recorded objects it holds.
 */
import { groupBy } from "../../../core/collections/groups.js";
import type { Blocker } from "../../../core/errors.js";
import type { Endpoint, Facts, ProviderContext, StackView } from "../../../core/provider/provider.js";
import { isDeleted, isManaged, type Resource } from "../../../core/state/state.js";
import { variablesOf } from "../../../kubernetes/client/credentials.js";
import { kubeconfigOf } from "../../../kubernetes/client/kubeconfig.js";
import { clusterProviders, recordedIn, type HelmRelease, type Recorded } from "../state/recorded-objects.js";
import { clusterOf, isFailure, routeOf, selectionOf, type ClusterApi, type ConnectionFailure } from "./connection.js";
import { readReleases, type StoredRelease } from "./helm.js";
import { planNamesakes } from "../steps/forget-namesakes.js";
import { disownedBlockers, hasRecordedUid, isRemembered, otherClusterBlocker, unprovenBlockers } from "./identity.js";
import { findLiveObjects, matchLiveObjects, type LiveObjects } from "./live-objects.js";
import { connectProvider, FRESH_KUBECONFIG, type ProviderConnection } from "./provider-connection.js";

export interface ClusterResources {
  readonly endpoint: Endpoint;
  /** See `routeOf`. */
  readonly route: string;
  readonly recorded: Recorded;
  /** False where all is retained. Pulumi then never asks the cluster, so nothing about it may block the destroy. */
  readonly needsCluster: boolean;
  readonly facts: Pick<Facts, "blockers" | "warnings" | "notChecked" | "settings">;
  /** Present where the cluster answers, and nothing shows it to be another one. */
  readonly live?: LiveCluster;
}

export interface LiveCluster {
  readonly api: ClusterApi;
  readonly objects: LiveObjects;
  readonly releases: ReadonlyMap<HelmRelease, StoredRelease>;
  /** It is shown to be the cluster of the deploy; see `identity.ts`. */
  readonly proven: boolean;
  /** The provider resources for which a rerun would lack that proof once the objects are gone. */
  readonly needingProof: readonly Resource[];
}

export type LiveResources = ClusterResources & { readonly live: LiveCluster };

export const isLive = (group: ClusterResources): group is LiveResources => group.live !== undefined;

type Connections = readonly [ProviderConnection, ...ProviderConnection[]];

/** Computed once a run, so `prepare` and `observe` see the cluster as `inspect` did. */
export function clusterResourcesOf(stack: StackView, context: ProviderContext): Promise<ClusterResources[]> {
  return context.once(`kubernetes resources ${stack.component} ${stack.name}`, async () => {
    const providers = clusterProviders(stack.state).filter((it) => entriesOf(stack, it).some(isManaged));
    const connections = await Promise.all(providers.map((provider) => connectProvider(provider, stack, context)));
    const groups = groupBy(connections, (it) =>
      isFailure(it.result) ? `${routeOrUrl(it)} ${it.result.reason}` : it.result.key,
    );
    return Promise.all(groups.map((group) => inspectGroup(group, stack, context)));
  });
}

function entriesOf({ state }: StackView, { urn }: Resource): Resource[] {
  const { objects, releases } = recordedIn(state, [urn]);
  return [...objects, ...releases].map(({ resource }) => resource);
}

const routeOrUrl = ({ access, url }: ProviderConnection): string => (access ? routeOf(access) : url);

async function inspectGroup(all: Connections, stack: StackView, context: ProviderContext): Promise<ClusterResources> {
  const deleting = all.filter(({ provider }) => entriesOf(stack, provider).some(isDeleted));
  const connections = deleting.length > 0 ? deleting : all;
  const main = deleting[0] ?? all[0];
  const { url, access, result } = main;
  const urns = all.map(({ provider }) => provider.urn);
  const known = { route: routeOrUrl(main), recorded: recordedIn(stack.state, urns), needsCluster: deleting.length > 0 };
  const endpoint = {
    url,
    kind: "cluster" as const,
    providers: connections.map(({ provider }) => provider.urn),
    detail: access && !access.inline ? `context ${access.context}` : access?.cluster.tlsServerName,
    hostHints: hostHintsOf(main),
  };
  const notLive = ({ status, reason }: ConnectionFailure, facts: ClusterResources["facts"]): ClusterResources => ({
    ...known,
    endpoint: { ...endpoint, status, reason },
    facts,
  });
  const unchecked = (reason: string): ClusterResources =>
    notLive(
      { status: "unchecked", reason },
      { notChecked: [`Kubernetes at ${url} is neither probed nor drained: ${reason}`] },
    );

  if (isFailure(result)) {
    if (result.status === "unchecked") return unchecked(result.reason);
    return notLive(result, { blockers: refusal(url, result), warnings: connections.flatMap(deleteUnreachableWarning) });
  }

  const cluster = clusterOf(result, context);
  const { recorded, releases } = await readReleases(cluster, known.recorded, stack);
  const objects = await findLiveObjects(cluster, recorded.objects);
  const needingProof = connections
    .filter((it) => !it.access?.inline && !isRemembered(it.provider, result, stack.state))
    .map(({ provider }) => provider);
  const proven = hasRecordedUid(objects) || needingProof.length === 0;
  if (!proven && stack.usesEsc) return unchecked("its kubeconfig may come from ESC");
  const otherCluster = proven ? undefined : await otherClusterBlocker(cluster, objects);
  if (otherCluster) return notLive({ status: "refused", reason: "another cluster" }, { blockers: [otherCluster] });

  const doubt = `whether ${url} is the cluster of the deploy: no object there has a UID that the state records`;
  return {
    ...known,
    recorded,
    endpoint: { ...endpoint, status: "alive" },
    live: { api: result, objects, releases, proven, needingProof },
    facts: {
      blockers: [
        ...planNamesakes(objects, stack.state, context).blockers,
        ...disownedBlockers(objects, (it) => releases.get(it)?.installed === true),
        ...(proven ? [] : unprovenBlockers(url, objects)),
      ],
      notChecked: [...objects.unreadable.map(({ reason }) => reason), ...(proven ? [] : [doubt])],
      settings: Object.fromEntries(
        connections.flatMap(({ provider, fresh }) =>
          fresh ? [[provider.urn, { kubeconfig: kubeconfigOf(fresh), context: undefined, cluster: undefined }]] : [],
        ),
      ),
    },
  };
}

/** Objects that are looked up through another connection, to learn whether it reaches the same cluster. */
const SAMPLE = 5;

/** The groups whose objects are in the same cluster as this one's, itself included, in their given order. */
export async function inSameCluster(
  group: LiveResources,
  all: readonly LiveResources[],
  context: ProviderContext,
): Promise<LiveResources[]> {
  async function seesObjectsOf(viewer: LiveResources, { recorded }: LiveResources): Promise<boolean> {
    const sample = recorded.objects.filter(({ uid }) => uid).slice(0, SAMPLE);
    return (await matchLiveObjects(clusterOf(viewer.live.api, context), sample)).same.length > 0;
  }
  async function isSame(other: LiveResources): Promise<boolean> {
    if (other === group) return true;
    const [ours, theirs] = [group.live.api.clusterUid, other.live.api.clusterUid];
    if (ours && theirs) return ours === theirs;
    return (await seesObjectsOf(group, other)) || seesObjectsOf(other, group);
  }
  const same = await Promise.all(all.map(isSame));
  return all.filter((_, index) => same[index]);
}

/** Only what the state records: this machine's current context may well name some other cluster that is gone. */
function hostHintsOf({ provider, access }: ProviderConnection): Endpoint["hostHints"] {
  const selection = selectionOf(provider);
  const named = [selection.context, selection.cluster].filter((name) => name !== undefined);
  if (!access || !(access.inline || named.length > 0)) return { names: named };
  const { exec } = access.user;
  return {
    names: selection.cluster ? [access.cluster.name] : [...new Set([access.cluster.name, access.context])],
    args: exec ? [exec.command, ...(exec.args ?? [])] : undefined,
    env: exec ? variablesOf(exec) : undefined,
  };
}

function refusal(url: string, { code, reason, next }: ConnectionFailure): Blocker[] {
  const usualNext =
    code === "kubernetes-not-api"
      ? "Check the kubeconfig's server, and any proxy."
      : `Log in again, or set ${FRESH_KUBECONFIG} to the path of a working kubeconfig for this cluster; no \`up\` is needed.`;
  return code ? [{ code, object: url, cause: reason, next: next ?? usualNext }] : [];
}

const deleteUnreachableWarning = ({ provider, url }: ProviderConnection): string[] =>
  String(provider.inputs?.deleteUnreachable) === "true"
    ? [
        `deleteUnreachable is set for ${url}, but unwind forgets resources only on evidence that the cluster is gone, ` +
          "or with --force unreachable",
      ]
    : [];
