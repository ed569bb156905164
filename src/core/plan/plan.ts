import type { Hook, HookName } from "../config.js";
import type { ChangeCounts } from "./changes.js";
import type { Edge } from "./edges.js";
import type { Edit } from "../state/edits.js";
import type { Blocker, ForceWord } from "../errors.js";
import type { Endpoint, Provider, ProviderStep, RemainingResource } from "../provider/provider.js";

/** One line of a plan. */
export interface Step {
  readonly id: string;
  readonly kind: "hook" | "deploy" | "destroy" | "unlock" | "edit" | "remote" | ProviderStep["kind"];
  /** The `id` of its component; absent for the environment's own hooks. */
  readonly component?: string;
  /** Every step of a stage ends before the next stage begins. */
  readonly stage: number;
  readonly title: string;
  readonly details?: readonly string[];
  /** Steps that must have succeeded. */
  readonly after: readonly string[];
}

/** A risk that was accepted. */
export interface Forced {
  readonly word: ForceWord;
  readonly what: string;
}

/** The blockers, warnings and other findings of a component or a whole run. */
export interface Diagnostics {
  readonly blockers: readonly Blocker[];
  readonly forced: readonly Forced[];
  readonly warnings: readonly string[];
  /** Checks that couldn't be made faithfully. They neither block nor prove. */
  readonly notChecked: readonly string[];
  /** Kept on purpose. */
  readonly retained: readonly RemainingResource[];
  /** May still exist, and bill. */
  readonly leaks: readonly RemainingResource[];
  /** Meant to be retained, but deleted with something else, such as its namespace. */
  readonly lost?: readonly RemainingResource[];
  readonly notes: readonly string[];
}

/** One stack of the environment. */
export interface PlannedComponent extends Diagnostics {
  /** Its name; `name[stack]` where a glob matched. */
  readonly id: string;
  readonly name: string;
  /** `organization/project/stack`. */
  readonly stack: string;
  readonly intent: "deploy" | "destroy" | "keep" | "none";
  /** Why nothing is done to it. */
  readonly reason?: string;
  readonly stage?: number;
  readonly resources: number;
  /** In a deploy's dry run: what Pulumi's preview counted. Absent where the stack couldn't be previewed. */
  readonly changes?: ChangeCounts;
  readonly endpoints: readonly Pick<Endpoint, "url" | "detail" | "status">[];
}

/** Plain data. A dry run prints the very plan that a real run executes. */
export interface Plan extends Diagnostics {
  readonly version: 1;
  readonly operation: "deploy" | "destroy";
  readonly environment: string;
  readonly backend: string;
  /** In the order of their stages. */
  readonly components: readonly PlannedComponent[];
  readonly edges: readonly Edge[];
  readonly steps: readonly Step[];
}

/** How a step is carried out. */
export type Action =
  | { readonly type: "hook"; readonly name: HookName; readonly hook: Hook }
  | { readonly type: "remote"; readonly call: (signal: AbortSignal) => Promise<void> }
  | { readonly type: "deploy" }
  | { readonly type: "unlock" }
  | { readonly type: "edit"; readonly edit: Edit }
  /** A pass: these URNs and their dependents. `skipped` entries are dropped first, as Pulumi sends no delete for them. */
  | { readonly type: "pass"; readonly targets: readonly string[]; readonly skipped: readonly string[] }
  /** All that is left. */
  | { readonly type: "destroy" }
  | { readonly type: "forget"; readonly endpoint: Endpoint; readonly evidence: string }
  /** Forgets what earlier passes set aside because nothing answered: see `unanswered.ts`. */
  | { readonly type: "forget-unanswered"; readonly evidence: string }
  /** Asks about what has left the state so far. Only the last check of a stack asks about what is retained. */
  | { readonly type: "closing-check"; readonly isLast: boolean }
  /** `isLast`: no other step comes between it and the final destroy. */
  | { readonly type: "provider"; readonly provider: Provider; readonly step: ProviderStep; readonly isLast?: boolean };

/** A step with its action. */
export interface PlannedStep extends Step {
  readonly action: Action;
}

/** A step that has no id, stage or predecessors yet. */
export type StepDraft = Pick<PlannedStep, "kind" | "title" | "details" | "action">;

export const allBlockers = (whole: Diagnostics & { readonly components: readonly Diagnostics[] }): Blocker[] =>
  [whole, ...whole.components].flatMap(({ blockers }) => blockers);
