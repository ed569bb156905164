/**
 * The tunnels of one run, from the config's `connect` keys. A component needs its environment's tunnels and then its
 * own. They open in that order, since one may lead through another.
 */
import pLimit from "p-limit";
import type { Variables } from "../config/environment.js";
import type { DestroyOptions, Limits } from "../config/options.js";
import { listOf, type Config, type EnvironmentConfig, type TunnelConfig } from "../core/config.js";
import { UnwindError, type Blocker } from "../core/errors.js";
import type { EventBody } from "../core/report/events.js";
import type { Redactor } from "../core/state/secrets.js";
import { parseDuration } from "../core/time/duration.js";
import { orAborted, waitFor } from "../core/time/wait.js";
import { claim } from "../system/claim.js";
import { Tunnel, type TunnelFailure } from "../system/tunnel.js";

interface Context {
  readonly config: Config;
  readonly settings: EnvironmentConfig;
  readonly environment: string;
  readonly baseDir: string;
  readonly limits: Limits;
  readonly options: Pick<DestroyOptions, "killSignal">;
  readonly redactor: Redactor;
  readonly variablesOf: (component?: string) => Variables;
  readonly emit: (event: EventBody) => void;
}

/** A tunnel that isn't open. */
export interface ClosedTunnel {
  readonly port: number;
  /** Absent for one of the environment's. */
  readonly owner?: string;
  readonly blocker: Blocker;
}

type Declared = TunnelConfig & { readonly owner?: string };

const DEFAULT_TIMEOUT_MS = 30_000;
/** Two claims that are made at once both lose, so this process makes one at a time. */
const claiming = pLimit(1);

const timeoutOf = ({ timeout = "" }: TunnelConfig): number => parseDuration(timeout) ?? DEFAULT_TIMEOUT_MS;
const nameOf = (port: number): string => `the tunnel on port ${port}`;

export class Tunnels {
  /** By port, each with the components that need it. */
  readonly #running = new Map<number, { tunnel: Tunnel; users: Set<string> }>();
  /** Those that didn't open in preflight. They aren't tried again: the plan is refused, or goes on without them. */
  readonly #abandoned = new Map<number, TunnelFailure>();
  #turn: Promise<() => Promise<void>> | undefined;

  constructor(private readonly context: Context) {}

  #neededBy(component: string): Declared[] {
    const own = listOf(this.context.config.components[component]?.connect);
    return [...listOf(this.context.settings.connect), ...own.map((it) => ({ ...it, owner: component }))];
  }

  portsOf(component: string): number[] {
    return this.#neededBy(component).map(({ port }) => port);
  }

  /** For preflight. Like `open`, but a tunnel that fails is given up for the rest of the run. */
  async openOrAbandon(component: string, signal: AbortSignal): Promise<ClosedTunnel[]> {
    const closed: ClosedTunnel[] = [];
    for (const declared of this.#neededBy(component)) {
      const failure = this.#abandoned.get(declared.port) ?? (await this.#open(declared, component, signal));
      if (!failure) continue;
      if (!this.#abandoned.has(declared.port)) this.#abandoned.set(declared.port, failure);
      await this.#close(declared.port);
      closed.push(this.#describe(declared, component, this.#abandoned.get(declared.port) ?? failure));
    }
    return closed;
  }

  /**
   * Starts the component's tunnels, or waits for those that are restarting. Resolves to the ones that aren't open, which
   * go on trying. Throws where something else has a tunnel's port.
   */
  async open(component: string, signal: AbortSignal): Promise<ClosedTunnel[]> {
    const closed: ClosedTunnel[] = [];
    for (const declared of this.#neededBy(component).filter(({ port }) => !this.#abandoned.has(port))) {
      const failure = await this.#open(declared, component, signal);
      if (failure) closed.push(this.#describe(declared, component, failure));
    }
    return closed;
  }

  async #open(declared: Declared, component: string, signal: AbortSignal): Promise<TunnelFailure | undefined> {
    signal.throwIfAborted();
    await (this.#turn ??= this.#takeTurn(signal));
    signal.throwIfAborted();
    const { port } = declared;
    const running = this.#running.get(port) ?? { tunnel: this.#start(declared), users: new Set<string>() };
    this.#running.set(port, running);
    running.users.add(component);
    if (running.tunnel.isOpen) return undefined;
    this.context.emit({ type: "waiting", component: declared.owner, message: `waiting for ${nameOf(port)}` });
    return orAborted(running.tunnel.attempt, signal);
  }

  #start(declared: Declared): Tunnel {
    const { baseDir, environment, variablesOf, options, redactor, emit } = this.context;
    const { run, port, owner } = declared;
    return new Tunnel({
      run,
      port,
      timeoutMs: timeoutOf(declared),
      cwd: baseDir,
      env: { ...variablesOf(owner), UNWIND_ENVIRONMENT: environment },
      kill: options.killSignal,
      onLine: (line) => emit({ type: "log", component: owner, line: redactor.redact(`tunnel ${port}: ${line}`) }),
    });
  }

  /** Environments that share a port take turns. All ports are claimed at once, so that no two wait for each other. */
  async #takeTurn(signal: AbortSignal): Promise<() => Promise<void>> {
    const { config, limits, emit } = this.context;
    const ports = [...new Set(Object.keys(config.components).flatMap((name) => this.portsOf(name)))];
    const giveUpAt = performance.now() + limits.lockWait;
    let release = (): Promise<void> => Promise.resolve();
    const check = async (): Promise<string | undefined> => {
      const result = await claiming(() => claim(ports.map((port) => `port ${port}`)));
      if ("release" in result) return void (release = result.release);
      // Another environment of this fleet is bound by its own deadlines.
      if (result.rival === process.pid)
        return `waiting for another environment to finish with port ${ports.join(", ")}`;
      const cause = `another run of unwind on this machine (pid ${result.rival}) has a tunnel there`;
      if (performance.now() < giveUpAt) return `waiting for port ${ports.join(", ")}: ${cause}`;
      const next = "Let that run finish, or wait longer with --lock-wait.";
      throw new UnwindError({ code: "port-taken", object: `port ${ports.join(", ")}`, cause, next });
    };
    const onWaiting = (message: string): void => emit({ type: "waiting", message });
    await waitFor(check, { within: Infinity, signal, onWaiting, maxPause: 500 });
    return release;
  }

  #describe({ port, owner }: Declared, component: string, { isPortTaken, cause }: TunnelFailure): ClosedTunnel {
    const object = nameOf(port);
    if (isPortTaken) {
      const next = "Stop what listens there, or give the tunnel another port.";
      throw new UnwindError({ code: "port-taken", object, cause, next });
    }
    const blocker: Blocker = {
      code: "tunnel-closed",
      object,
      cause: `it doesn't open, which shows nothing about its far end: ${this.context.redactor.redact(cause)}`,
      next:
        "Try its `run` by hand: it must stay in the foreground and ask nothing. " +
        `If the far end is gone for good, --force unreachable=${component} goes on without it.`,
      force: "unreachable",
    };
    return { port, owner, blocker };
  }

  /**
   * Runs a step that is safe to repeat. Where it fails and a tunnel has dropped meanwhile, it runs again once the tunnel is
   * back. A tunnel that stays closed fails no step by itself, since it may have ended with what an earlier step deleted.
   */
  async repeatAfterDrops(component: string, signal: AbortSignal, step: () => Promise<void>): Promise<void> {
    const { limits, emit } = this.context;
    const own = this.#neededBy(component).flatMap((it) => {
      const tunnel = this.#running.get(it.port)?.tunnel;
      return tunnel ? [{ ...it, tunnel }] : [];
    });
    for (let retries = limits.retries; ; retries--) {
      const before = own.map(({ tunnel }) => (tunnel.isOpen ? tunnel.drops : -1));
      try {
        return await step();
      } catch (error) {
        const dropped = own.filter(({ tunnel }, index) => !tunnel.isOpen || tunnel.drops !== before[index]);
        if (signal.aborted || dropped.length === 0) throw error;
        const names = dropped.map(({ port }) => nameOf(port)).join(" and ");
        const isBack = (): Promise<string | undefined> =>
          Promise.resolve(dropped.every(({ tunnel }) => tunnel.isOpen) ? undefined : `waiting for ${names} to reopen`);
        const onWaiting = (message: string): void => emit({ type: "waiting", component, message });
        const within = Math.max(...dropped.map(timeoutOf));
        if (retries > 0 && !(await waitFor(isBack, { within, signal, onWaiting, maxPause: 200 }))) {
          onWaiting(`trying again, as ${names} had dropped`);
          continue;
        }
        if (!(error instanceof UnwindError)) throw error;
        const [closed] = await this.open(component, signal);
        const why = closed ? `${closed.blocker.object} is closed: ${closed.blocker.cause}` : `${names} keeps dropping`;
        throw new UnwindError({ ...error.blocker, cause: `${error.blocker.cause}\nMeanwhile ${why}` });
      }
    }
  }

  /** Closes the component's own tunnels, unless another component needs them too. */
  async release(component: string): Promise<void> {
    for (const { port } of listOf(this.context.config.components[component]?.connect)) {
      const users = this.#running.get(port)?.users;
      if (users?.delete(component) && users.size === 0) await this.#close(port);
    }
  }

  async #close(port: number): Promise<void> {
    const running = this.#running.get(port);
    await running?.tunnel.close();
    this.#running.delete(port);
  }

  /** Closes all, and lets the next environment have the ports. They can be opened again. */
  async close(): Promise<void> {
    const turn = this.#turn;
    const release = await turn?.catch(() => undefined);
    await Promise.all([...this.#running.keys()].map((port) => this.#close(port)));
    this.#turn = undefined;
    await release?.();
  }
}
