/** Settings with which AWS, or the provider, refuses to delete a resource. */
import type { Blocker } from "../../core/errors.js";
import { propertyOf, textOf } from "../../core/state/properties.js";
import type { Findings } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { protectingProperty, protectionMatters } from "../shared/deletion-protection.js";
import { runCheck, ignoreErrors } from "./access/errors.js";
import type { Session } from "./access/session.js";
import { CLOUDFORMATION_STACK, findStack } from "./cloudformation.js";
import { clusterName, findCluster } from "./eks.js";

/** A kind of resource whose protection is read from AWS. */
interface LiveProtection {
  readonly types: RegExp;
  /** The property that turns it on. */
  readonly setting: string;
  /** The Pulumi resource has no such property, so only AWS knows of it. */
  readonly outsideProgram?: boolean;
  /** Undefined where the protection wouldn't stop the provider. */
  idOf(resource: Resource): string | undefined;
  isOn(session: Session, id: string): Promise<boolean | undefined>;
  /** The command that turns it off. */
  disableCommand(id: string): string;
}

export const loadBalancerProtection: LiveProtection = {
  types: /^aws:a?lb\/loadBalancer:/,
  setting: "enableDeletionProtection",
  idOf: (resource) => resource.id,
  async isOn(session, LoadBalancerArn) {
    const elb = await session.client("elbv2");
    const answer = await elb
      .describeLoadBalancerAttributes({ LoadBalancerArn })
      .catch(ignoreErrors(/^LoadBalancerNotFound/));
    return answer?.Attributes?.some(({ Key, Value }) => Key === "deletion_protection.enabled" && Value === "true");
  },
  disableCommand: (id) =>
    `aws elbv2 modify-load-balancer-attributes --load-balancer-arn ${id} --attributes Key=deletion_protection.enabled,Value=false`,
};

/** Each keeps an instance from being terminated. */
const INSTANCE_SETTINGS = ["disableApiTermination", "disableApiStop"] as const;

/** With `forceDestroy` the provider turns an instance's protection off. So did all versions that lack that property. */
const keepsProtection = (instance: Resource): boolean => propertyOf(instance, "forceDestroy") === false;

const instanceProtection = (setting: (typeof INSTANCE_SETTINGS)[number]): LiveProtection => ({
  types: /^aws:ec2\/instance:/,
  setting,
  idOf: (resource) => (keepsProtection(resource) ? resource.id : undefined),
  async isOn(session, InstanceId) {
    const ec2 = await session.client("ec2");
    const answer = await ec2
      .describeInstanceAttribute({ InstanceId, Attribute: setting })
      .catch(ignoreErrors(/^InvalidInstanceID\.NotFound/));
    return (setting === "disableApiStop" ? answer?.DisableApiStop : answer?.DisableApiTermination)?.Value;
  },
  disableCommand: (id) =>
    `aws ec2 modify-instance-attribute --instance-id ${id} --no-disable-api-${setting === "disableApiStop" ? "stop" : "termination"}`,
});

const LIVE_PROTECTIONS: readonly LiveProtection[] = [
  loadBalancerProtection,
  ...INSTANCE_SETTINGS.map(instanceProtection),
  {
    types: CLOUDFORMATION_STACK,
    setting: "termination protection",
    outsideProgram: true,
    idOf: (resource) => resource.id,
    isOn: async (session, id) => (await findStack(session, id))?.EnableTerminationProtection,
    disableCommand: (id) =>
      `aws cloudformation update-termination-protection --stack-name ${id} --no-enable-termination-protection`,
  },
  {
    types: /^aws:rds\/instance:/,
    setting: "deletionProtection",
    idOf: (resource) => textOf(resource, "identifier"),
    async isOn(session, DBInstanceIdentifier) {
      const rds = await session.client("rds");
      const answer = await rds.describeDBInstances({ DBInstanceIdentifier }).catch(ignoreErrors(/^DBInstanceNotFound/));
      return answer?.DBInstances?.[0]?.DeletionProtection;
    },
    disableCommand: (id) => `aws rds modify-db-instance --db-instance-identifier ${id} --no-deletion-protection`,
  },
  {
    // The RDS API answers for DocumentDB and Neptune too.
    types: /^aws:(rds|docdb|neptune)\/cluster:/,
    setting: "deletionProtection",
    idOf: (resource) => resource.id,
    async isOn(session, DBClusterIdentifier) {
      const rds = await session.client("rds");
      const answer = await rds.describeDBClusters({ DBClusterIdentifier }).catch(ignoreErrors(/^DBClusterNotFound/));
      return answer?.DBClusters?.[0]?.DeletionProtection;
    },
    disableCommand: (id) => `aws rds modify-db-cluster --db-cluster-identifier ${id} --no-deletion-protection`,
  },
  {
    types: /^aws(-native)?:eks\b.*:Cluster$/,
    setting: "deletionProtection",
    idOf: clusterName,
    isOn: async (session, name) => (await findCluster(session, name))?.deletionProtection,
    disableCommand: (name) => `aws eks update-cluster-config --name ${name} --no-deletion-protection`,
  },
];

/** AWS's answer decides. The state decides for other kinds, without a session, and where AWS can't be asked. */
export async function checkProtection(
  resource: Resource,
  session: Session | undefined,
  signal: AbortSignal,
): Promise<Findings> {
  if (!protectionMatters(resource)) return {};
  const snapshot = { blockers: missingSnapshotName(resource) };
  const blocked = (cause: string, next: string): Findings => ({
    blockers: [{ code: "aws-deletion-protection", object: labelOf(resource), cause, next }],
  });
  const inProgram = (setting: string): string => `Turn \`${setting}\` off in the program and run \`pulumi up\``;

  const answers: Findings[] = [];
  for (const live of LIVE_PROTECTIONS.filter(({ types }) => types.test(resource.type))) {
    const id = live.idOf(resource);
    if (!session || !id) continue;
    const command = `\`${live.disableCommand(id)} --region ${session.region}\``;
    const next = live.outsideProgram ? `Run ${command}.` : `${inProgram(live.setting)}, or run ${command}.`;
    answers.push(
      await runCheck(`Deletion protection of ${labelOf(resource)}`, signal, async () =>
        (await live.isOn(session, id)) ? blocked(`${live.setting} is on`, next) : {},
      ),
    );
  }
  const isAnswered = answers.length > 0 && answers.every(({ notChecked }) => !notChecked);
  const setting = isAnswered ? undefined : recordedProtection(resource);
  const recorded = setting
    ? blocked(`the state has ${setting} on`, `${inProgram(setting)}, or turn it off in AWS and run \`pulumi refresh\`.`)
    : {};
  return mergeFindings([...answers, recorded, snapshot]);
}

function recordedProtection(resource: Resource): string | undefined {
  // This setting protects the QuickSight account, which deleting the resource leaves alone.
  if (resource.type === "aws:quicksight/accountSettings:AccountSettings") return undefined;
  // With `forceDestroy`, the provider turns the protection of a DSQL cluster off by itself.
  if (/^aws:dsql\//.test(resource.type) && propertyOf(resource, "forceDestroy") === true) return undefined;
  if (resource.type === "aws:ec2/instance:Instance" && keepsProtection(resource)) {
    return INSTANCE_SETTINGS.find((setting) => propertyOf(resource, setting) === true);
  }
  return protectingProperty(resource);
}

/** The provider refuses such a database before it asks AWS anything. */
function missingSnapshotName(resource: Resource): Blocker[] {
  const isDatabase = /^aws:(rds\/instance|(rds|docdb|neptune|redshift)\/cluster):/.test(resource.type);
  const wantsSnapshot = isDatabase && propertyOf(resource, "skipFinalSnapshot") === false;
  if (!wantsSnapshot || textOf(resource, "finalSnapshotIdentifier")) return [];
  return [
    {
      code: "aws-final-snapshot",
      object: labelOf(resource),
      cause: "skipFinalSnapshot is off and no finalSnapshotIdentifier is set, so the provider won't delete it",
      next: "Set one of the two in the program and run `pulumi up`.",
    },
  ];
}
