import type { Blocker } from "../errors.js";
import type { Plan, Step } from "../plan/plan.js";

/** What happens in a run. Events are the library's only output; later releases may add types. */
export type EventBody =
  /** The backend is known, and inspection begins. */
  | { readonly type: "start"; readonly operation: string; readonly backend: string }
  | { readonly type: "plan"; readonly plan: Plan }
  | { readonly type: "step-start"; readonly step: Step }
  | { readonly type: "step-end"; readonly step: Step; readonly failure?: Blocker }
  /** `current` names the resources that Pulumi is working on. A deploy knows no total. */
  | {
      readonly type: "progress";
      readonly component: string;
      readonly done: number;
      readonly total?: number;
      readonly current: readonly string[];
    }
  /** What is being waited for, or tried again, and why. */
  | { readonly type: "waiting"; readonly component?: string; readonly message: string }
  /** A warning of Pulumi's or a provider's, as it is given. The report has it too. */
  | { readonly type: "warning"; readonly component?: string; readonly message: string }
  /** A line that Pulumi or a tunnel printed. It is given only with the option `verbose`. */
  | { readonly type: "log"; readonly component?: string; readonly line: string }
  /** A step has shown nothing for `silentMs`. `lines` are the last that it printed. */
  | {
      readonly type: "quiet";
      readonly component?: string;
      readonly silentMs: number;
      readonly lines: readonly string[];
    }
  /** A line that a hook printed. */
  | { readonly type: "output"; readonly component?: string; readonly line: string };

export type UnwindEvent = EventBody & {
  readonly environment: string;
  /** ISO 8601. */
  readonly time: string;
};

export function emit(listener: ((event: UnwindEvent) => void) | undefined, environment: string, what: EventBody): void {
  try {
    listener?.({ ...what, environment, time: new Date().toISOString() });
  } catch {
    // A listener's mistake must not end a teardown halfway.
  }
}
