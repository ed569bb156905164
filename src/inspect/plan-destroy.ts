/**
 * The preflight of a destroy. It finds every blocker at once, and changes nothing.
 *
 * 1. Locate the stacks, read them, and probe their endpoints. Pulumi's previews run beside the probes.
 * 2. Order the stacks, and decide which of them go.
 * 3. Gather proof about dead endpoints' hosts, and search the backend for other stacks that depend on ours.
 * 4. Plan each stack that goes: see plan-stack-destroy.ts.
 */
import { listOf } from "../core/config.js";
import { composePlan } from "../core/plan/compose.js";
import { scopeDestroy } from "../core/plan/destroy-scope.js";
import type { Diagnostics } from "../core/plan/plan.js";
import { orderSteps } from "../core/plan/stages.js";
import { protectedEnvironment } from "../core/plan/state-checks.js";
import type { Findings } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import type { InspectedStack } from "../core/state/inspected-stack.js";
import { claimStacks } from "./claim-stacks.js";
import type { RunContext } from "./context.js";
import { DestroyPreviews } from "./destroy-previews.js";
import type { ExecutablePlan } from "./executable-plan.js";
import { withExposedAddresses } from "./exposed-addresses.js";
import { gatherHostProof } from "./host-proof.js";
import { inspectStacks, type OpenedStack } from "./inspect-stacks.js";
import { backendsOf, locateStacks, missingBackend } from "./locate-stacks.js";
import { checkMissingEnvironment, hiddenDependent, requiredStack } from "./missing-stacks.js";
import { planStackDestroy } from "./plan-stack-destroy.js";
import { orphanedSecretsKey, renamedProject, searchUnlistedStacks, type StateCache } from "./unlisted-stacks.js";

/** How a fleet shapes the plan of one of its environments. */
export interface FleetRules {
  /** Says why a stack must stay whatever the options select, if it must. */
  readonly mustKeep?: (stack: Pick<InspectedStack, "component" | "name">) => string | undefined;
  /** Asked before anything is previewed or searched, with the stacks that would go. False leaves the plan empty. */
  readonly isDue?: (going: readonly OpenedStack[], removable: readonly OpenedStack[]) => Promise<boolean>;
  readonly cache?: StateCache;
}

export async function planDestroy(context: RunContext, fleet: FleetRules = {}): Promise<ExecutablePlan> {
  const { options, settings } = context;
  const isRefused = settings.protect === true && !context.force("environment");
  const previews = new DestroyPreviews(context, !options.dryRun && !isRefused);
  return planWith(previews, context, fleet).finally(() => previews.close());
}

async function planWith(previews: DestroyPreviews, context: RunContext, fleet: FleetRules): Promise<ExecutablePlan> {
  const { environment, options, settings, signal } = context;
  const located = await locateStacks(context);
  const backend = backendsOf(located);
  context.emit({ type: "start", operation: "destroy", backend });

  const own = located.filter(({ component, handle }) => !fleet.mustKeep?.({ component, name: handle.name }));
  const claimed = options.dryRun ? {} : await claimStacks(context, own);
  // A preview starts before the order is known only where every stack is certain to go.
  const allGo =
    !fleet.isDue &&
    !options.only &&
    !options.except &&
    !options.preserve &&
    own.length === located.length &&
    !own.some(({ config }) => config.keep);
  const prepare = (stack: OpenedStack): void => {
    stack.handle.workspace.useRecordedSettings(signal);
    previews.start(stack);
  };
  const onReady = allGo && !claimed.blockers ? prepare : undefined;
  const [stacks] = await Promise.all([
    inspectStacks(context, located, { probe: true, wait: !options.dryRun && !claimed.blockers, onReady }).then((it) =>
      withExposedAddresses(context, it),
    ),
    // A missing or old Pulumi must show before anything is deleted without it.
    located.some(({ handle }) => !handle.backend.isMissing) && context.pulumi.version(signal),
  ]);

  const scope = scopeDestroy(stacks, { ...options, mustKeep: fleet.mustKeep });
  const selected = stacks.filter(({ id }) => !scope.kept.has(id));
  const live = selected.filter(({ id }) => scope.stages.has(id));
  const removable = options.remove ? selected.filter(({ state }) => state) : [];
  const isDue = (await fleet.isDue?.(live, removable)) ?? true;
  const going = isDue ? live : [];
  const previewed = claimed.blockers ? undefined : previews;
  if (previewed) going.filter(({ unreadable }) => !unreadable).forEach(prepare);

  const orphanedKeys = new Map(
    await Promise.all(selected.map(async (it) => [it.id, await orphanedSecretsKey(it)] as const)),
  );
  const orphans = selected.filter(({ id }) => orphanedKeys.get(id));
  const [proof, search, absence] = await Promise.all([
    gatherHostProof(context, isDue ? stacks : [], previewed),
    searchUnlistedStacks(context, isDue ? stacks : [], { going, orphans, cache: fleet.cache }),
    checkMissingEnvironment(context, stacks),
  ]);
  const input = { scope, proof, unlisted: search.found, previews: previewed };
  const planned = new Map(
    await Promise.all(going.map(async (it) => [it.id, await planStackDestroy(context, it, input)] as const)),
  );
  const components = [...planned.values()].map(({ steps }) => steps);
  const steps = orderSteps({ ...scope, operation: "destroy", components, hooks: settings.hooks });

  const environmentBlockers = [
    ...(settings.protect && going.length + removable.length > 0 ? [protectedEnvironment(environment)] : []),
    ...selected.flatMap(({ handle, config }) => listOf(missingBackend(handle.backend, settings, config))),
  ];
  const findingsOf = (stack: OpenedStack): Findings[] => {
    const key = orphanedKeys.get(stack.id);
    const hidden = { warnings: hiddenDependent(stack, scope.graph, going) };
    if (scope.kept.has(stack.id))
      return [unreadDependencies(stack), hidden, { blockers: listOf(scope.blockers.get(stack.id)) }];
    const idle = [...requiredStack(context, stack), ...(key ? renamedProject(stack, key, search.found) : [])];
    return planned.get(stack.id)?.findings ?? [idle.length > 0 ? { blockers: idle } : hidden];
  };
  const byId = new Map(stacks.map((stack) => [stack.id, stack]));
  const diagnosticsOf = (stack?: InspectedStack): Diagnostics => {
    const opened = stack && byId.get(stack.id);
    const findings = opened
      ? findingsOf(opened)
      : [claimed, search, absence, { blockers: environmentBlockers, warnings: context.warnings }];
    return mergeFindings(findings, (word) => context.force(word, stack?.component));
  };
  const plan = composePlan({ ...scope, operation: "destroy", environment, backend, steps, diagnosticsOf });
  return { plan, steps, stacks, removable, destroyFacts: planned };
}

/** A stack that stays needn't be readable, but then we don't know all that it keeps alive. */
const unreadDependencies = ({ findings }: InspectedStack): Findings => ({
  notChecked: (findings.blockers ?? []).map(({ cause }) => `what it depends on: ${cause}`),
});
