/** Whether the cluster that answers is the one that the state records. Pulumi itself deletes by name, wherever it is. */
import type { Blocker } from "../../core/errors.js";
import { textAt } from "../../core/state/properties.js";
import { findKind, type Cluster } from "../../kubernetes/client/discovery.js";
import { isContainer, isKind, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { describe, pagesOf } from "../../kubernetes/objects/objects.js";
import type { Found, Holdings } from "./holdings.js";
import type { Recorded } from "./records.js";

const uids = ({ record, object }: Found): string => `has UID ${object.uid}, but the state records ${record.uid}`;

export const hasWitness = ({ same }: Holdings): boolean => same.some(({ record }) => record.uid);

/** For a kubeconfig that may have been switched since the deploy: the blocker, if this is shown to be another cluster. */
export async function otherCluster(cluster: Cluster, holdings: Holdings): Promise<Blocker | undefined> {
  if (hasWitness(holdings)) return undefined;
  const { server, connection } = cluster.client;
  const blocker = {
    code: "kubernetes-other-cluster",
    object: server,
    next: `Switch from context "${connection.access.context}" to the one that the stack was deployed with.`,
  };
  const [namesake] = holdings.namesakes;
  if (namesake) {
    const cause = `it is another cluster than the state records, or its objects are namesakes: ${describe(namesake.object)} ${uids(namesake)}`;
    return { ...blocker, cause, next: `${blocker.next} If this is that cluster: ${leaveAlone(namesake)}` };
  }
  if (!(await isYounger(cluster, holdings.absent))) return undefined;
  return {
    ...blocker,
    cause: "it is another cluster than the state records: it has none of its objects, and has seen fewer changes",
    next: `${blocker.next} If that cluster is gone, --force unreachable goes on.`,
    force: "unreachable",
  };
}

/** Resource versions only grow, so a cluster that hasn't reached a recorded one never held that object. */
async function isYounger(cluster: Cluster, absent: readonly Recorded[]): Promise<boolean> {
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

const leaveAlone = ({ record }: Found): string =>
  `\`pulumi state delete --target-dependents '${record.resource.urn}'\` leaves it alone, and \`pulumi refresh\` adopts it.`;

/** A namesake of a namespace or CRD holds others' things, so nothing forces its deletion. */
export function namesakeBlockers({ namesakes }: Holdings): Blocker[] {
  const deleted = namesakes.filter(({ record }) => record.fate === "deleted");
  const named = new Set(
    deleted.filter(({ object }) => isKind(object.kind, NAMESPACE)).map(({ object }) => object.name),
  );
  return deleted
    .filter(({ object }) => !named.has(object.namespace ?? ""))
    .map((found) => ({
      code: "kubernetes-namesake",
      object: describe(found.object),
      cause: `it is a namesake, which Pulumi would delete: it ${uids(found)}`,
      ...(isContainer(found.object)
        ? { next: leaveAlone(found) }
        : { next: `${leaveAlone(found)} --force foreign deletes it.`, force: "foreign" as const }),
    }));
}
