/** Runs a plan's steps under their deadlines, and reports. Deploy and destroy share it. */
import { publicStep } from "../core/plan/compose.js";
import { parseDuration } from "../core/time/duration.js";
import { blockerOf, UnwindError, type Blocker } from "../core/errors.js";
import { allBlockers, type Plan, type PlannedStep } from "../core/plan/plan.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import {
  buildReport,
  newProgress,
  type ComponentProgress,
  type Report,
  type StepProgress,
  type StepReport,
} from "../core/report/report.js";
import { schedule } from "../core/plan/schedule.js";
import { cancelled, deadline, type Deadline } from "../core/time/deadline.js";
import { listOf } from "../core/config.js";
import { CLEAR_TITLE } from "../core/plan/destroy-steps.js";
import { loadAutomation } from "../pulumi/automation.js";
import { whoRuns } from "../system/user.js";
import { VERSION } from "../system/version.js";
import { CLOSING_HOOK_MS, closingHooks, type ClosingHook } from "./closing-hooks.js";
import { StepTunnels } from "./step-tunnels.js";
import { runHook } from "./hooks.js";
import type { ExecutablePlan } from "../inspect/executable-plan.js";
import { Run } from "./run.js";
import { StepRunner } from "./step-runner.js";

/** A container's delete that lasts this long is only waiting. That is the time to load what a later step needs. */
const IDLE_AFTER_MS = 1500;
const preloadAutomation = (): void => void loadAutomation().catch(() => {});

/** Lets several environments share one limit on the stacks being worked on. */
export type Slots = (work: () => Promise<void>) => Promise<void>;

export class Execution {
  readonly #steps = new Map<string, StepProgress>();
  /** The `onFailure` and `finally` hooks that have run. */
  readonly #closingSteps: StepReport[] = [];
  readonly #progress = new Map<string | undefined, ComponentProgress>();
  #stop: Blocker | undefined;
  #isDeclined = false;
  #tunnels: Promise<StepTunnels | undefined> | undefined;

  constructor(
    readonly run: Run,
    readonly planned: ExecutablePlan,
  ) {}

  /** Nothing forbids it, and it isn't a dry run. */
  get mayProceed(): boolean {
    return !this.run.options.dryRun && allBlockers(this.planned.plan).length === 0;
  }

  /** The stacks that `--remove` would take. */
  get removable(): ExecutablePlan["stacks"] {
    return this.planned.removable ?? [];
  }

  get hasWork(): boolean {
    return this.planned.steps.length > 0 || this.removable.length > 0;
  }

  announce(): this {
    this.run.emit({ type: "plan", plan: this.planned.plan });
    return this;
  }

  /** Whether the steps are to run: there are some, nothing forbids them, and the caller agrees. */
  async confirm(): Promise<boolean> {
    const { run, planned } = this;
    if (!this.mayProceed || !this.hasWork) return false;
    const agrees = await Run.offTheClock([run], () => run.options.confirm?.(planned.plan) ?? true);
    if (!agrees) this.decline();
    return agrees;
  }

  decline(): void {
    this.#isDeclined = true;
    this.#stop = cancelled("it was not confirmed, so nothing was changed").blocker;
  }

  #progressOf(id: string | undefined): ComponentProgress {
    const progress = this.#progress.get(id) ?? newProgress();
    this.#progress.set(id, progress);
    return progress;
  }

  /** Records a failure that belongs to no step. */
  fail(error: unknown): undefined {
    this.#progressOf(undefined).findings.push({ blockers: [blockerOf(error, this.run.environment)] });
  }

  /** In a fleet, this waits for the environment's turn at its tunnels' ports. `runSteps` calls it if nobody has. */
  openTunnels(): Promise<StepTunnels | undefined> {
    const tunnels = new StepTunnels(this.run, this.planned);
    return (this.#tunnels ??= tunnels.openForDestroy(this.run.signal).then(
      () => tunnels,
      (error: unknown) => this.fail(error),
    ));
  }

  async runSteps(slots: Slots = (work) => work()): Promise<void> {
    try {
      const tunnels = await this.openTunnels();
      if (tunnels) await this.#runSteps(slots, tunnels);
    } finally {
      await this.run.tunnels.close();
    }
  }

  async #runSteps(slots: Slots, tunnels: StepTunnels): Promise<void> {
    const { run, planned } = this;
    const stacks = new Map(planned.stacks.map((stack) => [stack.id, stack]));
    const runners = new Map(
      planned.stacks.map((it) => [
        it.id,
        new StepRunner(run, it, this.#progressOf(it.id), planned.destroyFacts?.get(it.id)),
      ]),
    );
    const callsPulumi = planned.steps.some(({ kind, title }) => kind === "destroy" && title !== CLEAR_TITLE);
    const spent = new Map<string | undefined, number>();
    let stage: Deadline | undefined;

    const perform = async (step: PlannedStep, stageSignal: AbortSignal): Promise<void> => {
      const { component: id, action } = step;
      const stack = stacks.get(id ?? "");
      const total = parseDuration(stack?.config.timeout ?? "");
      const own = deadline([stageSignal], { of: id ?? "", setting: "its `timeout`", total, used: spent.get(id) });
      const began = performance.now();
      const preload =
        step.kind === "container" && callsPulumi ? setTimeout(preloadAutomation, IDLE_AFTER_MS) : undefined;
      try {
        own.signal.throwIfAborted();
        const runner = runners.get(id ?? "");
        if (stack && runner) await tunnels.around(stack, step, own.signal, () => runner.perform(step, own.signal));
        else if (action.type === "hook") await runHook(run, action, undefined, own.signal);
        else if (action.type === "remote") await action.call(own.signal);
      } finally {
        own.clear();
        clearTimeout(preload);
        spent.set(id, (spent.get(id) ?? 0) + performance.now() - began);
      }
    };
    const results = await schedule(planned.steps, {
      concurrency: run.limits.concurrency,
      signal: run.signal,
      beginStage: (number) => {
        stage?.clear();
        // A Deployment holds all stages, and bounds each itself.
        const total = run.options.remote ? undefined : run.limits.stageTimeout;
        const limit = { of: `stage ${number}`, setting: "--stage-timeout", total };
        const { signal } = (stage = deadline([run.signal], limit));
        return (step) => slots(() => this.#record(step, () => perform(step, signal)));
      },
    });
    stage?.clear();

    for (const { id, component } of planned.steps) {
      const result = results.get(id);
      if (result?.status === "blocked" && result.by && result.by.component !== component) {
        this.#progressOf(component).blockedBy ??= result.by.component ?? "the environment's hook";
      }
    }
    const isFinished = planned.steps.every(({ id }) => this.#steps.get(id)?.status === "done");
    if (!isFinished) await tunnels.reopenForRestore();
    await Promise.all([...runners.values()].map((runner) => runner.finish(run.signal, isFinished)));
    if (run.signal.aborted) this.#stop = blockerOf(run.signal.reason, "the run");
  }

  async #record(planned: PlannedStep, work: () => Promise<void>, isClosing = false): Promise<void> {
    const step = publicStep(planned);
    const start = new Date().toISOString();
    let failure: Blocker | undefined;
    this.run.log.begin(step);
    this.run.emit({ type: "step-start", step });
    try {
      await work();
    } catch (error) {
      failure = blockerOf(error, step.component ?? this.run.environment);
      // A failed `up` may have made secrets that weren't known when its error was first redacted.
      if (!(error instanceof UnwindError) || step.kind === "deploy")
        failure = { ...failure, cause: this.run.redactor.redact(failure.cause) };
      // A closing hook's failure is the run's: it doesn't change what became of its component.
      this.#progressOf(isClosing ? undefined : step.component).findings.push({ blockers: [failure] });
      throw error;
    } finally {
      const output = this.run.log.end(step, failure?.cause);
      this.#steps.set(step.id, {
        status: failure ? "failed" : "done",
        start,
        end: new Date().toISOString(),
        ...output,
      });
      this.run.emit({ type: "step-end", step, failure });
    }
  }

  /** It waits until the whole run has succeeded, because a host's history is the proof that a rerun may need. */
  async removeStacks(): Promise<void> {
    if (this.report().result !== "succeeded") return;
    const { signal, force } = this.run;
    const removing = this.removable.map(async ({ id, component, handle }) => {
      try {
        await handle.breakLocks(await handle.locks(signal), force("locks", component), signal);
        await handle.remove(signal);
        this.#progressOf(id).removed = true;
      } catch (error) {
        this.#progressOf(undefined).findings.push({ blockers: [blockerOf(error, handle.fullName)] });
      }
    });
    await Promise.all(removing);
  }

  /** Ends the run: closes the tunnels, calls the `onFailure` and `finally` hooks, and keeps the report with the logs. */
  async conclude(): Promise<Report> {
    const { run, planned } = this;
    await run.tunnels.close();
    if (run.options.dryRun || this.#isDeclined) return this.report();
    if (planned.plan.operation === "deploy") run.log.redactAgain(run.redactor.redact);

    const soFar = this.report();
    // A Deployment runs the hooks itself.
    const hooks = run.options.remote ? [] : closingHooks(soFar, run.config, run.settings.hooks);
    const isWorthKeeping = this.hasWork || hooks.length > 0 || soFar.result !== "succeeded";
    const reportPath = hooks.length > 0 ? run.log.saveReport(soFar) : undefined;
    for (const hook of hooks) if (!run.options.killSignal?.aborted) await this.#runClosingHook(hook, reportPath);

    const report = this.report();
    const isUnsaved = isWorthKeeping && run.log.saveReport(report) === undefined;
    return isUnsaved ? this.report() : report;
  }

  async #runClosingHook({ step, outcome }: ClosingHook, reportPath: string | undefined): Promise<void> {
    const { run, planned } = this;
    const { action } = step;
    if (action.type !== "hook") return;
    const limit = { of: `the ${action.name} hook`, total: CLOSING_HOOK_MS, next: "Make it end sooner." };
    const { signal, clear } = deadline([run.options.killSignal], limit);
    const owner = planned.stacks.find(({ id }) => id === step.component);
    await this.#record(step, () => runHook(run, action, owner, signal, { outcome, reportPath }), true).catch(() => {});
    clear();
    this.#closingSteps.push({ ...publicStep(step), status: "skipped", ...this.#steps.get(step.id) });
  }

  report(): Report {
    const { start, options, pulumi, log, redactor } = this.run;
    const login = this.planned.stacks.find(({ handle }) => handle.backend.user)?.handle.backend.user;
    const report = buildReport(this.planned.plan, {
      start,
      end: new Date().toISOString(),
      dryRun: options.dryRun ?? false,
      user: whoRuns(this.run.variablesOf()) + (login ? ` (${login} on Pulumi Cloud)` : ""),
      versions: { unwind: VERSION, pulumi: pulumi.knownVersion?.version, node: process.versions.node },
      steps: this.#steps,
      progress: this.#progress,
      stop: this.#stop,
    });
    const steps = [...report.steps, ...this.#closingSteps].map((step) =>
      step.tail ? { ...step, tail: step.tail.map(redactor.redact) } : step,
    );
    return { ...report, steps, warnings: [...report.warnings, ...listOf(log.problem)] };
  }
}

/**
 * A run that is stopped during preflight gets an empty plan that says so, and therefore still a report. Any other error
 * is thrown, once the environment's `onFailure` and `finally` hooks have heard of it.
 */
export async function prepareExecution(
  run: Run,
  operation: Plan["operation"],
  plan: (run: Run) => Promise<ExecutablePlan>,
): Promise<Execution> {
  try {
    const planned = await (run.options.remote
      ? import("../inspect/plan-remote.js").then(({ planRemote }) => planRemote(run, operation))
      : plan(run));
    return new Execution(run, planned);
  } catch (error) {
    const blocker = run.signal.aborted ? blockerOf(run.signal.reason, "the run") : blockerOf(error, run.environment);
    const diagnostics = mergeFindings([{ blockers: [{ ...blocker, cause: run.redactor.redact(blocker.cause) }] }]);
    const head = { version: 1, operation, environment: run.environment, backend: "" } as const;
    const empty = { plan: { ...head, ...diagnostics, components: [], edges: [], steps: [] }, steps: [], stacks: [] };
    const execution = new Execution(run, empty);
    if (run.signal.aborted) return execution;
    run.abandon();
    await execution.conclude();
    throw error;
  } finally {
    if (run.isOneOfMany) await run.tunnels.close();
  }
}
