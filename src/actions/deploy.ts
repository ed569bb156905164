import { unlockDrafts } from "../core/plan/destroy-steps.js";
import { composePlan } from "../core/plan/compose.js";
import { findEdges, orderedGraph } from "../core/plan/edges.js";
import { reachable, reversed, type Graph } from "../core/collections/graph.js";
import type { InspectedStack } from "../core/state/inspected-stack.js";
import { isGlob } from "../core/state/stack-names.js";
import type { StepDraft, Diagnostics } from "../core/plan/plan.js";
import { lockBlockers } from "../core/plan/state-checks.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import type { Report } from "../core/report/report.js";
import { assignStages, hookDrafts, orderSteps } from "../core/plan/stages.js";
import { usageError } from "../core/usage.js";
import { prepare } from "../run/execution.js";
import { claimStacks, inspectStacks } from "../inspect/inspect-stacks.js";
import { backendsOf, locateStacks } from "../inspect/locate-stacks.js";
import type { DeployOptions } from "../config/options.js";
import type { ExecutablePlan } from "../inspect/plan-destroy.js";
import { Run } from "../run/run.js";

/**
 * Brings an environment up in dependency order, creating the stacks that are missing.
 * @returns the report, also of a deploy that failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export const deploy = (options: DeployOptions): Promise<Report> =>
  Run.with(options, async (run) => {
    const execution = await prepare(run, "deploy", planDeploy);
    execution.announce();
    if (await execution.confirm()) await execution.runSteps();
    return execution.report();
  });

const UP: StepDraft = { kind: "deploy", title: "deploy", action: { type: "deploy" } };

async function planDeploy(run: Run): Promise<ExecutablePlan> {
  const { environment, options, settings } = run;
  const located = await locateStacks(run);
  const backend = backendsOf(located);
  run.emit({ type: "start", operation: "deploy", backend });

  const claimed = options.dryRun ? {} : await claimStacks(run, located);
  const [members] = await Promise.all([
    inspectStacks(run, located, { probe: false, patient: !options.dryRun && !claimed.blockers }),
    run.pulumi.version(run.signal),
  ]);
  const edges = findEdges(members);
  const graph = orderedGraph(members, edges);
  const kept = leftOut(members, graph, options);
  const active = members.filter(({ id }) => !kept.has(id));
  const stages = assignStages(graph, new Set(active.map(({ id }) => id)), "deploy");
  const chains = active.map((member) => {
    const { id, config } = member;
    const before = [...unlockDrafts(member), ...hookDrafts(config.hooks, "beforeDeploy")];
    return { id, drafts: [...before, UP, ...hookDrafts(config.hooks, "afterDeploy")] };
  });
  const tasks = orderSteps({ operation: "deploy", graph, stages, chains, hooks: settings.hooks });
  const remarksOf = (member?: InspectedStack): Diagnostics => {
    if (!member) return mergeFindings([claimed]);
    const findings = kept.has(member.id) ? [] : [member.findings, { blockers: lockBlockers(member, Date.now()) }];
    return mergeFindings(findings, (word) => run.force(word, member.component));
  };
  const plan = composePlan({
    operation: "deploy",
    environment,
    backend,
    stacks: members,
    edges,
    stages,
    kept,
    steps: tasks,
    diagnosticsOf: remarksOf,
  });
  return { plan, steps: tasks, stacks: members };
}

/** Why each member that isn't deployed isn't. */
function leftOut(members: readonly InspectedStack[], graph: Graph, options: DeployOptions): Map<string, string> {
  const { only, except, withDependents } = options;
  const named = members.filter(({ component }) => only?.includes(component)).map(({ id }) => id);
  const chosen = new Set([...named, ...(withDependents ? reachable(reversed(graph), named) : [])]);
  const reasons = new Map<string, string>();
  for (const { id, component, config, name } of members) {
    if (config.project !== undefined && named.includes(id)) {
      throw usageError("only", `${component} is known by its state alone`, "Give it a `dir` to deploy it.");
    }
    if (except?.includes(component)) reasons.set(id, "named by --except");
    else if (only && !chosen.has(id)) reasons.set(id, "not named by --only");
    else if (config.project !== undefined) reasons.set(id, "known by its state alone");
    else if (isGlob(name.stack)) reasons.set(id, "no stack matches");
  }
  return reasons;
}
