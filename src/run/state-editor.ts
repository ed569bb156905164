/** One stack's state during a run: what it held when last seen, our edits to it, and their entries in the ledger. */
import { drop, addedResources, type Edit } from "../core/state/edits.js";
import { recordEndedEndpoints } from "../core/endpoints/hosting.js";
import { ACCEPTED_LEAK, type ComponentProgress } from "../core/report/report.js";
import { isCounted, labelOf, pendingCreates, resourcesOf, type Resource, type State } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import { backupKey } from "../pulumi/backup.js";
import { PulumiFailure } from "../pulumi/failures.js";
import { assertUnlocked, editState, stateChanged } from "../pulumi/state-edit.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import type { Run } from "./run.js";

export class StateEditor {
  /** As last read, secrets sealed. */
  state: State | undefined;
  #writable: boolean | undefined;

  constructor(
    private readonly run: Run,
    private readonly member: OpenedStack,
    private readonly ledger: ComponentProgress,
  ) {
    this.state = member.sealed;
  }

  get resources(): readonly Resource[] {
    return resourcesOf(this.state);
  }

  async reload(signal: AbortSignal): Promise<readonly Resource[]> {
    this.state = await this.member.stack.read(signal);
    this.ledger.left = this.resources.filter(isCounted).map(({ urn }) => urn);
    return this.resources;
  }

  /** Proof and consent concern the state that was inspected, and nothing that came after. */
  #assertUnmoved(state: State | undefined): void {
    const { stack, sealed } = this.member;
    const known = new Set(pendingCreates(sealed).map(({ urn }) => urn));
    const added = [...addedResources(sealed, state), ...pendingCreates(state).filter(({ urn }) => !known.has(urn))];
    if (added.length > 0) throw stateChanged(stack, `it now holds ${truncateList(added.map(labelOf))}`);
  }

  async edit(edit: Edit, reason: string, signal: AbortSignal): Promise<void> {
    const { environment, backupDir, once } = this.run;
    const { stack, component } = this.member;
    const leaks = pendingCreates(this.state).map(({ urn }) => ({ object: urn, reason: ACCEPTED_LEAK }));
    const checked: Edit = (state) => {
      this.#assertUnmoved(state);
      return edit(state);
    };
    this.ledger.backups.push(
      await editState(stack, checked, { environment, component, reason, backupDir, once, signal }),
    );
    this.ledger.findings.push({ leaks });
    this.#writable = true;
    await this.reload(signal);
  }

  /** A backup's key is slow to make, and can be made while a delete is awaited. A failure shows in the edit. */
  async readyBackup(signal: AbortSignal): Promise<void> {
    await backupKey(this.member.stack, this.run.once, signal).catch(() => {});
  }

  /** Resolves to the counted entries that left the state. */
  async drop(
    urns: readonly string[],
    ends: readonly string[],
    evidence: string,
    signal: AbortSignal,
  ): Promise<string[]> {
    const before = this.resources.filter(isCounted).map(({ urn }) => urn);
    await this.edit((state) => recordEndedEndpoints(ends)(drop(urns)(state)), evidence, signal);
    this.ledger.evidence.push(evidence);
    const left = new Set(this.ledger.left);
    return before.filter((urn) => !left.has(urn));
  }

  /**
   * Pulumi's lock doesn't cover our own API calls, so the stack is checked again before each direct delete.
   * Resolves to whether its state can be edited afterwards.
   */
  async claim(signal: AbortSignal): Promise<boolean> {
    const { stack } = this.member;
    await assertUnlocked(stack, signal);
    await this.reload(signal);
    this.#assertUnmoved(this.state);
    const tryImport = (): Promise<boolean> =>
      this.edit((state) => state, "a check that the state can be written", signal).then(
        () => true,
        (error: Error) =>
          error instanceof PulumiFailure && error.fault === "permanent" ? false : Promise.reject(error),
      );
    return (this.#writable ??= (await stack.backend.isWritable()) ?? (await tryImport()));
  }
}
