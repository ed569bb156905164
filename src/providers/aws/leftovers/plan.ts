/** Plans the steps around the deletion of a stack's EKS clusters and VPCs, in one region. */
import type { Cluster } from "@aws-sdk/client-eks";
import type {
  Findings,
  DestroyContext,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  StackView,
} from "../../../core/provider/provider.js";
import { mergeFindings } from "../../../core/report/diagnostics.js";
import { isDeleted, isManaged, labelOf, resourcesOf, type Resource } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { runCheck } from "../access/errors.js";
import { openSession, type Session } from "../access/session.js";
import { parseArn } from "../arn.js";
import { planAttachments } from "../cluster-attachments.js";
import { loadBalancerProtection } from "../deletion-protection.js";
import { clusterName, findCluster, checkClusterReplaced } from "../eks.js";
import { isCluster } from "../manifest.js";
import type { RegionResources } from "../regions.js";
import { describeResource, listTaggedResources } from "./inventory.js";
import { awaitLoadBalancersStep, clearNodeNetworkStep, clearVpcStep, reportLeftoversStep } from "./steps.js";
import { clustersDeleted, formerClusters, isVpc, identifyCluster, type ClusterIdentity } from "./clusters.js";
import { classifyLeftovers } from "./classify.js";
import { isAutoScalingGroup, nodeNetworkIn, nodeNetworkOf } from "./node-network.js";
import type { KnownIds } from "./sweep.js";
import { loadBalancerSource } from "./tags.js";

export interface LeftoverPlan extends Findings {
  /** Steps that run before the clusters are deleted. */
  readonly before: readonly ProviderStep[];
  /** Steps that run after the clusters are deleted. */
  readonly after: readonly ProviderStep[];
}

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
  // In this order: the load balancers' controller runs on the nodes, and the nodes leave interfaces behind.
  const loadBalancerSteps: ProviderStep[] = [];
  const attachmentSteps: ProviderStep[] = [];
  const networkSteps: ProviderStep[] = [];
  const after: ProviderStep[] = [];
  const clusters: ClusterIdentity[] = [];
  for (const cluster of clusterEntries) {
    let found: Cluster | undefined;
    const live: ProviderPlan = await runCheck(
      `Whether ${labelOf(cluster)} is the cluster that the state records`,
      context.signal,
      async () => {
        found = await findCluster(session, clusterName(cluster));
        if (!found) return {};
        const replaced = checkClusterReplaced(cluster, found);
        const attachments = await planAttachments(cluster, access, stack, destroy, context);
        return { ...attachments, blockers: [...(replaced ? [replaced] : []), ...(attachments.blockers ?? [])] };
      },
    );
    const target = { access, ids, cluster: identifyCluster(cluster, known, found) };
    const ownsVpc = vpcs.has(target.cluster.vpc ?? "");
    clusters.push(target.cluster);
    findings.push(live, await checkLoadBalancers(target.cluster, ids, session, context));
    loadBalancerSteps.push(awaitLoadBalancersStep(target, cluster.urn));
    attachmentSteps.push(...(live.steps ?? []));
    const nodeNetwork = nodeNetworkOf(cluster, resources, own);
    if (nodeNetwork) networkSteps.push(clearNodeNetworkStep(target, nodeNetwork));
    if (ownsVpc || context.forced("leftovers")) {
      const destroyFirst = [...clusterEntries, ...resources.filter(isAutoScalingGroup)].map(({ urn }) => urn);
      after.push(clearVpcStep(target, destroyFirst, ownsVpc));
    }
    after.push(reportLeftoversStep(target));
  }

  for (const cluster of clustersDeleted("later", destroy, known)) {
    const nodeNetwork = cluster.vpc && nodeNetworkIn(cluster.vpc, resources);
    if (nodeNetwork) networkSteps.push(clearNodeNetworkStep({ access, ids, cluster }, nodeNetwork));
  }

  for (const vpc of vpcs) {
    const earlier = clustersDeleted("earlier", destroy, known).filter((cluster) => cluster.vpc === vpc);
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
      after.push(clearVpcStep(target, [], true));
      // If an earlier stack deletes the cluster, that stack checks and reports its leftovers.
      if (earlier.includes(cluster)) continue;
      findings.push(await checkLoadBalancers(cluster, ids, session, context));
      after.push(reportLeftoversStep(target));
    }
    findings.push(former, await checkUnownedResources(vpc, clusters, ids, session, context));
  }
  return { ...mergeFindings(findings), before: [...loadBalancerSteps, ...attachmentSteps, ...networkSteps], after };
}

async function deletedClusters(clusters: readonly ClusterIdentity[], session: Session): Promise<ClusterIdentity[]> {
  const live = await Promise.all(clusters.map(({ name }) => findCluster(session, name)));
  return clusters.filter((_, index) => !live[index]);
}

/** Refuses the cluster's load balancers that have deletion protection, which would hold the drain or the VPC. */
async function checkLoadBalancers(
  cluster: ClusterIdentity,
  { managed }: KnownIds,
  session: Session,
  { signal }: ProviderContext,
): Promise<Findings> {
  const { tagged, notChecked } = await listTaggedResources(session, {
    vpc: cluster.vpc,
    kinds: ["load balancer"],
    signal,
  });
  const findings: Findings[] = [{ notChecked }];
  // Classic load balancers, whose id is just a name, have no protection.
  for (const item of classifyLeftovers(tagged, cluster, managed, new Map()).deletable.filter(({ id }) =>
    parseArn(id),
  )) {
    const object = describeResource(item);
    const source = loadBalancerSource(item.tags);
    const command = `${loadBalancerProtection.disableCommand(item.id)} --region ${session.region}`;
    const blocker = {
      code: "aws-deletion-protection",
      object,
      cause: `cluster ${cluster.name} made it${source ? ` for ${source}` : ""}, and its deletion protection is on`,
      next: `Set \`deletion_protection.enabled=false\` in the load balancer attributes annotation of its Service or Ingress. If no annotation sets it, or the cluster is gone, run \`${command}\`.`,
    };
    findings.push(
      await runCheck(`Deletion protection of ${object}`, signal, async () =>
        (await loadBalancerProtection.isOn(session, item.id)) ? { blockers: [blocker] } : {},
      ),
    );
  }
  return mergeFindings(findings);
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
