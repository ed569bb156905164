/** Asks the provider of a GKE, AKS or other listed cluster whether that cluster is gone, by a targeted refresh preview. */
import { indexBy } from "../core/collections/groups.js";
import { normalizeAddress } from "../core/endpoints/address.js";
import { messageOf } from "../core/errors.js";
import type { Endpoint, HostEvidence } from "../core/provider/provider.js";
import { endpointsOf } from "../core/state/inspected-stack.js";
import { labelOf } from "../core/state/state.js";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import { addressesOf, clustersIn } from "../providers/generic/clusters.js";
import { judgeCluster, witnessesOf } from "../providers/generic/gone-clusters.js";
import { previewTakesLock } from "../pulumi/destroy-preview.js";
import { previewRefresh } from "../pulumi/refresh-preview.js";
import type { With } from "./context.js";
import { releaseAbandonedLocks, type DestroyPreviews } from "./destroy-previews.js";
import type { OpenedStack } from "./inspect-stacks.js";

type Context = With<"pulumi" | "redactor" | "signal">;

/** Long enough for Pulumi to download the plug-in. */
const REFRESH_MS = 300_000;

/**
 * The answers for those dead endpoints whose cluster is in one of these states. Each such stack is previewed once.
 * `previews` is absent where another run holds the stacks.
 */
export async function refreshClusters(
  context: Context,
  stacks: readonly OpenedStack[],
  dead: readonly Endpoint[],
  previews: DestroyPreviews | undefined,
): Promise<Map<Endpoint, HostEvidence>> {
  const deadAt = indexBy(dead, ({ kind, url }) => (kind === "cluster" ? [normalizeAddress(url)] : []));
  const asking = stacks.map(async (stack) => {
    const { state = {} } = stack;
    const suspects = clustersIn(state)
      .map((cluster) => ({
        cluster,
        endpoints: addressesOf(cluster)
          .map(normalizeAddress)
          .flatMap((it) => deadAt(it)),
      }))
      .filter(({ endpoints }) => endpoints.length > 0);
    if (suspects.length === 0) return [];
    const targets = suspects.flatMap(({ cluster }) => [cluster, ...witnessesOf(cluster, state)]).map(({ urn }) => urn);
    const result = await refresh(context, stack, [...new Set(targets)], previews);
    return suspects.map(({ cluster, endpoints }) => {
      const answer: HostEvidence =
        "failure" in result
          ? { status: "unknown", evidence: `the provider of ${labelOf(cluster)} couldn't be asked: ${result.failure}` }
          : judgeCluster(cluster, state, result.exists);
      return { endpoints, answer };
    });
  });

  // Where several clusters have one address, it is gone only if they all are.
  const answers = new Map<Endpoint, HostEvidence>();
  const all = (await Promise.all(asking)).flat();
  for (const status of ["gone", "unknown", "exists"]) {
    for (const { endpoints, answer } of all.filter((it) => it.answer.status === status)) {
      for (const endpoint of endpoints) answers.set(endpoint, answer);
    }
  }
  return answers;
}

async function refresh(
  { pulumi, redactor, signal }: Context,
  stack: OpenedStack,
  targets: readonly string[],
  previews: DestroyPreviews | undefined,
): ReturnType<typeof previewRefresh> {
  const { handle } = stack;
  const version = await pulumi.version(signal);
  if (previewTakesLock(handle.workspace, version) && !previews?.mayLock) {
    return {
      failure: `a refresh preview would take the stack's lock with Pulumi ${version.version}, so only a real destroy runs it`,
    };
  }
  // The destroy's preview may hold the lock, and it settles which settings Pulumi runs on.
  const isSilent = endpointsOf(stack).some(({ status }) => status === "dead");
  if (previews?.hasStarted(stack)) await previews.resultOf(stack, isSilent);

  const limit = deadline([signal], { of: handle.fullName, setting: "", total: REFRESH_MS });
  try {
    return await previewRefresh(handle.workspace, targets, limit.signal);
  } catch (error) {
    await releaseAbandonedLocks(handle);
    signal.throwIfAborted();
    const isLate = limit.signal.aborted;
    return { failure: isLate ? `no answer within ${formatDuration(REFRESH_MS)}` : redactor.redact(messageOf(error)) };
  } finally {
    limit.clear();
  }
}
