/**
 * Decides when a deleted policy lets go of a trigger that is not being deleted. Argo CD, Helm and `kubectl delete -f`
 * delete a policy and its trigger in no fixed order, so releasing at once would skip the teardown.
 */
import { parseDuration } from "../core/time/duration.js";
import { resourceOf, type Cluster } from "../kubernetes/client/discovery.js";
import { CRD, isCustom, NAMESPACE } from "../kubernetes/objects/kinds.js";
import { describe, getObject, type KubeObject } from "../kubernetes/objects/objects.js";
import { ownerLookup } from "../kubernetes/objects/owners.js";
import type { Policy } from "./names.js";
import { DEFAULT_RELEASE_GRACE } from "./policy.js";

/** A deletion's timestamp is rounded down to the second. */
const ROUNDING_MS = 1000;
const POLL_MS = 5000;

export interface ReleaseDelay {
  readonly ms: number;
  readonly message: string;
}

/** A namespace, CRD or owner that is being deleted, and will take the trigger with it. */
async function terminatingParent(cluster: Cluster, trigger: KubeObject): Promise<KubeObject | undefined> {
  const { client } = cluster;
  const { kind, namespace } = trigger;
  const [space, definition, owners] = await Promise.all([
    namespace ? getObject(client, { kind: NAMESPACE, name: namespace }) : undefined,
    isCustom(kind) ? getObject(client, { kind: CRD, name: resourceOf(kind) }) : undefined,
    ownerLookup(cluster)(trigger),
  ]);
  return [space, definition, ...owners].find((it) => it?.terminating);
}

/** Undefined once the policy may release its trigger. */
export async function releaseDelay(
  cluster: Cluster,
  { metadata, spec }: Policy,
  trigger: KubeObject,
): Promise<ReleaseDelay | undefined> {
  const grace = spec.releaseGrace ?? DEFAULT_RELEASE_GRACE;
  const ms = Date.parse(metadata.deletionTimestamp!) + ROUNDING_MS + (parseDuration(grace) ?? 0) - Date.now();
  const deleted = "The policy is being deleted";
  if (ms > 0) {
    const message = `${deleted}. The steps still run if ${describe(trigger)} is deleted within ${grace} of it.`;
    return { ms, message };
  }
  const parent = await terminatingParent(cluster, trigger);
  if (!parent) return undefined;
  return { ms: POLL_MS, message: `${deleted}, and waits for ${describe(trigger)} to go with ${describe(parent)}.` };
}
