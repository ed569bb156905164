import type { ExposedAddress } from "../core/provider/provider.js";
import { endpointsOf } from "../core/state/inspected-stack.js";
import { cloudAddresses } from "../providers/services/cloud-addresses.js";
import type { With } from "./context.js";
import { viewOf, type OpenedStack } from "./inspect-stacks.js";

/** Adds to each stack the addresses that it exposes. That takes requests, so it is done only where a service is used. */
export async function withExposedAddresses(
  { contextFor, signal }: With<"contextFor" | "signal">,
  stacks: readonly OpenedStack[],
): Promise<readonly OpenedStack[]> {
  if (!stacks.flatMap(endpointsOf).some(({ kind }) => kind === "service")) return stacks;
  const ask = (stack: OpenedStack): Promise<readonly ExposedAddress[]>[] =>
    stack.facts.map(async ({ provider }) => {
      const context = contextFor(stack.component, signal, stack.caches.get(provider));
      // A provider that fails here has failed in `inspect` too, or shows no host, which allows nothing.
      return (await provider.exposes?.(viewOf(stack), context).catch(() => signal.throwIfAborted())) ?? [];
    });
  return Promise.all(
    stacks.map(async (stack) => ({
      ...stack,
      exposes: [...cloudAddresses(stack.state), ...(await Promise.all(ask(stack))).flat()],
    })),
  );
}
