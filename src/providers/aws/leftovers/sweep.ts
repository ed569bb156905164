/** Looks for what a cluster has left, and deletes it under `--force leftovers`. */
import type { StepContext } from "../../../core/provider/provider.js";
import { truncateList } from "../../../core/text.js";
import { waitFor } from "../../../core/time/wait.js";
import { hasErrorName, isTransient, describeAwsError } from "../access/errors.js";
import type { Session } from "../access/session.js";
import { describeResource, listTaggedResources, type TaggedResource } from "./inventory.js";
import { classifyLeftovers, type Leftovers } from "./classify.js";
import type { ClusterIdentity } from "./clusters.js";

/** What the states say of ids in AWS. */
export interface KnownIds {
  /** In any state seen. */
  readonly managed: ReadonlySet<string>;
  /** Deleted by this run. */
  readonly deleted: ReadonlySet<string>;
}

export interface SweepResult extends Leftovers {
  readonly notChecked: readonly string[];
  /** Why AWS wouldn't delete something, by its id. */
  readonly refusals: ReadonlyMap<string, string>;
}

/**
 * Resolves to what remains. Until EKS says that the cluster is gone, most of this is in use, so `only` must then pick
 * what is known to be left over.
 */
export async function sweep(
  session: Session,
  cluster: ClusterIdentity,
  ids: KnownIds,
  context: StepContext,
  only: (item: TaggedResource) => boolean = () => true,
): Promise<SweepResult> {
  const { signal } = context;
  const forced = context.forced("leftovers");
  const refusals = new Map<string, string>();
  const givenUp = new Set<string>();
  const deleted = new Set<string>();
  let result: SweepResult = { deletable: [], undeletable: [], retained: [], notChecked: [], refusals };
  // AWS's lists lag behind its deletes, so what looks stuck gets a short grace from the last sign of progress.
  let lastProgress = performance.now();

  async function remove(item: TaggedResource, deletable: readonly TaggedResource[]): Promise<void> {
    try {
      if (item.kind === "security group") {
        await revokeRulesNaming(item.id, session, (id) => ids.deleted.has(id) || deletable.some((it) => it.id === id));
      }
      await item.remove();
      deleted.add(item.id);
      refusals.delete(item.id);
      lastProgress = performance.now();
      context.report({
        forced: [{ word: "leftovers", what: `Deleted ${describeResource(item)} of cluster ${cluster.name}` }],
      });
    } catch (error) {
      signal.throwIfAborted();
      if (hasErrorName(error, /NotFound/)) return;
      refusals.set(item.id, describeAwsError(error));
      if (!isTransient(error)) givenUp.add(item.id);
    }
  }

  async function poll(): Promise<string | undefined> {
    const { tagged, notChecked, retryable } = await listTaggedResources(session, { vpc: cluster.vpc, signal });
    result = { ...classifyLeftovers(tagged.filter(only), cluster, ids.managed, context.volumes), notChecked, refusals };
    const pending = result.deletable.filter(({ id }) => !givenUp.has(id));
    const due = forced ? pending.filter(({ id, state }) => state === "idle" && !deleted.has(id)) : [];
    for (const item of due) await remove(item, result.deletable);

    if (pending.length === 0 && !retryable) return undefined;
    const isLeaving = pending.some(({ state }) => state === "leaving");
    if (isLeaving) lastProgress = performance.now();
    // A deleted load balancer's interfaces hold its security groups for minutes, and no list shows that.
    const draining = deleted.size > 0 && pending.length > 0;
    if (!isLeaving && !draining && performance.now() - lastProgress > context.finalizerGraceMs) return undefined;
    return pending.length > 0 ? `${truncateList(pending.map(describeResource))} to go` : "AWS to list what is left";
  }

  await waitFor(poll, {
    within: context.deleteTimeoutMs,
    signal,
    onWaiting: (what) => context.waiting(what),
    maxPause: 5000,
  });
  return result;
}

/**
 * Controllers add rules to the nodes' security groups that name a load balancer's group, and AWS won't delete a group
 * that a rule names. Revokes such rules, but only in the groups that `mayChange` accepts.
 */
async function revokeRulesNaming(group: string, session: Session, mayChange: (id: string) => boolean): Promise<void> {
  const ec2 = await session.client("ec2");
  const Filters = [{ Name: "ip-permission.group-id", Values: [group] }];
  for await (const { SecurityGroups = [] } of ec2.paginateDescribeSecurityGroups({ Filters })) {
    for (const { GroupId = "", IpPermissions: rules = [] } of SecurityGroups) {
      const IpPermissions = rules
        .filter(({ UserIdGroupPairs = [] }) => UserIdGroupPairs.some((pair) => pair.GroupId === group))
        .map(({ IpProtocol, FromPort, ToPort }) => ({
          IpProtocol,
          FromPort,
          ToPort,
          UserIdGroupPairs: [{ GroupId: group }],
        }));
      if (GroupId !== group && mayChange(GroupId) && IpPermissions.length > 0) {
        await ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions });
      }
    }
  }
}
