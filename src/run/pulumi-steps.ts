/** The steps of one stack that Pulumi carries out, with their retries. A destroy is judged by the state that it leaves. */
import { countChanges, type Change } from "../core/plan/changes.js";
import { batches } from "../core/plan/passes.js";
import { plainOutputs } from "../core/report/outputs.js";
import type { ComponentProgress } from "../core/report/report.js";
import { isCounted, needsPulumi, providerOf, resourcesOf } from "../core/state/state.js";
import { pluralize } from "../core/text.js";
import type { With } from "../inspect/context.js";
import { probeAgain, type OpenedStack } from "../inspect/inspect-stacks.js";
import { parseFailure, type PulumiFailure } from "../pulumi/failures.js";
import { clearStack, runOperation, type OperationOptions } from "../pulumi/operations.js";
import { concealSecrets } from "../pulumi/stack-secrets.js";
import { withRetries } from "./retry.js";
import type { StateEditor } from "./state-editor.js";

/** For reading what a stopped step has left. */
export const CLEANUP_MS = 15_000;

export type PulumiStepsContext = With<"options" | "limits" | "force" | "pulumi" | "redactor" | "emit" | "contextFor">;

export class PulumiSteps {
  /** URNs that have been dealt with, for the progress events. */
  readonly #finished = new Set<string>();
  readonly #warned = new Set<string>();

  constructor(
    private readonly context: PulumiStepsContext,
    private readonly stack: OpenedStack,
    private readonly editor: StateEditor,
    private readonly progress: ComponentProgress,
    private readonly onWaiting: (message: string) => void,
  ) {}

  /** A deploy knows no total. */
  reportProgress(finished: readonly string[], current: readonly string[] = [], hasTotal = true): void {
    finished.forEach((urn) => this.#finished.add(urn));
    const total = hasTotal ? (this.#total ??= resourcesOf(this.stack.sealed).filter(isCounted).length) : undefined;
    const done = Math.min(this.#finished.size, total ?? Infinity);
    this.context.emit({ type: "progress", component: this.stack.id, done, total, current });
  }
  #total: number | undefined;

  readonly warn = (warning: string): void => {
    const message = this.context.redactor.redact(warning);
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.progress.findings.push({ warnings: [message] });
    this.context.emit({ type: "warning", component: this.stack.id, message });
  };

  readonly #log = (line: string): void => this.context.emit({ type: "log", component: this.stack.id, line });

  async #operate(
    verb: "up" | "destroy" | "refresh",
    signal: AbortSignal,
    more: Partial<OperationOptions>,
  ): Promise<void> {
    const { options, limits, pulumi } = this.context;
    await runOperation(this.stack.handle.workspace, verb, {
      signal,
      version: await pulumi.version(signal),
      program: this.stack.config.program,
      parallel: limits.parallel,
      ...(verb !== "refresh" && { refresh: options.refresh, runProgram: options.runProgram }),
      onWarning: this.warn,
      onLine: this.#log,
      onProgress: ({ finished, current }) => this.reportProgress(finished ? [finished] : [], current, verb !== "up"),
      ...more,
    });
  }

  /** `afterFailure` may help things along before it is decided whether the failed attempt made progress. */
  #withRetries(
    attempt: () => Promise<void>,
    signal: AbortSignal,
    afterFailure?: (failure: PulumiFailure) => Promise<void>,
  ): Promise<void> {
    let fewest = this.editor.resources.length;
    let mayForceLock = this.context.force("locks", this.stack.component);
    const madeProgress = async (failure: PulumiFailure): Promise<boolean> => {
      if (await this.stack.handle.breakLocks(failure.locks, mayForceLock, signal)) {
        if (mayForceLock) this.progress.findings.push({ forced: [{ word: "locks", what: failure.message }] });
        mayForceLock = false;
        return true;
      }
      await afterFailure?.(failure);
      const before = fewest;
      fewest = Math.min(fewest, (await this.editor.reload(signal)).length);
      return fewest < before;
    };
    return withRetries(attempt, {
      retries: this.context.limits.retries,
      signal,
      madeProgress,
      onWaiting: this.onWaiting,
    });
  }

  async deploy(signal: AbortSignal): Promise<void> {
    const { handle } = this.stack;
    // A hook may have created the stack since it was inspected.
    await this.editor.reload(signal);
    if (!this.editor.state) await handle.create(signal);
    const changes: Change[] = [];
    const up = (): Promise<void> =>
      this.#operate("up", signal, { message: "unwind deploy", onChange: (it) => changes.push(it) });
    const { conceal, redact } = this.context.redactor;
    await this.#withRetries(up, signal).finally(async () => {
      this.progress.changes = countChanges(changes);
      // Even a failed `up` may have made secrets, which must stay out of the logs and of what later hooks print.
      const cleanup = AbortSignal.timeout(CLEANUP_MS);
      await this.editor
        .reload(cleanup)
        .then(() => concealSecrets(handle.workspace, this.editor.state, cleanup, conceal))
        .catch(() => {});
    });
    this.progress.outputs = plainOutputs(this.editor.state, redact);
  }

  /** Destroys these URNs and their dependents or, without any, all that is left. */
  async destroy(targets: readonly string[] | undefined, message: string, signal: AbortSignal): Promise<void> {
    const { editor } = this;
    const { handle } = this.stack;
    const present = (urns: readonly string[]): string[] => {
      const known = new Set(editor.resources.map(({ urn }) => urn));
      return urns.filter((urn) => known.has(urn));
    };
    const attempt = async (): Promise<void> => {
      for (const batch of targets ? batches(targets) : [undefined]) {
        if (!batch && !editor.resources.some(needsPulumi))
          await clearStack(handle.workspace, message, { signal, onLine: this.#log });
        else await this.#operate("destroy", signal, { message, targets: batch && present(batch) });
        await editor.reload(signal);
      }
      const left = targets ? present(targets).length : editor.resources.length;
      if (left > 0)
        throw parseFailure(handle.fullName, `Pulumi reported success, but left ${pluralize(left, "resource")}`);
    };
    const asked = new Set<string>();
    await this.#withRetries(attempt, signal, (failure) => this.#dropWhatIsGone(failure, asked, signal)).catch(
      async (error) => {
        const left = await editor.reload(AbortSignal.timeout(CLEANUP_MS)).catch(() => undefined);
        if (targets || left?.length !== 0) throw error;
      },
    );
  }

  /**
   * A delete often fails because its resource is gone already, and the error's words may not say so. So the provider is
   * asked, by a refresh, once for each resource that fails. Its "not found" is believed only where a fresh probe shows
   * that its API is alive and the right one.
   */
  async #dropWhatIsGone({ urns }: PulumiFailure, asked: Set<string>, signal: AbortSignal): Promise<void> {
    const unasked = urns.filter((urn) => !asked.has(urn));
    if (unasked.length === 0) return;
    const endpoints = await probeAgain(this.context, this.stack, signal);
    const alive = endpoints.filter(({ status }) => status === "alive").flatMap(({ providers }) => providers);
    const resources = await this.editor.reload(signal);
    const failing = new Set(resources.filter(({ urn }) => unasked.includes(urn)).map(providerOf));
    // Whatever took one resource away has often taken others of the same provider.
    const suspects = resources
      .filter((it) => failing.has(providerOf(it)) && alive.includes(providerOf(it) ?? ""))
      .map(({ urn }) => urn);
    suspects.forEach((urn) => asked.add(urn));
    for (const targets of batches(suspects)) {
      await this.#operate("refresh", signal, { targets, onProgress: undefined }).catch(() => signal.throwIfAborted());
    }
    const gone = resources.length - (await this.editor.reload(signal)).length;
    if (gone > 0) this.progress.findings.push({ notes: [`${pluralize(gone, "resource")} had been deleted already`] });
  }
}
