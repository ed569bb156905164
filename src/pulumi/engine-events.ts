/** Follows the events of one Pulumi operation: its progress, its changes, and what Pulumi and the providers say. */
import { UnwindError } from "../core/errors.js";
import type { Change } from "../core/plan/changes.js";
import { isCounted, labelOf } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { EngineEvent } from "./automation.js";

export interface Progress {
  /** The URN of a resource that has just been finished. */
  readonly finished?: string;
  readonly current: readonly string[];
}

export interface EngineListener {
  readonly onProgress?: (progress: Progress) => void;
  /** A resource has been changed or, in a preview, would be. */
  readonly onChange?: (change: Change) => void;
  /** Not yet redacted. */
  readonly onWarning?: (warning: string) => void;
}

export interface Diagnostic {
  readonly urn?: string;
  readonly severity: string;
  readonly message: string;
  /** A status line, such as "not ready yet". Pulumi itself keeps it only until the next one. */
  readonly ephemeral?: boolean;
}

/** The line with which Pulumi ends any failed operation. */
const CLOSING_LINE = /^(error: )?(update|destroy|refresh|preview) failed\s*$/i;
/** Said of every plug-in that is on PATH, each time that it starts. */
const PLUGIN_ON_PATH = /^using \S+ from \$PATH at /;

const CHANGES: Readonly<Record<string, Change["kind"]>> = {
  create: "create",
  import: "create",
  update: "update",
  replace: "replace",
  delete: "delete",
};

function describe({ urn, message }: Diagnostic): string {
  const text = message.trim().replace(/^(error|warning): /, "");
  const type = urn?.split("::")[2] ?? "";
  return urn && isCounted({ urn, type }) ? `${labelOf({ urn, type })}: ${text}` : text;
}

export const isError = ({ severity, message }: Diagnostic): boolean =>
  severity.startsWith("error") && !CLOSING_LINE.test(message);

export const errorsIn = (diagnostics: readonly Diagnostic[]): string[] => diagnostics.filter(isError).map(describe);

export const warningsIn = (diagnostics: readonly Diagnostic[]): string[] =>
  diagnostics
    .filter(({ severity, ephemeral }) => severity === "warning" && !ephemeral)
    .map(describe)
    .filter((warning) => !PLUGIN_ON_PATH.test(warning));

/** The warnings that the command line itself prints, outside the engine's events. */
export const warningsOnStderr = (stderr: string): string[] =>
  warningsIn([...stderr.matchAll(/^warning: .*/gm)].map(([message]) => ({ severity: "warning", message })));

export class EngineEvents {
  readonly errors: Diagnostic[] = [];
  /** URNs of the resources whose operation failed. */
  readonly failed: string[] = [];
  /** Labels of what is started and not finished, by URN. What failed stays, since an interrupt makes all of it fail. */
  readonly #open = new Map<string, string>();

  constructor(private readonly listener: EngineListener) {}

  readonly onEvent = ({ resourcePreEvent, resOutputsEvent, resOpFailedEvent, diagnosticEvent }: EngineEvent): void => {
    const { onProgress, onChange, onWarning } = this.listener;
    if (resOpFailedEvent) this.failed.push(resOpFailedEvent.metadata.urn);
    if (diagnosticEvent && isError(diagnosticEvent)) this.errors.push(diagnosticEvent);
    if (diagnosticEvent) warningsIn([diagnosticEvent]).forEach((warning) => onWarning?.(warning));

    const step = (resourcePreEvent ?? resOutputsEvent)?.metadata;
    if (!step || !isCounted(step) || /^(read|discard|refresh)/.test(step.op)) return;
    if (resourcePreEvent) this.#open.set(step.urn, labelOf(step));
    else this.#open.delete(step.urn);
    // A component has nothing to wait for, and reports its outputs only if its author remembered to.
    const isDone = resourcePreEvent ? resourcePreEvent.planning || !(step.new ?? step.old)?.custom : true;
    const kind = CHANGES[step.op];
    if (kind && isDone) onChange?.({ kind, urn: step.urn, label: labelOf(step) });
    onProgress?.({ finished: resOutputsEvent && step.urn, current: [...this.#open.values()] });
  };

  /** Adds what was under way to the reason for a stop. */
  interrupted(reason: unknown): unknown {
    if (!(reason instanceof UnwindError) || this.#open.size === 0) return reason;
    const cause = `${reason.blocker.cause}; Pulumi was still at ${truncateList([...this.#open.values()], 10)}`;
    return new UnwindError({ ...reason.blocker, cause });
  }
}
