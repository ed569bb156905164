/** The one way in which a state is changed: export, back up, apply a pure edit, check that nothing moved, import. */
import { isDeepStrictEqual } from "node:util";
import type { Edit } from "../core/state/edits.js";
import { UnwindError } from "../core/errors.js";
import type { Once } from "../core/collections/memo.js";
import { lockBlocker } from "../core/plan/state-checks.js";
import { labelOf, pendingCreates, type State } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import { backupKey, writeBackup, type BackupLabel } from "./backup.js";
import type { StackHandle } from "./stack.js";

export interface EditOptions extends BackupLabel {
  readonly backupDir: string;
  readonly once: Once;
  readonly signal: AbortSignal;
}

export const stateChanged = (stack: StackHandle, how: string): UnwindError =>
  new UnwindError({
    code: "state-moved",
    object: stack.fullName,
    cause: `its state changed during this run: ${how}`,
    next: "Find out who else is working on this stack, then run the command again.",
  });

export async function assertUnlocked(stack: StackHandle, signal: AbortSignal): Promise<void> {
  const [lock] = (await stack.locks(signal)) ?? [];
  if (lock) throw new UnwindError(lockBlocker(stack.fullName, lock, Date.now()));
}

/** Resolves to the backup's path. */
export async function editState(stack: StackHandle, edit: Edit, editing: EditOptions): Promise<string> {
  const { backupDir, once, signal, ...label } = editing;
  const [exported, key] = await Promise.all([stack.export(signal), backupKey(stack, once, signal)]);
  if (!exported) throw stateChanged(stack, "the stack was removed");
  const before = exported.deployment ?? {};
  const deployment = edit(before);
  // An import erases pending operations. Only an edit that means to may lose an interrupted create.
  const pending = pendingCreates(deployment);
  if (pending.length > 0) throw stateChanged(stack, `a create of ${truncateList(pending.map(labelOf))} is pending`);

  const path = await writeBackup(backupDir, stack, JSON.stringify(exported), key, label);
  await assertUnlocked(stack, signal);
  const essence = (state: State | undefined): unknown[] => [state?.resources ?? [], state?.pending_operations ?? []];
  if (!isDeepStrictEqual(essence(await stack.read(signal)), essence(before)))
    throw stateChanged(stack, "another run wrote it");
  await stack.import(JSON.stringify({ ...exported, deployment }), signal);
  return path;
}
