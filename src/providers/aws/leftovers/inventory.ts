/** Lists what Kubernetes controllers have made in AWS, and knows how each kind is deleted. */
import type { Filter, GroupIdentifier, OperatorResponse } from "@aws-sdk/client-ec2";
import { hasErrorName, isTransient, describeAwsError } from "../access/errors.js";
import type { Session } from "../access/session.js";
import { ownershipOf, isLoadBalancerGroup, tagsOf, type Ownership, type Tags } from "./tags.js";

export type ResourceKind =
  "instance" | "load balancer" | "target group" | "network interface" | "volume" | "security group";

interface ListedResource {
  /** The id that a Pulumi resource for it would have. */
  readonly id: string;
  readonly tags: Tags;
  readonly vpc?: string;
  /** `leaving`: AWS is deleting or detaching it. `attached`: something else uses it. */
  readonly state: "idle" | "attached" | "leaving";
  /** It is a load balancer, or was made for one. */
  readonly forLoadBalancer?: boolean;
  /** What would create it again if it were deleted, such as an Auto Scaling group. */
  readonly recreatedBy?: string;
  /** The AWS service that manages it, as EKS does Auto Mode's nodes. Nobody else may delete it, so it is `leaving`. */
  readonly managedBy?: string;
  /** The security groups and subnets that can't be deleted while it exists. */
  readonly holds?: readonly string[];
  readonly remove: () => Promise<unknown>;
}

export interface TaggedResource extends ListedResource {
  readonly kind: ResourceKind;
  readonly ownership: Ownership;
}

export interface Inventory {
  /** In the order in which they can be deleted. */
  readonly tagged: readonly TaggedResource[];
  /** Lists that failed. Nothing is known of those kinds. */
  readonly notChecked: readonly string[];
  /** A list failed with a temporary error, such as throttling. */
  readonly retryable: boolean;
}

type Lister = (session: Session, vpc: string | undefined) => AsyncIterable<ListedResource>;

const PAGES = { pageSize: 400 };

const vpcFilter = (vpc: string | undefined): { Filters?: Filter[] } =>
  vpc ? { Filters: [{ Name: "vpc-id", Values: [vpc] }] } : {};

/** An account may hide what AWS services manage, such as EKS Auto Mode's nodes. They hold a VPC all the same. */
const WITH_MANAGED = { IncludeManagedResources: true };

const managerOf = (operator: OperatorResponse | undefined): string | undefined =>
  operator?.Managed ? (operator.Principal ?? "AWS") : undefined;

const heldBy = (subnet: string | undefined, groups: readonly GroupIdentifier[] = []): string[] =>
  [subnet, ...groups.map(({ GroupId }) => GroupId)].filter((id) => id !== undefined);

const instances: Lister = async function* (session, vpc) {
  const ec2 = await session.client("ec2");
  for await (const { Reservations = [] } of ec2.paginateDescribeInstances(
    { ...vpcFilter(vpc), ...WITH_MANAGED },
    PAGES,
  )) {
    for (const instance of Reservations.flatMap(({ Instances = [] }) => Instances)) {
      const { InstanceId: id = "", Tags, VpcId, State } = instance;
      const managedBy = managerOf(instance.Operator);
      if (State?.Name === "terminated") continue;
      const tags = tagsOf(Tags);
      const group = tags["aws:autoscaling:groupName"];
      yield {
        id,
        tags,
        vpc: VpcId,
        state: managedBy || State?.Name === "shutting-down" ? "leaving" : "idle",
        managedBy,
        holds: heldBy(instance.SubnetId, instance.SecurityGroups),
        recreatedBy: group && `Auto Scaling group ${group}`,
        remove: () => ec2.terminateInstances({ InstanceIds: [id] }),
      };
    }
  }
};

const interfaces: Lister = async function* (session, vpc) {
  const ec2 = await session.client("ec2");
  const request = { ...vpcFilter(vpc), ...WITH_MANAGED };
  for await (const { NetworkInterfaces = [] } of ec2.paginateDescribeNetworkInterfaces(request, PAGES)) {
    for (const item of NetworkInterfaces) {
      const { NetworkInterfaceId: id = "", TagSet, VpcId, Status, Attachment } = item;
      const managedBy = managerOf(item.Operator);
      if (Status === "in-use" && Attachment?.DeleteOnTermination) continue;
      yield {
        id,
        tags: tagsOf(TagSet),
        vpc: VpcId,
        state: managedBy || Status === "detaching" ? "leaving" : Status === "available" ? "idle" : "attached",
        managedBy,
        holds: heldBy(item.SubnetId, item.Groups),
        remove: () => ec2.deleteNetworkInterface({ NetworkInterfaceId: id }),
      };
    }
  }
};

const volumes: Lister = async function* (session) {
  const ec2 = await session.client("ec2");
  for await (const { Volumes = [] } of ec2.paginateDescribeVolumes({ ...WITH_MANAGED }, PAGES)) {
    for (const { VolumeId: id = "", Tags, State, Attachments = [] } of Volumes) {
      // A node's root volume is deleted with the node.
      if (State === "deleted" || Attachments.some(({ DeleteOnTermination }) => DeleteOnTermination)) continue;
      yield {
        id,
        tags: tagsOf(Tags),
        state: State === "deleting" ? "leaving" : State === "in-use" ? "attached" : "idle",
        remove: () => ec2.deleteVolume({ VolumeId: id }),
      };
    }
  }
};

const securityGroups: Lister = async function* (session, vpc) {
  const ec2 = await session.client("ec2");
  for await (const { SecurityGroups = [] } of ec2.paginateDescribeSecurityGroups(vpcFilter(vpc), PAGES)) {
    for (const { GroupId: id = "", GroupName = "", Tags, VpcId } of SecurityGroups) {
      // The default group can't be deleted: AWS removes it with the VPC.
      if (GroupName === "default") continue;
      const tags = tagsOf(Tags);
      const forLoadBalancer = isLoadBalancerGroup(GroupName, tags);
      yield {
        id,
        tags,
        vpc: VpcId,
        state: "idle",
        forLoadBalancer,
        remove: () => ec2.deleteSecurityGroup({ GroupId: id }),
      };
    }
  }
};

/** The load balancing APIs can't filter by VPC or tag, and return tags from a second call, for 20 ids at most. */
async function* withTags(
  page: readonly Omit<ListedResource, "tags" | "forLoadBalancer">[],
  vpc: string | undefined,
  ask: (ids: string[]) => Promise<[string | undefined, Tags][]>,
): AsyncIterable<ListedResource> {
  // One that was deleted since it was listed fails the whole call.
  const tagged = (ids: string[]): ReturnType<typeof ask> =>
    ask(ids).catch(async (error: unknown) => {
      if (!hasErrorName(error, /NotFound/)) throw error;
      return ids.length === 1 ? [] : (await Promise.all(ids.map((id) => tagged([id])))).flat();
    });
  const inside = page.filter((item) => !vpc || !item.vpc || item.vpc === vpc);
  for (let start = 0; start < inside.length; start += 20) {
    const batch = inside.slice(start, start + 20);
    const tags = new Map(await tagged(batch.map(({ id }) => id)));
    yield* batch.map((item) => ({ ...item, tags: tags.get(item.id) ?? {}, forLoadBalancer: true }));
  }
}

const classicLoadBalancers: Lister = async function* (session, vpc) {
  const elb = await session.client("elb");
  for await (const { LoadBalancerDescriptions = [] } of elb.paginateDescribeLoadBalancers({}, PAGES)) {
    const page = LoadBalancerDescriptions.map(
      ({ LoadBalancerName: id = "", VPCId, SecurityGroups = [], Subnets = [] }) => ({
        id,
        holds: [...SecurityGroups, ...Subnets],
        vpc: VPCId,
        state: "idle" as const,
        remove: () => elb.deleteLoadBalancer({ LoadBalancerName: id }),
      }),
    );
    yield* withTags(page, vpc, async (LoadBalancerNames) => {
      const { TagDescriptions = [] } = await elb.describeTags({ LoadBalancerNames });
      return TagDescriptions.map(({ LoadBalancerName, Tags }) => [LoadBalancerName, tagsOf(Tags)]);
    });
  }
};

async function tagsByArn(session: Session, ResourceArns: string[]): Promise<[string | undefined, Tags][]> {
  const { TagDescriptions = [] } = await (await session.client("elbv2")).describeTags({ ResourceArns });
  return TagDescriptions.map(({ ResourceArn, Tags }) => [ResourceArn, tagsOf(Tags)]);
}

const loadBalancers: Lister = async function* (session, vpc) {
  const elb = await session.client("elbv2");
  for await (const { LoadBalancers = [] } of elb.paginateDescribeLoadBalancers({})) {
    const page = LoadBalancers.map(
      ({ LoadBalancerArn: id = "", VpcId, SecurityGroups = [], AvailabilityZones = [] }) => ({
        id,
        holds: [...SecurityGroups, ...AvailabilityZones.flatMap(({ SubnetId }) => SubnetId ?? [])],
        vpc: VpcId,
        state: "idle" as const,
        remove: () => elb.deleteLoadBalancer({ LoadBalancerArn: id }),
      }),
    );
    yield* withTags(page, vpc, (arns) => tagsByArn(session, arns));
  }
};

const targetGroups: Lister = async function* (session, vpc) {
  const elb = await session.client("elbv2");
  for await (const { TargetGroups = [] } of elb.paginateDescribeTargetGroups({})) {
    const page = TargetGroups.map(({ TargetGroupArn: id = "", VpcId, LoadBalancerArns = [] }) => ({
      id,
      vpc: VpcId,
      state: LoadBalancerArns.length > 0 ? ("attached" as const) : ("idle" as const),
      remove: () => elb.deleteTargetGroup({ TargetGroupArn: id }),
    }));
    yield* withTags(page, vpc, (arns) => tagsByArn(session, arns));
  }
};

const LISTS: readonly { kind: ResourceKind; what: string; list: Lister }[] = [
  { kind: "instance", what: "instances", list: instances },
  { kind: "load balancer", what: "load balancers", list: loadBalancers },
  { kind: "load balancer", what: "classic load balancers", list: classicLoadBalancers },
  { kind: "target group", what: "target groups", list: targetGroups },
  { kind: "network interface", what: "network interfaces", list: interfaces },
  { kind: "volume", what: "volumes", list: volumes },
  { kind: "security group", what: "security groups", list: securityGroups },
];

export const describeResource = ({ kind, id }: TaggedResource): string => `${kind} ${id}`;

/** Lists all that has a controller's tag. `vpc` narrows the search, except for volumes, which belong to no VPC. */
export async function listTaggedResources(
  session: Session,
  { vpc, kinds, signal }: { vpc: string | undefined; kinds?: readonly ResourceKind[]; signal: AbortSignal },
): Promise<Inventory> {
  const notChecked: string[] = [];
  let retryable = false;
  const lists = LISTS.filter(({ kind }) => kinds?.includes(kind) ?? true).map(async ({ kind, what, list }) => {
    const tagged: TaggedResource[] = [];
    try {
      for await (const item of list(session, vpc)) {
        const ownership = ownershipOf(item.tags, kind);
        if (ownership) tagged.push({ ...item, kind, ownership });
      }
    } catch (error) {
      signal.throwIfAborted();
      retryable ||= isTransient(error);
      notChecked.push(`Leftover ${what} in ${session.region}: ${describeAwsError(error)}`);
    }
    return tagged;
  });
  return { tagged: (await Promise.all(lists)).flat(), notChecked, retryable };
}
