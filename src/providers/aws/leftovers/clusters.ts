/**
 * Finds the clusters whose leftovers concern a stack: those that it deletes, and those that ran in a VPC that it
 * deletes. When a VPC can't be deleted, its cluster may have left every state. So the VPC is tagged with its ARN first.
 */
import type { Cluster } from "@aws-sdk/client-eks";
import { blockOf, textOf } from "../../../core/state/properties.js";
import type { DestroyContext } from "../../../core/provider/provider.js";
import { isDeleted, resourcesOf, type Properties, type Resource, type State } from "../../../core/state/state.js";
import type { Session } from "../access/session.js";
import { clusterArnsIn } from "../arn.js";
import { clusterName } from "../eks.js";
import { isCluster } from "../manifest.js";

/** A cluster whose leftovers are looked for. */
export interface ClusterIdentity {
  readonly name: string;
  readonly arn?: string;
  /** If this is known, a resource with the cluster's tag in another VPC belongs to another cluster of the same name. */
  readonly vpc?: string;
}

/** Followed by a cluster's name; the value is its ARN. */
const VPC_TAG_PREFIX = "pulumi-unwind/cluster/";

export const isVpc = ({ type }: Resource): boolean => type === "aws:ec2/vpc:Vpc" || type === "aws-native:ec2:Vpc";

/** That of `aws-native` has the subnets, but not the VPC. */
export const vpcConfigOf = (cluster: Resource): Properties =>
  blockOf(cluster, cluster.type.startsWith("aws-native:") ? "resourcesVpcConfig" : "vpcConfig");

/** `known` is every resource of every stack seen. `live` tells the VPC where no state does. */
export function identifyCluster(cluster: Resource, known: readonly Resource[], live?: Cluster): ClusterIdentity {
  const { vpcId, subnetIds } = vpcConfigOf(cluster);
  const subnet = known.find(({ id }) => Array.isArray(subnetIds) && subnetIds.includes(id));
  const vpc = typeof vpcId === "string" && vpcId ? vpcId : subnet && textOf(subnet, "vpcId");
  return { name: clusterName(cluster), arn: textOf(cluster, "arn"), vpc: vpc ?? live?.resourcesVpcConfig?.vpcId };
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
