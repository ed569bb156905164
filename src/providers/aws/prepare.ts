import pLimit from "p-limit";
import type {
  DestroyContext,
  ProviderPlan,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { withDependents } from "../../core/state/dependencies.js";
import { isDeleted, resourcesOf, type Resource } from "../../core/state/state.js";
import { openSession } from "./access/session.js";
import { checkEmpty, emptyStep, managedItemKeys, storesOf, type Store } from "./stores/empty.js";
import { planLeftovers } from "./leftovers/plan.js";
import { checkProtection } from "./deletion-protection.js";
import { regionsOf } from "./regions.js";

/** Checks under way at once, for one stack. */
const CHECKS = 8;

export async function prepare(
  stack: StackView,
  outlook: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  // What a refused or dead endpoint holds is either not destroyed at all, or forgotten.
  const sites = (await regionsOf(stack, context)).filter(
    ({ endpoint }) => endpoint?.status !== "dead" && endpoint?.status !== "refused",
  );
  const resources = resourcesOf(stack.state);
  const earlier = outlook.otherStacks.flatMap(({ state, goes }) => (goes === "earlier" ? resourcesOf(state) : []));
  const going = managedItemKeys([...resources, ...earlier].filter(isDeleted));
  const stores = sites.flatMap(storesOf);

  const limit = pLimit(CHECKS);
  const [plans, protection, contents] = await Promise.all([
    Promise.all(sites.map((site) => planLeftovers(site, stack, outlook, context))),
    Promise.all(
      sites.flatMap(({ resources: these, access }) => {
        const session = access && openSession(access, context);
        return these.map((resource) => limit(checkProtection, resource, session, context.signal));
      }),
    ),
    limit.map(stores, (store) => checkEmpty(store, going, context)),
  ]);

  const after = plans.flatMap((plan) => plan.after);
  // Under force, even a store that is empty now is emptied, since its writers still run.
  const [early, late] = emptySteps(context.forced("data") ? stores : [], resources, after);
  const steps = [...plans.flatMap(({ before }) => before), ...early, ...after, ...late];
  return { ...mergeFindings([...plans, ...protection, ...contents]), steps };
}

/** Stores are emptied last of all, but for those that depend on a cluster, and so go before its network is cleared. */
function emptySteps(
  stores: readonly Store[],
  resources: readonly Resource[],
  clearing: readonly ProviderStep[],
): [early: ProviderStep[], late: ProviderStep[]] {
  const withCluster = withDependents(
    resources,
    clearing.flatMap(({ destroyFirst: first = [] }) => first),
  );
  const early = stores.filter(({ resource }) => withCluster.has(resource.urn));
  const late = stores.filter(({ resource }) => !withCluster.has(resource.urn));
  const aboveNetwork = resources.filter(({ urn }) => withCluster.has(urn));
  return [
    early.length > 0 ? [emptyStep(early, aboveNetwork, { stores, resources })] : [],
    late.length > 0 ? [emptyStep(late, resources, { stores: late, resources })] : [],
  ];
}
