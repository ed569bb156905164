/** One stack's state during a run: what it held when last read, whether it is still as planned, and our edits to it. */
import { recordEndedEndpoints } from "../core/endpoints/ends-record.js";
import { UnwindError } from "../core/errors.js";
import { protectedResources, stateChanged } from "../core/plan/state-checks.js";
import { ACCEPTED_LEAK, type ComponentProgress } from "../core/report/report.js";
import { drop, type Edit } from "../core/state/edits.js";
import { describeDrift } from "../core/state/plan-drift.js";
import {
  identityOf,
  isCounted,
  labelOf,
  pendingCreates,
  resourcesOf,
  type Resource,
  type State,
} from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { With } from "../inspect/context.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import type { StackExport } from "../pulumi/backend.js";
import { backupKey, writeBackup } from "../pulumi/backup.js";
import { PulumiFailure } from "../pulumi/failures.js";
import { assertUnlocked, editState } from "../pulumi/state-edit.js";

export class StateEditor {
  /** As last read, with its secrets sealed. */
  state: State | undefined;
  /** Entries that left the state between our own steps, by `identityOf`. Someone else took them out. */
  readonly removedByOthers = new Map<string, Resource>();
  /** Each entry as it was when last read, also once it has left the state, by `identityOf`. */
  readonly lastSeen = new Map<string, Resource>();
  #isWritable: boolean | undefined;
  #lastBackup: { readonly text: string; readonly path: string } | undefined;

  constructor(
    private readonly context: With<"environment" | "backupDir" | "once">,
    private readonly stack: OpenedStack,
    private readonly progress: ComponentProgress,
  ) {
    this.state = stack.sealed;
  }

  get resources(): readonly Resource[] {
    return resourcesOf(this.state);
  }

  #changed(how: string): UnwindError {
    return new UnwindError(stateChanged(this.stack.handle.fullName, how));
  }

  /** Reads the state again. One that has vanished is not an empty one. */
  async reload(signal: AbortSignal): Promise<readonly Resource[]> {
    const state = await this.stack.handle.read(signal);
    if (!state && this.state)
      throw this.#changed("the stack has vanished from its backend, so nothing shows that it was destroyed");
    this.state = state;
    for (const resource of this.resources) this.lastSeen.set(identityOf(resource), resource);
    this.progress.left = this.resources.filter(isCounted).map(({ urn }) => urn);
    return this.resources;
  }

  /**
   * Reads the state before a step that deletes, drops or edits, and refuses where something has been protected since the
   * plan. `unprotects` is for the step that lifts the protection which the plan knew of.
   */
  async beginStep(signal: AbortSignal, unprotects = false): Promise<void> {
    const before = this.resources;
    const now = new Set((await this.reload(signal)).map(identityOf));
    for (const resource of before)
      if (!now.has(identityOf(resource))) this.removedByOthers.set(identityOf(resource), resource);
    const planned = new Set(
      resourcesOf(this.stack.sealed)
        .filter(({ protect }) => protect && unprotects)
        .map(identityOf),
    );
    const guarded = this.resources.filter((it) => it.protect && !planned.has(identityOf(it)));
    if (guarded.length === 0) return;
    const blocker = protectedResources(this.stack, guarded);
    throw new UnwindError({
      ...blocker,
      cause: `${blocker.cause}; that was set after the plan was made`,
      next: `${blocker.next} Force covers only what a plan has shown, so this takes a new run.`,
    });
  }

  #assertAsPlanned(state: State | undefined): void {
    const drift = describeDrift(this.stack.sealed, state);
    if (drift) throw this.#changed(drift);
  }

  /**
   * Pulumi's lock doesn't cover our own API calls. So before one, the stack must have no lock, and must still hold these
   * entries as they were planned. Resolves to whether the state can be edited afterwards.
   */
  async checkBeforeDirectDelete(urns: ReadonlySet<string>, signal: AbortSignal): Promise<boolean> {
    const { handle } = this.stack;
    const hasNoLock = await assertUnlocked(handle, signal);
    this.#assertAsPlanned(this.state);
    const released = [...this.removedByOthers.values()].filter(({ urn }) => urns.has(urn));
    if (released.length > 0) throw this.#changed(`it no longer holds ${truncateList(released.map(labelOf))}`);

    this.#isWritable ??= await handle.backend.folder?.isWritable(handle.name);
    if (this.#isWritable === false || (this.#isWritable && hasNoLock)) return this.#isWritable;
    // An import takes the lock, so it also gets Pulumi's own word on the locks that we can't read.
    return this.edit((state) => state, "a check that the state can be written", signal).then(
      () => true,
      (error: Error) =>
        error instanceof PulumiFailure && error.fault === "permanent"
          ? (this.#isWritable = false)
          : Promise.reject(error),
    );
  }

  /** Writes now the backup that a later edit will need, so that it can't fail once something has been deleted. */
  async backUp(reason: string, signal: AbortSignal): Promise<void> {
    const exported = await this.stack.handle.export(signal);
    if (exported) await this.#writeBackup(exported, reason, signal);
  }

  async #writeBackup(exported: StackExport, reason: string, signal: AbortSignal): Promise<string> {
    const text = JSON.stringify(exported);
    if (this.#lastBackup?.text === text) return this.#lastBackup.path;
    const { environment, backupDir, once } = this.context;
    const { handle, component } = this.stack;
    const path = await writeBackup(backupDir, handle, text, await backupKey(handle, once, signal), {
      environment,
      component,
      reason,
    });
    this.#lastBackup = { text, path };
    this.progress.backups.push(path);
    return path;
  }

  async edit(edit: Edit, reason: string, signal: AbortSignal): Promise<void> {
    const leaks = pendingCreates(this.state).map(({ urn }) => ({ object: urn, reason: ACCEPTED_LEAK }));
    const checked: Edit = (state) => {
      this.#assertAsPlanned(state);
      return edit(state);
    };
    await editState(this.stack.handle, checked, (exported) => this.#writeBackup(exported, reason, signal), signal);
    this.progress.findings.push({ leaks });
    this.#isWritable = true;
    await this.reload(signal);
  }

  /** `ends` are the addresses that go with this stack. Resolves to the counted entries that left the state. */
  async drop(
    urns: readonly string[],
    ends: readonly string[],
    evidence: string,
    signal: AbortSignal,
  ): Promise<string[]> {
    const before = this.resources.filter(isCounted).map(({ urn }) => urn);
    await this.edit((state) => recordEndedEndpoints(ends)(drop(urns)(state)), evidence, signal);
    this.progress.evidence.push(evidence);
    const left = new Set(this.progress.left);
    return before.filter((urn) => !left.has(urn));
  }
}
