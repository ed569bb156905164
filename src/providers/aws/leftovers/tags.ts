/** The tags by which Kubernetes controllers claim what they make in AWS. docs/aws.md names the source of each. */

export type Tags = Readonly<Record<string, string>>;

/** Followed by the cluster's name; the value is `owned` or `shared`. */
const CLUSTER_PREFIX = "kubernetes.io/cluster/";
const LOAD_BALANCER_CONTROLLER = "elbv2.k8s.aws/cluster";
const EKS_ITSELF = "aws:eks:cluster-name";
/** Set by Karpenter and EKS Auto Mode, and by users on target groups that they only lend to a cluster. */
const EKS_NAME = "eks:eks-cluster-name";

/** Their value is the cluster's name. */
const NAME_KEYS = [
  LOAD_BALANCER_CONTROLLER,
  EKS_ITSELF,
  EKS_NAME,
  "cluster.k8s.amazonaws.com/name",
  "ebs.csi.aws.com/cluster-name",
  "KubernetesCluster",
];

/** The CNI and the EBS driver set these even where they weren't told their cluster's name. */
const NAMELESS_KEYS = ["node.k8s.amazonaws.com/instance_id", "ebs.csi.aws.com/cluster"];

export const tagsOf = (list: readonly { Key?: string; Value?: string }[] = []): Tags =>
  Object.fromEntries(list.map(({ Key = "", Value = "" }) => [Key, Value]));

export interface Ownership {
  /** The one cluster that owns it. Missing where it is shared, or where the tags name several clusters or none. */
  readonly owner?: string;
  /** Every cluster that the tags name. */
  readonly clusters: readonly string[];
}

/** Undefined for what no controller has tagged. */
export function ownershipOf(tags: Tags, kind: string): Ownership | undefined {
  const lifecycles = Object.entries(tags).filter(([key]) => key.startsWith(CLUSTER_PREFIX));
  const named = NAME_KEYS.filter((key) => tags[key]);
  const names = [
    ...lifecycles.map(([key]) => key.slice(CLUSTER_PREFIX.length)),
    ...named.map((key) => tags[key] ?? ""),
  ];
  const clusters = [...new Set(names)];
  if (clusters.length === 0) return NAMELESS_KEYS.some((key) => key in tags) ? { clusters } : undefined;

  const shared = lifecycles.some(([, value]) => value !== "owned");
  const lent = kind === "target group" && names.length === 1 && EKS_NAME in tags && !isAutoModeLoadBalancing(tags);
  return clusters.length === 1 && !shared && !lent ? { owner: clusters[0], clusters } : { clusters };
}

/** Whether EKS Auto Mode made it for a Service, an Ingress or a Gateway. */
export const isAutoModeLoadBalancing = (tags: Tags): boolean =>
  Object.keys(tags).some((key) => /^(ingress|service|gateway)\.eks\.amazonaws\.com\b/.test(key));

/** Whether a security group was made for a load balancer, rather than for nodes or the control plane. */
export const isLoadBalancerGroup = (name: string, tags: Tags): boolean =>
  !(EKS_ITSELF in tags) &&
  (LOAD_BALANCER_CONTROLLER in tags || isAutoModeLoadBalancing(tags) || name.startsWith("k8s-elb-"));

/** The Service, Ingress or Ingress group that a load balancer was made for. */
export const loadBalancerSource = (tags: Tags): string | undefined =>
  Object.entries(tags).find(([key]) =>
    /^(kubernetes\.io\/service-name|(service|ingress)\.[\w.]+\/stack)$/.test(key),
  )?.[1];
