import type { DestroyContext, Findings, ProviderContext, StackView } from "../../../core/provider/provider.js";

/** What `prepare` hands to each function that plans a step. */
export interface Planning {
  readonly stack: StackView;
  readonly destroy: DestroyContext;
  /** `report` adds blockers and warnings to the plan. */
  readonly context: ProviderContext & { readonly report: (findings: Findings) => void };
}
