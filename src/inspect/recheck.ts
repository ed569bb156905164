/** A fleet may take hours to reach an environment, so it looks at each once more just before its first step. */
import { whyTooYoung } from "../core/fleet/age.js";
import { describeHold } from "../core/fleet/hold.js";
import { isLive, type Lock } from "../core/state/inspected-stack.js";
import { isGlob } from "../core/state/stack-names.js";
import { isEmpty } from "../core/state/state.js";
import type { With } from "./context.js";
import type { ExecutablePlan } from "./executable-plan.js";
import type { OpenedStack } from "./inspect-stacks.js";
import { readHold, readLastUp } from "./survey.js";

/** Why the environment must stay after all, if it must. `age` is the least that it may have, in milliseconds. */
export async function whyNoLongerDue(
  context: With<"config" | "environment" | "signal" | "force">,
  { plan, stacks, removable = [] }: ExecutablePlan,
  age: number | undefined,
): Promise<string | undefined> {
  const { signal, force } = context;
  const intents = new Map(plan.components.map(({ id, intent }) => [id, intent]));
  const selected = stacks.filter(({ id, name }) => intents.get(id) !== "keep" && !isGlob(name.stack));

  const whyInUse = async (stack: OpenedStack): Promise<string | undefined> => {
    // `--force locks` has accepted the locks that the plan showed, and no others.
    const isAccepted = ({ holder, since }: Lock): boolean =>
      force("locks", stack.component) && stack.locks.some((it) => it.holder === holder && it.since === since);
    const lock = (await stack.handle.locks(signal))?.find((it) => !it.abandoned && !isAccepted(it));
    if (lock) return `${stack.id} is locked by ${lock.holder}`;
    const isNew = !isLive(stack) && !isEmpty(await stack.handle.read(signal));
    return isNew ? `${stack.id} was deployed after the plan was made` : undefined;
  };
  // Locks come first, since an update enters the history only as it ends.
  const inUse = (await Promise.all(selected.map(whyInUse))).find(Boolean);
  if (inUse) return inUse;

  const going = selected.filter(isLive);
  const [hold, up] = await Promise.all([
    readHold(context, stacks),
    readLastUp(age === undefined ? [] : going.length > 0 ? going : removable, signal),
  ]);
  return hold ? describeHold(hold) : whyTooYoung(up, age ?? 0, Date.now());
}
