/**
 * Finds the clusters whose leftovers concern a stack: those that it deletes, and those that ran in a VPC that it
 * deletes. When a VPC can't be deleted, its cluster may have left every state. So the VPC is tagged with its ARN first.
 */
import { blockOf, textOf } from "../../../core/state/properties.js";
import type { DestroyContext } from "../../../core/provider/provider.js";
import { isDeleted, resourcesOf, type Resource, type State } from "../../../core/state/state.js";
import type { Session } from "../access/session.js";
import { clusterArnsIn } from "../arn.js";
import { clusterName, isCluster } from "../eks.js";

/** A cluster whose leftovers are looked for. */
export interface ClusterIdentity {
  readonly name: string;
  readonly arn?: string;
  /** If this is known, a resource with the cluster's tag in another VPC belongs to another cluster of the same name. */
  readonly vpc?: string;
}

/** Followed by a cluster's name; the value is its ARN. */
const VPC_TAG_PREFIX = "pulumi-unwind/cluster/";

export const isVpc = ({ type }: Resource): boolean => type === "aws:ec2/vpc:Vpc";

/** `known` is every resource of every stack seen. */
export function identifyCluster(cluster: Resource, known: readonly Resource[]): ClusterIdentity {
  const { vpcId, subnetIds } = blockOf(cluster, "vpcConfig");
  const subnet = known.find(({ id }) => Array.isArray(subnetIds) && subnetIds.includes(id));
  const vpc = typeof vpcId === "string" && vpcId ? vpcId : subnet && textOf(subnet, "vpcId");
  return { name: clusterName(cluster), arn: textOf(cluster, "arn"), vpc };
}

export async function tagVpcWithCluster(session: Session, { name, arn, vpc }: ClusterIdentity): Promise<void> {
  if (!arn || !vpc) return;
  const ec2 = await session.client("ec2");
  await ec2.createTags({ Resources: [vpc], Tags: [{ Key: VPC_TAG_PREFIX + name, Value: arn }] });
}

/** The clusters that other stacks delete, before or after this stack. */
export function clustersDeleted(
  when: "earlier" | "later",
  destroy: DestroyContext,
  known: readonly Resource[],
): ClusterIdentity[] {
  return destroy.otherStacks
    .filter(({ goes }) => goes === when)
    .flatMap(({ state }) => resourcesOf(state).filter((resource) => isCluster(resource) && isDeleted(resource)))
    .map((cluster) => identifyCluster(cluster, known));
}

/** The clusters that this VPC's tags or its stack's outputs name. The caller must ask EKS whether they are gone. */
export async function formerClusters(
  vpc: string,
  state: State,
  session: Session,
  account: string,
): Promise<ClusterIdentity[]> {
  const ec2 = await session.client("ec2");
  const { Vpcs = [] } = await ec2.describeVpcs({ Filters: [{ Name: "vpc-id", Values: [vpc] }] });
  const tags = Vpcs.flatMap(({ Tags = [] }) => Tags).filter(({ Key }) => Key?.startsWith(VPC_TAG_PREFIX));
  const exported = resourcesOf(state).find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {};
  return clusterArnsIn([tags, exported])
    .filter((arn) => arn.account === account && arn.region === session.region)
    .map(({ name, text }) => ({ name, arn: text, vpc }));
}
