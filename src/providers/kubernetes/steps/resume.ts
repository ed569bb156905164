/**
 * Resumes what a stack's drain has paused. A step does so once the stack's objects are gone, and while the state still
 * holds their provider. So a run that is killed always leaves a state from which a rerun can reach the cluster.
 */
import type { DestroyOutcome, ProviderStep, StepContext } from "../../../core/provider/provider.js";
import { isDeleted } from "../../../core/state/state.js";
import { listSyncingObjects } from "../../../kubernetes/drain/gitops.js";
import { holderOf, resumePaused } from "../../../kubernetes/drain/pauses.js";
import type { DrainScope } from "../../../kubernetes/drain/scope.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import {
  accessOf,
  clusterOf,
  connect,
  isFailure,
  mayBeSameCluster,
  selectionOf,
  type ClusterApi,
} from "../cluster/connection.js";
import { hasClusterNote } from "../cluster/identity.js";
import { clusterProviders, recordedIn } from "../state/recorded-objects.js";
import { entriesBefore } from "./delete-access.js";
import { stackMatcher } from "./drain-scope.js";
import type { StackDrain } from "./drain-stack.js";
import type { Planning } from "./planning.js";

const resumeStep = (api: ClusterApi, scope: DrainScope): ProviderStep => ({
  kind: "wait",
  title: "resume what was suspended for the drain",
  run: (step) => resumePaused({ cluster: clusterOf(api, step), scope, context: step }, true),
});

/** The stack's connections to one cluster share their pauses, so the last of them resumes all. */
export function planResume(
  drain: StackDrain & { readonly sameCluster: readonly LiveResources[] },
  drains: readonly StackDrain[],
  access: ReadonlySet<string>,
  planning: Planning,
): ProviderStep[] {
  const sharing = drains.filter(({ group }) => drain.sameCluster.includes(group));
  if (drain.scope.clusterEnds || sharing.at(-1) !== drain || !sharing.some(({ pauses }) => pauses)) return [];
  const destroyFirst = sharing.flatMap(({ group }) => entriesBefore(group, access, planning));
  return [{ ...resumeStep(drain.group.live.api, drain.scope), destroyFirst }];
}

/** For a provider whose objects are all gone, in a run that was killed before it could resume. */
export async function planLeftoverPauses(drains: readonly StackDrain[], planning: Planning): Promise<ProviderStep[]> {
  const { stack, destroy, context } = planning;
  const scope = { namespaces: new Set<string>(), stack: stack.name, destroysStack: stackMatcher(planning) };
  const steps = clusterProviders(stack.state).map(async (provider): Promise<ProviderStep[]> => {
    const { objects, releases } = recordedIn(stack.state, [provider.urn]);
    if ([...objects, ...releases].some(({ resource }) => isDeleted(resource))) return [];
    const access = await accessOf(selectionOf(provider), stack, provider);
    // Without a note, nothing says that this machine's current context has anything to do with the stack.
    if (access instanceof Error || !(access.inline || hasClusterNote(provider)) || destroy.ends(access.cluster.server))
      return [];
    const api = await connect(access, context);
    if (isFailure(api) || drains.some(({ group }) => mayBeSameCluster(group.live.api, api))) return [];
    const found = await listSyncingObjects(clusterOf(api, context), [], { report: () => {} });
    return found.some(({ pauseRecord }) => pauseRecord?.holders[holderOf(scope)]) ? [resumeStep(api, scope)] : [];
  });
  return (await Promise.all(steps)).flat();
}

/** A `ProviderPlan.restore`. After a run that has deleted the cluster, there is nothing left to resume. */
export async function restorePauses(
  drains: readonly { readonly api: ClusterApi; readonly scope: DrainScope }[],
  context: StepContext,
  { stackDestroyed, runFinished }: DestroyOutcome,
): Promise<void> {
  for (const { api, scope } of drains.filter((it) => !(it.scope.clusterEnds && runFinished))) {
    // A destroyed stack may have taken our rights or the cluster along, so an error then says nothing.
    const report: StepContext["report"] = (found) =>
      context.report(stackDestroyed ? { ...found, notChecked: [] } : found);
    await resumePaused({ cluster: clusterOf(api, context), scope, context: { ...context, report } }, stackDestroyed);
  }
}
