/** Settings with which AWS, or the provider, refuses to delete a resource. */
import type { Blocker } from "../../core/errors.js";
import { propertyOf, textOf } from "../../core/state/properties.js";
import type { Findings } from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { checking, unless } from "./access/faults.js";
import type { Session } from "./access/session.js";
import { clusterName, findCluster } from "./eks.js";

interface Guard {
  readonly types: RegExp;
  /** The property that turns it on. */
  readonly setting: string;
  /** What AWS says now, which outranks the state, and the command that turns it off. */
  readonly live?: {
    idOf(resource: Resource): string | undefined;
    isOn(session: Session, id: string): Promise<boolean | undefined>;
    lift(id: string): string;
  };
}

const GUARDS: readonly Guard[] = [
  {
    types: /^aws:rds\/instance:/,
    setting: "deletionProtection",
    live: {
      idOf: (resource) => textOf(resource, "identifier"),
      async isOn(session, DBInstanceIdentifier) {
        const rds = await session.client("rds");
        const answer = await rds.describeDBInstances({ DBInstanceIdentifier }).catch(unless(/^DBInstanceNotFound/));
        return answer?.DBInstances?.[0]?.DeletionProtection;
      },
      lift: (id) => `aws rds modify-db-instance --db-instance-identifier ${id} --no-deletion-protection`,
    },
  },
  {
    // The RDS API answers for DocumentDB and Neptune too.
    types: /^aws:(rds|docdb|neptune)\/cluster:/,
    setting: "deletionProtection",
    live: {
      idOf: (resource) => resource.id,
      async isOn(session, DBClusterIdentifier) {
        const rds = await session.client("rds");
        const answer = await rds.describeDBClusters({ DBClusterIdentifier }).catch(unless(/^DBClusterNotFound/));
        return answer?.DBClusters?.[0]?.DeletionProtection;
      },
      lift: (id) => `aws rds modify-db-cluster --db-cluster-identifier ${id} --no-deletion-protection`,
    },
  },
  {
    types: /^aws:a?lb\/loadBalancer:/,
    setting: "enableDeletionProtection",
    live: {
      idOf: (resource) => resource.id,
      async isOn(session, LoadBalancerArn) {
        const elb = await session.client("elbv2");
        const answer = await elb
          .describeLoadBalancerAttributes({ LoadBalancerArn })
          .catch(unless(/^LoadBalancerNotFound/));
        return answer?.Attributes?.some(({ Key, Value }) => Key === "deletion_protection.enabled" && Value === "true");
      },
      lift: (id) =>
        `aws elbv2 modify-load-balancer-attributes --load-balancer-arn ${id} --attributes Key=deletion_protection.enabled,Value=false`,
    },
  },
  {
    types: /^aws:eks\/cluster:/,
    setting: "deletionProtection",
    live: {
      idOf: clusterName,
      isOn: async (session, name) => (await findCluster(session, name))?.deletionProtection,
      lift: (name) => `aws eks update-cluster-config --name ${name} --no-deletion-protection`,
    },
  },
  { types: /^aws:((rds|docdb|neptune)\/globalCluster|cognito\/userPool):/, setting: "deletionProtection" },
  { types: /^aws:(dynamodb\/table|cloudwatch\/logGroup):/, setting: "deletionProtectionEnabled" },
  { types: /^aws:networkfirewall\/firewall:/, setting: "deleteProtection" },
];

/** Without a session, or where AWS can't be asked, the state's own record decides. */
export async function checkProtection(
  resource: Resource,
  session: Session | undefined,
  signal: AbortSignal,
): Promise<Findings> {
  const snapshot = { blockers: missingSnapshotName(resource) };
  const guard = GUARDS.find(({ types }) => types.test(resource.type));
  if (!guard) return snapshot;

  const { setting, live } = guard;
  const blocked = (cause: string, next: string): Findings => ({
    blockers: [{ code: "aws-deletion-protection", object: labelOf(resource), cause, next }],
  });
  const inProgram = `Turn \`${setting}\` off in the program and run \`pulumi up\``;
  const id = live?.idOf(resource);
  let asked: Findings = {};
  if (session && live && id) {
    asked = await checking(`Deletion protection of ${labelOf(resource)}`, signal, async () =>
      (await live.isOn(session, id))
        ? blocked(`${setting} is on`, `${inProgram}, or run \`${live.lift(id)} --region ${session.region}\`.`)
        : {},
    );
    if (!asked.notChecked) return mergeFindings([asked, snapshot]);
  }
  const value = propertyOf(resource, setting);
  const recorded =
    value === true || value === "ACTIVE"
      ? blocked(`the state has ${setting} on`, `${inProgram}, or turn it off in AWS and run \`pulumi refresh\`.`)
      : {};
  return mergeFindings([asked, recorded, snapshot]);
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
