/** Asks Pulumi what a destroy of one stack would do. Its JSON holds resources' inputs, so none of it is ever logged. */
import type { SemVer } from "semver";
import type { DestroyPreview, PreviewFailure } from "../core/plan/preview-bounds.js";
import { fullName } from "../core/state/stack-names.js";
import type { Exit } from "../system/process.js";
import { errorsIn, isError, warningsIn, warningsOnStderr, type Diagnostic } from "./engine-events.js";
import { parseFailure } from "./failures.js";
import { NO_REFRESH, operate, type OperationOptions } from "./operations.js";
import type { Workspace } from "./workspace.js";

export interface PreviewOptions extends Pick<OperationOptions, "signal" | "program" | "runProgram" | "targets"> {
  /** Only an inline program needs it, so no other preview waits for `pulumi version`. */
  readonly version: () => Promise<SemVer>;
}

interface Digest {
  readonly steps?: readonly { op: string; urn: string; oldState?: { retainOnDelete?: boolean } }[];
  readonly diagnostics?: readonly Diagnostic[];
}

/** Milliseconds that an interrupted preview gets to release its lock. */
const GRACE = 3000;

export const previewTakesLock = ({ backend }: Workspace, version: SemVer): boolean =>
  !backend.isCloud && version.compare("3.231.0") < 0;

/** Where the stack's own settings are all that stops Pulumi, the workspace is switched to placeholders. */
export async function previewDestroy(
  workspace: Workspace,
  options: PreviewOptions,
): Promise<DestroyPreview | PreviewFailure> {
  const exit = await spawnPreview(workspace, options);
  const result = readPreview(workspace, exit);
  // Pulumi prints JSON once its engine starts, and it reads the settings before that.
  const mayBeSettings =
    "blocker" in result && !digestOf(exit) && ["pulumi-failed", "secrets"].includes(result.blocker.code);
  if (!mayBeSettings || options.runProgram || workspace.project.dir === undefined) return result;

  const second = await workspace.usePlaceholders(options.signal).then(
    () => spawnPreview(workspace, options),
    () => void options.signal.throwIfAborted(),
  );
  if (!second) return result;
  const retried = readPreview(workspace, second);
  if ("blocker" in retried && retried.blocker.cause === result.blocker.cause) return result;
  const warning = `Pulumi runs on placeholder settings, as the stack's own can't serve a destroy: ${result.blocker.cause}`;
  return { ...retried, warnings: [warning, ...retried.warnings] };
}

async function spawnPreview(workspace: Workspace, options: PreviewOptions): Promise<Exit> {
  const { signal, version, program, targets = [] } = options;
  const { cli } = workspace.backend;
  const base = await workspace.call({ signal, writes: true });
  // Newer releases would otherwise serialise the whole state after each step of the preview.
  const env = { ...base.env, PULUMI_SKIP_CHECKPOINTS: "true", PULUMI_ENABLE_STREAMING_JSON_PREVIEW: undefined };
  const call = { ...base, env, grace: GRACE };
  const runProgram = options.runProgram === true && Boolean(workspace.project.dir ?? program);

  return workspace.withSettings(async (configFile) => {
    const flags = [
      ...["--json", NO_REFRESH, "--color", "never"],
      ...(runProgram ? ["--run-program"] : []),
      ...(configFile ? ["--config-file", configFile] : []),
      ...(targets.length > 0 ? ["--target-dependents", ...targets.flatMap((urn) => ["--target", urn])] : []),
    ];
    if (!runProgram || !program) {
      return cli.spawn(["destroy", "--preview-only", "--stack", workspace.stackFlag, ...flags], call);
    }
    // Only the Automation API can serve an inline program.
    let exit: Exit | undefined;
    const inline = {
      ...call,
      stack: workspace.stackFlag,
      version: await version(),
      program,
      flags,
      onExit: (it: Exit) => (exit = it),
    };
    await operate(cli, inline, (stack) => stack.previewDestroy()).catch((error: unknown) => {
      if (signal.aborted || !exit) throw error;
    });
    return exit as Exit;
  });
}

/** Pulumi may print other lines before the JSON. */
export function digestOf({ stdout }: Exit): Digest | undefined {
  try {
    return JSON.parse(/^\{[^]*^\}/m.exec(stdout)?.[0] ?? "") as Digest;
  } catch {
    return undefined;
  }
}

function readPreview(workspace: Workspace, exit: Exit): DestroyPreview | PreviewFailure {
  const { redact } = workspace.backend.cli.options;
  const digest = digestOf(exit);
  const { steps = [], diagnostics = [] } = digest ?? {};
  const warnings = [...warningsIn(diagnostics), ...warningsOnStderr(exit.stderr)].map(redact);
  if (exit.code === 0 && digest) {
    const removed = steps.filter(({ op }) => op !== "same");
    const retained = removed.filter(({ oldState }) => oldState?.retainOnDelete);
    return {
      warnings,
      removed: new Set(removed.map(({ urn }) => urn)),
      retained: new Set(retained.map(({ urn }) => urn)),
    };
  }
  const errors = diagnostics.filter(isError).map(({ urn = "", message }) => `${urn}\n${message}`);
  // A program that can't start says why on its own stderr, and the engine adds no error.
  const printed = diagnostics.filter(({ severity }) => severity === "info#err").map(({ message }) => message);
  const text = errorsIn(diagnostics).join("\n") || printed.join("\n") || exit.stderr;
  const { blocker } = parseFailure(fullName(workspace.name), redact(text));
  return { warnings, blocker, errors: errors.length > 0 ? errors : [exit.stderr] };
}
