/** What `unwind status` lists of the AWS resources that a cluster's controllers created. */
import type { Findings, ProviderContext } from "../../../core/provider/provider.js";
import { mergeFindings } from "../../../core/report/diagnostics.js";
import { isManaged, resourcesOf, type State } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { runCheck } from "../access/errors.js";
import { openSession, type Session } from "../access/session.js";
import { findCluster } from "../eks.js";
import { isCluster } from "../manifest.js";
import type { RegionResources } from "../regions.js";
import { describeResource, listTaggedResources, type TaggedResource } from "./inventory.js";
import { classifyLeftovers } from "./classify.js";
import { formerClusters, isVpc, identifyCluster, type ClusterIdentity } from "./clusters.js";

export async function surveyRegion(
  { resources, access, account }: RegionResources,
  state: State,
  context: ProviderContext,
): Promise<Findings> {
  if (!access || !account) return {};
  const session = openSession(access, context);
  const known = resourcesOf(state);
  const managed = new Set(known.filter(isManaged).flatMap(({ id }) => id ?? []));
  return runCheck(`Leftovers in ${access.region}`, context.signal, async () => {
    const clusters = resources.filter(isCluster).map((cluster) => identifyCluster(cluster, known));
    for (const { id = "" } of resources.filter(isVpc)) {
      const former = await formerClusters(id, state, session, account);
      clusters.push(...former.filter(({ name }) => !clusters.some((cluster) => cluster.name === name)));
    }
    return mergeFindings(
      await Promise.all(clusters.map((cluster) => surveyCluster(cluster, managed, session, context))),
    );
  });
}

/** While the cluster exists, only a resource that is attached to nothing counts as a leftover. */
const isUnattached = ({ kind, state }: TaggedResource): boolean =>
  state === "idle" && (kind === "network interface" || kind === "target group" || kind === "volume");

async function surveyCluster(
  cluster: ClusterIdentity,
  managed: ReadonlySet<string>,
  session: Session,
  context: ProviderContext,
): Promise<Findings> {
  const { name } = cluster;
  const live = await findCluster(session, name);
  const lives = live !== undefined;
  const vpc = cluster.vpc ?? live?.resourcesVpcConfig?.vpcId;
  const { tagged, notChecked } = await listTaggedResources(session, { vpc, signal: context.signal });
  const { deletable, undeletable, retained } = classifyLeftovers(
    lives ? tagged.filter(isUnattached) : tagged,
    { ...cluster, vpc },
    managed,
    new Map(),
  );
  const reason = lives ? `made by cluster ${name}, and attached to nothing` : `left by cluster ${name}`;
  const inUse = tagged.filter(
    (item) => lives && item.ownership.owner === name && !isUnattached(item) && !managed.has(item.id),
  );
  return {
    leaks: [...deletable.map((item) => ({ object: describeResource(item), reason })), ...undeletable],
    retained,
    notChecked,
    notes:
      inUse.length > 0
        ? [`Cluster ${name} has made, outside Pulumi: ${truncateList(inUse.map(describeResource), 20)}`]
        : [],
  };
}
