/**
 * Plans a stack's Kubernetes steps. They run in this order, each once for every connection that has such work:
 *
 * 1. Note the cluster in the state, if the state doesn't hold the kubeconfig.
 * 2. Forget what the API will never delete, the Helm releases that someone has uninstalled and, if forced, the objects
 *    that someone has re-created.
 * 3. Repair the releases that Helm can't uninstall as they are stored.
 * 4. Drain the stack's namespaces, the instances of its CRDs, and its other objects.
 * 5. Drain the whole cluster, if this run deletes it.
 * 6. Delete the stack's namespaces.
 * 7. Resume what the drain has paused.
 * 8. Delete the object that the connection's own rights come from.
 */
import type {
  DestroyContext,
  Findings,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { textAt } from "../../core/state/properties.js";
import { truncateList } from "../../core/text.js";
import { CLAIM, isKind, SERVICE } from "../../kubernetes/objects/kinds.js";
import { describe } from "../../kubernetes/objects/objects.js";
import { checkDeniedDeletes } from "./checks/denied-deletes.js";
import { checkRetained } from "./checks/retained-objects.js";
import { clusterResourcesOf, inSameCluster, isLive } from "./cluster/cluster-resources.js";
import { recordedIn, urnOf } from "./state/recorded-objects.js";
import { findOwnAccess, planAccessDeletion } from "./steps/delete-access.js";
import { planNamespaceDeletion } from "./steps/delete-namespaces.js";
import { clusterEnds, planClusterDrain, planDrainsOfUnusedClusters } from "./steps/drain-cluster.js";
import { planStackDrain } from "./steps/drain-stack.js";
import { planNamesakes } from "./steps/forget-namesakes.js";
import { planForgottenReleases } from "./steps/forget-releases.js";
import { planUndeletableEntries } from "./steps/forget-undeletable.js";
import { withClusterNote } from "./steps/note-cluster.js";
import type { Planning } from "./steps/planning.js";
import { planReleaseRepairs, recoverFromHooks } from "./steps/repair-releases.js";
import { planLeftoverPauses, planResume, restorePauses } from "./steps/resume.js";

export async function prepare(
  stack: StackView,
  destroy: DestroyContext,
  given: ProviderContext,
): Promise<ProviderPlan> {
  const findings: Findings[] = [];
  const context = { ...given, report: (found: Findings) => void findings.push(found) };
  const planning: Planning = { stack, destroy, context };
  const groups = await clusterResourcesOf(stack, context);
  // A later provider may get its credentials, or its way in, from an earlier one's objects. So it goes first.
  const live = groups.filter(isLive).reverse();
  const inputs = await Promise.all(
    live.map(async (group) => {
      const sameCluster = await inSameCluster(group, live, context);
      const ownAccess = await findOwnAccess(group, sameCluster, planning);
      return { group, sameCluster, ownAccess, clusterEnds: await clusterEnds(group.live.api, planning) };
    }),
  );
  const access = new Set(inputs.flatMap(({ ownAccess }) => ownAccess.map(urnOf)));
  const deleting = inputs.filter(({ group }) => group.needsCluster);
  const [retention, drains, preparations] = await Promise.all([
    Promise.all(inputs.map((input) => checkRetained(input, destroy, context))),
    Promise.all(
      deleting.map(async (input) => {
        const drain = await planStackDrain({ ...input, access }, planning);
        return { ...input, ...drain, policies: await checkDeniedDeletes(drain, planning) };
      }),
    ),
    Promise.all(
      deleting.flatMap(({ group }) => [
        planUndeletableEntries(group, planning),
        planForgottenReleases(group, context),
        planReleaseRepairs(group, planning),
      ]),
    ),
  ]);

  const steps: ProviderStep[] = live.flatMap((group) => planNamesakes(group.live.objects, stack.state, context).steps);
  const drained = drains.map(({ group, scope }) => ({ api: group.live.api, scope }));
  if (!destroy.fullOnly) {
    const clusterDrains = drains
      .filter(({ clusterDrainFollows }) => clusterDrainFollows)
      .map((drain) => planClusterDrain(drain.group.live.api, drain, planning));
    const usedUrls = groups.filter(({ needsCluster }) => needsCluster).map(({ endpoint }) => endpoint.url);
    steps.push(
      ...preparations.flat(),
      ...drains.flatMap((drain) => drain.steps),
      ...(await Promise.all(clusterDrains)).flat(),
    );
    for (const drain of drains) {
      steps.push(...planNamespaceDeletion(drain, drain.policies, steps, planning));
      steps.push(...planResume(drain, drains, access, planning), ...planAccessDeletion(drain, planning));
    }
    const unused = await planDrainsOfUnusedClusters(usedUrls, planning);
    drained.push(...unused);
    steps.push(...unused.flatMap((it) => it.steps), ...(await planLeftoverPauses(drains, planning)));
  }
  return {
    ...mergeFindings([...findings, ...retention, { warnings: undrainedWarning(stack, destroy) }]),
    volumes: findings.flatMap(({ volumes = [] }) => volumes),
    lost: retention.flatMap(({ lost = [] }) => lost),
    deletedWithContainer: retention.flatMap(({ deletedWithContainer = [] }) => deletedWithContainer),
    steps: destroy.fullOnly ? steps : withClusterNote(steps, live, stack.state),
    recover: destroy.fullOnly
      ? undefined
      : (step) =>
          recoverFromHooks(
            deleting.map(({ group }) => group),
            step,
          ),
    restore: destroy.fullOnly ? undefined : (step, outcome) => restorePauses(drained, step, outcome),
  };
}

/** What is forgotten was never drained, so the cloud may still hold what it stood for. */
function undrainedWarning({ state }: StackView, { forgotten }: DestroyContext): string[] {
  const billed = recordedIn(state).objects.filter(
    ({ kind, resource }) =>
      isKind(kind, CLAIM) || (isKind(kind, SERVICE) && textAt(resource.outputs, "spec", "type") === "LoadBalancer"),
  );
  const names = billed.filter((record) => forgotten.has(urnOf(record))).map(describe);
  if (names.length === 0) return [];
  return [
    `the load balancers and volumes of ${truncateList(names, 10)} may outlive the cluster; look for them in the cloud`,
  ];
}
