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
  type StepReport,
} from "../core/report/report.js";
import { schedule } from "../core/plan/schedule.js";
import { cancelled, deadline, type Deadline } from "../core/time/deadline.js";
import { runHook } from "./hooks.js";
import type { ExecutablePlan } from "../inspect/executable-plan.js";
import { Run } from "./run.js";
import { StepRunner } from "./step-runner.js";

/** Lets several environments share one limit on the stacks being worked on. */
export type Slots = (work: () => Promise<void>) => Promise<void>;

export class Execution {
  readonly #steps = new Map<string, Pick<StepReport, "status" | "start" | "end">>();
  readonly #progress = new Map<string | undefined, ComponentProgress>();
  #stop: Blocker | undefined;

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
    this.#stop = cancelled("it was not confirmed, so nothing was changed").blocker;
  }

  #progressOf(id: string | undefined): ComponentProgress {
    const progress = this.#progress.get(id) ?? newProgress();
    this.#progress.set(id, progress);
    return progress;
  }

  async runSteps(slots: Slots = (work) => work()): Promise<void> {
    const { run, planned } = this;
    const stacks = new Map(planned.stacks.map((stack) => [stack.id, stack]));
    const runners = new Map(
      planned.stacks.map((it) => [
        it.id,
        new StepRunner(run, it, this.#progressOf(it.id), planned.destroyFacts?.get(it.id)),
      ]),
    );
    const spent = new Map<string | undefined, number>();
    let stage: Deadline | undefined;

    const perform = async (step: PlannedStep, stageSignal: AbortSignal): Promise<void> => {
      const { component: id, action } = step;
      const stack = stacks.get(id ?? "");
      const total = parseDuration(stack?.config.timeout ?? "");
      const own = deadline([stageSignal], { of: id ?? "", setting: "its `timeout`", total, used: spent.get(id) });
      const began = performance.now();
      try {
        own.signal.throwIfAborted();
        if (stack) await runners.get(stack.id)?.perform(step, own.signal);
        else if (action.type === "hook") await runHook(run, action, undefined, own.signal);
        else if (action.type === "remote") await action.call(own.signal);
      } finally {
        own.clear();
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
    await Promise.all([...runners.values()].map((runner) => runner.finish(run.signal, isFinished)));
    if (run.signal.aborted) this.#stop = blockerOf(run.signal.reason, "the run");
  }

  async #record(planned: PlannedStep, work: () => Promise<void>): Promise<void> {
    const step = publicStep(planned);
    const start = new Date().toISOString();
    let failure: Blocker | undefined;
    this.run.emit({ type: "step-start", step });
    try {
      await work();
    } catch (error) {
      failure = blockerOf(error, step.component ?? this.run.environment);
      if (!(error instanceof UnwindError)) failure = { ...failure, cause: this.run.redactor.redact(failure.cause) };
      this.#progressOf(step.component).findings.push({ blockers: [failure] });
      throw error;
    } finally {
      this.#steps.set(step.id, { status: failure ? "failed" : "done", start, end: new Date().toISOString() });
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

  report(): Report {
    const { start, options } = this.run;
    const times = { start, end: new Date().toISOString(), dryRun: options.dryRun ?? false };
    return buildReport(this.planned.plan, { ...times, steps: this.#steps, progress: this.#progress, stop: this.#stop });
  }
}

/** A run that is stopped during preflight gets an empty plan that says so, and therefore still a report. */
export async function prepareExecution(
  run: Run,
  operation: Plan["operation"],
  plan: (run: Run) => Promise<ExecutablePlan>,
): Promise<Execution> {
  const planning = run.options.remote
    ? import("../inspect/plan-remote.js").then(({ planRemote }) => planRemote(run, operation))
    : plan(run);
  const planned = await planning.catch((error: unknown): ExecutablePlan => {
    if (!run.signal.aborted) throw error;
    const diagnostics = mergeFindings([{ blockers: [blockerOf(run.signal.reason, "the run")] }]);
    const head = { version: 1, operation, environment: run.environment, backend: "" } as const;
    return { plan: { ...head, ...diagnostics, components: [], edges: [], steps: [] }, steps: [], stacks: [] };
  });
  return new Execution(run, planned);
}
