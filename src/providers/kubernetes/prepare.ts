/**
 * Plans a stack's Kubernetes steps. They run in this order, each once for every connection that has such work:
 *
 * 1. Note the cluster in the state, if the state doesn't hold the kubeconfig.
 * 2. Forget the objects that someone has re-created, if forced, and the Helm releases that someone has uninstalled.
 * 3. Drain the stack's namespaces, the instances of its CRDs, and its other objects.
 * 4. Drain the whole cluster, if this run deletes it.
 * 5. Delete the stack's namespaces.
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
import { checkRetained } from "./checks/retained-objects.js";
import { clusterResourcesOf, inSameCluster, isLive } from "./cluster/cluster-resources.js";
import { recordedIn, urnOf } from "./state/recorded-objects.js";
import { planNamespaceDeletion } from "./steps/delete-namespaces.js";
import { clusterEnds, planClusterDrain, planDrainsOfUnusedClusters } from "./steps/drain-cluster.js";
import { planStackDrain } from "./steps/drain-stack.js";
import { planNamesakes } from "./steps/forget-namesakes.js";
import { planForgottenReleases } from "./steps/forget-releases.js";
import { withClusterNote } from "./steps/note-cluster.js";
import type { Planning } from "./steps/planning.js";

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
    live.map(async (group) => ({
      group,
      sameCluster: await inSameCluster(group, live, context),
      clusterEnds: await clusterEnds(group.live.api, planning),
    })),
  );
  const deleting = inputs.filter(({ group }) => group.needsCluster);
  const [retention, drains] = await Promise.all([
    Promise.all(inputs.map((input) => checkRetained(input, destroy, context))),
    Promise.all(deleting.map((input) => planStackDrain(input, planning))),
  ]);

  const steps: ProviderStep[] = live.flatMap((group) => planNamesakes(group.live.objects, stack.state, context).steps);
  if (!destroy.fullOnly) {
    const clusterDrains = drains
      .filter(({ clusterDrainFollows }) => clusterDrainFollows)
      .map(({ group, scope, deletes }) => planClusterDrain(group.live.api, scope, deletes, planning));
    const usedUrls = groups.filter(({ needsCluster }) => needsCluster).map(({ endpoint }) => endpoint.url);
    steps.push(
      ...(await Promise.all(deleting.map(({ group }) => planForgottenReleases(group, context)))).flat(),
      ...drains.flatMap((drain) => drain.steps),
      ...(await Promise.all(clusterDrains)),
    );
    for (const drain of drains) steps.push(...planNamespaceDeletion(drain, steps, planning));
    steps.push(...(await planDrainsOfUnusedClusters(usedUrls, planning)));
  }
  return {
    ...mergeFindings([...findings, ...retention, { warnings: undrainedWarning(stack, destroy) }]),
    volumes: findings.flatMap(({ volumes = [] }) => volumes),
    lost: retention.flatMap(({ lost = [] }) => lost),
    deletedWithContainer: retention.flatMap(({ deletedWithContainer = [] }) => deletedWithContainer),
    steps: destroy.fullOnly ? steps : withClusterNote(steps, live, stack.state),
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
