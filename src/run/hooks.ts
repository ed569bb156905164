import { dirname } from "node:path";
import type { Hook, HookContext, HookName } from "../core/config.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { orAborted } from "../core/time/wait.js";
import { runProcess } from "../system/process.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import type { With } from "../inspect/context.js";

export type HookRunContext = With<
  "environment" | "baseDir" | "variablesOf" | "limits" | "options" | "redactor" | "emit"
>;

/** `owner` is absent for an environment's hook. A command gets names as variables, so they are never read as shell code. */
export async function runHook(
  context: HookRunContext,
  { name, hook }: { name: HookName; hook: Hook },
  owner: OpenedStack | undefined,
  signal: AbortSignal,
  ending: Pick<HookContext, "outcome" | "reportPath"> = {},
): Promise<void> {
  const { environment, redactor } = context;
  const [component, stack] = [owner?.component, owner?.handle.fullName];
  const fail = (cause: string): never => {
    signal.throwIfAborted();
    const next =
      name === "afterDestroy"
        ? "Fix it and run it by hand: a rerun finds nothing to destroy here, and runs no hook."
        : `Fix it, and ${ending.outcome ? "run it by hand if it is still needed" : "run the command again"}.`;
    const object = `${name} hook of ${owner?.id ?? environment}`;
    throw new UnwindError({ code: "hook-failed", object, cause: redactor.redact(cause), next });
  };

  if (typeof hook === "function") {
    const called = (async () => await hook({ environment, component, stack, signal, ...ending }))();
    await orAborted(called, signal).catch((error) => fail(messageOf(error)));
    return;
  }

  let last = "";
  const { code } = await runProcess("/bin/sh", ["-c", hook], {
    cwd: context.baseDir,
    guard: "self",
    signal,
    grace: context.limits.grace,
    kill: context.options.killSignal,
    env: {
      ...context.variablesOf(component),
      UNWIND_ENVIRONMENT: environment,
      UNWIND_COMPONENT: component,
      UNWIND_STACK: stack,
      UNWIND_OUTCOME: ending.outcome,
      UNWIND_REPORT: ending.reportPath,
      UNWIND_LOG_DIR: ending.reportPath && dirname(ending.reportPath),
    },
    onLine(line) {
      last = line.trim() || last;
      context.emit({ type: "output", component: owner?.id, line: redactor.redact(line) });
    },
  });
  if (code !== 0) fail(`it ended with ${code === null ? "a signal" : `exit code ${code}`}${last && `: ${last}`}`);
}
