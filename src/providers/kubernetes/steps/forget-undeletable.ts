/**
 * Entries that the API will never delete, found before anything is touched:
 *
 * - A namespace that Kubernetes can't do without, and a patch that owns a required field. No right helps, so the object
 *   stays and its entry is dropped.
 * - A patch whose object is gone. Pulumi undoes a patch with an apply, which would create the object, so its entry is
 *   dropped.
 * - An object that these credentials may not delete. That is a blocker.
 */
import { groupBy } from "../../../core/collections/groups.js";
import type { Blocker } from "../../../core/errors.js";
import type { ProviderStep, RemainingResource } from "../../../core/provider/provider.js";
import { textAt } from "../../../core/state/properties.js";
import { hasDeleteHook, isDeleted, labelOf } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { hasStatus } from "../../../kubernetes/client/client.js";
import { findKind, resourceOf, type Cluster } from "../../../kubernetes/client/discovery.js";
import { isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { describe, keyOf, pathOf, type KubeObject } from "../../../kubernetes/objects/objects.js";
import { reviewAccess } from "../cluster/access.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { isPermanent, urnOf, type RecordedObject } from "../state/recorded-objects.js";
import type { Planning } from "./planning.js";

export async function planUndeletableEntries(
  { recorded, live }: LiveResources,
  { context }: Planning,
): Promise<ProviderStep[]> {
  const cluster = clusterOf(live.api, context);
  const records = recorded.objects.filter(
    ({ resource, release }) => !release && isDeleted(resource) && !resource.deletedWith,
  );
  const [reasons, blockers] = await Promise.all([
    Promise.all(records.map((record) => whyNeverDeleted(cluster, live, record))),
    missingRights(
      cluster,
      live.objects.owned.map(({ object }) => object),
    ),
  ]);
  const undeletable = records.flatMap((record, index) => (reasons[index] ? { record, reason: reasons[index] } : []));
  const deletedAnyway = new Set(live.objects.owned.map(({ object }) => keyOf(object)));
  const namespaces = new Set(
    live.objects.owned.filter(({ object }) => isKind(object.kind, NAMESPACE)).map(({ object }) => object.name),
  );
  const retained = undeletable
    .filter(({ record }) => !deletedAnyway.has(keyOf(record)) && !namespaces.has(record.namespace ?? ""))
    .filter(({ record }) => !live.objects.absent.includes(record))
    .map(({ record, reason }): RemainingResource => ({ object: describe(record), reason }));
  context.report({ blockers, retained });
  if (undeletable.length === 0) return [];

  const drops = undeletable.map(({ record }) => urnOf(record));
  const details = undeletable.map(({ record, reason }) => `${describe(record)}: ${reason}`);
  const title = `forget ${truncateList(undeletable.map(({ record }) => labelOf(record.resource)))}, which the API will never delete`;
  return [
    { kind: "forget", title, details, drops, runsBefore: drops, run: (step) => step.drop(drops, details.join("; ")) },
  ];
}

async function whyNeverDeleted(
  cluster: Cluster,
  { proven, objects }: LiveResources["live"],
  record: RecordedObject,
): Promise<string | undefined> {
  if (record.onDestroy !== "patched") {
    return isPermanent(record) ? "Kubernetes doesn't allow deleting this namespace" : undefined;
  }
  // Only Pulumi can run a delete hook.
  if (proven && objects.absent.includes(record) && !hasDeleteHook(record.resource)) {
    return "it is gone, and undoing its patch would create it again";
  }
  return whyPatchStays(cluster, record);
}

/** Pulumi undoes a patch by applying an empty object as the patch's field manager. This is a dry run of that request. */
async function whyPatchStays(cluster: Cluster, record: RecordedObject): Promise<string | undefined> {
  const { resource, namespace, name } = record;
  const [fieldManager, apiVersion] = ["__fieldManager", "apiVersion"].map((key) => textAt(resource.outputs, key));
  const kind = findKind(cluster, record.kind.group, record.kind.name);
  if (!fieldManager || !apiVersion || !kind) return undefined;
  try {
    await cluster.client.request({
      method: "PATCH",
      path: pathOf({ kind: { ...kind, version: apiVersion.split("/").at(-1) ?? "" }, namespace, name }),
      query: { fieldManager, dryRun: "All" },
      contentType: "application/apply-patch+yaml",
      body: { apiVersion, kind: kind.name, metadata: { namespace, name } },
    });
    return undefined;
  } catch (error) {
    cluster.client.signal.throwIfAborted();
    // A policy's refusal has the same status, and may end once the policy is deleted.
    const isInvalid =
      hasStatus(error, 422) && error.message.includes(" is invalid: ") && !error.message.includes("denied");
    // The message may quote values, and those may be secret.
    const fields = isInvalid
      ? [...error.message.matchAll(/([\w.[\]]+): (?:Required|Invalid|Forbidden)/g)].map(([, field = ""]) => field)
      : [];
    return isInvalid
      ? `its patch can't be undone, as the object would be invalid without it (${truncateList([...new Set(fields)])})`
      : undefined;
  }
}

/** One review for each kind and namespace. Where that is denied, the right may still be granted by name. */
async function missingRights({ client }: Cluster, objects: readonly KubeObject[]): Promise<Blocker[]> {
  const isDenied = async (object: KubeObject, name?: string): Promise<boolean> =>
    (await reviewAccess(client, "delete", { ...object, name }))?.allowed === false;
  const groups = groupBy(objects, (it) => keyOf({ ...it, name: "" })).map(async (group): Promise<Blocker[]> => {
    if (!(await isDenied(group[0]))) return [];
    const denied = await Promise.all(group.map(async (it) => ((await isDenied(it, it.name)) ? describe(it) : [])));
    if (denied.flat().length === 0) return [];
    return [
      {
        code: "kubernetes-forbidden",
        object: truncateList(denied.flat()),
        cause: `these credentials may not delete resource "${resourceOf(group[0].kind)}"`,
        next: "Grant that right, use other credentials, or set retainOnDelete.",
      },
    ];
  });
  return (await Promise.all(groups)).flat();
}
