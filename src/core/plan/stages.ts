/**
 * Puts components into stages, and all their steps into one list in which each step names those that it waits for.
 *
 * 1. A component's level is the length of its longest chain of dependencies. A deploy goes up the levels, a stage for
 *    each, and a destroy goes down them.
 * 2. A component's steps run one after another. Its first waits for the last of each component that must go before it.
 * 3. A cluster-wide step also waits for the other components on the same cluster.
 * 4. Deferred steps move to the stage of the host that they wait for.
 *
 * For example, `apps` and `monitoring` depend on `cluster`, and `keycloak` on `apps`. A destroy takes `keycloak` in stage
 * 1, `apps` and `monitoring` in stage 2, and `cluster` in stage 3. If `keycloak` fails, `monitoring` still goes.
 */
import { listOf, type HookName, type Hooks } from "../config.js";
import { levels, reachable, reversed, type Graph } from "../collections/graph.js";
import type { StepDraft, Plan, PlannedStep } from "./plan.js";

/** One component's steps, which run one after another. */
export interface ComponentSteps {
  readonly id: string;
  readonly drafts: readonly StepDraft[];
  /** Steps that wait until these hosts are destroyed, although the component depends on them. */
  readonly deferred?: { readonly until: readonly string[]; readonly drafts: readonly StepDraft[] };
}

export const hookDrafts = (hooks: Hooks | undefined, name: HookName): StepDraft[] =>
  listOf(hooks?.[name]).map((hook) => ({
    kind: "hook",
    title: `run ${name}: ${typeof hook === "string" ? hook : `function ${hook.name}`.trim()}`,
    action: { type: "hook", name, hook },
  }));

/**
 * Numbers the stages from 1, for the active nodes alone. A destroy mirrors the deploy, so that what was deployed first,
 * such as a cluster's controllers, lives longest.
 */
export function assignStages(
  graph: Graph,
  active: ReadonlySet<string>,
  operation: Plan["operation"],
): Map<string, number> {
  const level = [...levels(graph)].filter(([id]) => active.has(id));
  const used = [...new Set(level.map(([, height]) => height))];
  const stageOf = new Map(
    (operation === "deploy" ? used : used.toReversed()).map((height, index) => [height, index + 1]),
  );
  return new Map(level.map(([id, height]) => [id, stageOf.get(height) ?? 0]));
}

export interface OrderInput {
  readonly operation: Plan["operation"];
  readonly graph: Graph;
  readonly stages: ReadonlyMap<string, number>;
  readonly components: readonly ComponentSteps[];
  /** The environment's own. */
  readonly hooks?: Hooks;
}

type PlacedStep = Omit<PlannedStep, "after"> & { after: string[] };

export function orderSteps({ operation, graph, stages, components, hooks }: OrderInput): PlannedStep[] {
  if (components.length === 0) return [];
  const steps: PlacedStep[] = [];
  const append = (drafts: readonly StepDraft[], stage: number, after: string[], component?: string): PlacedStep[] =>
    drafts.map((draft, index) => {
      const id = `step-${steps.length + 1}`;
      const step = { id, component, stage, ...draft, after: index === 0 ? after : [`step-${steps.length}`] };
      steps.push(step);
      return step;
    });
  const last = (placed: readonly PlacedStep[] | undefined): string[] => placed?.slice(-1).map(({ id }) => id) ?? [];
  const stageOf = (id: string): number => stages.get(id) ?? 0;
  const inOrder = components.toSorted((a, b) => stageOf(a.id) - stageOf(b.id) || (a.id < b.id ? -1 : 1));
  const verb = operation === "deploy" ? "Deploy" : "Destroy";

  const opening = append(hookDrafts(hooks, `before${verb}`), 0, []);
  // The last step of each component so far. For a component without steps, it is the step that it would have waited for.
  const exits = new Map<string, string[]>();
  const entries = new Map<string, { stage: number; after: string[] }>();
  const waitsOn = operation === "deploy" ? graph : reversed(graph);
  const own = new Map<string, PlacedStep[]>();
  for (const { id, drafts } of inOrder) {
    const nearest = [...reachable(waitsOn, [id], (node) => !exits.has(node))];
    const after = [...new Set([...last(opening), ...nearest.flatMap((node) => exits.get(node) ?? [])])];
    const placed = append(drafts, stageOf(id), after, id);
    own.set(id, placed);
    entries.set(id, { stage: stageOf(id), after });
    exits.set(id, placed.length > 0 ? last(placed) : after);
  }
  delayClusterWideSteps(own, graph);

  // Hosts come first here, since a host's own forgetting may be deferred too.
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
  return steps.toSorted((a, b) => a.stage - b.stage);
}

/**
 * A cluster-wide step reaches into other stacks' objects. So it waits until every such step of its stage is ready to
 * start. It also needs the success of each earlier stack that shares a dependency with its own, such as the cluster.
 */
function delayClusterWideSteps(components: ReadonlyMap<string, readonly PlacedStep[]>, graph: Graph): void {
  const isClusterWide = ({ action }: PlacedStep): boolean =>
    action.type === "provider" && action.step.clusterWide === true;
  const gates = [...components].flatMap(([id, placed]) => {
    const index = placed.findIndex(isClusterWide);
    const clusterWide = placed[index];
    return clusterWide ? [{ id, clusterWide, before: placed[index - 1] }] : [];
  });
  const dependents = reversed(graph);
  for (const { id, clusterWide } of gates) {
    const alongside = gates.flatMap(({ before }) => (before?.stage === clusterWide.stage ? [before] : []));
    const siblings = [...reachable(dependents, [...reachable(graph, [id])])].flatMap(
      (it) => components.get(it)?.at(-1) ?? [],
    );
    const awaited = [...alongside, ...siblings.filter(({ stage }) => stage < clusterWide.stage)];
    clusterWide.after = [...new Set([...clusterWide.after, ...awaited.map((step) => step.id)])];
  }
}
