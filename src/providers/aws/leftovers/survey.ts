/** What `unwind status` says of a cluster's things in AWS. */
import type { Findings, ProviderContext } from "../../../core/provider/provider.js";
import { mergeFindings } from "../../../core/report/diagnostics.js";
import { isManaged, resourcesOf, type State } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { checking } from "../access/faults.js";
import { openSession, type Session } from "../access/session.js";
import { findCluster, isCluster } from "../eks.js";
import type { Site } from "../sites.js";
import { labelOfMade, takeInventory, type Made } from "./inventory.js";
import { sortOut } from "./sort.js";
import { formerlyIn, isVpc, subjectOf, type Subject } from "./subjects.js";

export async function surveySite(
  { resources, access, account }: Site,
  state: State,
  context: ProviderContext,
): Promise<Findings> {
  if (!access || !account) return {};
  const session = openSession(access, context);
  const known = resourcesOf(state);
  const managed = new Set(known.filter(isManaged).flatMap(({ id }) => id ?? []));
  return checking(`Leftovers in ${access.region}`, context.signal, async () => {
    const subjects = resources.filter(isCluster).map((cluster) => subjectOf(cluster, known));
    for (const { id = "" } of resources.filter(isVpc)) {
      const former = await formerlyIn(id, state, session, account);
      subjects.push(...former.filter(({ name }) => !subjects.some((subject) => subject.name === name)));
    }
    return mergeFindings(
      await Promise.all(subjects.map((subject) => surveyCluster(subject, managed, session, context))),
    );
  });
}

/** While its cluster lives, only what is attached to nothing shows itself a leftover. */
const isAdrift = ({ kind, state }: Made): boolean =>
  state === "idle" && (kind === "network interface" || kind === "target group" || kind === "volume");

async function surveyCluster(
  subject: Subject,
  managed: ReadonlySet<string>,
  session: Session,
  context: ProviderContext,
): Promise<Findings> {
  const { name, vpc } = subject;
  const lives = (await findCluster(session, name)) !== undefined;
  const { made, notChecked } = await takeInventory(session, { vpc, signal: context.signal });
  const { ours, named, retained } = sortOut(lives ? made.filter(isAdrift) : made, subject, managed, new Map());
  const reason = lives ? `made by cluster ${name}, and attached to nothing` : `left by cluster ${name}`;
  const inUse = made.filter((item) => lives && item.claim.owner === name && !isAdrift(item) && !managed.has(item.id));
  return {
    leaks: [...ours.map((item) => ({ object: labelOfMade(item), reason })), ...named],
    retained,
    notChecked,
    notes:
      inUse.length > 0 ? [`Cluster ${name} has made, outside Pulumi: ${truncateList(inUse.map(labelOfMade), 20)}`] : [],
  };
}
