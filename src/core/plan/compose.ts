/** Turns ordered tasks and what is known of each member into the plan that users see. */
import type { Edge } from "./edges.js";
import { endpointsOf, isLive, type InspectedStack } from "../state/inspected-stack.js";
import { fullName } from "../state/stack-names.js";
import type { Plan, PlannedComponent, Diagnostics, Step, PlannedStep } from "./plan.js";
import { isCounted, resourcesOf } from "../state/state.js";

export interface PlanInput {
  readonly operation: Plan["operation"];
  readonly environment: string;
  readonly backend: string;
  readonly stacks: readonly InspectedStack[];
  readonly edges: readonly Edge[];
  readonly stages: ReadonlyMap<string, number>;
  /** Why each member that is left alone is so. */
  readonly kept: ReadonlyMap<string, string>;
  readonly steps: readonly PlannedStep[];
  /** Of a member, or of the environment itself. */
  readonly diagnosticsOf: (member?: InspectedStack) => Diagnostics;
}

export const publicStep = ({ id, kind, component, stage, title, details, after }: PlannedStep): Step => ({
  ...{ id, kind, component, stage, title, details, after },
});

export function composePlan(input: PlanInput): Plan {
  const {
    operation,
    environment,
    backend,
    stacks: members,
    edges,
    stages,
    kept,
    steps: tasks,
    diagnosticsOf: remarksOf,
  } = input;
  const components = members.map((member): PlannedComponent => {
    const stage = stages.get(member.id);
    const stays = kept.has(member.id) && (operation === "deploy" || isLive(member));
    const idle = stays ? kept.get(member.id) : member.state ? "already empty" : "no such stack";
    return {
      id: member.id,
      name: member.component,
      stack: fullName(member.name),
      intent: stage !== undefined ? operation : stays ? "keep" : "none",
      reason: stage === undefined ? idle : undefined,
      stage,
      resources: resourcesOf(member.state).filter(isCounted).length,
      endpoints: endpointsOf(member).map(({ url, detail, status }) => ({ url, detail, status })),
      ...remarksOf(member),
    };
  });
  const place = ({ stage }: PlannedComponent): number => stage ?? Number.MAX_SAFE_INTEGER;
  components.sort((a, b) => place(a) - place(b) || (a.id < b.id ? -1 : 1));
  return {
    version: 1,
    operation,
    environment,
    backend,
    ...remarksOf(),
    components,
    edges,
    steps: tasks.map(publicStep),
  };
}
