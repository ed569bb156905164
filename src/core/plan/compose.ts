/** Turns the ordered steps, and what is known of each stack, into the plan that users see. */
import { endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import { isCounted, resourcesOf } from "../state/state.js";
import type { ChangeCounts } from "./changes.js";
import type { Edge } from "./edges.js";
import type { Diagnostics, Plan, PlannedComponent, PlannedStep, Step } from "./plan.js";

export interface PlanInput {
  readonly operation: Plan["operation"];
  readonly environment: string;
  readonly backend: string;
  readonly stacks: readonly InspectedStack[];
  readonly edges: readonly Edge[];
  readonly stages: ReadonlyMap<string, number>;
  /** Why each stack that is left alone is so, by id. */
  readonly kept: ReadonlyMap<string, string>;
  readonly steps: readonly PlannedStep[];
  /** What Pulumi's preview of a deploy counted, by id. */
  readonly changes?: ReadonlyMap<string, ChangeCounts>;
  /** Without a stack, it gives those of the environment itself. */
  readonly diagnosticsOf: (stack?: InspectedStack) => Diagnostics;
}

/** The step without its action, so that it is plain data. */
export function publicStep({ id, kind, component, stage, title, details, after }: PlannedStep): Step {
  return { id, kind, component, stage, title, details, after };
}

export function composePlan(input: PlanInput): Plan {
  const { operation, environment, backend, stacks, edges, stages, kept, steps, changes, diagnosticsOf } = input;
  const components = stacks.map((stack): PlannedComponent => {
    const stage = stages.get(stack.id);
    const stays = kept.has(stack.id) && (operation === "deploy" || isLive(stack));
    const whyIdle = stays ? kept.get(stack.id) : stack.state ? "already empty" : "no such stack";
    return {
      id: stack.id,
      name: stack.component,
      stack: fullName(stack.name),
      intent: stage !== undefined ? operation : stays ? "keep" : "none",
      reason: stage === undefined ? whyIdle : undefined,
      stage,
      resources: resourcesOf(stack.state).filter(isCounted).length,
      changes: changes?.get(stack.id),
      endpoints: endpointsOf(stack).map(({ url, detail, status }) => ({ url, detail, status })),
      ...diagnosticsOf(stack),
    };
  });
  const place = ({ stage }: PlannedComponent): number => stage ?? Number.MAX_SAFE_INTEGER;
  components.sort((a, b) => place(a) - place(b) || (a.id < b.id ? -1 : 1));
  return {
    version: 1,
    operation,
    environment,
    backend,
    ...diagnosticsOf(),
    components,
    edges,
    steps: steps.map(publicStep),
  };
}
