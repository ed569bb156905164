/** Looks at every stack of an environment, side by side, and changes nothing. */
import { blockerOf, messageOf, UnwindError } from "../core/errors.js";
import type { Lock, InspectedStack } from "../core/state/inspected-stack.js";
import { memo, type Once } from "../core/collections/memo.js";
import { lockBlocker } from "../core/plan/state-checks.js";
import type { Facts, Provider, StackView } from "../core/provider/provider.js";
import { isEmpty, nameOf, resourcesOf, type State } from "../core/state/state.js";
import { waitFor } from "../core/time/wait.js";
import { providersFor } from "../providers/index.js";
import type { StackHandle } from "../pulumi/stack.js";
import { claim } from "../system/claim.js";
import type { LocatedStack } from "./locate-stacks.js";
import type { Run } from "../run/run.js";

export interface OpenedStack extends InspectedStack {
  readonly stack: StackHandle;
  /** Its state with the secrets still sealed. */
  readonly sealed: State | undefined;
  /** For providers that had to look again: what they remember of the last look. */
  readonly memos: Map<Provider, Once>;
}

export interface InspectOptions {
  /** Open secrets and ask the providers. */
  readonly probe: boolean;
  /** Wait a while for locks, and for a service that may be restarting. */
  readonly patient: boolean;
}

/** Mistakes that concern the whole run, and get one message rather than one per stack. */
const FATAL = new Set(["no-pulumi", "no-login", "cancelled", "timed-out"]);
const SERVICE_RESTART = 5000;

export const inspectStacks = (
  run: Run,
  stacks: readonly LocatedStack[],
  depth: InspectOptions,
): Promise<OpenedStack[]> => Promise.all(stacks.map((located) => inspectOne(run, located, depth)));

async function inspectOne(run: Run, located: LocatedStack, depth: InspectOptions): Promise<OpenedStack> {
  const { id, component, config, stack, unmatched } = located;
  let member: OpenedStack = {
    ...{ id, component, config, stack, memos: new Map(), name: stack.name, backend: stack.backend.shown },
    ...{ state: undefined, sealed: undefined, locks: [], facts: [], findings: {}, unreadable: false },
  };
  if (unmatched) return member;
  try {
    // Locks first: the state is worth reading once its holder has finished.
    const locks = await awaitLocks(run, located, depth.patient && !run.force("locks", component));
    const sealed = await stack.read(run.signal);
    const notChecked = locks || isEmpty(sealed) ? [] : ["locks: this backend shows them only when a destroy starts"];
    member = { ...member, locks: locks ?? [], state: sealed, sealed, findings: { notChecked } };
    if (!sealed || isEmpty(sealed) || !depth.probe) return member;

    run.redactor.allow(resourcesOf(sealed).map(({ urn }) => nameOf(urn)));
    const [state, providers] = await Promise.all([
      stack.reveal(sealed, run.signal, run.redactor.conceal),
      providersFor(sealed, run.providers),
    ]);
    const revealed = { ...member, state };
    const facts = providers.map(async (provider) => ({ provider, facts: await ask(run, provider, revealed, depth) }));
    return { ...revealed, facts: await Promise.all(facts) };
  } catch (error) {
    run.signal.throwIfAborted();
    if (error instanceof UnwindError && FATAL.has(error.code)) throw error;
    return { ...member, unreadable: true, findings: { blockers: [blockerOf(error, stack.fullName)] } };
  }
}

async function awaitLocks(run: Run, { id, stack }: LocatedStack, patient: boolean): Promise<Lock[] | undefined> {
  let locks: Lock[] | undefined;
  const look = async (): Promise<string | undefined> => {
    locks = await stack.locks(run.signal);
    const held = locks?.find(({ abandoned }) => !abandoned);
    return held && `waiting for the lock of ${held.holder}`;
  };
  const onWaiting = (message: string): void => run.emit({ type: "waiting", component: id, message });
  await waitFor(look, { within: patient ? run.limits.lockWait : 0, signal: run.signal, onWaiting });
  return locks;
}

export const viewOf = (run: Run, { component, stack, state = {} }: OpenedStack): StackView => ({
  ...{ component, state, name: stack.fullName, env: run.env, usesEsc: stack.usesEsc },
  dir: stack.project.dir ?? run.baseDir,
});

/** A provider says itself what it can't check. One that breaks off may have been about to refuse. */
export function failedCheck(run: Run, provider: Provider, error: unknown): Facts {
  run.signal.throwIfAborted();
  if (error instanceof UnwindError) return { blockers: [error.blocker] };
  const cause = run.redactor.redact(messageOf(error));
  if (run.options.fullOnly) return { notChecked: [`${provider.name}: ${cause}`] };
  const next = "Run the command again. --full-only goes on without this check, as plain Pulumi would.";
  return { blockers: [{ code: "check-failed", object: `the ${provider.name} check`, cause, next }] };
}

async function ask(run: Run, provider: Provider, member: OpenedStack, { patient }: InspectOptions): Promise<Facts> {
  let facts: Facts | undefined;
  const look = async (): Promise<string | undefined> => {
    if (facts) member.memos.set(provider, memo());
    const context = run.contextFor(member.component, run.signal, member.memos.get(provider));
    facts = await provider.inspect(viewOf(run, member), context).catch((error) => failedCheck(run, provider, error));
    const dead = facts.uses?.find(({ kind, status }) => kind === "service" && status === "dead");
    return dead && `${dead.url} doesn't answer; waiting briefly`;
  };
  const onWaiting = (message: string): void => run.emit({ type: "waiting", component: member.id, message });
  await waitFor(look, { within: patient ? SERVICE_RESTART : 0, signal: run.signal, onWaiting });
  return facts ?? {};
}

/** Holds these stacks against other runs on this machine until the run closes. Resolves to a blocker if it can't. */
export async function claimStacks(run: Run, stacks: readonly LocatedStack[]): Promise<Facts> {
  const keys = stacks
    .filter(({ config }) => !config.keep)
    .map(({ stack }) => `${stack.backend.shown} ${stack.fullName}`);
  let holder = "";
  const look = async (): Promise<string | undefined> => {
    const result = await claim(keys);
    if ("release" in result) return void run.onClose(result.release);
    holder = `another run of unwind on this machine (pid ${result.rival})`;
    return `waiting for ${holder}`;
  };
  const onWaiting = (message: string): void => run.emit({ type: "waiting", message });
  if (!(await waitFor(look, { within: run.limits.lockWait, signal: run.signal, onWaiting }))) return {};
  const { code, object, cause } = lockBlocker(run.environment, { holder, abandoned: false }, Date.now());
  return { blockers: [{ code, object, cause, next: "Let that run finish, or stop it; then run the command again." }] };
}
