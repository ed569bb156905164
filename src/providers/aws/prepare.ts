/** The checks and steps for one stack that is destroyed. */
import pLimit from "p-limit";
import type {
  DestroyContext,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { withDependents } from "../../core/state/dependencies.js";
import { isDeleted, packageOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { openSession } from "./access/session.js";
import { checkAwsBackendsAndKeys, isBackendBucket } from "./backends-and-keys.js";
import { verifyStacksSteps } from "./cloudformation.js";
import { checkProtection } from "./deletion-protection.js";
import { planLeftovers } from "./leftovers/plan.js";
import { manifest } from "./manifest.js";
import { regionsOf } from "./regions.js";
import { checkEndpointsAnswer } from "./silent-endpoints.js";
import { checkEmpty, emptyStep, managedItemKeys, storesOf, type Store } from "./stores/empty.js";

const CONCURRENT_CHECKS = 8;

export async function prepare(
  stack: StackView,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  const allRegions = await regionsOf(stack, context);
  const reachability = await Promise.all(allRegions.map((region) => checkEndpointsAnswer(region, stack, context)));
  // The other regions block the run already, and nothing more can be learnt of them.
  const regions = allRegions.filter(
    ({ endpoint }, index) => endpoint?.status !== "refused" && !reachability[index]?.blockers?.length,
  );

  const resources = resourcesOf(stack.state);
  const earlier = destroy.otherStacks.flatMap(({ state, goes }) => (goes === "earlier" ? resourcesOf(state) : []));
  const deletedKeys = managedItemKeys([...resources, ...earlier].filter(isDeleted));
  // A backend's bucket has a blocker of its own. It is never emptied, and no message advises emptying it.
  const stores = regions.flatMap(storesOf).filter(({ resource }) => !isBackendBucket(resource, destroy));
  // Only the state speaks for the resources of a provider whose settings aren't read.
  const inRegions = new Set(allRegions.flatMap((region) => region.resources));
  const stateOnly = resources.filter(
    (it) => isDeleted(it) && !inRegions.has(it) && packageOf(it) !== "aws" && manifest.packages.includes(packageOf(it)),
  );

  const limit = pLimit(CONCURRENT_CHECKS);
  const [leftovers, protection, contents] = await Promise.all([
    Promise.all(regions.map((region) => planLeftovers(region, stack, destroy, context))),
    Promise.all([
      ...regions.flatMap((region) => {
        const session = region.access && openSession(region.access, context);
        return region.resources.map((resource) => limit(checkProtection, resource, session, context.signal));
      }),
      ...stateOnly.map((resource) => checkProtection(resource, undefined, context.signal)),
    ]),
    limit.map(stores, (store) => checkEmpty(store, deletedKeys, context)),
  ]);

  const afterClusters = leftovers.flatMap(({ after }) => after);
  // Under force, even a store that is empty now is emptied, since its writers still run.
  const [early, late] = emptySteps(context.forced("data") ? stores : [], resources, afterClusters);
  const backendsAndKeys = checkAwsBackendsAndKeys(stack, destroy);
  return {
    ...mergeFindings([...reachability, backendsAndKeys, ...leftovers, ...protection, ...contents]),
    steps: [
      ...leftovers.flatMap(({ before }) => before),
      ...early,
      ...afterClusters,
      ...late,
      ...regions.flatMap(verifyStacksSteps),
    ],
  };
}

/** Stores are emptied last. But a store that depends on a cluster is deleted before it, so that one is emptied early. */
function emptySteps(
  stores: readonly Store[],
  resources: readonly Resource[],
  afterClusters: readonly ProviderStep[],
): [early: ProviderStep[], late: ProviderStep[]] {
  const goesWithCluster = withDependents(
    resources,
    afterClusters.flatMap(({ destroyFirst = [] }) => destroyFirst),
  );
  const early = stores.filter(({ resource }) => goesWithCluster.has(resource.urn));
  const late = stores.filter(({ resource }) => !goesWithCluster.has(resource.urn));
  const earlyWriters = resources.filter(({ urn }) => goesWithCluster.has(urn));
  return [
    early.length > 0 ? [emptyStep(early, earlyWriters, { stores, resources })] : [],
    late.length > 0 ? [emptyStep(late, resources, { stores: late, resources })] : [],
  ];
}
