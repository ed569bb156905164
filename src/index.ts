export { deploy } from "./actions/deploy.js";
export { destroy, plan } from "./actions/destroy.js";
export { drain, type DrainOptions, type DrainPlan, type DrainReport } from "./actions/drain.js";
export {
  destroyFleet,
  planFleet,
  type ExpiryOptions,
  type FleetOptions,
  type FleetPlan,
  type FleetReport,
} from "./actions/fleet.js";
export { hold, type HoldOptions, type HoldResult } from "./actions/hold.js";
export { list, type EnvironmentList, type ListedEnvironment, type ListOptions } from "./actions/list.js";
export type { CommonOptions, DeployOptions, DestroyOptions } from "./config/options.js";
export { restore, type Restoration, type RestoreOptions } from "./actions/restore.js";
export { status, statusFleet, type ComponentStatus, type FleetStatus, type Status } from "./actions/status.js";
export { loadConfig } from "./config/load.js";
export type { ComponentConfig, Config, EnvironmentConfig, Hook, HookContext } from "./core/config.js";
export { UnwindError, type Blocker, type ForceWord } from "./core/errors.js";
export type { Hold } from "./core/fleet/hold.js";
export type { UnwindEvent } from "./core/report/events.js";
export type { Plan, PlannedComponent, Step } from "./core/plan/plan.js";
export type { FactsV1 as Facts, ProviderStepV1 as ProviderStep, ProviderV1 as Provider } from "./core/provider/v1.js";
export type { ComponentReport, Outcome, Report } from "./core/report/report.js";
