/** What the backend alone shows of an environment: its stacks, age and hold. No probe, tunnel or preview is needed. */
import { protectorOf, settingsOf, variablesOf, type Variables } from "../config/environment.js";
import { blockerOf } from "../core/errors.js";
import { newestUp, type LastUp } from "../core/fleet/age.js";
import { HOLD_TAG, holdIn, longestHold, type Hold } from "../core/fleet/hold.js";
import { scopeDestroy } from "../core/plan/destroy-scope.js";
import type { InspectedStack } from "../core/state/inspected-stack.js";
import { fullName, matches, shortName } from "../core/state/stack-names.js";
import { parseDuration } from "../core/time/duration.js";
import { readTags } from "../pulumi/tags.js";
import type { RunContext, With } from "./context.js";
import { sharedStacks } from "./fleet-names.js";
import { inspectStacks, type OpenedStack } from "./inspect-stacks.js";
import { locateStacks, type LocatedStack } from "./locate-stacks.js";

/** Says why a stack must stay whatever the options select, if it must. */
export type MustKeep = (stack: Pick<InspectedStack, "component" | "name">) => string | undefined;

/** What keeps a stack out of a sweep: it belongs to a protected environment, or `sharedWith` names another user of it. */
export const sweepMustKeep =
  (
    { config, environment }: With<"config" | "environment">,
    sharedWith = sharedStacks(config, [environment]),
  ): MustKeep =>
  ({ component, name }) => {
    const protector = protectorOf(config, environment, component, name.stack);
    return protector ? `it belongs to the protected environment ${protector}` : sharedWith(environment, component);
  };

export const exists = ({ state, unreadable }: InspectedStack): boolean => state !== undefined || unreadable;

/** The stacks that carry the environment's hold. */
export function unsharedStacks<T extends Pick<InspectedStack, "component">>(
  { config, environment }: With<"config" | "environment">,
  stacks: readonly T[],
): T[] {
  const sharedWith = sharedStacks(config, [environment]);
  return stacks.filter(({ component }) => !sharedWith(environment, component));
}

/** With `isListed`, the backend's listing says which stacks are missing, which spares a process for each. */
export async function readStacks(context: RunContext, isListed: boolean): Promise<OpenedStack[]> {
  const { pulumi, signal } = context;
  const checked = async (stack: LocatedStack): Promise<LocatedStack> => {
    const listing = await pulumi.list(stack.handle.backend, signal);
    const isThere = listing.some(
      ({ name }) => name.stack === stack.handle.name.stack && fullName(name) === stack.handle.fullName,
    );
    return isThere ? stack : { ...stack, unmatched: true };
  };
  const located = await locateStacks(context);
  return inspectStacks(context, isListed ? await Promise.all(located.map(checked)) : located, {
    probe: false,
    wait: false,
  });
}

/**
 * The stacks that an environment's age is taken from: the live ones that would go or, failing those, the empty ones
 * that would be removed. Probes may still show that a stack stays, so this errs towards a younger age.
 */
export function agedStacks(
  { options }: With<"options">,
  stacks: readonly OpenedStack[],
  mustKeep: MustKeep,
): OpenedStack[] {
  const { kept, stages } = scopeDestroy(stacks, { ...options, mustKeep });
  const going = stacks.filter(({ id }) => stages.has(id));
  return going.length > 0 || !options.remove ? going : stacks.filter(({ id, state }) => state && !kept.has(id));
}

export async function readLastUp(stacks: readonly OpenedStack[], signal: AbortSignal): Promise<LastUp | undefined> {
  const reading = stacks.map(async ({ id, handle }): Promise<LastUp> => {
    try {
      const time = await handle.lastUp(signal);
      return time === undefined ? { unknown: `no \`up\` is on record for ${id}` } : { time };
    } catch (error) {
      signal.throwIfAborted();
      return { unknown: `the history of ${id} can't be read: ${blockerOf(error, id).cause}` };
    }
  });
  return newestUp(await Promise.all(reading));
}

/** Tags that can't be read count as a hold. */
export async function readHold(
  context: With<"config" | "environment" | "signal">,
  stacks: readonly OpenedStack[],
): Promise<Hold | undefined> {
  const reading = unsharedStacks(context, stacks.filter(exists)).map(async ({ handle }) => {
    try {
      return holdIn((await readTags(handle, context.signal))[HOLD_TAG], handle.fullName, Date.now());
    } catch (error) {
      context.signal.throwIfAborted();
      const { cause, next } = blockerOf(error, handle.fullName);
      return { reason: `the tags of ${handle.fullName} can't be read (${cause}). ${next}` };
    }
  });
  return longestHold(await Promise.all(reading));
}

/**
 * The environment's `ttl` in milliseconds. A key's `ttl` holds on that key's backend only: an environment that a more
 * exact key moves to another backend doesn't inherit it.
 */
export async function ttlOf(
  context: With<"config" | "environment" | "settings" | "baseDir" | "options" | "variablesOf">,
): Promise<number | undefined> {
  const { config, environment, settings, baseDir, options } = context;
  if (settings.ttl === undefined) return undefined;
  const urlIn = (variables: Variables): string | undefined => variables.PULUMI_BACKEND_URL;
  for (const [key, { ttl }] of Object.entries(config.environments ?? {})) {
    if (ttl !== settings.ttl || !matches(shortName(key), shortName(environment))) continue;
    const ofKey = await variablesOf(settingsOf(config, key), baseDir, options.env ?? process.env);
    if (urlIn(ofKey) === urlIn(context.variablesOf())) return parseDuration(ttl);
  }
  return undefined;
}
