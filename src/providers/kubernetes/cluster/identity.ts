/**
 * Whether the cluster that answers is the one that the stack was deployed to. Pulumi deletes by name, in whatever
 * cluster the kubeconfig leads to today. Any one of these is proof:
 *
 * - the state holds the kubeconfig itself;
 * - an object in the cluster has a UID that the state records;
 * - an earlier run noted this cluster in the state, before it deleted the objects that were the proof.
 */
import { createHash } from "node:crypto";
import type { Blocker } from "../../../core/errors.js";
import { textAt } from "../../../core/state/properties.js";
import type { Properties, Resource, State } from "../../../core/state/state.js";
import { findKind, type Cluster } from "../../../kubernetes/client/discovery.js";
import { isContainer } from "../../../kubernetes/objects/kinds.js";
import { describe, pagesOf } from "../../../kubernetes/objects/objects.js";
import { isOwnable, recordedIn, type HelmRelease, type RecordedObject } from "../state/recorded-objects.js";
import { routeOf, type ClusterApi } from "./connection.js";
import type { LiveObjects, Match } from "./live-objects.js";

export const hasRecordedUid = ({ same }: LiveObjects): boolean => same.some(({ record }) => record.uid);

/** The output of a provider resource that holds the note. Later releases read it, so its form must not change. */
const NOTE = "unwind:cluster/v1";

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** A route may come from a secret kubeconfig, and the note is not encrypted. */
const identityOf = ({ clusterUid, connection }: ClusterApi): string => clusterUid ?? digest(routeOf(connection.access));

/** Differs for an object or a release that was deployed again. */
function entryDigests(provider: Resource, state: State): string[] {
  const { objects, releases } = recordedIn(state, [provider.urn]);
  const identities = [
    ...objects.flatMap(({ uid }) => uid ?? []),
    ...releases.map(({ resource }) => `${resource.id} ${JSON.stringify(resource.outputs?.status)}`),
  ];
  return identities.map((it) => digest(it).slice(0, 8));
}

/** The outputs that note, on a provider resource, which cluster its present entries are in. */
export const clusterNote = (provider: Resource, api: ClusterApi, state: State): Properties => ({
  [NOTE]: { cluster: identityOf(api), entries: entryDigests(provider, state).join(" ") },
});

export const hasClusterNote = ({ outputs }: Resource): boolean => outputs?.[NOTE] !== undefined;

/** A note says nothing of what was deployed after it, perhaps to another cluster. */
export function isRemembered(provider: Resource, api: ClusterApi, state: State): boolean {
  if (textAt(provider.outputs, NOTE, "cluster") !== identityOf(api)) return false;
  const noted = new Set(textAt(provider.outputs, NOTE, "entries")?.split(" "));
  return entryDigests(provider, state).every((entry) => noted.has(entry));
}

export const describeUids = ({ record, object }: Match): string =>
  `has UID ${object.uid}, but the state records ${record.uid}`;

/** For a cluster without proof: the blocker, if it is shown to be another one. */
export async function otherClusterBlocker(cluster: Cluster, live: LiveObjects): Promise<Blocker | undefined> {
  const { server, connection } = cluster.client;
  const blocker = {
    code: "kubernetes-other-cluster",
    object: server,
    next: `Switch from context "${connection.access.context}" to the one that the stack was deployed with.`,
  };
  const [namesake] = live.namesakes;
  if (namesake) {
    const cause = `it is another cluster than the state records, or its objects were re-created: ${describe(namesake.object)} ${describeUids(namesake)}`;
    return { ...blocker, cause, next: `${blocker.next} If this is that cluster: ${namesakeAdvice(namesake)}` };
  }
  if (!(await isBehindState(cluster, live.absent))) return undefined;
  return {
    ...blocker,
    cause: "it is another cluster than the state records: it has none of its objects, and has seen fewer changes",
    next: `${blocker.next} If that cluster is gone, --force unreachable goes on.`,
    force: "unreachable",
  };
}

/** Resource versions only grow, so a cluster that hasn't reached a recorded one never held that object. */
async function isBehindState(cluster: Cluster, absent: readonly RecordedObject[]): Promise<boolean> {
  for (const { kind: named, namespace, name, resource } of absent) {
    const kind = findKind(cluster, named.group, named.name);
    const recorded = Number(textAt(resource.outputs, "metadata", "resourceVersion"));
    if (!kind || !recorded) continue;
    const pages = pagesOf(cluster.client, kind, { namespace, fieldSelector: `metadata.name=${name}` });
    const page = await pages.next().catch(() => cluster.client.signal.throwIfAborted());
    return page?.done === false && Number(page.value.metadata.resourceVersion) < recorded;
  }
  return false;
}

/** For a cluster without proof. In another cluster every object reads as gone, and Pulumi would drop them all. */
export function unprovenBlockers(url: string, { owned, absent }: LiveObjects): Blocker[] {
  if (owned.length > 0 || !absent.some(isOwnable)) return [];
  const cause = "it has none of the state's objects, and the state doesn't record its cluster, so this may be another";
  const next = "Check the kube context. If it is the right one and all is gone, --force unreachable empties the state.";
  return [{ code: "kubernetes-unproven", object: url, cause, next, force: "unreachable" }];
}

const namesakeAdvice = ({ record }: Match): string =>
  `\`pulumi state delete --target-dependents '${record.resource.urn}'\` forgets it with all that depends on it, and \`pulumi refresh\` adopts it.`;

/** Objects that Helm would delete by name, though they are no longer the release's. */
export const disownedBlockers = (
  { disowned }: LiveObjects,
  isInstalled: (release: HelmRelease) => boolean,
): Blocker[] =>
  disowned
    .filter(({ record: { release, onDestroy } }) => onDestroy === "deleted" && release && isInstalled(release))
    .filter(({ object, otherRelease }) => otherRelease !== undefined || isContainer(object))
    .map(({ record, object, otherRelease }) => ({
      code: "kubernetes-namesake",
      object: describe(object),
      cause:
        `Helm would delete it with release ${record.release?.name}, ${isContainer(object) ? "and all that it holds, " : ""}` +
        `but it now belongs to ${otherRelease ? `release ${otherRelease}` : "no release"}`,
      next: "Give it `helm.sh/resource-policy: keep` in the chart and run `pulumi up`; --force foreign deletes it.",
      force: "foreign",
    }));
