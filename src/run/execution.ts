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
import type { ExecutablePlan } from "../inspect/plan-destroy.js";
import { Run } from "./run.js";
import { StepRunner } from "./step-runner.js";

/** Lets several environments share one limit on the stacks being worked on. */
export type Slots = (work: () => Promise<void>) => Promise<void>;

export class Execution {
  readonly #steps = new Map<string, Pick<StepReport, "status" | "start" | "end">>();
  readonly #ledgers = new Map<string | undefined, ComponentProgress>();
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

  #ledger(id: string | undefined): ComponentProgress {
    const ledger = this.#ledgers.get(id) ?? newProgress();
    this.#ledgers.set(id, ledger);
    return ledger;
  }

  async runSteps(slots: Slots = (work) => work()): Promise<void> {
    const { run, planned } = this;
    const members = new Map(planned.stacks.map((member) => [member.id, member]));
    const workers = new Map(
      planned.stacks.map((it) => [it.id, new StepRunner(run, it, this.#ledger(it.id), planned.endedBy?.(it))]),
    );
    const spent = new Map<string | undefined, number>();
    let stage: Deadline | undefined;

    const perform = async (task: PlannedStep, stageSignal: AbortSignal): Promise<void> => {
      const { component: id, action } = task;
      const member = members.get(id ?? "");
      const total = parseDuration(member?.config.timeout ?? "");
      const own = deadline([stageSignal], { of: id ?? "", setting: "its `timeout`", total, used: spent.get(id) });
      const began = performance.now();
      try {
        own.signal.throwIfAborted();
        if (member) await workers.get(member.id)?.perform(task, own.signal);
        else if (action.type === "hook") await runHook(run, action, undefined, own.signal);
        else if (action.type === "remote") await action.call(own.signal);
      } finally {
        own.clear();
        spent.set(id, (spent.get(id) ?? 0) + performance.now() - began);
      }
    };
    const endings = await schedule(planned.steps, {
      concurrency: run.limits.concurrency,
      signal: run.signal,
      beginStage: (number) => {
        stage?.clear();
        // A Deployment holds all stages, and bounds each itself.
        const total = run.options.remote ? undefined : run.limits.stageTimeout;
        const limit = { of: `stage ${number}`, setting: "--stage-timeout", total };
        const { signal } = (stage = deadline([run.signal], limit));
        return (task) => slots(() => this.#record(task, () => perform(task, signal)));
      },
    });
    stage?.clear();

    for (const { id, component } of planned.steps) {
      const ending = endings.get(id);
      if (ending?.status === "blocked" && ending.by && ending.by.component !== component) {
        this.#ledger(component).blockedBy ??= ending.by.component ?? "the environment's hook";
      }
    }
    if (run.signal.aborted) this.#stop = blockerOf(run.signal.reason, "the run");
  }

  async #record(task: PlannedStep, work: () => Promise<void>): Promise<void> {
    const step = publicStep(task);
    const start = new Date().toISOString();
    let failure: Blocker | undefined;
    this.run.emit({ type: "step-start", step });
    try {
      await work();
    } catch (error) {
      failure = blockerOf(error, task.component ?? this.run.environment);
      if (!(error instanceof UnwindError)) failure = { ...failure, cause: this.run.redactor.redact(failure.cause) };
      this.#ledger(task.component).findings.push({ blockers: [failure] });
      throw error;
    } finally {
      this.#steps.set(task.id, { status: failure ? "failed" : "done", start, end: new Date().toISOString() });
      this.run.emit({ type: "step-end", step, failure });
    }
  }

  /** Only after the whole run has succeeded: a host's history is the proof that a rerun may need. */
  async removeStacks(): Promise<void> {
    if (this.report().result !== "succeeded") return;
    const { signal, force } = this.run;
    const removing = this.removable.map(async ({ id, component, stack }) => {
      try {
        await stack.breakLocks(await stack.locks(signal), force("locks", component), signal);
        await stack.remove(signal);
        this.#ledger(id).removed = true;
      } catch (error) {
        this.#ledger(undefined).findings.push({ blockers: [blockerOf(error, stack.fullName)] });
      }
    });
    await Promise.all(removing);
  }

  report(): Report {
    const { start, options } = this.run;
    const times = { start, end: new Date().toISOString(), dryRun: options.dryRun ?? false };
    return buildReport(this.planned.plan, { ...times, steps: this.#steps, progress: this.#ledgers, stop: this.#stop });
  }
}

/** A run that is stopped while it looks gets an empty plan that says so, and so still a report. */
export async function prepare(
  run: Run,
  operation: Plan["operation"],
  plan: (run: Run) => Promise<ExecutablePlan>,
): Promise<Execution> {
  const planning = run.options.remote
    ? import("../inspect/plan-remote.js").then(({ planRemote }) => planRemote(run, operation))
    : plan(run);
  const planned = await planning.catch((error: unknown): ExecutablePlan => {
    if (!run.signal.aborted) throw error;
    const remarks = mergeFindings([{ blockers: [blockerOf(run.signal.reason, "the run")] }]);
    const head = { version: 1, operation, environment: run.environment, backend: "" } as const;
    return { plan: { ...head, ...remarks, components: [], edges: [], steps: [] }, steps: [], stacks: [] };
  });
  return new Execution(run, planned);
}
