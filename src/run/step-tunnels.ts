/** Gives each step of a plan the tunnels that it needs, and closes a component's own once its last step has ended. */
import { UnwindError } from "../core/errors.js";
import type { PlannedStep } from "../core/plan/plan.js";
import type { With } from "../inspect/context.js";
import type { ExecutablePlan } from "../inspect/executable-plan.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import type { ClosedTunnel } from "../inspect/tunnels.js";
import { CLEANUP_MS } from "./pulumi-steps.js";

export class StepTunnels {
  /** By component: how many of its steps have yet to succeed. */
  readonly #remaining = new Map<string, number>();

  constructor(
    private readonly context: With<"tunnels" | "force" | "emit">,
    private readonly planned: ExecutablePlan,
  ) {
    const names = new Map(planned.stacks.map(({ id, component }) => [id, component]));
    for (const name of planned.steps.flatMap(({ component = "" }) => names.get(component) ?? []))
      this.#remaining.set(name, (this.#remaining.get(name) ?? 0) + 1);
  }

  /** In a fleet the tunnels have been closed since preflight. All must be open again before the first step. */
  async openForDestroy(signal: AbortSignal): Promise<void> {
    if (this.planned.plan.operation !== "destroy") return;
    for (const component of this.#remaining.keys()) {
      const [closed] = await this.context.tunnels.open(component, signal);
      if (closed) throw new UnwindError({ ...closed.blocker, next: "Run the command again.", force: undefined });
    }
  }

  async around(stack: OpenedStack, step: PlannedStep, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const { tunnels } = this.context;
    const { component } = stack;
    if (step.kind === "hook" || step.kind === "unlock") await work();
    else {
      const closed = await tunnels.open(component, signal);
      if (step.kind === "deploy") this.#checkDeploy(stack, closed);
      await tunnels.repeatAfterDrops(component, signal, work);
    }
    const remaining = (this.#remaining.get(component) ?? 0) - 1;
    this.#remaining.set(component, remaining);
    if (remaining === 0) await tunnels.release(component);
  }

  /** An environment's tunnel may lead through what this very deploy makes, so only a component's own must be open. */
  #checkDeploy({ id, component }: OpenedStack, closed: readonly ClosedTunnel[]): void {
    for (const { owner, blocker } of closed) {
      if (owner !== undefined && !this.context.force("unreachable", component)) {
        const next = `Try its \`run\` by hand. If this deploy makes its far end, add --force unreachable=${component}.`;
        throw new UnwindError({ ...blocker, next });
      }
      this.context.emit({
        type: "waiting",
        component: id,
        message: `${blocker.object} isn't open yet; deploying meanwhile`,
      });
    }
  }

  /** After an unfinished run, a destroyed stack may still have paused objects to resume in a cluster that now stays. */
  async reopenForRestore(): Promise<void> {
    const { stacks, destroyFacts } = this.planned;
    const reopening = stacks
      .filter(
        ({ id, component }) =>
          this.#remaining.get(component) === 0 && destroyFacts?.get(id)?.handlers?.some((it) => it.restore),
      )
      .map(({ component }) => this.context.tunnels.open(component, AbortSignal.timeout(CLEANUP_MS)));
    await Promise.allSettled(reopening);
  }
}
