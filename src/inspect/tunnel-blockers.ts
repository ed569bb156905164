/** When a destroy may go on, unforced, although one of its tunnels won't open. */
import type { ForgetDecision } from "../core/endpoints/dead-endpoints.js";
import type { Findings } from "../core/provider/provider.js";
import { isLive, type InspectedStack } from "../core/state/inspected-stack.js";
import { isDeleted, providerOf, resourcesOf } from "../core/state/state.js";
import type { OpenedStack } from "./inspect-stacks.js";

/**
 * The stack's own findings, with a closed tunnel as a warning rather than a blocker in two cases:
 *
 * - Each of its dead endpoints is proven to have gone with its host. A host that is only about to go is no proof.
 * - An earlier run has emptied other stacks, perhaps the tunnel's own bastion, and nothing left in this one uses it.
 */
export function liftTunnelBlockers(
  stack: OpenedStack,
  decisions: readonly ForgetDecision[],
  all: readonly InspectedStack[],
): Findings {
  const isProvenGone = decisions.every(({ refusal, after }) => !refusal && after.length === 0);
  const hasBegun = all.some((it) => it.state && !isLive(it));
  const lifted = stack.closedTunnels
    .filter(({ port }) => (decisions.length > 0 ? isProvenGone : hasBegun && !mentions(stack, port)))
    .map(({ blocker }) => blocker);
  return {
    ...stack.findings,
    blockers: stack.findings.blockers?.filter((it) => !lifted.includes(it)),
    warnings: lifted.map(({ object }) => `${object} doesn't open, but nothing that is left here needs it`),
  };
}

/** Whether the port shows in the stack's variables, or in the settings of what Pulumi has yet to delete. */
function mentions({ state, handle }: OpenedStack, port: number): boolean {
  const deleted = resourcesOf(state).filter(isDeleted);
  const inUse = new Set(deleted.map(providerOf));
  const settings = [...deleted, ...resourcesOf(state).filter(({ urn }) => inUse.has(urn))].map(({ inputs }) => inputs);
  return new RegExp(`\\b${port}\\b`).test(JSON.stringify([settings, handle.workspace.env]));
}
