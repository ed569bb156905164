/** Plans the steps around the deletion of a stack's EKS clusters and VPCs, in one region. */
import type {
  Findings,
  DestroyContext,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../../core/provider/provider.js";
import { mergeFindings } from "../../../core/report/diagnostics.js";
import { isDeleted, isManaged, labelOf, resourcesOf, type Resource } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { runCheck } from "../access/errors.js";
import { openSession, type Session } from "../access/session.js";
import { clusterName, findCluster, isCluster, checkClusterReplaced } from "../eks.js";
import type { RegionResources } from "../regions.js";
import { describeResource, listTaggedResources } from "./inventory.js";
import { awaitLoadBalancersStep, clearVpcStep, reportLeftoversStep } from "./steps.js";
import { clustersDeletedEarlier, formerClusters, isVpc, identifyCluster, type ClusterIdentity } from "./clusters.js";
import type { KnownIds } from "./sweep.js";

export interface LeftoverPlan extends Findings {
  /** Steps that run before the clusters are deleted. */
  readonly before: readonly ProviderStep[];
  /** Steps that run after the clusters are deleted. */
  readonly after: readonly ProviderStep[];
}

/** Self-managed nodes. The state need not show that they depend on their cluster. */
const isNodeGroup = ({ type }: Resource): boolean => type === "aws:autoscaling/group:Group";

const idsOf = (resources: readonly Resource[]): Set<string> => new Set(resources.flatMap(({ id }) => id ?? []));

export async function planLeftovers(
  { resources, access, account }: RegionResources,
  stack: StackView,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<LeftoverPlan> {
  const clusterEntries = resources.filter(isCluster);
  if (!access || !account) {
    return { before: [], after: [], notChecked: clusterEntries.map((cluster) => `Leftovers of ${labelOf(cluster)}`) };
  }
  const session = openSession(access, context);
  const own = resourcesOf(stack.state);
  const known = [...own, ...destroy.otherStacks.flatMap(({ state }) => resourcesOf(state))];
  const inRun = [
    ...own,
    ...destroy.otherStacks.flatMap(({ state, goes }) => (goes === "never" ? [] : resourcesOf(state))),
  ];
  const ids: KnownIds = { managed: idsOf(known.filter(isManaged)), deleted: idsOf(inRun.filter(isDeleted)) };
  const vpcs = idsOf(resources.filter(isVpc));

  const findings: Findings[] = [];
  const before: ProviderStep[] = [];
  const after: ProviderStep[] = [];
  const clusters = clusterEntries.map((cluster) => identifyCluster(cluster, known));
  for (const cluster of clusterEntries) {
    const target = { access, ids, cluster: identifyCluster(cluster, known) };
    const ownsVpc = vpcs.has(target.cluster.vpc ?? "");
    findings.push(await checkIdentity(cluster, session, context));
    before.push(awaitLoadBalancersStep(target, cluster.urn));
    if (ownsVpc || context.forced("leftovers")) {
      const destroyFirst = [...clusterEntries, ...resources.filter(isNodeGroup)].map(({ urn }) => urn);
      after.push(clearVpcStep(target, destroyFirst, ownsVpc));
    }
    after.push(reportLeftoversStep(target));
  }

  for (const vpc of vpcs) {
    const earlier = clustersDeletedEarlier(vpc, destroy, known);
    const former: Findings & { clusters?: ClusterIdentity[] } = await runCheck(
      `What clusters left in ${vpc}`,
      context.signal,
      async () => ({
        notChecked: [],
        clusters: await deletedClusters(await formerClusters(vpc, stack.state, session, account), session),
      }),
    );
    for (const cluster of [...earlier, ...(former.clusters ?? [])]) {
      if (clusters.some(({ name }) => name === cluster.name)) continue;
      clusters.push(cluster);
      const target = { access, ids, cluster };
      // If an earlier stack deletes the cluster, that stack reports its leftovers.
      after.push(clearVpcStep(target, [], true), ...(earlier.includes(cluster) ? [] : [reportLeftoversStep(target)]));
    }
    findings.push(former, await checkUnownedResources(vpc, clusters, ids, session, context));
  }
  return { ...mergeFindings(findings), before, after };
}

async function deletedClusters(clusters: readonly ClusterIdentity[], session: Session): Promise<ClusterIdentity[]> {
  const live = await Promise.all(clusters.map(({ name }) => findCluster(session, name)));
  return clusters.filter((_, index) => !live[index]);
}

function checkIdentity(cluster: Resource, session: Session, { signal }: ProviderContext): Promise<Findings> {
  return runCheck(`Whether ${labelOf(cluster)} is the cluster that the state records`, signal, async () => {
    const blocker = checkClusterReplaced(cluster, await findCluster(session, clusterName(cluster)));
    return { blockers: blocker ? [blocker] : [] };
  });
}

/** Warns of what other clusters have in a VPC that is to be deleted. It doesn't block, as they may remove it in time. */
async function checkUnownedResources(
  vpc: string,
  clusters: readonly ClusterIdentity[],
  { managed }: KnownIds,
  session: Session,
  { signal }: ProviderContext,
): Promise<Findings> {
  const kinds = ["instance", "load balancer", "network interface", "security group"] as const;
  const { tagged, notChecked } = await listTaggedResources(session, { vpc, kinds, signal });
  const unowned = tagged
    .filter(({ id, ownership }) => !managed.has(id) && !clusters.some(({ name }) => name === ownership.owner))
    .map((item) => `${describeResource(item)} (${item.ownership.clusters.join(" and ") || "cluster unknown"})`);
  const warning = `AWS won't delete ${vpc} while it holds ${truncateList(unowned, 10)}. No cluster of this run provably owns them, so --force leftovers leaves them too.`;
  return { notChecked, warnings: unowned.length > 0 ? [warning] : [] };
}
