/** Puts components into stages, and their steps into one ordered list. */
import { listOf, type HookName, type Hooks } from "../config.js";
import { levels, reachable, reversed, type Graph } from "../collections/graph.js";
import type { StepDraft, Plan, PlannedStep } from "./plan.js";

/** One component's steps, which run one after another. */
export interface ComponentSteps {
  readonly id: string;
  readonly drafts: readonly StepDraft[];
  /** Steps that wait until these other components are destroyed, though it stands on them: forgetting, and the rest. */
  readonly deferred?: { readonly until: readonly string[]; readonly drafts: readonly StepDraft[] };
}

export const hookDrafts = (hooks: Hooks | undefined, name: HookName): StepDraft[] =>
  listOf(hooks?.[name]).map((hook) => ({
    kind: "hook",
    title: `run ${name}: ${typeof hook === "string" ? hook : `function ${hook.name}`.trim()}`,
    action: { type: "hook", name, hook },
  }));

/**
 * Stages from 1, for the active nodes alone. A destroy mirrors the deploy, so that what lies lowest, such as a
 * cluster's controllers, lives longest.
 */
export function assignStages(graph: Graph, active: ReadonlySet<string>, way: Plan["operation"]): Map<string, number> {
  const level = [...levels(graph)].filter(([id]) => active.has(id));
  const used = [...new Set(level.map(([, height]) => height))];
  const stageOf = new Map((way === "deploy" ? used : used.toReversed()).map((height, index) => [height, index + 1]));
  return new Map(level.map(([id, height]) => [id, stageOf.get(height) ?? 0]));
}

export interface OrderInput {
  readonly operation: Plan["operation"];
  readonly graph: Graph;
  readonly stages: ReadonlyMap<string, number>;
  readonly chains: readonly ComponentSteps[];
  /** The environment's own. */
  readonly hooks?: Hooks;
}

type Placed = Omit<PlannedStep, "after"> & { after: string[] };

export function orderSteps({ operation, graph, stages, chains, hooks }: OrderInput): PlannedStep[] {
  if (chains.length === 0) return [];
  const tasks: Placed[] = [];
  const append = (drafts: readonly StepDraft[], stage: number, after: string[], component?: string): Placed[] =>
    drafts.map((draft, index) => {
      const id = `step-${tasks.length + 1}`;
      const task = { id, component, stage, ...draft, after: index === 0 ? after : [`step-${tasks.length}`] };
      tasks.push(task);
      return task;
    });
  const last = (placed: readonly Placed[] | undefined): string[] => placed?.slice(-1).map(({ id }) => id) ?? [];
  const stageOf = (id: string): number => stages.get(id) ?? 0;
  const inOrder = chains.toSorted((a, b) => stageOf(a.id) - stageOf(b.id) || (a.id < b.id ? -1 : 1));
  const verb = operation === "deploy" ? "Deploy" : "Destroy";

  const opening = append(hookDrafts(hooks, `before${verb}`), 0, []);
  // The last step of each component so far. One with no step of its own hands on what it would have waited for.
  const exits = new Map<string, string[]>();
  const entries = new Map<string, { stage: number; after: string[] }>();
  const waitsOn = operation === "deploy" ? graph : reversed(graph);
  const own = new Map<string, Placed[]>();
  for (const { id, drafts } of inOrder) {
    const nearest = [...reachable(waitsOn, [id], (node) => !exits.has(node))];
    const after = [...new Set([...last(opening), ...nearest.flatMap((node) => exits.get(node) ?? [])])];
    const placed = append(drafts, stageOf(id), after, id);
    own.set(id, placed);
    entries.set(id, { stage: stageOf(id), after });
    exits.set(id, placed.length > 0 ? last(placed) : after);
  }
  delayClusterWideSteps(own, graph);

  // Hosts first, since a host's own forgetting may be deferred too.
  const endStage = new Map(stages);
  for (const { id, deferred } of inOrder.toReversed()) {
    if (!deferred) continue;
    const stage = Math.max(stageOf(id), ...deferred.until.map((host) => endStage.get(host) ?? 0));
    const after = [id, ...deferred.until].flatMap((node) => exits.get(node) ?? []);
    const exit = last(append(deferred.drafts, stage, after, id));
    exits.set(id, exit);
    endStage.set(id, stage);
    for (const beneath of reachable(graph, [id])) {
      const entry = entries.get(beneath);
      if (entry && entry.stage > stage) entry.after.push(...exit);
    }
  }

  const closing = Math.max(...endStage.values()) + 1;
  append(hookDrafts(hooks, `after${verb}`), closing, [...new Set([...exits.values()].flat())]);
  return tasks.toSorted((a, b) => a.stage - b.stage);
}

/**
 * A wide step reaches into other stacks' objects. So it waits until each stack of its stage that has one has reached
 * its own, and needs the success of every earlier stack that stands on some same thing, such as the cluster.
 */
function delayClusterWideSteps(chains: ReadonlyMap<string, readonly Placed[]>, graph: Graph): void {
  const isWide = ({ action }: Placed): boolean => action.type === "provider" && action.step.clusterWide === true;
  const gates = [...chains].flatMap(([id, chain]) => {
    const index = chain.findIndex(isWide);
    const wide = chain[index];
    return wide ? [{ id, wide, before: chain[index - 1] }] : [];
  });
  const dependents = reversed(graph);
  for (const { id, wide } of gates) {
    const alongside = gates.flatMap(({ before }) => (before?.stage === wide.stage ? [before] : []));
    const neighbours = [...reachable(dependents, [...reachable(graph, [id])])].flatMap(
      (it) => chains.get(it)?.at(-1) ?? [],
    );
    const awaited = [...alongside, ...neighbours.filter(({ stage }) => stage < wide.stage)];
    wide.after = [...new Set([...wide.after, ...awaited.map((step) => step.id)])];
  }
}
