/** Stops workspaces, waits, and deletes them, many at a time. */
import pLimit from "p-limit";
import { UnwindError } from "../core/errors.js";
import { truncateList } from "../core/text.js";
import { waitFor } from "../core/time/wait.js";
import { cleaningBlockerOf, type NamespaceContext } from "./context.js";
import { concurrencyOf } from "./options.js";
import type { WorkspaceReport } from "./report.js";
import type { Workspace } from "./sources/source.js";

/** A workspace that fails is recorded as a blocker, and doesn't hold the others back. */
export async function stopAndDeleteAll(context: NamespaceContext, workspaces: readonly Workspace[]): Promise<void> {
  const { client, draft, mode } = context;
  const awaited = new Map<string, string>();

  async function stopAndDelete(workspace: Workspace): Promise<void> {
    const { id, name } = workspace;
    let stopped = false;
    const record = (outcome: WorkspaceReport["outcome"], reason?: string): void =>
      void draft.workspaces.set(id, { id, name, outcome, stopped, reason });

    // Each poll acts on the state that it finds, so a workspace that someone restarts is stopped again.
    async function advance(): Promise<string | undefined> {
      let now = await workspace.refresh();
      if (now?.failure) throw new UnwindError(now.failure);
      if (now?.state === "running") {
        await now.stop();
        stopped = true;
      } else if (now?.state === "stopped" && mode === "delete") {
        await now.remove();
        now = await now.refresh();
      }
      const isStopping = now?.state === "running" || now?.state === "stopping";
      if (!now || (mode !== "delete" && !isStopping)) return undefined;
      return `workspace ${name} to ${isStopping ? "stop" : "go"} (${now.status})`;
    }
    function onWaiting(what: string): void {
      awaited.set(id, what);
      context.waiting(what);
    }

    try {
      client.signal.throwIfAborted();
      await waitFor(advance, { within: Infinity, signal: client.signal, onWaiting, maxPause: 500 });
      awaited.delete(id);
      record(mode === "delete" ? "deleted" : "planned");
    } catch (error) {
      const blocker = cleaningBlockerOf(error, `workspace ${name}`);
      const wasAborted = client.signal.aborted;
      record("failed", wasAborted && awaited.has(id) ? `waiting for ${awaited.get(id)}` : blocker.cause);
      if (!wasAborted) draft.blockers.push(blocker);
    }
  }

  await pLimit(concurrencyOf(context.settings)).map(workspaces, stopAndDelete);
  if (client.signal.aborted && awaited.size > 0) context.waiting(truncateList([...awaited.values()]));
  client.signal.throwIfAborted();
}
