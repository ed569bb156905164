/** The one way in which a state is changed: export, back up, apply a pure edit, check that nothing moved, import. */
import { isDeepStrictEqual } from "node:util";
import { UnwindError } from "../core/errors.js";
import { lockBlocker, stateChanged } from "../core/plan/state-checks.js";
import type { Edit } from "../core/state/edits.js";
import { labelOf, pendingCreates, type State } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { StackExport } from "./backend.js";
import type { StackHandle } from "./stack.js";

/** Resolves to whether the stack is known to have no lock. Throws if it has one. */
export async function assertUnlocked(stack: StackHandle, signal: AbortSignal): Promise<boolean> {
  const locks = await stack.locks(signal);
  if (locks?.[0]) throw new UnwindError(lockBlocker(stack.fullName, locks[0], Date.now()));
  return locks !== undefined;
}

/** `backUp` must have the export safe on disk when it resolves. Its result, the backup's path, is passed on. */
export async function editState(
  stack: StackHandle,
  edit: Edit,
  backUp: (exported: StackExport) => Promise<string>,
  signal: AbortSignal,
): Promise<string> {
  const changed = (how: string): UnwindError => new UnwindError(stateChanged(stack.fullName, how));
  const exported = await stack.export(signal);
  if (!exported) throw changed("the stack was removed");
  const before = exported.deployment ?? {};
  const deployment = edit(before);
  // An import erases pending operations. Only an edit that means to may lose an interrupted create.
  const pending = pendingCreates(deployment);
  if (pending.length > 0) throw changed(`a create of ${truncateList(pending.map(labelOf))} is pending`);

  const path = await backUp(exported);
  await assertUnlocked(stack, signal);
  const entries = (state: State | undefined): unknown[] => [state?.resources ?? [], state?.pending_operations ?? []];
  if (!isDeepStrictEqual(entries(await stack.read(signal)), entries(before))) throw changed("another run wrote it");
  await stack.import(JSON.stringify({ ...exported, deployment }), signal);
  return path;
}
