/** Runs Pulumi's operations through the Automation API, on a child process of our own. */
import { createRequire } from "node:module";
import type { EngineEvent, LocalWorkspaceOptions, PulumiCommand, Stack } from "@pulumi/pulumi/automation/index.js";
import type { SemVer } from "semver";
import { UnwindError } from "../core/errors.js";
import { isCounted, labelOf } from "../core/state/state.js";
import type { Call, Cli } from "./cli.js";
import { parseFailure } from "./failures.js";

export interface Progress {
  /** A resource has just been finished. */
  readonly finished?: string;
  readonly current: readonly string[];
}

export interface Operation extends Call {
  /** As `--stack` takes it. */
  readonly stack: string;
  readonly workspace?: LocalWorkspaceOptions;
  /** Those that the Automation API has no option for. */
  readonly flags?: readonly string[];
  readonly onProgress?: (progress: Progress) => void;
}

/** The Automation API takes a second to load, so only the steps that need it do. */
const loadAutomation = (): typeof import("@pulumi/pulumi/automation/index.js") =>
  createRequire(import.meta.url)("@pulumi/pulumi/automation/index.js") as ReturnType<typeof loadAutomation>;

/**
 * What the Automation API asks around each operation, and we don't need. Selecting would change the user's own
 * selection, and reading the history can fail after a success. Every release that we take has `--remote`.
 */
const SKIPPED: Readonly<Record<string, string>> = {
  "stack select": "",
  "stack --stack": "",
  "preview --help": "--remote",
  "stack history": "[]",
  "stack output": "{}",
};

export async function operate<T>(
  cli: Cli,
  version: SemVer,
  operation: Operation,
  perform: (stack: Stack, onEvent: (event: EngineEvent) => void) => Promise<T>,
): Promise<T> {
  const { LocalWorkspace, Stack } = loadAutomation();
  const { cwd, object, signal, flags = [] } = operation;
  const watch = new Watch(operation.onProgress);
  let output = "";

  const run = async (args: string[], _: string, env: Record<string, string>): Promise<object> => {
    const canned = SKIPPED[args.slice(0, 2).join(" ")];
    if (canned !== undefined) return { code: 0, stdout: canned, stderr: "" };
    const exit = await cli.spawn([...args, ...flags], { ...operation, env: { ...env, ...operation.env } });
    output = exit.stderr || exit.stdout.slice(-2000);
    if (exit.code !== 0) throw new Error(output);
    return exit;
  };
  const pulumiCommand = { command: "pulumi", version, run } as unknown as PulumiCommand;

  try {
    const workspace = await LocalWorkspace.create({ ...operation.workspace, workDir: cwd, pulumiCommand });
    return await perform(await Stack.select(operation.stack, workspace), watch.onEvent);
  } catch (error) {
    if (signal.aborted) throw watch.interrupted(signal.reason);
    if (error instanceof UnwindError || output === "") throw error;
    const text = watch.errors.length > 0 ? watch.errors.join("\n") : output;
    throw parseFailure(object, cli.options.redact(text), watch.failed);
  }
}

/** Follows the engine's events. */
class Watch {
  readonly errors: string[] = [];
  readonly failed: string[] = [];
  /** Started and not finished, by URN. What failed stays, since an interrupt makes all of it fail. */
  readonly #open = new Map<string, string>();

  constructor(readonly onProgress: Operation["onProgress"]) {}

  readonly onEvent = ({ resourcePreEvent, resOutputsEvent, resOpFailedEvent, diagnosticEvent }: EngineEvent): void => {
    if (resOpFailedEvent) this.failed.push(resOpFailedEvent.metadata.urn);
    if (
      diagnosticEvent?.severity.startsWith("error") &&
      !/^(update|destroy|refresh) failed/.test(diagnosticEvent.message)
    ) {
      const { urn, message } = diagnosticEvent;
      const [, , type = ""] = urn?.split("::") ?? [];
      this.errors.push(urn ? `${labelOf({ urn, type })}: ${message}` : message);
    }
    const step = (resourcePreEvent ?? resOutputsEvent)?.metadata;
    if (!step || !isCounted(step) || /^(read|discard|refresh)/.test(step.op)) return;
    if (resourcePreEvent) this.#open.set(step.urn, labelOf(step));
    else this.#open.delete(step.urn);
    this.onProgress?.({ finished: resOutputsEvent && step.urn, current: [...this.#open.values()] });
  };

  /** Adds what was under way to the reason for a stop. */
  interrupted(reason: unknown): unknown {
    if (!(reason instanceof UnwindError) || this.#open.size === 0) return reason;
    const names = [...this.#open.values()];
    const cause = `${reason.blocker.cause}; Pulumi was still at ${names.slice(0, 10).join(", ")}${names.length > 10 ? "…" : ""}`;
    return new UnwindError({ ...reason.blocker, cause });
  }
}
