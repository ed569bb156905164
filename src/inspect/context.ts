/** What inspection can be given of a run. Each function here picks the parts that it needs. */
import type { Variables } from "../config/environment.js";
import type { DestroyOptions, Force, Limits } from "../config/options.js";
import type { Once } from "../core/collections/memo.js";
import type { Config, EnvironmentConfig } from "../core/config.js";
import type { CloudVolume, Provider, ProviderContext } from "../core/provider/provider.js";
import type { EventBody } from "../core/report/events.js";
import type { Redactor } from "../core/state/secrets.js";
import type { Pulumi } from "../pulumi/pulumi.js";
import type { Tunnels } from "./tunnels.js";

export interface RunContext {
  readonly options: DestroyOptions;
  readonly config: Config;
  /** The name given as `stack`. */
  readonly environment: string;
  /** What the config says of this environment. */
  readonly settings: EnvironmentConfig;
  /** The environment's variables or, given a component, those with the component's own laid over them. */
  readonly variablesOf: (component?: string) => Variables;
  readonly limits: Limits;
  readonly force: Force;
  readonly baseDir: string;
  readonly backupDir: string;
  /** Aborts when the run is cancelled or out of time. */
  readonly signal: AbortSignal;
  readonly pulumi: Pulumi;
  readonly tunnels: Tunnels;
  /** The user's own providers. */
  readonly providers: readonly Provider[];
  /** The cloud volumes that providers have reported so far, by id. */
  readonly volumes: Map<string, CloudVolume>;
  /** About the options that the run was given. */
  readonly warnings: readonly string[];
  readonly redactor: Redactor;
  readonly once: Once;
  readonly emit: (event: EventBody) => void;
  /** Give a fresh `once` to make a provider ask again rather than remember. */
  readonly contextFor: (component: string, signal?: AbortSignal, once?: Once) => ProviderContext;
  readonly onClose: (cleanup: () => unknown) => void;
}

export type With<K extends keyof RunContext> = Pick<RunContext, K>;
