/** The one place where unwind itself deletes a namespace: for a destroy, for `unwind drain` and for the controller. */
import { UnwindError } from "../../core/errors.js";
import { listDrainTargets } from "./targets.js";
import { describe, type KubeObject } from "../objects/objects.js";
import { deleteAndWait } from "./delete-and-wait.js";
import type { Drain } from "./scope.js";

/** The namespace controller waits five seconds before it begins. */
const STALL_AFTER = 8000;

/** Deletes these namespaces by UID, side by side, and resolves once the server shows them gone. Drain them first. */
export async function deleteNamespaces(drain: Drain, namespaces: readonly KubeObject[]): Promise<void> {
  async function heldWithin(remaining: KubeObject[]): Promise<KubeObject[]> {
    const scope = { namespaces: new Set(remaining.map(({ name }) => name)) };
    return (await listDrainTargets(drain.cluster, scope, drain.context)).targets.map(({ object }) => object);
  }

  const usual = namespaces.some(({ terminating }) => terminating) ? undefined : STALL_AFTER;
  const [forbidden] = await deleteAndWait(drain, namespaces, { usual, heldWithin });
  if (!forbidden) return;
  throw new UnwindError({
    code: "kubernetes-forbidden",
    object: describe(forbidden),
    cause: 'these credentials may not delete resource "namespaces"',
    next: "Grant that right, or use other credentials.",
  });
}
