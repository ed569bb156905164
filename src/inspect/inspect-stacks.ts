/** Reads every stack of an environment, side by side, and asks its providers for their facts. Changes nothing. */
import { memo, type Once } from "../core/collections/memo.js";
import { blockerOf, messageOf, UnwindError } from "../core/errors.js";
import type { Endpoint, Facts, Findings, Provider, StackView } from "../core/provider/provider.js";
import type { InspectedStack, Lock } from "../core/state/inspected-stack.js";
import { isEmpty, nameOf, resourcesOf, type State } from "../core/state/state.js";
import { waitFor } from "../core/time/wait.js";
import { mayRenewLogin, providersFor } from "../providers/index.js";
import { revealState } from "../pulumi/stack-secrets.js";
import type { StackHandle } from "../pulumi/stack.js";
import type { With } from "./context.js";
import type { LocatedStack } from "./locate-stacks.js";
import type { ClosedTunnel } from "./tunnels.js";

/** An inspected stack, with what it takes to work on it. */
export interface OpenedStack extends InspectedStack {
  readonly handle: StackHandle;
  /** Its state with the secrets still sealed. */
  readonly sealed: State | undefined;
  readonly usesEsc: boolean;
  readonly closedTunnels: readonly ClosedTunnel[];
  /** The cache of each provider that had to probe again. The others use the run's. */
  readonly caches: Map<Provider, Once>;
}

export interface InspectOptions {
  /** Open the secrets and the tunnels, and ask the providers. */
  readonly probe: boolean;
  /** Wait a while for locks, and for a service that may be restarting. */
  readonly wait: boolean;
  /** Hears of each live stack as soon as Pulumi may run on it: before its probes, unless they may renew a login. */
  readonly onReady?: (stack: OpenedStack) => void;
}

type Context = With<
  "signal" | "force" | "limits" | "options" | "providers" | "redactor" | "emit" | "contextFor" | "tunnels"
>;

/** Failures that concern the whole run. They get one message, rather than one per stack. */
const FATAL = new Set(["no-pulumi", "no-login", "cancelled", "timed-out"]);
const SERVICE_RESTART_MS = 5000;

export const inspectStacks = (
  context: Context,
  stacks: readonly LocatedStack[],
  options: InspectOptions,
): Promise<OpenedStack[]> => Promise.all(stacks.map((located) => inspectStack(context, located, options)));

async function inspectStack(context: Context, located: LocatedStack, options: InspectOptions): Promise<OpenedStack> {
  const { signal, redactor } = context;
  const { id, component, config, handle } = located;
  let stack: OpenedStack = {
    id,
    component,
    config,
    handle,
    name: handle.name,
    backend: handle.backend.shown,
    state: undefined,
    sealed: undefined,
    usesEsc: false,
    locks: [],
    facts: [],
    tunnelPorts: context.tunnels.portsOf(component),
    closedTunnels: [],
    findings: {},
    unreadable: false,
    caches: new Map(),
  };
  if (located.unmatched) return stack;
  try {
    // Locks come first, since the state is only worth reading once their holder has finished.
    const locks = await awaitLocks(context, located, options.wait && !context.force("locks", component));
    const sealed = await handle.read(signal);
    const notChecked =
      locks || isEmpty(sealed) ? [] : ["locks: this backend shows them only when its state is written"];
    stack = { ...stack, locks: locks ?? [], state: sealed, sealed, findings: { notChecked } };
    if (!sealed || isEmpty(sealed)) return stack;
    redactor.allow(resourcesOf(sealed).map(({ urn }) => nameOf(urn)));
    const closedTunnels = options.probe ? await context.tunnels.openOrAbandon(component, signal) : [];
    const blockers = closedTunnels.map(({ blocker }) => blocker);
    stack = { ...stack, closedTunnels, findings: { notChecked, blockers } };
    const probesFirst = mayRenewLogin(sealed);
    if (!probesFirst) options.onReady?.(stack);
    if (!options.probe) return stack;

    const [state, providers, usesEsc] = await Promise.all([
      revealState(handle.workspace, sealed, signal, redactor.conceal),
      providersFor(sealed, context.providers),
      handle.workspace.openEsc(signal, redactor.conceal),
    ]);
    const revealed = { ...stack, state, usesEsc };
    const facts = providers.map(async (provider) => ({
      provider,
      facts: await askProvider(context, provider, revealed, options.wait && closedTunnels.length === 0),
    }));
    const probed = { ...revealed, facts: await Promise.all(facts) };
    if (probesFirst) options.onReady?.(probed);
    return probed;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof UnwindError && FATAL.has(error.code)) throw error;
    return { ...stack, unreadable: true, findings: { blockers: [blockerOf(error, handle.fullName)] } };
  }
}

async function awaitLocks(
  { signal, limits, emit }: Context,
  { id, handle }: LocatedStack,
  wait: boolean,
): Promise<Lock[] | undefined> {
  let locks: Lock[] | undefined;
  const check = async (): Promise<string | undefined> => {
    locks = await handle.locks(signal);
    const held = locks?.find(({ abandoned }) => !abandoned);
    return held && `waiting for the lock of ${held.holder}`;
  };
  const onWaiting = (message: string): void => emit({ type: "waiting", component: id, message });
  await waitFor(check, { within: wait ? limits.lockWait : 0, signal, onWaiting });
  return locks;
}

export const viewOf = ({ component, handle, usesEsc, state = {} }: OpenedStack): StackView => ({
  component,
  name: handle.fullName,
  state,
  env: handle.workspace.providerEnv,
  dir: handle.workspace.project.workDir,
  usesEsc,
});

/** A provider that throws may have been about to refuse, so that is a blocker. It reports what it can't check itself. */
export function failedCheck(
  { signal, redactor, options }: With<"signal" | "redactor" | "options">,
  provider: Provider,
  error: unknown,
): Findings {
  signal.throwIfAborted();
  if (error instanceof UnwindError) return { blockers: [error.blocker] };
  const cause = redactor.redact(messageOf(error));
  if (options.fullOnly) return { notChecked: [`${provider.name}: ${cause}`] };
  const next = "Run the command again. --full-only goes on without this check, as plain Pulumi would.";
  return { blockers: [{ code: "check-failed", object: `the ${provider.name} check`, cause, next }] };
}

async function askProvider(context: Context, provider: Provider, stack: OpenedStack, wait: boolean): Promise<Facts> {
  const { signal } = context;
  let facts: Facts | undefined;
  const check = async (): Promise<string | undefined> => {
    if (facts) stack.caches.set(provider, memo());
    try {
      facts = await provider.inspect(
        viewOf(stack),
        context.contextFor(stack.component, signal, stack.caches.get(provider)),
      );
    } catch (error) {
      facts = failedCheck(context, provider, error);
    }
    const dead = facts.uses?.find(({ kind, status }) => kind === "service" && status === "dead");
    return dead && `${dead.url} doesn't answer; waiting briefly`;
  };
  const onWaiting = (message: string): void => context.emit({ type: "waiting", component: stack.id, message });
  await waitFor(check, { within: wait ? SERVICE_RESTART_MS : 0, signal, onWaiting });
  return facts ?? {};
}

/** Probes the stack's endpoints again, past every cache. */
export async function probeAgain(
  { contextFor }: With<"contextFor">,
  stack: OpenedStack,
  signal: AbortSignal,
): Promise<Endpoint[]> {
  const context = contextFor(stack.component, signal, memo());
  const results = await Promise.allSettled(
    stack.facts.map(async ({ provider }) => provider.inspect(viewOf(stack), context)),
  );
  return results.flatMap((result) => (result.status === "fulfilled" ? (result.value.uses ?? []) : []));
}
