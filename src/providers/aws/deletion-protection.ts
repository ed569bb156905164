/** Settings with which AWS, or the provider, refuses to delete a resource. */
import type { Blocker } from "../../core/errors.js";
import { propertyOf, textOf } from "../../core/state/properties.js";
import type { Findings } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { protectingProperty, protectionMatters } from "../shared/deletion-protection.js";
import { runCheck, ignoreErrors } from "./access/errors.js";
import type { Session } from "./access/session.js";
import { clusterName, findCluster } from "./eks.js";

/** A kind of resource whose protection is read from AWS. */
interface LiveProtection {
  readonly types: RegExp;
  /** The property that turns it on. */
  readonly setting: string;
  idOf(resource: Resource): string | undefined;
  isOn(session: Session, id: string): Promise<boolean | undefined>;
  /** The command that turns it off. */
  disableCommand(id: string): string;
}

const LIVE_PROTECTIONS: readonly LiveProtection[] = [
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
  },
  {
    types: /^aws:eks\/cluster:/,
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
  const blocked = (setting: string, cause: string, otherWay: string): Findings => {
    const next = `Turn \`${setting}\` off in the program and run \`pulumi up\`, or ${otherWay}.`;
    return { blockers: [{ code: "aws-deletion-protection", object: labelOf(resource), cause, next }] };
  };

  const live = LIVE_PROTECTIONS.find(({ types }) => types.test(resource.type));
  const id = live?.idOf(resource);
  let asked: Findings = {};
  if (session && live && id) {
    const command = `${live.disableCommand(id)} --region ${session.region}`;
    asked = await runCheck(`Deletion protection of ${labelOf(resource)}`, signal, async () =>
      (await live.isOn(session, id)) ? blocked(live.setting, `${live.setting} is on`, `run \`${command}\``) : {},
    );
    if (!asked.notChecked) return mergeFindings([asked, snapshot]);
  }
  const setting = recordedProtection(resource);
  const recorded = setting
    ? blocked(setting, `the state has ${setting} on`, "turn it off in AWS and run `pulumi refresh`")
    : {};
  return mergeFindings([asked, recorded, snapshot]);
}

function recordedProtection(resource: Resource): string | undefined {
  // This setting protects the QuickSight account, which deleting the resource leaves alone.
  if (resource.type === "aws:quicksight/accountSettings:AccountSettings") return undefined;
  // With `forceDestroy`, the provider turns the protection of an instance or a DSQL cluster off by itself.
  const forceDestroy = propertyOf(resource, "forceDestroy");
  if (/^aws:dsql\//.test(resource.type) && forceDestroy === true) return undefined;
  if (resource.type === "aws:ec2/instance:Instance" && forceDestroy === false) {
    return propertyOf(resource, "disableApiTermination") === true ? "disableApiTermination" : undefined;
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
