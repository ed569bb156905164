/** Pulumi's operations on one stack: up, preview, refresh and destroy. */
import type { SemVer } from "semver";
import { UnwindError } from "../core/errors.js";
import type { Exit } from "../system/process.js";
import { selectStack, type EngineEvent, type PulumiFn, type Stack, type StackRequest } from "./automation.js";
import type { Call, Cli } from "./cli.js";
import { EngineEvents, errorsIn, warningsOnStderr, type EngineListener } from "./engine-events.js";
import { parseFailure } from "./failures.js";
import type { Workspace } from "./workspace.js";

export interface OperationOptions extends EngineListener, Pick<Call, "onLine"> {
  readonly signal: AbortSignal;
  readonly version: SemVer;
  readonly program?: PulumiFn;
  readonly parallel?: number;
  readonly refresh?: boolean;
  readonly runProgram?: boolean;
  readonly message?: string;
  /** These URNs alone; in a destroy, with their dependents. */
  readonly targets?: readonly string[];
}

export interface AutomationCall extends Call, EngineListener, Pick<StackRequest, "stack" | "version" | "program"> {
  /** Flags that the Automation API has no option for. */
  readonly flags?: readonly string[];
  /** Hears how Pulumi ended, whether it failed or not. */
  readonly onExit?: (exit: Exit) => void;
}

/** Runs one call of the Automation API. Throws a `PulumiFailure` in Pulumi's own words, or the signal's reason. */
export async function operate<T>(
  cli: Cli,
  call: AutomationCall,
  perform: (stack: Stack, onEvent: (event: EngineEvent) => void) => Promise<T>,
): Promise<T> {
  const events = new EngineEvents(call);
  let exit: Exit | undefined;
  const spawn: StackRequest["spawn"] = async (args, env) => {
    exit = await cli.spawn([...args, ...(call.flags ?? [])], { ...call, env: { ...call.env, ...env } });
    warningsOnStderr(exit.stderr).forEach((warning) => call.onWarning?.(warning));
    call.onExit?.(exit);
    return exit;
  };
  try {
    return await perform(await selectStack({ ...call, spawn }), events.onEvent);
  } catch (error) {
    if (call.signal.aborted) throw events.interrupted(call.signal.reason);
    if (error instanceof UnwindError || exit === undefined) throw error;
    const text = errorsIn(events.errors).join("\n") || exit.stderr || exit.stdout.slice(-2000);
    const errors = events.errors.map(({ urn = "", message }) => `${urn}\n${message}`);
    throw parseFailure(call.object, cli.options.redact(text), events.failed, errors);
  }
}

/** A project's `options.refresh` must not switch on what the user left off. */
export const NO_REFRESH = "--refresh=false";

export async function runOperation(
  workspace: Workspace,
  verb: "up" | "preview" | "refresh" | "destroy",
  options: OperationOptions,
): Promise<void> {
  const { signal, parallel, message, refresh, targets } = options;
  if (targets?.length === 0) return; // Pulumi would read no targets as all
  const deploys = verb === "up" || verb === "preview";
  const runProgram = (deploys || options.runProgram === true) && Boolean(workspace.project.dir ?? options.program);
  const call: AutomationCall = {
    ...options,
    ...(await workspace.call({ signal, writes: true })),
    stack: workspace.stackFlag,
    program: runProgram ? options.program : undefined,
    flags: verb === "refresh" || refresh ? [] : [NO_REFRESH],
  };
  await workspace.withSettings((configFile) =>
    operate<unknown>(workspace.backend.cli, call, (stack, onEvent) =>
      stack[verb]({
        parallel,
        message,
        refresh,
        configFile,
        onEvent,
        color: "never",
        suppressOutputs: true,
        suppressProgress: true,
        ...(!deploys && runProgram && { runProgram }),
        ...(targets && { target: [...targets], targetDependents: verb === "destroy" }),
      }),
    ),
  );
  if (verb === "destroy" && !targets) workspace.isDestroyed = true;
}

/** The destroy of a stack in which no provider has anything to delete. It has no events to follow. */
export async function clearStack(
  workspace: Workspace,
  message: string,
  options: Pick<Call, "signal" | "onLine">,
): Promise<void> {
  const args = ["destroy", "--yes", "--skip-preview", NO_REFRESH, "--message", message];
  await workspace.withSettings((file) =>
    workspace.run([...args, ...(file ? ["--config-file", file] : [])], { ...options, writes: true }),
  );
  workspace.isDestroyed = true;
}
