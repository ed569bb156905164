/** Gathers what can prove that a dead endpoint's host is gone: the word of its cloud or its provider, and the hosts' histories. */
import type { HostProof } from "../core/endpoints/dead-endpoints.js";
import { messageOf } from "../core/errors.js";
import type { Endpoint, HostEvidence } from "../core/provider/provider.js";
import { deadEndpointsOf, isLive, type HistoryEntry, type InspectedStack } from "../core/state/inspected-stack.js";
import { hostFinders } from "../providers/index.js";
import type { With } from "./context.js";
import type { DestroyPreviews } from "./destroy-previews.js";
import { viewOf, type OpenedStack } from "./inspect-stacks.js";
import { refreshClusters } from "./refresh-clusters.js";

export async function gatherHostProof(
  context: With<"providers" | "contextFor" | "pulumi" | "redactor" | "signal">,
  stacks: readonly OpenedStack[],
  previews: DestroyPreviews | undefined,
): Promise<HostProof> {
  const { providers, contextFor, redactor, signal } = context;
  const cloud = new Map<Endpoint, HostEvidence>();
  const history = new Map<InspectedStack, HistoryEntry>();
  const dead = stacks.flatMap((stack) => deadEndpointsOf(stack).map((endpoint) => ({ stack, endpoint })));
  if (dead.length === 0) return { cloud, history };

  const finders = await hostFinders(providers);
  const asking = dead.map(async ({ stack, endpoint }) => {
    const answers = await Promise.all(
      finders.map(async (provider) =>
        provider
          .findHost?.(endpoint, viewOf(stack), contextFor(stack.component))
          .catch((error): HostEvidence => ({ status: "unknown", evidence: redactor.redact(messageOf(error)) })),
      ),
    );
    // Where answers differ, the one that forbids forgetting wins.
    const [answer] = ["exists", "gone", "unknown"].flatMap((status) => answers.filter((it) => it?.status === status));
    if (answer) cloud.set(endpoint, answer);
  });
  const reading = stacks
    .filter((stack) => stack.state && !isLive(stack))
    .map(async (stack) => {
      const [newest] = await stack.handle.history(signal).catch(() => []);
      if (newest) history.set(stack, newest);
    });
  await Promise.all([...asking, ...reading]);
  signal.throwIfAborted();

  const undecided = dead
    .map(({ endpoint }) => endpoint)
    .filter((it) => (cloud.get(it)?.status ?? "unknown") === "unknown");
  for (const [endpoint, answer] of await refreshClusters(context, stacks, undecided, previews))
    cloud.set(endpoint, answer);
  return { cloud, history };
}
