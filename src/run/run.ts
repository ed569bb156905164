/** One call of the library on one environment: its checked options, and the effects that its parts share. */
import { resolve } from "node:path";
import { checkStackName, settingsOf, variablesOf, type Variables } from "../config/environment.js";
import { validateConfig } from "../config/validate.js";
import type { Config, EnvironmentConfig } from "../core/config.js";
import { emit, type EventBody } from "../core/report/events.js";
import { memo, type Once } from "../core/collections/memo.js";
import type { CloudVolume, Provider, ProviderContext } from "../core/provider/provider.js";
import { adaptV1 } from "../core/provider/v1.js";
import { Redactor } from "../core/state/secrets.js";
import { Pulumi } from "../pulumi/pulumi.js";
import { deadline, type Deadline } from "../core/time/deadline.js";
import { usageError } from "../core/usage.js";
import {
  checkComponents,
  checkSpelling,
  limitsOf,
  parseForce,
  type DestroyOptions,
  type Force,
  type Limits,
} from "../config/options.js";

const SENSITIVE_VARIABLE = /PASSPHRASE$|PASSWORD|SECRET|TOKEN$/i;

/** What the runs of one fleet have in common, so that each thing is asked once. */
export interface Shared {
  readonly once: Once;
  readonly redactor: Redactor;
}

export const newShared = (): Shared => ({ once: memo(), redactor: new Redactor() });

export class Run {
  readonly start = new Date().toISOString();
  readonly redactor: Redactor;
  readonly once: Once;
  readonly pulumi: Pulumi;
  readonly baseDir: string;
  readonly backupDir: string;
  readonly volumes = new Map<string, CloudVolume>();
  readonly providers: readonly Provider[];
  readonly #cleanups: (() => unknown)[] = [];
  readonly #began = performance.now();
  #clock: Deadline;

  private constructor(
    readonly options: DestroyOptions,
    readonly config: Config,
    readonly environment: string,
    readonly settings: EnvironmentConfig,
    readonly env: Variables,
    readonly limits: Limits,
    readonly force: Force,
    shared: Shared,
  ) {
    this.redactor = shared.redactor;
    this.providers = (options.providers ?? []).map((it) => (it.apiVersion === 2 ? it : adaptV1(it, this.volumes)));
    // What is learnt with one environment's variables may not hold with another's.
    const scope = JSON.stringify([settings.backend, settings.envFile]);
    this.once = (key, compute) => shared.once(`${scope} ${key}`, compute);
    this.baseDir = resolve(config.baseDir ?? "");
    this.backupDir = resolve(options.backupDir ?? resolve(this.baseDir, ".unwind/backups"));
    for (const [name, value] of Object.entries(env)) {
      if (value && SENSITIVE_VARIABLE.test(name)) this.redactor.conceal(value);
    }
    const kill = deadline([options.killSignal]);
    this.#cleanups.push(kill.clear);
    this.pulumi = new Pulumi({ env, grace: limits.grace, kill: kill.signal, redact: this.redactor.redact }, this.once);
    this.#clock = this.#startClock(0);
  }

  /** Throws `UnwindError` on bad input, before anything is touched. */
  static async open(options: DestroyOptions, shared = newShared()): Promise<Run> {
    checkSpelling(options);
    const config = validateConfig(options.config);
    const environment = checkStackName(options.stack);
    checkComponents(config, "only", options.only);
    checkComponents(config, "except", options.except);
    if (options.only?.length === 0) throw usageError("only", "it names no component", "Name one, or leave it out.");
    const both = options.only?.find((name) => options.except?.includes(name));
    if (both) throw usageError("only", `${both} is in --except too`, "Name it in one of them.");
    const [limits, force] = [limitsOf(options), parseForce(config, options.force)];
    const settings = settingsOf(config, environment);
    const env = await variablesOf(settings, resolve(config.baseDir ?? ""), options.env ?? process.env);
    return new Run(options, config, environment, settings, env, limits, force, shared);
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

  /** Aborts when the run is cancelled or out of time. */
  get signal(): AbortSignal {
    return this.#clock.signal;
  }

  #startClock(used: number): Deadline {
    const { signal, killSignal } = this.options;
    return deadline([signal, killSignal], { of: "the run", setting: "--timeout", total: this.limits.timeout, used });
  }

  /** The time that a person takes to answer doesn't count. */
  static async offTheClock<T>(runs: readonly Run[], work: () => T | Promise<T>): Promise<T> {
    const paused = performance.now();
    for (const run of runs) run.#clock.clear();
    try {
      return await work();
    } finally {
      for (const run of runs) run.#clock = run.#startClock(paused - run.#began);
    }
  }

  emit(happening: EventBody): void {
    emit(this.options.onEvent, this.environment, happening);
  }

  /** Give a fresh `once` to look again instead of remembering. */
  contextFor(component: string, signal = this.signal, once = this.once): ProviderContext {
    return {
      signal,
      once,
      forced: (word) => this.force(word, component),
      conceal: this.redactor.conceal,
      finalizerGraceMs: this.limits.finalizerGrace,
      deleteTimeoutMs: this.limits.resourceTimeout ?? 600_000,
    };
  }

  onClose(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Lets go of what it holds against other runs. */
  async release(): Promise<void> {
    await Promise.all(this.#cleanups.splice(0).map((cleanup) => cleanup()));
  }

  async close(): Promise<void> {
    this.#clock.clear();
    await Promise.all([this.release(), this.pulumi.close()]);
  }
}
