import type { Plan, PlannedStep } from "../core/plan/plan.js";
import type { DestroyPreview } from "../core/plan/preview-bounds.js";
import type { Provider, ProviderPlan } from "../core/provider/provider.js";
import type { Resource } from "../core/state/state.js";
import type { OpenedStack } from "./inspect-stacks.js";

/** What preflight learnt about destroying one stack, and its steps need again. */
export interface StackDestroyFacts {
  /** Absent where it couldn't succeed yet. It then runs before the stack's first direct delete. */
  readonly preview?: DestroyPreview;
  /** The addresses that go with this stack. */
  readonly ends: readonly string[];
  /** Retained entries that the plan announces as lost, by URN, each with the reason. */
  readonly losses: ReadonlyMap<string, string>;
  /** The entries that are forgotten if their delete fails because nothing answers. */
  readonly forgettable?: readonly Resource[];
  /** What each provider does when Pulumi fails, and when the run ends. */
  readonly handlers?: readonly (Pick<ProviderPlan, "recover" | "restore"> & { readonly provider: Provider })[];
}

/** A plan, with what it takes to carry it out. */
export interface ExecutablePlan {
  readonly plan: Plan;
  readonly steps: readonly PlannedStep[];
  readonly stacks: readonly OpenedStack[];
  /** The stacks that `--remove` takes. */
  readonly removable?: readonly OpenedStack[];
  /** By the stack's id. */
  readonly destroyFacts?: ReadonlyMap<string, StackDestroyFacts>;
}
