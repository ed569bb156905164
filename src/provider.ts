/** `pulumi-unwind/provider`: all that is needed to write a provider. */
export { UnwindError, type Blocker, type ForceWord } from "./core/errors.js";
export type {
  CloudVolume,
  DestroyContext,
  Endpoint,
  Facts,
  Findings,
  HostEvidence,
  Observation,
  Phase,
  Provider,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  RemainingResource,
  StackView,
  StepContext,
} from "./core/provider/provider.js";
export type { Properties, Resource, State } from "./core/state/state.js";
