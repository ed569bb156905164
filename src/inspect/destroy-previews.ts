/** Runs Pulumi's preview of each stack's destroy, beside the probes. */
import pLimit, { type LimitFunction } from "p-limit";
import type { SemVer } from "semver";
import { blockerOf, UnwindError } from "../core/errors.js";
import type { DestroyPreview, PreviewFailure } from "../core/plan/preview-bounds.js";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import { previewDestroy, previewTakesLock } from "../pulumi/destroy-preview.js";
import { supplyProviderSettings } from "../pulumi/provider-settings.js";
import type { With } from "./context.js";
import type { OpenedStack } from "./inspect-stacks.js";

/** `skipped` says why Pulumi wasn't asked, or wasn't waited for. */
export type PreviewResult = DestroyPreview | PreviewFailure | { readonly skipped: string };

/** Long enough for Pulumi to download the plug-ins. */
const PREVIEW_MS = 600_000;
/** A provider may try a silent endpoint for minutes, while a state that Pulumi can't load shows within seconds. */
const SILENT_ENDPOINT_MS = 15_000;
const CLEANUP_MS = 15_000;

/** A preview that had to be killed may have left its lock. */
export async function releaseAbandonedLocks(handle: OpenedStack["handle"]): Promise<void> {
  const cleanup = AbortSignal.timeout(CLEANUP_MS);
  await handle
    .locks(cleanup)
    .then((locks) => handle.breakLocks(locks, false, cleanup))
    .catch(() => {});
}

/** Previews the whole stack, or only these URNs and their dependents. Throws only the signal's reason. */
export async function previewStack(
  { pulumi, options }: With<"pulumi" | "options">,
  { handle, config, sealed }: OpenedStack,
  signal: AbortSignal,
  targets?: readonly string[],
): Promise<DestroyPreview | PreviewFailure> {
  const limit = deadline([signal], { of: handle.fullName, setting: "", total: PREVIEW_MS });
  try {
    const version = (): Promise<SemVer> => pulumi.version(signal);
    const { runProgram } = options;
    if (runProgram && sealed) await supplyProviderSettings(handle.workspace, sealed, limit.signal);
    return await previewDestroy(handle.workspace, {
      signal: limit.signal,
      version,
      program: config.program,
      runProgram,
      targets,
    });
  } catch (error) {
    await releaseAbandonedLocks(handle);
    signal.throwIfAborted();
    const cause = `it didn't end within ${formatDuration(PREVIEW_MS)}`;
    const silent = new UnwindError({
      code: "pulumi-failed",
      object: handle.fullName,
      cause,
      next: "Find what its providers wait for.",
    });
    return { blocker: blockerOf(limit.signal.aborted ? silent : error, handle.fullName), errors: [""], warnings: [] };
  } finally {
    limit.clear();
  }
}

export class DestroyPreviews {
  readonly #running = new Map<string, { result: Promise<PreviewResult>; stop: AbortController }>();
  readonly #limit: LimitFunction;

  /** Before 3.231 a preview takes the stack's lock. Without `mayLock`, such a preview is skipped. */
  constructor(
    private readonly context: With<"pulumi" | "options" | "limits" | "signal">,
    readonly mayLock: boolean,
  ) {
    this.#limit = pLimit(context.limits.concurrency);
  }

  start(stack: OpenedStack): void {
    if (this.#running.has(stack.id)) return;
    const stop = new AbortController();
    const result = this.#limit(() => this.#run(stack, stop.signal));
    result.catch(() => {}); // whoever asks for the result hears of it
    this.#running.set(stack.id, { result, stop });
  }

  hasStarted(stack: OpenedStack): boolean {
    return this.#running.has(stack.id);
  }

  async #run(stack: OpenedStack, stop: AbortSignal): Promise<PreviewResult> {
    const { pulumi, signal } = this.context;
    const version = this.mayLock ? undefined : await pulumi.version(signal);
    if (version && previewTakesLock(stack.handle.workspace, version)) {
      return {
        skipped: `it would take the stack's lock with Pulumi ${version.version}, so only a real destroy runs it`,
      };
    }
    const either = deadline([signal, stop]);
    return previewStack(this.context, stack, either.signal)
      .catch(() => (signal.throwIfAborted(), { skipped: "it waits for an endpoint that doesn't answer" }))
      .finally(either.clear);
  }

  async resultOf(stack: OpenedStack, hasSilentEndpoint: boolean): Promise<PreviewResult> {
    this.start(stack);
    const running = this.#running.get(stack.id);
    const timer = hasSilentEndpoint ? setTimeout(() => running?.stop.abort(), SILENT_ENDPOINT_MS) : undefined;
    return (running?.result as Promise<PreviewResult>).finally(() => clearTimeout(timer));
  }

  /** Ends the previews that nobody has waited for. */
  async close(): Promise<void> {
    const running = [...this.#running.values()];
    running.forEach(({ stop }) => stop.abort());
    await Promise.allSettled(running.map(({ result }) => result));
  }
}
