/**
 * Finds the security groups and subnets that Pulumi deletes before a cluster, and the nodes that use them. For example,
 * `@pulumi/eks` tags its nodes' security group with the cluster's name, so that group depends on the cluster.
 */
import { withDependents } from "../../../core/state/dependencies.js";
import { textOf } from "../../../core/state/properties.js";
import type { Resource } from "../../../core/state/state.js";
import { isCloudFormationStack } from "../cloudformation.js";

export interface NodeNetwork {
  readonly nodes: readonly Resource[];
  readonly network: readonly Resource[];
  /** The cluster is another stack's, and may have other nodes on which its controllers still run. */
  readonly detachedOnly: boolean;
}

/** Self-managed nodes. The state need not show that they depend on their cluster. */
export const isAutoScalingGroup = ({ type }: Resource): boolean =>
  type === "aws:autoscaling/group:Group" || type === "aws-native:autoscaling:AutoScalingGroup";

const isNetwork = ({ type }: Resource): boolean => /^aws(-native)?:ec2\b.*:(SecurityGroup|Subnet)$/.test(type);

const isNodeGroup = (resource: Resource): boolean =>
  isAutoScalingGroup(resource) || /^aws(-native)?:eks\b.*:(Node[Gg]roup|FargateProfile)$/.test(resource.type);

/** `@pulumi/eks` makes its older kind of node group with CloudFormation. */
const mayBeNodes = (resource: Resource): boolean =>
  isCloudFormationStack(resource) || /^aws(-native)?:ec2\b.*:Instance$/.test(resource.type);

/** For a cluster of this stack. `deleted` is what the stack deletes in the cluster's region; `all` is its whole state. */
export function nodeNetworkOf(
  cluster: Resource,
  deleted: readonly Resource[],
  all: readonly Resource[],
): NodeNetwork | undefined {
  const dependents = withDependents(all, [cluster.urn]);
  const network = deleted.filter((it) => isNetwork(it) && dependents.has(it.urn));
  const nodes = deleted.filter(
    (it) => isAutoScalingGroup(it) || (dependents.has(it.urn) && (isNodeGroup(it) || mayBeNodes(it))),
  );
  return network.length > 0 ? { nodes, network, detachedOnly: false } : undefined;
}

/** For a cluster in this VPC that a later stack deletes. On a second run, the nodes may have left the state. */
export function nodeNetworkIn(vpc: string, deleted: readonly Resource[]): NodeNetwork | undefined {
  const network = deleted.filter((it) => isNetwork(it) && textOf(it, "vpcId") === vpc);
  const nodes = deleted.filter(isNodeGroup);
  return network.length > 0 ? { nodes, network, detachedOnly: true } : undefined;
}
