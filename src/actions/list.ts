import pLimit from "p-limit";
import type { CommonOptions } from "../config/options.js";
import { validateConfig } from "../config/validate.js";
import type { Blocker } from "../core/errors.js";
import type { Hold } from "../core/fleet/hold.js";
import { isCounted, isEmpty, resourcesOf } from "../core/state/state.js";
import { cancelled } from "../core/time/deadline.js";
import { backendsOf } from "../inspect/locate-stacks.js";
import {
  agedStacks,
  exists,
  readHold,
  readLastUp,
  readStacks,
  sweepMustKeep,
  ttlOf,
  unsharedStacks,
} from "../inspect/survey.js";
import { FleetRuns, withoutPlugins } from "../run/fleet-runs.js";
import type { Run } from "../run/run.js";

export interface ListOptions extends Pick<CommonOptions, "config" | "env" | "signal"> {
  /** Names and globs. By default, all environments: on your backend, and on that of each key of `environments`. */
  readonly stacks?: readonly string[];
}

export interface ListedEnvironment {
  readonly environment: string;
  readonly backend: string;
  /** Those that exist, without the ones that it shares with other environments. */
  readonly stacks: readonly {
    readonly component: string;
    /** `organization/project/stack`. */
    readonly stack: string;
    readonly state: "live" | "empty" | "unreadable";
    readonly resources: number;
    readonly lock?: { readonly holder: string; readonly since?: string };
  }[];
  readonly resources: number;
  /** When its newest `up` began, among the stacks that a fleet would destroy. Absent where that isn't known. */
  readonly deployedAt?: string;
  /** `deployedAt` plus its `ttl`. A protected environment has none. */
  readonly expiresAt?: string;
  /** `expiresAt` has passed. A hold keeps it all the same. */
  readonly expired: boolean;
  readonly protected: boolean;
  readonly hold?: Hold;
}

export interface EnvironmentList {
  readonly version: 1;
  /** In natural order: pr-2 before pr-10. */
  readonly environments: readonly ListedEnvironment[];
  /** What couldn't be read. */
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
}

/** Environments at once, which bounds the states that are in memory. */
const AT_ONCE = 8;

/**
 * Every environment with its stacks, age, expiry, hold and locks, from the backend alone. It loads no plug-in, opens no
 * tunnel, runs no hook and needs no passphrase.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export async function list({ stacks, env, signal, ...options }: ListOptions): Promise<EnvironmentList> {
  const config = withoutPlugins(validateConfig(options.config));
  return FleetRuns.with({ config, env, signal }, async (fleet) => {
    const keys = Object.keys(config.environments ?? {});
    const names = await (stacks === undefined ? fleet.findByKeys([...new Set(["*", ...keys])]) : fleet.find(stacks));
    // Where each key names a backend, the user may well have no login of their own.
    const noLogin = fleet.blockers.findIndex(({ code, object }) => code === "no-login" && object.startsWith("*: "));
    if (noLogin >= 0) {
      fleet.blockers.splice(noLogin, 1);
      fleet.warnings.push("Pulumi is not logged in, so only the backends that the config names were searched");
    }
    const found = await pLimit(AT_ONCE).map(names, (name) =>
      fleet.attempt(name, async () => describe(await fleet.open(name), fleet.blockers)),
    );
    if (signal?.aborted) throw cancelled();
    return { version: 1, environments: found.flat(), blockers: fleet.blockers, warnings: fleet.warnings };
  });
}

/** Empty for an environment that has no stack of its own. */
async function describe(run: Run, blockers: Blocker[]): Promise<ListedEnvironment[]> {
  const all = await readStacks(run, true);
  const own = unsharedStacks(run, all.filter(exists));
  if (own.length === 0) return [];
  blockers.push(...own.flatMap(({ findings }) => findings.blockers ?? []));

  const isProtected = run.settings.protect === true;
  const [up, hold, ttl] = await Promise.all([
    readLastUp(agedStacks(run, all, sweepMustKeep(run)), run.signal),
    readHold(run, all),
    isProtected ? undefined : ttlOf(run),
  ]);
  const deployed = up && "time" in up ? up.time : undefined;
  const expires = deployed === undefined || ttl === undefined ? undefined : new Date(deployed + ttl);
  const stacks = own.map(({ component, handle, state, unreadable, locks }): ListedEnvironment["stacks"][number] => {
    const lock = locks.find(({ abandoned }) => !abandoned);
    return {
      component,
      stack: handle.fullName,
      state: unreadable ? "unreadable" : isEmpty(state) ? "empty" : "live",
      resources: resourcesOf(state).filter(isCounted).length,
      lock: lock && { holder: lock.holder, since: lock.since },
    };
  });
  return [
    {
      environment: run.environment,
      backend: backendsOf(own),
      stacks,
      resources: stacks.reduce((sum, { resources }) => sum + resources, 0),
      deployedAt: deployed === undefined ? undefined : new Date(deployed).toISOString(),
      // A ttl may be too long for a date, and `toJSON` then gives null.
      expiresAt: expires?.toJSON() ?? undefined,
      expired: expires !== undefined && expires.getTime() <= Date.now(),
      protected: isProtected,
      hold,
    },
  ];
}
