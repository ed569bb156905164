import type {
  Findings,
  DestroyContext,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../../core/provider/provider.js";
import { mergeFindings } from "../../../core/report/diagnostics.js";
import { isDeleted, isManaged, labelOf, resourcesOf, type Resource } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { checking } from "../access/faults.js";
import { openSession, type Session } from "../access/session.js";
import { clusterName, findCluster, isCluster, namesakeOf } from "../eks.js";
import type { Site } from "../sites.js";
import { labelOfMade, takeInventory } from "./inventory.js";
import { balancersStep, networkStep, verifyStep } from "./steps.js";
import { earlierIn, formerlyIn, isVpc, subjectOf, type Subject } from "./subjects.js";
import type { Ledger } from "./sweep.js";

export interface LeftoverPlan extends Findings {
  /** While the clusters live. */
  readonly before: readonly ProviderStep[];
  /** Once they are gone. */
  readonly after: readonly ProviderStep[];
}

/** Nodes that Pulumi made itself, which needn't depend on their cluster. */
const isNodeGroup = ({ type }: Resource): boolean => type === "aws:autoscaling/group:Group";

const idsOf = (resources: readonly Resource[]): Set<string> => new Set(resources.flatMap(({ id }) => id ?? []));

export async function planLeftovers(
  { resources, access, account }: Site,
  stack: StackView,
  outlook: DestroyContext,
  context: ProviderContext,
): Promise<LeftoverPlan> {
  const clusters = resources.filter(isCluster);
  if (!access || !account) {
    return { before: [], after: [], notChecked: clusters.map((cluster) => `Leftovers of ${labelOf(cluster)}`) };
  }
  const session = openSession(access, context);
  const own = resourcesOf(stack.state);
  const known = [...own, ...outlook.otherStacks.flatMap(({ state }) => resourcesOf(state))];
  const inRun = [
    ...own,
    ...outlook.otherStacks.flatMap(({ state, goes }) => (goes === "never" ? [] : resourcesOf(state))),
  ];
  const ledger: Ledger = { managed: idsOf(known.filter(isManaged)), going: idsOf(inRun.filter(isDeleted)) };
  const vpcs = idsOf(resources.filter(isVpc));

  const findings: Findings[] = [];
  const before: ProviderStep[] = [];
  const after: ProviderStep[] = [];
  const subjects = clusters.map((cluster) => subjectOf(cluster, known));
  for (const cluster of clusters) {
    const watch = { access, ledger, subject: subjectOf(cluster, known) };
    const ownsVpc = vpcs.has(watch.subject.vpc ?? "");
    findings.push(await checkIdentity(cluster, session, context));
    before.push(balancersStep(watch, cluster.urn));
    if (ownsVpc || context.forced("leftovers")) {
      const first = [...clusters, ...resources.filter(isNodeGroup)].map(({ urn }) => urn);
      after.push(networkStep(watch, first, ownsVpc));
    }
    after.push(verifyStep(watch));
  }

  for (const vpc of vpcs) {
    const earlier = earlierIn(vpc, outlook, known);
    const former: Findings & { subjects?: Subject[] } = await checking(
      `What clusters left in ${vpc}`,
      context.signal,
      async () => ({
        notChecked: [],
        subjects: await goneOf(await formerlyIn(vpc, stack.state, session, account), session),
      }),
    );
    for (const subject of [...earlier, ...(former.subjects ?? [])]) {
      if (subjects.some(({ name }) => name === subject.name)) continue;
      subjects.push(subject);
      const watch = { access, ledger, subject };
      // The stack of a cluster that goes in this run does its own verifying.
      after.push(networkStep(watch, [], true), ...(earlier.includes(subject) ? [] : [verifyStep(watch)]));
    }
    findings.push(former, await checkStrangers(vpc, subjects, ledger, session, context));
  }
  return { ...mergeFindings(findings), before, after };
}

async function goneOf(subjects: readonly Subject[], session: Session): Promise<Subject[]> {
  const live = await Promise.all(subjects.map(({ name }) => findCluster(session, name)));
  return subjects.filter((_, index) => !live[index]);
}

function checkIdentity(cluster: Resource, session: Session, { signal }: ProviderContext): Promise<Findings> {
  return checking(`Whether ${labelOf(cluster)} is the cluster that the state records`, signal, async () => {
    const blocker = namesakeOf(cluster, await findCluster(session, clusterName(cluster)));
    return { blockers: blocker ? [blocker] : [] };
  });
}

/** What is in a VPC that goes and isn't provably ours. It is never deleted, and its owner may yet remove it in time. */
async function checkStrangers(
  vpc: string,
  subjects: readonly Subject[],
  { managed }: Ledger,
  session: Session,
  { signal }: ProviderContext,
): Promise<Findings> {
  const kinds = ["instance", "load balancer", "network interface", "security group"] as const;
  const { made, notChecked } = await takeInventory(session, { vpc, kinds, signal });
  const strangers = made
    .filter(({ id, claim }) => !managed.has(id) && !subjects.some(({ name }) => name === claim.owner))
    .map((item) => `${labelOfMade(item)} (${item.claim.clusters.join(" and ") || "cluster unknown"})`);
  const warning = `AWS won't delete ${vpc} while it holds ${truncateList(strangers, 10)}. No cluster of this run provably owns them, so --force leftovers leaves them too.`;
  return { notChecked, warnings: strangers.length > 0 ? [warning] : [] };
}
