/** Stops workspaces, waits, and deletes them, many at a time. */
import pLimit from "p-limit";
import { truncateList } from "../core/text.js";
import { waitFor } from "../core/time/wait.js";
import { explain, type Job } from "./job.js";
import type { WorkspaceReport } from "./report.js";
import type { Workspace } from "./sources/source.js";

export const concurrencyOf = ({ site }: Job): number => site.concurrency ?? 32;

/** One that fails is recorded as a blocker, and doesn't hold the others back. */
export async function retireAll(job: Job, workspaces: readonly Workspace[]): Promise<void> {
  const { client, ledger, mode } = job;
  const awaited = new Map<string, string>();

  async function retire(workspace: Workspace): Promise<void> {
    const { id, name } = workspace;
    let stopped = false;
    const record = (outcome: WorkspaceReport["outcome"], reason?: string): void =>
      void ledger.workspaces.set(id, { id, name, outcome, stopped, reason });

    // Each look asks for the next step from the state that it finds, so one that is restarted is stopped again.
    async function look(): Promise<string | undefined> {
      let now = await workspace.refresh();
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
      job.waiting(what);
    }

    try {
      client.signal.throwIfAborted();
      await waitFor(look, { within: Infinity, signal: client.signal, onWaiting, maxPause: 500 });
      awaited.delete(id);
      record(mode === "delete" ? "deleted" : "planned");
    } catch (error) {
      const blocker = explain(error, `workspace ${name}`);
      const isCut = client.signal.aborted;
      record("failed", isCut && awaited.has(id) ? `waiting for ${awaited.get(id)}` : blocker.cause);
      if (!isCut) ledger.blockers.push(blocker);
    }
  }

  await pLimit(concurrencyOf(job)).map(workspaces, retire);
  if (client.signal.aborted && awaited.size > 0) job.waiting(truncateList([...awaited.values()]));
  client.signal.throwIfAborted();
}
