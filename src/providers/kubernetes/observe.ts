/**
 * The closing check: whether the objects of entries that have left the state still exist. Each entry is looked up by
 * UID, through its own provider's connection. That takes one request for the stack's namespaces, and one for each kind
 * in each namespace that remains. The core also calls it before the destroy, for retained entries.
 */
import { indexBy } from "../../core/collections/groups.js";
import type { Observation, ProviderContext, StackView } from "../../core/provider/provider.js";
import { providerOf, type Resource } from "../../core/state/state.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import type { Cluster } from "../../kubernetes/client/discovery.js";
import { isKind, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { describe } from "../../kubernetes/objects/objects.js";
import { clusterResourcesOf, isLive, type ClusterResources, type LiveResources } from "./cluster/cluster-resources.js";
import { clusterOf } from "./cluster/connection.js";
import { findRevision } from "./cluster/helm-revision.js";
import { containingNamespace, matchLiveObjects, whyUnreadable, type Match } from "./cluster/live-objects.js";
import { clusterProviders, isPermanent, type HelmRelease, type RecordedObject } from "./state/recorded-objects.js";

type Finding = Omit<Observation, "resource">;

/** How long an object may go on terminating. Pulumi doesn't wait for it where `skipAwait` or `deletedWith` is set. */
const TERMINATION = 60_000;
/** How long the garbage collector gets to start on an object that is `deletedWith` another. */
const COLLECTION = 5000;

/** An interrupted replacement leaves two entries with one URN. */
const entryKey = ({ urn, id, delete: old }: Resource): string => `${urn} ${id} ${old === true}`;

export async function observe(
  stack: StackView,
  resources: readonly Resource[],
  context: ProviderContext,
): Promise<Observation[]> {
  const asked = new Set(resources.map(entryKey));
  const groups = await clusterResourcesOf(stack, context);
  const findings = new Map((await Promise.all(groups.map((group) => observeGroup(group, asked, context)))).flat());
  const providers = new Set(clusterProviders(stack.state).map(({ urn }) => urn));
  return resources.map((resource) => {
    // A provider that renders files has no cluster to ask.
    const fallback: Finding =
      resource.external || !providers.has(providerOf(resource) ?? "")
        ? { status: "exempt" }
        : { status: "unknown", reason: "the state doesn't record which object it stands for" };
    return { resource, ...(findings.get(entryKey(resource)) ?? fallback) };
  });
}

async function observeGroup(
  group: ClusterResources,
  asked: ReadonlySet<string>,
  context: ProviderContext,
): Promise<[string, Finding][]> {
  const isAsked = ({ resource }: { resource: Resource }): boolean => asked.has(entryKey(resource));
  const objects = group.recorded.objects.filter(isAsked);
  const releases = group.recorded.releases.filter(isAsked);
  const own = objects.filter(({ release }) => !release);
  const { url, reason } = group.endpoint;

  if (!isLive(group) || !(group.live.proven || group.live.objects.same.length > 0)) {
    const cause = reason ?? "nothing shows that it is the cluster of the deploy";
    const unknown: Finding = { status: "unknown", reason: `Kubernetes at ${url}: ${cause}` };
    return [
      ...own.map((it): [string, Finding] => [entryKey(it.resource), isExempt(it) ? { status: "exempt" } : unknown]),
      ...releases.map((it): [string, Finding] => [entryKey(it.resource), unknown]),
    ];
  }

  // A retained release is judged by its revision, and a deleted one leaves the objects that Helm keeps.
  const isSkipped = (it: RecordedObject): boolean =>
    isExempt(it) || (it.onDestroy === "retained" && it.release !== undefined);
  const checked = objects.filter((it) => !isSkipped(it));
  const cluster = clusterOf(group.live.api, context);
  const { findingOf, goneNamespaces } = await lookUp(cluster, checked, context.deleteTimeoutMs);
  const objectsOf = indexBy(checked, ({ release }) => (release ? [entryKey(release.resource)] : []));

  const ofReleases = releases.map(async (release): Promise<[string, Finding]> => {
    const key = entryKey(release.resource);
    const revision = goneNamespaces.has(release.namespace)
      ? { status: "absent" as const }
      : await revisionFinding(cluster, release, group);
    return [key, releaseFinding(release, revision, objectsOf(key).map(findingOf))];
  });
  return [
    ...own.map((it): [string, Finding] => [entryKey(it.resource), isExempt(it) ? { status: "exempt" } : findingOf(it)]),
    ...(await Promise.all(ofReleases)),
  ];
}

const isExempt = (record: RecordedObject): boolean =>
  record.onDestroy === "patched" || record.onDestroy === "read" || isPermanent(record);

/** Looks the records up, and again for a while those that are on their way out. */
async function lookUp(
  cluster: Cluster,
  records: readonly RecordedObject[],
  deleteTimeoutMs: number,
): Promise<{ findingOf: (record: RecordedObject) => Finding; goneNamespaces: ReadonlySet<string> }> {
  const findings = new Map<RecordedObject, Finding>();
  const goneNamespaces = new Set<string>();
  const began = performance.now();
  let pending = records;

  const isLeaving = ({ record, object }: Match): boolean =>
    record.onDestroy === "deleted" &&
    (object.terminating || (record.resource.deletedWith !== undefined && performance.now() < began + COLLECTION));

  async function match(part: readonly RecordedObject[]): Promise<Match[]> {
    const { same, absent, unreadable } = await matchLiveObjects(cluster, part, 1);
    for (const record of absent) if (isKind(record.kind, NAMESPACE)) goneNamespaces.add(record.name);
    for (const record of part) findings.delete(record);
    for (const it of same) findings.set(it.record, { status: "present", reason: whyPresent(it) });
    for (const { record, reason } of unreadable) findings.set(record, { status: "unknown", reason });
    return same.filter(isLeaving);
  }

  async function check(): Promise<string | undefined> {
    const namespaces = await match(pending.filter(({ kind }) => isKind(kind, NAMESPACE)));
    const rest = pending.filter(({ kind }) => !isKind(kind, NAMESPACE));
    for (const record of rest) findings.delete(record);
    const others = await match(rest.filter((it) => !goneNamespaces.has(containingNamespace(cluster, it) ?? "")));
    pending = [...namespaces, ...others].map(({ record }) => record);
    return pending[0] && describe(pending[0]);
  }

  await waitFor(check, { within: Math.min(TERMINATION, deleteTimeoutMs), signal: cluster.client.signal });
  return {
    findingOf: (record) => ({ object: describe(record), ...(findings.get(record) ?? { status: "absent" }) }),
    goneNamespaces,
  };
}

function whyPresent({ object: { terminating, finalizers } }: Match): string | undefined {
  if (!terminating) return undefined;
  return `it is terminating${finalizers.length > 0 ? `, held by ${finalizers.join(", ")}` : ""}`;
}

async function revisionFinding(cluster: Cluster, release: HelmRelease, { live }: LiveResources): Promise<Finding> {
  const before = live.releases.get(release);
  if (before?.installed === undefined) return { status: "unknown", reason: before?.reason };
  try {
    const installed = await findRevision(cluster.client, release);
    return installed ? { status: "present", reason: "Helm still lists it" } : { status: "absent" };
  } catch (error) {
    cluster.client.signal.throwIfAborted();
    return { status: "unknown", reason: whyUnreadable("Helm's releases", error) };
  }
}

/** A release is absent once its revision is, and every object that Helm doesn't keep. */
function releaseFinding({ namespace, name }: HelmRelease, revision: Finding, objects: readonly Finding[]): Finding {
  const object = `Helm release ${namespace}/${name}`;
  const present = objects.filter(({ status }) => status === "present");
  if (present.length > 0) {
    const left = truncateList(present.map((it) => `${it.object}${it.reason ? ` (${it.reason})` : ""}`));
    return { object, status: "present", reason: `its uninstall left ${left}` };
  }
  const unknown = revision.status === "absent" ? objects.find(({ status }) => status === "unknown") : undefined;
  return { ...(unknown ?? revision), object };
}
