/** Carries out the steps of one stack. */
import { destroyMessage } from "../core/endpoints/ends-record.js";
import { explainUnanswered, unansweredIn, unprobedResources } from "../core/endpoints/unanswered.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { batches, targetsWithout } from "../core/plan/passes.js";
import type { Action, PlannedStep } from "../core/plan/plan.js";
import {
  hasFailed,
  previewBlocker,
  touchedBy,
  whyOutOfBounds,
  type DestroyPreview,
} from "../core/plan/preview-bounds.js";
import type { Endpoint, Provider, ProviderStep, StepContext } from "../core/provider/provider.js";
import type { ComponentProgress } from "../core/report/report.js";
import { withDeletedWith } from "../core/state/dependencies.js";
import { drop, setOutputs } from "../core/state/edits.js";
import { deadEndpointsOf } from "../core/state/inspected-stack.js";
import { labelOf, needsPulumi, resourcesOf } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { With } from "../inspect/context.js";
import { previewStack } from "../inspect/destroy-previews.js";
import type { StackDestroyFacts } from "../inspect/executable-plan.js";
import { probeAgain, type OpenedStack } from "../inspect/inspect-stacks.js";
import { PulumiFailure } from "../pulumi/failures.js";
import { ClosingCheck } from "./closing-check.js";
import { runHook, type HookRunContext } from "./hooks.js";
import { CLEANUP_MS, PulumiSteps, type PulumiStepsContext } from "./pulumi-steps.js";
import { StateEditor } from "./state-editor.js";

const PASS_MESSAGE = "unwind destroy: one pass";

type Context = PulumiStepsContext & HookRunContext & With<"backupDir" | "once" | "volumes" | "config" | "settings">;

export class StepRunner {
  readonly #editor: StateEditor;
  readonly #pulumi: PulumiSteps;
  readonly #closingCheck: ClosingCheck;
  #preview: DestroyPreview | undefined;
  #lastWait: string | undefined;
  /** The edit after a container's delete has emptied the state, so no destroy needs to follow. */
  #isCleared = false;
  #isDestroyed = false;
  /** URNs for which nothing answered. Passes leave them, until they are forgotten. */
  readonly #unanswered = new Set<string>();

  /** `facts` are absent in a deploy. */
  constructor(
    private readonly context: Context,
    private readonly stack: OpenedStack,
    private readonly progress: ComponentProgress,
    private readonly facts?: StackDestroyFacts,
  ) {
    this.#editor = new StateEditor(context, stack, progress);
    this.#pulumi = new PulumiSteps(context, stack, this.#editor, progress, this.#onWaiting);
    this.#closingCheck = new ClosingCheck(context, stack, this.#editor, facts?.losses ?? new Map());
    this.#preview = facts?.preview;
  }

  async perform({ action, title }: PlannedStep, signal: AbortSignal): Promise<void> {
    try {
      await this.#dispatch(action, title, signal);
    } catch (error) {
      await this.#cleanUp();
      if (error !== signal.reason || !(error instanceof UnwindError)) throw error;
      const cause = `${error.blocker.cause}, in the step "${title}"${this.#lastWait ? `: ${this.#lastWait}` : ""}`;
      throw new UnwindError({ ...error.blocker, cause });
    } finally {
      this.#lastWait = undefined;
    }
  }

  /** Called when all steps of the run have ended. */
  async finish(signal: AbortSignal, runFinished = false): Promise<void> {
    await this.#restore(runFinished);
    if (!this.facts || this.progress.left === undefined) return;
    if (!signal.aborted) await this.#closingCheck.recheckRetained(signal).catch(() => {});
    this.#closingCheck.conclude(this.progress);
  }

  async #restore(runFinished: boolean): Promise<void> {
    const outcome = { stackDestroyed: this.#isDestroyed, runFinished };
    for (const { provider, restore } of this.facts?.handlers ?? []) {
      await restore?.(this.#stepContext(provider, AbortSignal.timeout(CLEANUP_MS)), outcome).catch((error: unknown) =>
        this.#pulumi.warn(`${provider.name} could not put back what it paused: ${messageOf(error)}`),
      );
    }
  }

  /** Where Pulumi fails, each provider may remove the cause, or explain it. */
  async #destroy(targets: readonly string[] | undefined, message: string, signal: AbortSignal): Promise<void> {
    try {
      const isNarrowed = targets && this.#unanswered.size > 0;
      const allowed = isNarrowed ? targetsWithout(this.#editor.resources, targets, this.#unanswered) : targets;
      await this.#pulumi.destroy(allowed, message, signal);
      this.#isDestroyed ||= !targets;
    } catch (error) {
      if (signal.aborted) throw error;
      for (const { provider, recover } of this.facts?.handlers ?? []) {
        const isFixed = await recover?.(this.#stepContext(provider, signal)).catch((own: unknown) => {
          if (own instanceof UnwindError) throw own;
        });
        if (isFixed) return this.#destroy(targets, message, signal);
      }
      if (!(error instanceof PulumiFailure)) throw error;
      if (targets && this.#setAsideUnanswered(error)) return this.#destroy(targets, message, signal);
      const silent = unansweredIn(error.errors, unprobedResources(this.stack));
      throw silent.length > 0 ? new UnwindError(explainUnanswered(error.blocker, this.stack, silent)) : error;
    }
  }

  /** Whether this failure shows more entries that may be forgotten. */
  #setAsideUnanswered({ errors, blocker }: PulumiFailure): boolean {
    const left = new Set(this.#editor.resources.map(({ urn }) => urn));
    const found = unansweredIn(errors, this.facts?.forgettable ?? []).filter(
      ({ urn }) => left.has(urn) && !this.#unanswered.has(urn),
    );
    if (found.length === 0) return false;
    found.forEach(({ urn }) => this.#unanswered.add(urn));
    const what = `nothing answers the provider of ${truncateList(found.map(labelOf))}: ${blocker.cause.split("\n")[0]}`;
    this.progress.findings.push({ forced: [{ word: "unreachable", what }] });
    return true;
  }

  async #dispatch(action: Action, title: string, signal: AbortSignal): Promise<void> {
    const { handle, component } = this.stack;
    switch (action.type) {
      case "hook":
        return runHook(this.context, action, this.stack, signal);
      case "remote":
        return action.call(signal);
      case "unlock":
        return void (await handle.breakLocks(
          await handle.locks(signal),
          this.context.force("locks", component),
          signal,
        ));
      case "deploy":
        return this.#pulumi.deploy(signal);
      case "edit":
        await this.#editor.beginStep(signal, true);
        return this.#editor.edit(action.edit, title, signal);
      case "pass":
        await this.#editor.beginStep(signal);
        if (action.skipped.length > 0) await this.#dropSkipped(action.skipped, signal);
        return this.#destroy(action.targets, PASS_MESSAGE, signal);
      case "destroy":
        this.#isDestroyed = this.#isCleared;
        if (this.#isCleared) return;
        await this.#editor.beginStep(signal);
        return this.#destroy(undefined, destroyMessage(this.#ends), signal);
      case "forget":
        await this.#editor.beginStep(signal);
        return this.#forget(action.endpoint, action.evidence, signal);
      case "forget-unanswered":
        if (this.#unanswered.size === 0) return;
        await this.#editor.beginStep(signal);
        return this.#drop(
          [...withDeletedWith(this.#editor.resources, this.#unanswered)],
          `nothing answered; ${action.evidence}`,
          false,
          signal,
        );
      case "closing-check":
        return this.#closingCheck.run(action.isLast, signal);
      case "provider":
        return this.#providerStep(action, signal);
    }
  }

  get #ends(): readonly string[] {
    return this.facts?.ends ?? [];
  }

  readonly #onWaiting = (message: string): void => {
    this.#lastWait = this.context.redactor.redact(message);
    this.context.emit({ type: "waiting", component: this.stack.id, message: this.#lastWait });
  };

  /** A Pulumi that had to be killed leaves its lock, and only we know that it is dead. */
  async #cleanUp(): Promise<void> {
    const signal = AbortSignal.timeout(CLEANUP_MS);
    const { handle } = this.stack;
    const unlock = async (): Promise<unknown> => handle.breakLocks(await handle.locks(signal), false, signal);
    await Promise.allSettled([unlock(), this.#editor.reload(signal)]);
  }

  /** Entries that are dropped without proof count as forgotten, not as deleted. */
  async #drop(urns: readonly string[], evidence: string, isProven: boolean, signal: AbortSignal): Promise<void> {
    const dropped = await this.#editor.drop(urns, this.#ends, evidence, signal);
    this.#pulumi.reportProgress(dropped);
    if (isProven) return;
    this.progress.forgotten += dropped.length;
    this.#closingCheck.skip(dropped);
  }

  /** Where the state can't be edited, Pulumi deletes these itself. */
  async #dropSkipped(urns: readonly string[], signal: AbortSignal): Promise<void> {
    if (await this.#editor.checkBeforeDirectDelete(new Set(), signal)) {
      return this.#drop(
        urns,
        "they are deletedWith another resource, so Pulumi sends no delete for them",
        true,
        signal,
      );
    }
    this.#pulumi.warn("resources with deletedWith are deleted one by one, as the state may not be imported");
    await this.#pulumi.destroy(urns, PASS_MESSAGE, signal);
  }

  async #forget({ url, providers }: Endpoint, evidence: string, signal: AbortSignal): Promise<void> {
    const isSame = (it: Endpoint): boolean =>
      it.url === url && (providers.length === 0 || it.providers.some((urn) => providers.includes(urn)));
    const now = (await probeAgain(this.context, this.stack, signal)).filter(isSame);
    if (now.length === 0 || now.some(({ status, unrecognized }) => status !== "dead" && !unrecognized)) {
      signal.throwIfAborted();
      const cause = "it was dead when the plan was made, but is no longer shown to be, so nothing was forgotten";
      throw new UnwindError({ code: "endpoint-returned", object: url, cause, next: "Run the command again." });
    }
    await this.#drop(providers, `${url} is dead; ${evidence}`, false, signal);
  }

  /** Why Pulumi's preview forbids this step, if it does. Where preflight couldn't get a preview, it is made now. */
  async #whyOutOfBounds(step: ProviderStep, signal: AbortSignal): Promise<string | undefined> {
    const { resources } = this.#editor;
    if (this.#preview) return whyOutOfBounds(step, resources, this.#preview);
    // While a dead endpoint's entries wait to be forgotten, only a preview of the step's own entries can succeed.
    const present = new Set(resources.map(({ urn }) => urn));
    const hasDeadEndpoint = [
      ...deadEndpointsOf(this.stack).flatMap(({ providers }) => providers),
      ...(this.facts?.forgettable ?? []).map(({ urn }) => urn),
    ].some((urn) => present.has(urn));
    const parts = hasDeadEndpoint ? batches([...touchedBy(step)].filter((urn) => present.has(urn))) : [undefined];
    for (const targets of parts) {
      const preview = await previewStack(this.context, this.stack, signal, targets);
      preview.warnings.forEach(this.#pulumi.warn);
      if (hasFailed(preview) && targets) return "Pulumi can't preview it while an endpoint of the stack is dead";
      if (hasFailed(preview)) throw new UnwindError(previewBlocker(preview));
      if (!targets) this.#preview = preview;
      const why = whyOutOfBounds(
        step,
        targets ? resources.filter(({ urn }) => targets.includes(urn)) : resources,
        preview,
      );
      if (why) return why;
    }
    return undefined;
  }

  /** Resolves to false where the step must not run. What it would have dropped has then been destroyed by Pulumi. */
  async #mayDeleteDirectly(step: ProviderStep, signal: AbortSignal): Promise<boolean> {
    await this.#editor.beginStep(signal);
    const isWritable = await this.#editor.checkBeforeDirectDelete(touchedBy(step), signal);
    if (step.kind === "wait") return true;
    const readOnly = "its state may not be imported";
    if (!isWritable && step.kind !== "container" && step.kind !== "drain") {
      const next = "Get write access to the backend; on Pulumi Cloud, that includes stack:import.";
      throw new UnwindError({ code: "read-only", object: this.stack.handle.fullName, cause: readOnly, next });
    }
    const why = isWritable ? await this.#whyOutOfBounds(step, signal) : readOnly;
    if (why === undefined) {
      if (step.drops?.length) await this.#editor.backUp(step.title, signal);
      return true;
    }
    this.#pulumi.warn(`"${step.title}" is left to Pulumi: ${why}`);
    await this.#pulumi.destroy(step.drops ?? [], PASS_MESSAGE, signal);
    return false;
  }

  /**
   * Once these entries are dropped, a destroy would only add a line to the history, at the cost of a process. That line is
   * still needed where a later run takes it as proof, and on Pulumi Cloud, where others act on it.
   */
  #needsNoDestroy(urns: readonly string[]): boolean {
    if (this.#ends.length > 0 || this.stack.handle.backend.isCloud) return false;
    return !resourcesOf(drop(urns)(this.#editor.state ?? {})).some(needsPulumi);
  }

  /** `mayClear` is for the container step that ends a stack's steps. */
  #stepContext(provider: Provider, signal: AbortSignal, mayClear = false): StepContext {
    const { volumes, contextFor } = this.context;
    return {
      ...contextFor(this.stack.component, signal),
      volumes,
      waiting: (what) => this.#onWaiting(`waiting for ${what}`),
      report: (findings) => {
        for (const volume of findings.volumes ?? []) volumes.set(volume.id, volume);
        this.progress.findings.push(findings);
      },
      saveOutputs: (urn, outputs, reason) => this.#editor.edit(setOutputs(urn, outputs), reason, signal),
      drop: async (urns, evidence, how) => {
        const clears = mayClear && this.#needsNoDestroy(urns);
        const { resources } = this.#editor;
        // An entry that stayed behind would lose its deletedWith, and Pulumi would then really delete it.
        const going = clears ? resources.map(({ urn }) => urn) : [...withDeletedWith(resources, urns)];
        await this.#drop(going, `${provider.name}: ${evidence}`, !how?.unproven, signal);
        this.#isCleared = clears;
      },
    };
  }

  async #providerStep({ provider, step, isLast }: Action & { type: "provider" }, signal: AbortSignal): Promise<void> {
    if (step.kind !== "verify" && !(await this.#mayDeleteDirectly(step, signal))) return;
    try {
      await step.run(this.#stepContext(provider, signal, isLast === true && step.kind === "container"));
    } catch (error) {
      throw signal.aborted && !(error instanceof UnwindError) ? signal.reason : error;
    }
  }
}
