/** `pulumi-unwind/provider`: all that is needed to write a provider. */
export { UnwindError, type Blocker, type ForceWord } from "./core/errors.js";
export type {
  CloudVolume,
  DestroyContext,
  Endpoint,
  ExposedAddress,
  Facts,
  Findings,
  HostEvidence,
  KeptStore,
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
export { hostedService, type HostedService, type ServiceSettings } from "./providers/services/hosted-service.js";
export type { Properties, Resource, State } from "./core/state/state.js";
