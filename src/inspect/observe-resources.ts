import { messageOf } from "../core/errors.js";
import { packagesOf } from "../core/provider/phases.js";
import type { Observation } from "../core/provider/provider.js";
import { packageOf, type Resource } from "../core/state/state.js";
import type { With } from "./context.js";
import { viewOf, type OpenedStack } from "./inspect-stacks.js";

/** Asks the stack's providers whether these entries exist. Each gets one observation, `unknown` if nobody can tell. */
export async function observeResources(
  { contextFor, redactor }: With<"contextFor" | "redactor">,
  stack: OpenedStack,
  resources: readonly Resource[],
  signal: AbortSignal,
): Promise<Observation[]> {
  const asking = stack.facts.map(async ({ provider }): Promise<Observation[]> => {
    const own = resources.filter((it) => packagesOf(provider).includes(packageOf(it)));
    if (!provider.observe || own.length === 0) return [];
    try {
      return await provider.observe(
        viewOf(stack),
        own,
        contextFor(stack.component, signal, stack.caches.get(provider)),
      );
    } catch (error) {
      signal.throwIfAborted();
      const reason = redactor.redact(`the ${provider.name} check failed: ${messageOf(error)}`);
      return own.map((resource) => ({ resource, status: "unknown", reason }));
    }
  });
  const answers = new Map((await Promise.all(asking)).flat().map((it) => [it.resource, it]));
  return resources.map((resource) => answers.get(resource) ?? { resource, status: "unknown" });
}
