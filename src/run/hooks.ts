import { once } from "node:events";
import type { Hook, HookName } from "../core/config.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { runProcess } from "../system/process.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import type { Run } from "./run.js";

/** Names reach a command as variables, never spliced into its text. */
export async function runHook(
  run: Run,
  { name, hook }: { name: HookName; hook: Hook },
  member: OpenedStack | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { environment, redactor } = run;
  const [component, stack] = [member?.component, member?.stack.fullName];
  const fail = (cause: string): never => {
    signal.throwIfAborted();
    const next =
      name === "afterDestroy"
        ? "Mend it and run it by hand: a rerun finds nothing to destroy here, and runs no hook."
        : "Mend it, and run the command again.";
    const object = `${name} hook of ${member?.id ?? environment}`;
    throw new UnwindError({ code: "hook-failed", object, cause: redactor.redact(cause), next });
  };

  if (typeof hook === "function") {
    const over = new AbortController();
    const stopped = once(signal, "abort", { signal: over.signal }).then(() => signal.throwIfAborted());
    const called = (async () => await hook({ environment, component, stack, signal }))();
    await Promise.race([called, stopped])
      .catch((error) => fail(messageOf(error)))
      .finally(() => over.abort());
    return;
  }

  let last = "";
  const { code } = await runProcess("/bin/sh", ["-c", hook], {
    ...{ cwd: run.baseDir, guard: "self", signal, grace: run.limits.grace, kill: run.options.killSignal },
    env: { ...run.env, UNWIND_ENVIRONMENT: environment, UNWIND_COMPONENT: component, UNWIND_STACK: stack },
    onLine(line) {
      last = line.trim() || last;
      run.emit({ type: "output", component: member?.id, line: redactor.redact(line) });
    },
  });
  if (code !== 0) fail(`it ended with ${code === null ? "a signal" : `exit code ${code}`}${last && `: ${last}`}`);
}
