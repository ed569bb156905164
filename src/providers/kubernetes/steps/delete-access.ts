/**
 * Keeps a provider from locking itself out. Pulumi first destroys all else that the provider manages. What follows
 * depends on the objects that its rights come from:
 *
 * - Another provider manages them, or the one entry is a patch: Pulumi deletes them afterwards.
 * - It manages one itself: unwind deletes that, and takes the server's answer as proof. Pulumi would wait to see it gone,
 *   and by then has no right to.
 * - It manages several: none can go last, so the destroy is refused.
 */
import { UnwindError } from "../../../core/errors.js";
import type { ProviderStep } from "../../../core/provider/provider.js";
import { withDependencies } from "../../../core/state/dependencies.js";
import { hasDeleteHook, isDeleted, resourcesOf } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { hasStatus, type Client } from "../../../kubernetes/client/client.js";
import { isContainer } from "../../../kubernetes/objects/kinds.js";
import { describe, pathOf, type KubeObject } from "../../../kubernetes/objects/objects.js";
import { findAccessObjects } from "../cluster/access.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { FRESH_KUBECONFIG } from "../cluster/provider-connection.js";
import { urnOf, type RecordedObject } from "../state/recorded-objects.js";
import type { Planning } from "./planning.js";

export const findOwnAccess = async (
  { live, recorded, needsCluster }: LiveResources,
  sameCluster: readonly LiveResources[],
  { context }: Planning,
): Promise<RecordedObject[]> =>
  needsCluster
    ? findAccessObjects(
        clusterOf(live.api, context),
        recorded.objects,
        sameCluster.flatMap((it) => it.recorded.objects),
      )
    : [];

/** The URNs of a connection's entries, without those that any of `access` depends on. */
export function entriesBefore({ recorded }: LiveResources, access: Iterable<string>, { stack }: Planning): string[] {
  const last = withDependencies(resourcesOf(stack.state), access);
  return [...new Set([...recorded.objects, ...recorded.releases].map(urnOf))].filter((urn) => !last.has(urn));
}

export function planAccessDeletion(
  { group, ownAccess }: { readonly group: LiveResources; readonly ownAccess: readonly RecordedObject[] },
  planning: Planning,
): ProviderStep[] {
  if (ownAccess.length === 0) return [];
  const destroyFirst = entriesBefore(group, ownAccess.map(urnOf), planning);
  const goingFirst = new Set(destroyFirst);
  const last = group.recorded.objects.filter((it) => !goingFirst.has(urnOf(it)) && isDeleted(it.resource));
  const names = truncateList(ownAccess.map(describe));
  const [only] = last.length === 1 ? last : [];
  const object = group.live.objects.owned.find(({ record }) => record === only)?.object;

  if (
    only &&
    object &&
    !only.release &&
    !isContainer(only) &&
    !hasDeleteHook(only.resource) &&
    object.finalizers.length === 0
  ) {
    const drops = [urnOf(only)];
    const run: ProviderStep["run"] = async (step) => {
      await deleteAtOnce(clusterOf(group.live.api, step).client, object);
      await step.drop(drops, `${group.endpoint.url} confirmed the deletion of ${describe(object)}`);
    };
    return [
      {
        kind: "container",
        title: `delete ${describe(object)} last, as our rights come from it`,
        destroyFirst,
        drops,
        run,
      },
    ];
  }
  if (last.length > 0 && only?.onDestroy !== "patched") {
    const cause = `its rights come from ${names}, so it would lose them before it has deleted ${truncateList(last.map(describe))}`;
    const next =
      `Set ${FRESH_KUBECONFIG} to the path of a kubeconfig with other credentials for this cluster. ` +
      "If these have rights that RBAC doesn't show, --force unreachable goes on.";
    const provider = `the Kubernetes provider for ${group.endpoint.url}`;
    planning.context.report({
      blockers: [{ code: "kubernetes-locks-itself-out", object: provider, cause, next, force: "unreachable" }],
    });
  }
  const title = `keep ${names} until now, as our rights come from there`;
  return [{ kind: "wait", title, destroyFirst, run: () => Promise.resolve() }];
}

/** The server answers with the object, marked as terminating, unless it is gone at once. */
async function deleteAtOnce(client: Client, object: KubeObject): Promise<void> {
  const body = { propagationPolicy: "Background", preconditions: { uid: object.uid } };
  const answer = await client
    .request<{ metadata?: { finalizers?: string[] } }>({ method: "DELETE", path: pathOf(object), body })
    .catch((error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
  const finalizers = answer?.metadata?.finalizers ?? [];
  if (finalizers.length === 0) return;
  const next = `Run the command again with ${FRESH_KUBECONFIG} set to a kubeconfig with other credentials.`;
  throw new UnwindError({
    code: "kubernetes-stuck",
    object: describe(object),
    cause: `held by ${finalizers.join(", ")}`,
    next,
  });
}
