/** Notices a step that has shown nothing for a while, so that its last lines can be shown instead. */
import type { EventBody } from "../core/report/events.js";

const FIRST_NOTICE_MS = 30_000;

export class SilenceWatch {
  /** By component id. */
  readonly #timers = new Map<string | undefined, NodeJS.Timeout>();

  /** `onSilent` is called again after twice as long each time, until the step shows something. */
  constructor(
    private readonly onSilent: (component: string | undefined, silentMs: number) => void,
    private readonly firstMs = FIRST_NOTICE_MS,
  ) {}

  record(event: EventBody): void {
    if (event.type === "step-start") this.#restart(event.step.component);
    else if (event.type === "step-end") {
      clearTimeout(this.#timers.get(event.step.component));
      this.#timers.delete(event.step.component);
    } else if (event.type === "progress" || event.type === "waiting" || event.type === "output") {
      if (this.#timers.has(event.component)) this.#restart(event.component);
    }
  }

  #restart(component: string | undefined, soFar = 0): void {
    clearTimeout(this.#timers.get(component));
    const total = soFar * 2 || this.firstMs;
    const notice = (): void => {
      this.#restart(component, total);
      this.onSilent(component, total);
    };
    this.#timers.set(component, setTimeout(notice, total - soFar).unref());
  }
}
