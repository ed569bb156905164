/** The one place where unwind itself deletes a namespace: for a destroy, for `unwind drain` and for the controller. */
import { UnwindError } from "../../core/errors.js";
import { listDrainTargets } from "./targets.js";
import { Client } from "../client/client.js";
import type { Kind } from "../client/discovery.js";
import { describe, getObject, pathOf, type KubeObject } from "../objects/objects.js";
import { deleteAndWait } from "./delete-and-wait.js";
import type { Drain } from "./scope.js";

/** The namespace controller waits five seconds before it begins. */
const STALL_AFTER = 8000;
const SWEEP_WITHIN = 3000;

/**
 * Deletes these namespaces by UID, side by side, and resolves once the server shows them gone. Drain them first.
 * `kindsIn` gives kinds that a namespace is known to hold: see `sweep`.
 */
export async function deleteNamespaces(
  drain: Drain,
  namespaces: readonly KubeObject[],
  kindsIn: (namespace: string) => readonly Kind[] = () => [],
): Promise<void> {
  async function heldWithin(remaining: KubeObject[]): Promise<KubeObject[]> {
    const scope = { namespaces: new Set(remaining.map(({ name }) => name)) };
    return (await listDrainTargets(drain.cluster, scope, drain.context)).targets.map(({ object }) => object);
  }

  const onRequested = (): Promise<unknown> =>
    Promise.allSettled(namespaces.map((it) => sweep(drain.cluster.client, it, kindsIn(it.name))));

  const usual = namespaces.some(({ terminating }) => terminating) ? undefined : STALL_AFTER;
  const [forbidden] = await deleteAndWait(drain, namespaces, { usual, heldWithin, onRequested });
  if (!forbidden) return;
  throw new UnwindError({
    code: "kubernetes-forbidden",
    object: describe(forbidden),
    cause: 'these credentials may not delete resource "namespaces"',
    next: "Grant that right, or use other credentials.",
  });
}

/**
 * Uses the namespace controller's five idle seconds to delete what it would delete. That matters most for workloads: where
 * the controller finds a pod, it comes back only after half of that pod's grace period. A failure here costs only time.
 */
async function sweep({ connection, signal }: Client, namespace: KubeObject, kinds: readonly Kind[]): Promise<void> {
  if (kinds.length === 0 || namespace.terminating) return;
  // A collection has no UID. But a namespace that we have just deleted can't be gone and re-created this soon.
  const client = new Client(connection, signal, AbortSignal.timeout(SWEEP_WITHIN));
  const now = await getObject(client, namespace);
  if (now?.uid !== namespace.uid || !now.terminating) return;
  const body = { propagationPolicy: "Background" };
  await Promise.allSettled(
    kinds.map((kind) => client.request({ method: "DELETE", path: pathOf({ kind, namespace: namespace.name }), body })),
  );
}
