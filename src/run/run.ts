/** One call of the library on one environment: its checked options, its clock, and its access to Pulumi. */
import { resolve } from "node:path";
import {
  checkStackName,
  fingerprintOf,
  readVariables,
  settingsOf,
  type RunVariables,
  type Variables,
} from "../config/environment.js";
import { validateConfig } from "../config/validate.js";
import type { Config, EnvironmentConfig } from "../core/config.js";
import { emit, type EventBody } from "../core/report/events.js";
import { memo, type Once } from "../core/collections/memo.js";
import type { CloudVolume, Provider, ProviderContext } from "../core/provider/provider.js";
import { checkOptionNames } from "../config/option-names.js";
import { loadPlugins } from "../config/plugins.js";
import type { RunContext } from "../inspect/context.js";
import { openBucket } from "../providers/index.js";
import { adaptV1, type ProviderV1 } from "../core/provider/v1.js";
import { Redactor } from "../core/state/secrets.js";
import { Pulumi } from "../pulumi/pulumi.js";
import { deadline, type Deadline } from "../core/time/deadline.js";
import { usageError } from "../core/usage.js";
import {
  checkComponents,
  limitsOf,
  parseForce,
  type DestroyOptions,
  type Force,
  type Limits,
} from "../config/options.js";
import { Tunnels } from "../inspect/tunnels.js";
import { checkLogDir, RunLog } from "./run-log.js";
import { SilenceWatch } from "./silence.js";

const QUIET_LINES = 5;
const SENSITIVE_VARIABLE = /PASSPHRASE$|PASSWORD|SECRET|TOKEN$|(PRIVATE|API)_KEY$/i;

/** What the runs of one fleet have in common, so that each thing is asked once. */
export interface Shared {
  readonly once: Once;
  readonly redactor: Redactor;
}

export const newShared = (): Shared => ({ once: memo(), redactor: new Redactor() });

export class Run implements RunContext {
  readonly start = new Date().toISOString();
  readonly redactor: Redactor;
  readonly once: Once;
  readonly pulumi: Pulumi;
  readonly tunnels: Tunnels;
  readonly log: RunLog;
  readonly baseDir: string;
  readonly backupDir: string;
  readonly volumes = new Map<string, CloudVolume>();
  readonly providers: readonly Provider[];
  readonly #cleanups: (() => unknown)[] = [];
  readonly #began = performance.now();
  readonly #abandoned = new AbortController();
  #clock: Deadline;

  private constructor(
    readonly options: DestroyOptions,
    readonly config: Config,
    readonly environment: string,
    readonly settings: EnvironmentConfig,
    private readonly variables: RunVariables,
    readonly limits: Limits,
    readonly force: Force,
    readonly warnings: readonly string[],
    providers: readonly (Provider | ProviderV1)[],
    shared: Shared,
    /** Other environments are planned beside it, and may be waiting for its tunnels' ports. */
    readonly isOneOfMany: boolean,
  ) {
    this.redactor = shared.redactor;
    this.providers = providers.map((it) => (it.apiVersion === 2 ? it : adaptV1(it, this.volumes)));
    const { env } = variables;
    // What is learnt with one environment's variables, or through its tunnels, may not hold for another.
    const hasTunnels = [settings, ...Object.values(config.components)].some(({ connect }) => connect);
    const scope = fingerprintOf(env);
    const onceForVariables: Once = (key, compute) => shared.once(`${scope} ${key}`, compute);
    this.once = (key, compute) => onceForVariables(`${hasTunnels ? environment : ""} ${key}`, compute);
    this.baseDir = resolve(config.baseDir ?? "");
    this.backupDir = resolve(options.backupDir ?? resolve(this.baseDir, ".unwind/backups"));
    for (const [name, value] of [env, ...variables.components.values()].flatMap(Object.entries<string | undefined>)) {
      if (value && SENSITIVE_VARIABLE.test(name)) this.redactor.conceal(value);
    }
    const kill = deadline([options.killSignal]);
    this.#cleanups.push(kill.clear);
    this.pulumi = new Pulumi(
      { env, grace: limits.grace, kill: kill.signal, redact: this.redactor.redact, openBucket },
      onceForVariables,
    );
    this.tunnels = new Tunnels(this);
    const root = resolve(options.logDir ?? resolve(this.baseDir, ".unwind/logs"));
    this.log = new RunLog({ root, environment, hideFromGit: options.logDir === undefined });
    this.#clock = this.#startClock(0);
  }

  /** Throws `UnwindError` on bad input, before anything is touched. */
  static async open(options: DestroyOptions, shared?: Shared): Promise<Run> {
    const warnings = checkOptionNames(options, "run");
    const config = validateConfig(options.config);
    const environment = checkStackName(options.stack);
    checkComponents(config, "only", options.only);
    checkComponents(config, "except", options.except);
    checkComponents(config, "preserve", options.preserve);
    if (options.only?.length === 0) throw usageError("only", "it names no component", "Name one, or leave it out.");
    const both = options.only?.find((name) => options.except?.includes(name));
    if (both) throw usageError("only", `${both} is in --except too`, "Name it in one of them.");
    const [limits, force] = [limitsOf(options), parseForce(config, options.force)];
    if (options.logDir !== undefined && !options.dryRun) await checkLogDir(options.logDir);
    const settings = settingsOf(config, environment);
    const variables = await readVariables(config, settings, options.env ?? process.env);
    // A Deployment loads the plug-ins itself.
    const plugins = options.remote ? [] : await loadPlugins(config, resolve(config.baseDir ?? ""));
    const given = options.providers ?? [];
    const providers = [...plugins.filter(({ name }) => !given.some((it) => it.name === name)), ...given];
    return new Run(
      options,
      config,
      environment,
      settings,
      variables,
      limits,
      force,
      warnings,
      providers,
      shared ?? newShared(),
      shared !== undefined,
    );
  }

  /** Opens a run, and closes it whatever happens. */
  static async with<T>(options: DestroyOptions, work: (run: Run) => Promise<T>, shared?: Shared): Promise<T> {
    const run = await Run.open(options, shared);
    try {
      return await work(run);
    } finally {
      await run.close();
    }
  }

  get signal(): AbortSignal {
    return this.#clock.signal;
  }

  #startClock(used: number): Deadline {
    const { signal, killSignal } = this.options;
    return deadline([signal, killSignal, this.#abandoned.signal], {
      of: "the run",
      setting: "--timeout",
      total: this.limits.timeout,
      used,
    });
  }

  /** Stops the runs' clocks while `work` goes on, since the time that a person takes to answer doesn't count. */
  static async offTheClock<T>(runs: readonly Run[], work: () => T | Promise<T>): Promise<T> {
    const paused = performance.now();
    for (const run of runs) run.#clock.clear();
    try {
      return await work();
    } finally {
      for (const run of runs) run.#clock = run.#startClock(paused - run.#began);
    }
  }

  readonly #silence = new SilenceWatch((component, silentMs) =>
    this.emit({ type: "quiet", component, silentMs, lines: this.log.tail(component, QUIET_LINES) }),
  );

  readonly emit = (event: EventBody): void => {
    this.log.record(event);
    this.#silence.record(event);
    if (event.type !== "log" || this.options.verbose) emit(this.options.onEvent, this.environment, event);
  };

  readonly variablesOf = (component?: string): Variables =>
    this.variables.components.get(component ?? "") ?? this.variables.env;

  #onceFor(component: string): Once {
    const own = this.variables.components.get(component);
    const scope = own ? fingerprintOf(own) : "";
    return (key, compute) => this.once(`${scope} ${key}`, compute);
  }

  readonly contextFor = (component: string, signal = this.signal, once?: Once): ProviderContext => ({
    signal,
    once: once ?? this.#onceFor(component),
    onceForAll: once ?? this.once,
    forced: (word) => this.force(word, component),
    conceal: this.redactor.conceal,
    finalizerGraceMs: this.limits.finalizerGrace,
    deleteTimeoutMs: this.limits.resourceTimeout ?? 600_000,
  });

  readonly onClose = (cleanup: () => unknown): void => void this.#cleanups.push(cleanup);

  /** Lets other runs on this machine have its stacks and ports. */
  async release(): Promise<void> {
    await Promise.all([this.tunnels.close(), ...this.#cleanups.splice(0).map((cleanup) => cleanup())]);
  }

  /** Stops whatever still runs. When one stack's preflight throws, that of the others goes on, and may open tunnels. */
  abandon(): void {
    this.#abandoned.abort();
  }

  async close(): Promise<void> {
    this.abandon();
    this.#clock.clear();
    await Promise.all([this.release(), this.pulumi.close()]);
  }
}
