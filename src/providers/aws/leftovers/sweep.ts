/** Looks for what a deleted cluster has left, and deletes it under `--force leftovers`. */
import type { StepContext } from "../../../core/provider/provider.js";
import { truncateList } from "../../../core/text.js";
import { waitFor } from "../../../core/time/wait.js";
import { isNamed, isPassing, reasonOf } from "../access/faults.js";
import type { Session } from "../access/session.js";
import { labelOfMade, takeInventory, type Made } from "./inventory.js";
import { sortOut, type Sorted } from "./sort.js";
import type { Subject } from "./subjects.js";

/** What the states say of ids in AWS. */
export interface Ledger {
  /** In any state seen. */
  readonly managed: ReadonlySet<string>;
  /** Deleted by this run. */
  readonly going: ReadonlySet<string>;
}

export interface Swept extends Sorted {
  readonly notChecked: readonly string[];
  /** Why AWS wouldn't delete something, by its id. */
  readonly refusals: ReadonlyMap<string, string>;
}

/** Only for a cluster that EKS has shown gone: while it lives, all this is in use. Resolves to what is still there. */
export async function sweep(session: Session, subject: Subject, ledger: Ledger, context: StepContext): Promise<Swept> {
  const { signal } = context;
  const forced = context.forced("leftovers");
  const refusals = new Map<string, string>();
  const hopeless = new Set<string>();
  const deleted = new Set<string>();
  let swept: Swept = { ours: [], named: [], retained: [], notChecked: [], refusals };
  // AWS's lists lag behind its deletes, so what looks stuck gets a short grace from the last sign of progress.
  let progressed = performance.now();

  async function remove(item: Made, ours: readonly Made[]): Promise<void> {
    try {
      if (item.kind === "security group") {
        await revokeRulesNaming(item.id, session, (id) => ledger.going.has(id) || ours.some((it) => it.id === id));
      }
      await item.remove();
      deleted.add(item.id);
      refusals.delete(item.id);
      progressed = performance.now();
      context.report({
        forced: [{ word: "leftovers", what: `Deleted ${labelOfMade(item)} of cluster ${subject.name}` }],
      });
    } catch (error) {
      signal.throwIfAborted();
      if (isNamed(error, /NotFound/)) return;
      refusals.set(item.id, reasonOf(error));
      if (!isPassing(error)) hopeless.add(item.id);
    }
  }

  async function look(): Promise<string | undefined> {
    const { made, notChecked, faulty } = await takeInventory(session, { vpc: subject.vpc, signal });
    swept = { ...sortOut(made, subject, ledger.managed, context.volumes), notChecked, refusals };
    const open = swept.ours.filter(({ id }) => !hopeless.has(id));
    const due = forced ? open.filter(({ id, state }) => state === "idle" && !deleted.has(id)) : [];
    for (const item of due) await remove(item, swept.ours);

    if (open.length === 0 && !faulty) return undefined;
    if (open.some(({ state }) => state === "leaving")) progressed = performance.now();
    // A deleted balancer's interfaces hold its security groups for minutes, and no list shows that.
    const draining = deleted.size > 0 && open.length > 0;
    if (!draining && performance.now() - progressed > context.finalizerGraceMs) return undefined;
    return open.length > 0 ? `${truncateList(open.map(labelOfMade))} to go` : "AWS to list what is left";
  }

  await waitFor(look, {
    within: context.deleteTimeoutMs,
    signal,
    onWaiting: (what) => context.waiting(what),
    maxPause: 5000,
  });
  return swept;
}

/** Controllers open the nodes' groups to a balancer's, and such a rule holds the latter. Others' groups stay as they are. */
async function revokeRulesNaming(group: string, session: Session, isOurs: (id: string) => boolean): Promise<void> {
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
      if (GroupId !== group && isOurs(GroupId) && IpPermissions.length > 0) {
        await ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions });
      }
    }
  }
}
