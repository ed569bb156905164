/** Gathers what can prove that a dead endpoint's host is gone: the cloud's word, and the hosts' histories. */
import type { HostProof } from "../core/endpoints/dead-endpoints.js";
import { messageOf } from "../core/errors.js";
import { endpointsOf, isLive, type InspectedStack, type HistoryEntry } from "../core/state/inspected-stack.js";
import type { Endpoint, HostEvidence } from "../core/provider/provider.js";
import { hostFinders } from "../providers/index.js";
import { viewOf, type OpenedStack } from "./inspect-stacks.js";
import type { Run } from "../run/run.js";

export async function gatherHostProof(run: Run, members: readonly OpenedStack[]): Promise<HostProof> {
  const cloud = new Map<Endpoint, HostEvidence>();
  const history = new Map<InspectedStack, HistoryEntry>();
  const dead = members.flatMap((member) =>
    endpointsOf(member)
      .filter(({ status, kind }) => status === "dead" && kind !== "cloud")
      .map((endpoint) => ({ member, endpoint })),
  );
  if (dead.length === 0) return { cloud, history };

  const finders = await hostFinders(run.providers);
  const asking = dead.map(async ({ member, endpoint }) => {
    const answers = await Promise.all(
      finders.map(async (provider) =>
        provider
          .findHost?.(endpoint, viewOf(run, member), run.contextFor(member.component))
          .catch((error): HostEvidence => ({ status: "unknown", evidence: run.redactor.redact(messageOf(error)) })),
      ),
    );
    // Where answers differ, the refusal wins.
    const [answer] = ["exists", "gone", "unknown"].flatMap((it) => answers.filter((said) => said?.status === it));
    if (answer) cloud.set(endpoint, answer);
  });
  const reading = members
    .filter((member) => member.state && !isLive(member))
    .map(async (member) => {
      const [update] = await member.stack.history(run.signal).catch(() => []);
      if (update) history.set(member, update);
    });
  await Promise.all([...asking, ...reading]);
  run.signal.throwIfAborted();
  return { cloud, history };
}
