/** Carries out the steps of one stack. */
import { drop } from "../core/state/edits.js";
import { UnwindError } from "../core/errors.js";
import { destroyMessage } from "../core/endpoints/hosting.js";
import { memo } from "../core/collections/memo.js";
import { batches } from "../core/plan/passes.js";
import type { Action, PlannedStep } from "../core/plan/plan.js";
import type { Endpoint, StepContext } from "../core/provider/provider.js";
import type { ComponentProgress } from "../core/report/report.js";
import { isCounted, needsPulumi, providerOf, resourcesOf } from "../core/state/state.js";
import { pluralize } from "../core/text.js";
import type { Progress } from "../pulumi/automation.js";
import { parseFailure, type PulumiFailure } from "../pulumi/failures.js";
import type { OperationOptions } from "../pulumi/stack.js";
import { runHook } from "./hooks.js";
import { viewOf, type OpenedStack } from "../inspect/inspect-stacks.js";
import { StateEditor } from "./state-editor.js";
import { withRetries } from "./retry.js";
import type { Run } from "./run.js";

/** For looking at what a stopped step left. */
const AFTERMATH = 15_000;
const PASS = "unwind destroy: one pass";

export class StepRunner {
  readonly #keeper: StateEditor;
  readonly #total: number;
  readonly #finished = new Set<string>();
  #lastWait: string | undefined;
  /** The edit after a container's delete has emptied the state. */
  #cleared = false;

  constructor(
    private readonly run: Run,
    private readonly member: OpenedStack,
    private readonly ledger: ComponentProgress,
    /** The addresses that go with this stack. */
    private readonly ends: readonly string[] = [],
  ) {
    this.#keeper = new StateEditor(run, member, ledger);
    this.#total = resourcesOf(member.sealed).filter(isCounted).length;
  }

  async perform({ action, title }: PlannedStep, signal: AbortSignal): Promise<void> {
    try {
      await this.#dispatch(action, title, signal);
    } catch (error) {
      await this.#aftermath();
      if (error !== signal.reason || !(error instanceof UnwindError)) throw error;
      const cause = `${error.blocker.cause}, in the step "${title}"${this.#lastWait ? `: ${this.#lastWait}` : ""}`;
      throw new UnwindError({ ...error.blocker, cause });
    } finally {
      this.#lastWait = undefined;
    }
  }

  #dispatch(action: Action, title: string, signal: AbortSignal): Promise<void> {
    switch (action.type) {
      case "hook":
        return runHook(this.run, action, this.member, signal);
      case "remote":
        return action.call(signal);
      case "unlock":
        return this.#unlock(signal);
      case "deploy":
        return this.#deploy(signal);
      case "edit":
        return this.#keeper.edit(action.edit, title, signal);
      case "pass":
        return this.#destroy(signal, action.targets, PASS);
      case "destroy":
        return this.#cleared ? Promise.resolve() : this.#destroy(signal, undefined, destroyMessage(this.ends));
      case "forget":
        return this.#forget(action.endpoint, action.evidence, signal);
      case "provider":
        return this.#providerStep(action, signal);
    }
  }

  readonly #waiting = (message: string): void => {
    this.#lastWait = this.run.redactor.redact(message);
    this.run.emit({ type: "waiting", component: this.member.id, message: this.#lastWait });
  };

  /** A Pulumi that had to be killed leaves its lock, which nobody but us knows to be dead. */
  async #aftermath(): Promise<void> {
    const signal = AbortSignal.timeout(AFTERMATH);
    const tidy = async (): Promise<unknown> =>
      this.member.stack.breakLocks(await this.member.stack.locks(signal), false, signal);
    await Promise.allSettled([tidy(), this.#keeper.reload(signal)]);
  }

  async #unlock(signal: AbortSignal): Promise<void> {
    const { stack, component } = this.member;
    await stack.breakLocks(await stack.locks(signal), this.run.force("locks", component), signal);
  }

  #work(signal: AbortSignal, total?: number): OperationOptions {
    const onProgress = ({ finished, current }: Progress): void => {
      if (finished) this.#finished.add(finished);
      const done = Math.min(this.#finished.size, total ?? Infinity);
      this.run.emit({ type: "progress", component: this.member.id, done, total, current });
    };
    return { signal, onProgress, parallel: this.run.limits.parallel, refresh: this.run.options.refresh };
  }

  #retrying(
    attempt: () => Promise<void>,
    signal: AbortSignal,
    help?: (it: PulumiFailure) => Promise<void>,
  ): Promise<void> {
    let fewest = this.#keeper.resources.length;
    let mayForce = this.run.force("locks", this.member.component);
    const advanced = async (failure: PulumiFailure): Promise<boolean> => {
      if (await this.member.stack.breakLocks(failure.locks, mayForce, signal)) {
        if (mayForce) this.ledger.findings.push({ forced: [{ word: "locks", what: failure.message }] });
        mayForce = false;
        return true;
      }
      await help?.(failure);
      const before = fewest;
      fewest = Math.min(fewest, (await this.#keeper.reload(signal)).length);
      return fewest < before;
    };
    return withRetries(attempt, { retries: this.run.limits.retries, signal, advanced, onWaiting: this.#waiting });
  }

  async #deploy(signal: AbortSignal): Promise<void> {
    const { stack } = this.member;
    if (!this.#keeper.state) await stack.create(signal);
    await this.#retrying(() => stack.up({ ...this.#work(signal), message: "unwind deploy" }), signal);
    await this.#keeper.reload(signal);
  }

  /** Judges by the state, not by what Pulumi says. */
  async #destroy(signal: AbortSignal, targets: readonly string[] | undefined, message: string): Promise<void> {
    const { stack } = this.member;
    const work = { ...this.#work(signal, this.#total), runProgram: this.run.options.runProgram, message };
    const present = (urns: readonly string[]): string[] => {
      const known = new Set(this.#keeper.resources.map(({ urn }) => urn));
      return urns.filter((urn) => known.has(urn));
    };
    const attempt = async (): Promise<void> => {
      for (const batch of targets ? batches(targets) : [undefined]) {
        const bare = !batch && !this.#keeper.resources.some(needsPulumi);
        await (bare ? stack.clear(message, signal) : stack.destroy({ ...work, targets: batch && present(batch) }));
        await this.#keeper.reload(signal);
      }
      const left = targets ? present(targets).length : this.#keeper.resources.length;
      if (left > 0)
        throw parseFailure(stack.fullName, `Pulumi reported success, but left ${pluralize(left, "resource")}`);
    };
    await this.#retrying(attempt, signal, (failure) => this.#confirmGone(failure, signal)).catch(async (error) => {
      const left = await this.#keeper.reload(AbortSignal.timeout(AFTERMATH)).catch(() => undefined);
      if (targets || left?.length !== 0) throw error;
    });
  }

  /** A fresh look at this stack's endpoints. */
  async #probe(signal: AbortSignal): Promise<Endpoint[]> {
    const context = this.run.contextFor(this.member.component, signal, memo());
    const view = viewOf(this.run, this.member);
    const facts = await Promise.allSettled(this.member.facts.map(({ provider }) => provider.inspect(view, context)));
    return facts.flatMap((result) => (result.status === "fulfilled" ? (result.value.uses ?? []) : []));
  }

  /** A "not found" is believed only from an API that a probe has just shown to be alive and the right one. */
  async #confirmGone({ fault, urns }: PulumiFailure, signal: AbortSignal): Promise<void> {
    if (fault !== "gone") return;
    const alive = (await this.#probe(signal)).filter(({ status }) => status === "alive").flatMap((it) => it.providers);
    const resources = await this.#keeper.reload(signal);
    const failing = new Set(resources.filter(({ urn }) => urns.includes(urn)).map(providerOf));
    const suspects = resources.filter((it) => failing.has(providerOf(it)) && alive.includes(providerOf(it) ?? ""));
    for (const targets of batches(suspects.map(({ urn }) => urn))) {
      await this.member.stack.refresh({ signal, targets }).catch(() => signal.throwIfAborted());
    }
    const gone = resources.length - (await this.#keeper.reload(signal)).length;
    if (gone > 0) this.ledger.findings.push({ notes: [`${pluralize(gone, "resource")} had been deleted already`] });
  }

  /** Resolves to the number of resources that left the state. */
  async #drop(urns: readonly string[], evidence: string, signal: AbortSignal): Promise<number> {
    const dropped = await this.#keeper.drop(urns, this.ends, evidence, signal);
    dropped.forEach((urn) => this.#finished.add(urn));
    this.#work(signal, this.#total).onProgress?.({ current: [] });
    return dropped.length;
  }

  async #forget({ url, providers }: Endpoint, evidence: string, signal: AbortSignal): Promise<void> {
    const now = (await this.#probe(signal)).find((endpoint) => endpoint.url === url);
    if (now?.status !== "dead" && !now?.unrecognized) {
      signal.throwIfAborted();
      const cause = "it was dead when the plan was made, but is no longer shown to be, so nothing was forgotten";
      throw new UnwindError({ code: "endpoint-returned", object: url, cause, next: "Run the command again." });
    }
    this.ledger.forgotten += await this.#drop(providers, `${url} is dead; ${evidence}`, signal);
  }

  /**
   * Without these entries, a destroy would only add a line to the history, at the cost of a process. That line is kept
   * where a later run needs it as proof, and on Pulumi Cloud, where others act on it.
   */
  #needsNoDestroy(urns: readonly string[]): boolean {
    if (this.ends.length > 0 || this.member.stack.backend.isCloud) return false;
    return !resourcesOf(drop(urns)(this.#keeper.state ?? {})).some(needsPulumi);
  }

  async #providerStep({ provider, step, last }: Action & { type: "provider" }, signal: AbortSignal): Promise<void> {
    if (step.kind !== "verify" && !(await this.#keeper.claim(signal))) {
      const cause = "its state may not be imported";
      if (step.kind === "container" || step.kind === "drain") {
        this.ledger.findings.push({ warnings: [`"${step.title}" is left to Pulumi, as ${cause}`] });
        return this.#destroy(signal, step.drops ?? [], PASS);
      }
      const next = "Get write access to the backend; on Pulumi Cloud, that includes stack:import.";
      if (step.kind !== "wait")
        throw new UnwindError({ code: "read-only", object: this.member.stack.fullName, cause, next });
    }
    const context: StepContext = {
      ...this.run.contextFor(this.member.component, signal),
      waiting: (what) => this.#waiting(`waiting for ${what}`),
      volumes: this.run.volumes,
      report: (findings) => {
        for (const volume of findings.volumes ?? []) this.run.volumes.set(volume.id, volume);
        this.ledger.findings.push(findings);
      },
      drop: async (urns, evidence, how) => {
        const clears = last === true && step.kind === "container" && this.#needsNoDestroy(urns);
        const going = clears ? this.#keeper.resources.map(({ urn }) => urn) : urns;
        const dropped = await this.#drop(going, `${provider.name}: ${evidence}`, signal);
        this.#cleared = clears;
        if (how?.unproven) this.ledger.forgotten += dropped;
      },
    };
    const readying = step.kind === "container" && this.#keeper.readyBackup(signal);
    try {
      await step.run(context);
    } catch (error) {
      throw signal.aborted && !(error instanceof UnwindError) ? signal.reason : error;
    } finally {
      await readying;
    }
  }
}
