import { lockBlocker } from "../core/plan/state-checks.js";
import type { Findings } from "../core/provider/provider.js";
import { waitFor } from "../core/time/wait.js";
import { claim } from "../system/claim.js";
import type { With } from "./context.js";
import { stackKey, type LocatedStack } from "./locate-stacks.js";

/** Keeps other runs on this machine off these stacks until the run closes. Resolves to a blocker if it can't. */
export async function claimStacks(
  { environment, limits, signal, emit, onClose }: With<"environment" | "limits" | "signal" | "emit" | "onClose">,
  stacks: readonly LocatedStack[],
): Promise<Findings> {
  const keys = stacks.filter(({ config }) => !config.keep).map(({ handle }) => stackKey(handle));
  let holder = "";
  const check = async (): Promise<string | undefined> => {
    const result = await claim(keys);
    if ("release" in result) return void onClose(result.release);
    holder = `another run of unwind on this machine (pid ${result.rival})`;
    return `waiting for ${holder}`;
  };
  const onWaiting = (message: string): void => emit({ type: "waiting", message });
  if (!(await waitFor(check, { within: limits.lockWait, signal, onWaiting }))) return {};
  const { code, object, cause } = lockBlocker(environment, { holder, abandoned: false }, Date.now());
  return { blockers: [{ code, object, cause, next: "Let that run finish, or stop it; then run the command again." }] };
}
