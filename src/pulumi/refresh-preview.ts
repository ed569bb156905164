/** Asks the providers of some resources whether those still exist. The JSON holds their inputs, so none is ever logged. */
import { fullName } from "../core/state/stack-names.js";
import { digestOf } from "./destroy-preview.js";
import { errorsIn } from "./engine-events.js";
import { parseFailure } from "./failures.js";
import type { Workspace } from "./workspace.js";

/** Milliseconds that an interrupted preview gets to release its lock. */
const GRACE = 3000;

/**
 * Resolves to whether each target exists, by URN, or to Pulumi's reason for failing. It changes no state, but it takes
 * the stack's lock wherever a destroy's preview does: see `previewTakesLock`.
 */
export async function previewRefresh(
  workspace: Workspace,
  targets: readonly string[],
  signal: AbortSignal,
): Promise<{ exists: ReadonlyMap<string, boolean> } | { failure: string }> {
  const { cli } = workspace.backend;
  const base = await workspace.call({ signal, writes: true });
  const env = { ...base.env, PULUMI_SKIP_CHECKPOINTS: "true", PULUMI_ENABLE_STREAMING_JSON_PREVIEW: undefined };
  const exit = await workspace.withSettings((configFile) => {
    const args = [
      ...["refresh", "--preview-only", "--json", "--run-program=false", "--color", "never"],
      ...["--stack", workspace.stackFlag],
      ...(configFile ? ["--config-file", configFile] : []),
      ...targets.flatMap((urn) => ["--target", urn]),
    ];
    return cli.spawn(args, { ...base, env, grace: GRACE });
  });
  const { steps, diagnostics = [] } = digestOf(exit) ?? {};
  // A resource whose read failed is listed like one that exists.
  const errors = errorsIn(diagnostics);
  if (exit.code === 0 && steps && errors.length === 0) {
    return { exists: new Map(steps.map(({ urn, op }) => [urn, op !== "delete"])) };
  }
  const text = cli.options.redact(errors.join("\n") || exit.stderr);
  return { failure: parseFailure(fullName(workspace.name), text).blocker.cause };
}
