/** What every call on many environments does alike: it finds their names, and opens a run for each. */
import { checkStackName } from "../config/environment.js";
import { knownOptions } from "../config/option-names.js";
import type { CommonOptions, DestroyOptions } from "../config/options.js";
import type { Config } from "../core/config.js";
import { blockerOf, type Blocker } from "../core/errors.js";
import { isGlob } from "../core/state/stack-names.js";
import { deadline } from "../core/time/deadline.js";
import { usageError } from "../core/usage.js";
import { joinMatches, matchEnvironments, type Matches } from "../inspect/fleet-names.js";
import { newShared, Run } from "./run.js";

/** Mistakes that no environment would escape. */
const GENERAL = ["usage", "no-pulumi", "no-login"];

export class FleetRuns {
  /** Why some environments couldn't be found or opened. */
  readonly blockers: Blocker[] = [];
  readonly warnings: string[] = [];
  readonly runs: Run[] = [];
  readonly #shared = newShared();
  readonly #options: Omit<DestroyOptions, "stack">;
  readonly #clear: () => void;

  private constructor(options: Omit<DestroyOptions, "stack">) {
    // Every run listens to the signals, and Node warns of more than ten listeners on the caller's own.
    const [stop, kill] = [deadline([options.signal]), deadline([options.killSignal])];
    this.#options = { ...options, signal: stop.signal, killSignal: kill.signal };
    this.#clear = () => [stop, kill].forEach(({ clear }) => clear());
  }

  /** Closes every run afterwards, whatever happens. `options.config` must have been checked. */
  static async with<T>(options: Omit<DestroyOptions, "stack">, work: (fleet: FleetRuns) => Promise<T>): Promise<T> {
    const fleet = new FleetRuns(options);
    try {
      return await work(fleet);
    } finally {
      await Promise.all(fleet.runs.map((run) => run.close()));
      fleet.#clear();
    }
  }

  /** The environments that the user's names and globs stand for. A glob that matches nothing gets a warning. */
  async find(patterns: readonly string[]): Promise<string[]> {
    if (!Array.isArray(patterns)) throw usageError("stack", "no stack is named", "Give a list of names or globs.");
    const given = patterns as readonly string[];
    const named = { names: given.filter((it) => !isGlob(it)).map(checkStackName), organization: undefined };
    const matched = await Promise.all(given.filter(isGlob).map((glob) => this.#match(glob)));
    this.warnings.push(...matched.filter(({ names }) => names.length === 0).map(({ warning }) => warning));
    return joinMatches([named, ...matched]);
  }

  /**
   * The environments of these keys of the config, each on its own backend. A key whose backend can't be searched is a
   * blocker, and doesn't hide the others.
   */
  async findByKeys(keys: readonly string[]): Promise<string[]> {
    const results = await Promise.allSettled(keys.map((key) => this.#match(key)));
    const [first] = results;
    if (first?.status === "rejected" && results.every(({ status }) => status === "rejected")) throw first.reason;
    const found = keys.flatMap((key, index) => {
      const result = results[index];
      if (result?.status === "fulfilled") return isGlob(key) ? result.value : { ...result.value, names: [key] };
      this.#block(key, result?.reason);
      return [];
    });
    return joinMatches(found);
  }

  #match(glob: string): Promise<Matches> {
    return matchEnvironments(glob, this.#options.config, this.#options);
  }

  #block(environment: string, error: unknown): void {
    const blocker = blockerOf(error, environment);
    this.blockers.push({ ...blocker, object: `${environment}: ${blocker.object}` });
  }

  async open(stack: string): Promise<Run> {
    const run = await Run.open(knownOptions({ ...this.#options, stack }, "run"), this.#shared);
    this.runs.push(run);
    return run;
  }

  /** A failure in one environment becomes a blocker and an empty result, unless it would strike every environment. */
  attempt<T>(environment: string, work: () => Promise<readonly T[]>): Promise<readonly T[]> {
    return work().catch((error: unknown) => {
      if (GENERAL.includes(blockerOf(error, environment).code)) throw error;
      this.#block(environment, error);
      return [];
    });
  }
}

/** For calls that only read or tag stacks. They probe nothing and run no step, so plug-ins are the only code left. */
export const withoutPlugins = (config: CommonOptions["config"]): Config => ({ ...config, plugins: undefined });
