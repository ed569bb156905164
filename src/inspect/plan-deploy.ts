/** The plan of a deploy. A dry run also shows Pulumi's preview of each stack that can be previewed. */
import pLimit from "p-limit";
import { protectorOf } from "../config/environment.js";
import { reachable, reversed, type Graph } from "../core/collections/graph.js";
import { blockerOf, type Blocker } from "../core/errors.js";
import { CHANGE_KINDS, countChanges, describeChanges, type Change, type ChangeCounts } from "../core/plan/changes.js";
import { composePlan } from "../core/plan/compose.js";
import { unlockDrafts } from "../core/plan/destroy-steps.js";
import { findEdges, orderedGraph } from "../core/plan/edges.js";
import type { Diagnostics, StepDraft } from "../core/plan/plan.js";
import { assignStages, hookDrafts, orderSteps } from "../core/plan/stages.js";
import { lockBlockers } from "../core/plan/state-checks.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { isLive, type InspectedStack } from "../core/state/inspected-stack.js";
import { isGlob } from "../core/state/stack-names.js";
import { isEmpty } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import { usageError } from "../core/usage.js";
import { runOperation } from "../pulumi/operations.js";
import { concealSecrets } from "../pulumi/stack-secrets.js";
import { claimStacks } from "./claim-stacks.js";
import type { RunContext, With } from "./context.js";
import type { ExecutablePlan } from "./executable-plan.js";
import { inspectStacks, type OpenedStack } from "./inspect-stacks.js";
import { backendsOf, locateStacks } from "./locate-stacks.js";

/** It has changes where it succeeded, and a failure where it didn't. With neither, the stack doesn't exist yet. */
interface DeployPreview {
  readonly changes?: readonly Change[];
  readonly failure?: Blocker;
  readonly warnings: readonly string[];
}

export async function planDeploy(context: RunContext): Promise<ExecutablePlan> {
  const { environment, options, settings, signal } = context;
  const located = await locateStacks(context);
  const backend = backendsOf(located);
  context.emit({ type: "start", operation: "deploy", backend });

  const claimed = options.dryRun ? {} : await claimStacks(context, located);
  const [stacks] = await Promise.all([
    inspectStacks(context, located, { probe: false, wait: !options.dryRun && !claimed.blockers }),
    context.pulumi.version(signal),
  ]);
  const edges = findEdges(stacks);
  const graph = orderedGraph(stacks, edges);
  const kept = leftAlone(context, stacks, graph);
  const active = stacks.filter(({ id }) => !kept.has(id));
  const stages = assignStages(graph, new Set(active.map(({ id }) => id)), "deploy");
  // A program or a hook may print a secret, and what they print is logged.
  if (!options.dryRun) {
    await Promise.all(
      stacks.map(({ handle, sealed }) => concealSecrets(handle.workspace, sealed, signal, context.redactor.conceal)),
    );
  }

  const previewed = options.dryRun ? active.filter(({ unreadable }) => !unreadable) : [];
  const previews = new Map(
    await pLimit(context.limits.concurrency).map(
      previewed,
      async (it) => [it.id, await previewUp(context, it)] as const,
    ),
  );
  const changes = new Map<string, ChangeCounts>();
  for (const [id, preview] of previews) if (preview.changes) changes.set(id, countChanges(preview.changes));

  const components = active.map((stack) => ({
    id: stack.id,
    drafts: [
      ...unlockDrafts(stack),
      ...hookDrafts(stack.config.hooks, "beforeDeploy"),
      deployDraft(previews.get(stack.id)?.changes),
      ...hookDrafts(stack.config.hooks, "afterDeploy"),
    ],
  }));
  const steps = orderSteps({ operation: "deploy", graph, stages, components, hooks: settings.hooks });

  /** Whether something runs before this stack's `up` that may give it what its preview lacked. */
  const mayBeFixedFirst = ({ id, config }: InspectedStack): boolean =>
    Boolean(settings.hooks?.beforeDeploy ?? config.hooks?.beforeDeploy) ||
    [...reachable(graph, [id])].some((other) => stages.has(other) && previews.get(other)?.changes?.length !== 0);
  const diagnosticsOf = (stack?: InspectedStack): Diagnostics => {
    if (!stack) return mergeFindings([claimed, { warnings: context.warnings }]);
    if (kept.has(stack.id)) return mergeFindings([]);
    const { failure, changes, warnings } = previews.get(stack.id) ?? { changes: [] };
    const blocks = failure && !mayBeFixedFirst(stack);
    const why = failure
      ? `it fails before the earlier steps have run: ${failure.cause}`
      : "the stack doesn't exist yet, so all of it would be created";
    const preview = {
      warnings,
      blockers: blocks ? [failure] : [],
      notChecked: changes || blocks ? [] : [`Pulumi's preview: ${why}`],
    };
    const findings = [stack.findings, { blockers: lockBlockers(stack, Date.now()) }, preview];
    return mergeFindings(findings, (word) => context.force(word, stack.component));
  };
  const plan = composePlan({
    operation: "deploy",
    environment,
    backend,
    stacks,
    edges,
    stages,
    kept,
    steps,
    changes,
    diagnosticsOf,
  });
  return { plan, steps, stacks };
}

function deployDraft(changes: readonly Change[] | undefined): StepDraft {
  if (!changes) return { kind: "deploy", title: "deploy", action: { type: "deploy" } };
  const details = CHANGE_KINDS.flatMap((kind) => {
    const labels = new Set(changes.filter((change) => change.kind === kind).map(({ label }) => label));
    return labels.size > 0 ? `${kind} ${truncateList([...labels].sort(), 20)}` : [];
  });
  return {
    kind: "deploy",
    title: `deploy: ${describeChanges(countChanges(changes), true)}`,
    details,
    action: { type: "deploy" },
  };
}

async function previewUp(
  context: With<"pulumi" | "signal" | "options" | "limits" | "redactor" | "tunnels">,
  { handle, config, state, component }: OpenedStack,
): Promise<DeployPreview> {
  const [changes, warnings] = [[] as Change[], [] as string[]];
  const { pulumi, signal, options, limits, redactor, tunnels } = context;
  if (!state) return { warnings };
  try {
    const closed = isEmpty(state) ? [] : await tunnels.openOrAbandon(component, signal);
    warnings.push(...closed.map(({ blocker }) => `${blocker.object}: ${blocker.cause}`));
    await runOperation(handle.workspace, "preview", {
      signal,
      version: await pulumi.version(signal),
      program: config.program,
      parallel: limits.parallel,
      refresh: options.refresh,
      onChange: (change) => changes.push(change),
      onWarning: (warning) => warnings.push(redactor.redact(warning)),
    });
    return { changes, warnings };
  } catch (error) {
    signal.throwIfAborted();
    return { failure: blockerOf(error, handle.fullName), warnings };
  }
}

/** Why each stack that isn't deployed is left alone, by id. */
function leftAlone(
  context: With<"options" | "config" | "environment" | "force">,
  stacks: readonly InspectedStack[],
  graph: Graph,
): Map<string, string> {
  const { only, except, withDependents } = context.options;
  const named = stacks.filter(({ component }) => only?.includes(component)).map(({ id }) => id);
  const chosen = new Set([...named, ...(withDependents ? reachable(reversed(graph), named) : [])]);
  const reasons = new Map<string, string>();
  for (const stack of stacks) {
    const { id, component, config, name } = stack;
    if (config.project !== undefined && named.includes(id)) {
      throw usageError("only", `${component} is known by its state alone`, "Give it a `dir` to deploy it.");
    }
    // An `up` deletes and replaces too. A stack that holds nothing yet has nothing to lose.
    const protector =
      isLive(stack) &&
      !context.force("environment", component) &&
      protectorOf(context.config, context.environment, component, name.stack);
    if (except?.includes(component)) reasons.set(id, "named by --except");
    else if (only && !chosen.has(id)) reasons.set(id, "not named by --only");
    else if (config.project !== undefined) reasons.set(id, "known by its state alone");
    else if (isGlob(name.stack)) reasons.set(id, "no stack matches");
    else if (protector)
      reasons.set(
        id,
        `it belongs to the protected environment ${protector}; --force environment=${component} deploys it`,
      );
  }
  return reasons;
}
