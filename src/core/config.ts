/** What a hook that is a function is told. */
export interface HookContext {
  /** The name given as `stack`. */
  readonly environment: string;
  /** Absent for an environment's hooks. */
  readonly component?: string;
  /** `organization/project/stack`; absent for an environment's hooks. */
  readonly stack?: string;
  readonly signal: AbortSignal;
  /** For `onFailure` and `finally`: the component's outcome, or the run's result in an environment's hook. */
  readonly outcome?: string;
  /** For `onFailure` and `finally`: a JSON file with the report so far. */
  readonly reportPath?: string;
}

/** A shell command, run in the config's folder, or a function. */
export type Hook = string | ((context: HookContext) => unknown);

export type HookName = "beforeDeploy" | "afterDeploy" | "beforeDestroy" | "afterDestroy" | "onFailure" | "finally";

export type Hooks = { readonly [name in HookName]?: Hook | readonly Hook[] };

/** A command that keeps a tunnel open for as long as it runs, such as `ssh -N -L …` or `kubectl port-forward …`. */
export interface TunnelConfig {
  /** A shell command, run in the config's folder. */
  readonly run: string;
  /** The tunnel is ready when this port accepts on loopback. */
  readonly port: number;
  /** How long it may take to become ready; `30s` by default. */
  readonly timeout?: string;
}

/** How stacks are reached. A component's settings are laid over its environment's. */
export interface AccessConfig {
  /** A Pulumi backend URL, in place of the user's login. */
  readonly backend?: string;
  /** A dotenv file, laid over the process's variables. */
  readonly envFile?: string;
  /** Variables, laid over those of `envFile`. */
  readonly env?: Readonly<Record<string, string>>;
  readonly connect?: TunnelConfig | readonly TunnelConfig[];
}

/** One Pulumi project. It has exactly one of `dir`, `project` and `program`. */
export interface ComponentConfig extends AccessConfig {
  /** The folder of a Pulumi project in any language. */
  readonly dir?: string;
  /** A project's name. Known by its state alone, it can be destroyed but not deployed. */
  readonly project?: string;
  /** An inline Pulumi program, whose project is named after the component. */
  readonly program?: () => Promise<Record<string, unknown> | void>;
  /** Its stack's name, `{stack}` by default. May hold `*` and `?`. */
  readonly stack?: string;
  readonly dependsOn?: string | readonly string[];
  /** The component whose destroy ends this one's API and data. Implies `dependsOn`. */
  readonly hostedBy?: string;
  /** The component that holds its data, where the host doesn't, or `external`. Implies `dependsOn`. */
  readonly dataIn?: string;
  /** Switches off the edges to these components that state would add. */
  readonly independentOf?: string | readonly string[];
  /** Destroyed only when `only` names it. */
  readonly keep?: boolean;
  /** For all its steps together, such as `40m`. */
  readonly timeout?: string;
  readonly hooks?: Hooks;
}

export interface EnvironmentConfig extends AccessConfig {
  /** It expires when its newest `up` is older than this, such as `3d`. */
  readonly ttl?: string;
  /** A missing stack is a blocker, unless the option `requireExisting` is false. */
  readonly requireExisting?: boolean;
  /** A destroy needs the force word `environment`. */
  readonly protect?: boolean;
  /** Stack names that differ in this environment, by component. */
  readonly stacks?: Readonly<Record<string, string>>;
  readonly hooks?: Hooks;
}

/** The contents of `unwind.yaml`. */
export interface Config {
  /** The format's version. */
  readonly version?: 1;
  /** What relative paths start from: the file's folder, or else the working folder. */
  readonly baseDir?: string;
  /** Modules whose default export is a provider: paths from `baseDir`, or package names. Loading one runs its code. */
  readonly plugins?: string | readonly string[];
  readonly components: Readonly<Record<string, ComponentConfig>>;
  /** By name or glob. */
  readonly environments?: Readonly<Record<string, EnvironmentConfig>>;
}

export const listOf = <T>(value: T | readonly T[] | undefined): readonly T[] =>
  value === undefined ? [] : Array.isArray(value) ? (value as readonly T[]) : [value as T];

/** The edges that a component declares, each with the key that declares it. */
export function declaredDependencies({
  hostedBy,
  dataIn,
  dependsOn,
}: ComponentConfig): { name: string; key: string }[] {
  return [
    ...listOf(hostedBy).map((name) => ({ name, key: "hostedBy" })),
    ...listOf(dataIn === "external" ? undefined : dataIn).map((name) => ({ name, key: "dataIn" })),
    ...listOf(dependsOn).map((name) => ({ name, key: "dependsOn" })),
  ];
}
