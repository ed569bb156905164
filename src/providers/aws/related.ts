/** What the AWS checks need to know of the stacks that the config doesn't list. */
import type { StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { isManaged, resourcesOf, type Properties, type Resource } from "../../core/state/state.js";
import { isKmsAlias, isKmsKey } from "./backends-and-keys.js";
import { isCloudFormationStack } from "./cloudformation.js";
import { attachmentProperties } from "./cluster-attachments.js";
import { identifyCluster, isVpc, vpcConfigOf } from "./leftovers/clusters.js";
import { isCluster } from "./manifest.js";

/** The ids of the kinds that can be a cluster's leftovers. A classic load balancer's id is just its name. */
const LEFTOVER_ID = /^(i|eni|vol|sg)-|^arn:[^:]+:elasticloadbalancing:.*:(loadbalancer|targetgroup)\//;
const CLASSIC_LOAD_BALANCER = /:(elb\/loadBalancer|elasticloadbalancing):LoadBalancer$/;

/**
 * Keeps KMS aliases if the stack has a key. If it has a cluster or a VPC, keeps the cluster's subnets, which tell its
 * VPC, and all that could be taken for leftovers there, such as node groups: what any stack manages is never one.
 */
export function selectRelated({ state }: StackView): (resource: Resource) => Resource | undefined {
  const own = resourcesOf(state);
  const clusters = own.filter(isCluster);
  const hasKey = own.some(isKmsKey);
  const subnets = new Set(clusters.flatMap((cluster) => vpcConfigOf(cluster).subnetIds ?? []));
  // Undefined stands for a cluster whose VPC isn't known, so that its leftovers may be in any.
  const vpcs = new Set([
    ...own.filter(isVpc).map(({ id }) => id),
    ...clusters.map((it) => identifyCluster(it, own).vpc),
  ]);

  return (resource) => {
    const { urn, type, id = "", custom, external } = resource;
    const keep = (outputs?: Properties): Resource => ({ urn, type, id, custom, external, outputs });
    if (hasKey && isKmsAlias(resource)) {
      return keep({ arn: textOf(resource, "arn"), targetKeyId: textOf(resource, "targetKeyId") });
    }
    if (vpcs.size === 0) return undefined;
    if (clusters.length > 0 && isManaged(resource)) {
      const attachment = attachmentProperties(resource);
      if (attachment || isCloudFormationStack(resource)) return keep(attachment);
    }
    const vpcId = textOf(resource, "vpcId");
    if (subnets.has(id)) return keep({ vpcId });
    const isElsewhere = vpcId !== undefined && !vpcs.has(vpcId) && !vpcs.has(undefined);
    const looksLikeLeftover = LEFTOVER_ID.test(id) || CLASSIC_LOAD_BALANCER.test(type);
    return isManaged(resource) && looksLikeLeftover && !isElsewhere ? keep() : undefined;
  };
}
