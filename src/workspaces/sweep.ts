/** Removes from a volume what belongs to no workspace. */
import { setImmediate as breathe } from "node:timers/promises";
import pLimit from "p-limit";
import { truncateList } from "../core/text.js";
import type { Job } from "./job.js";
import type { EntryReport } from "./report.js";
import { concurrencyOf } from "./retire.js";
import { listAll } from "./sources/source.js";
import { MOST_ENTRIES, volumeFailure, type Volume } from "./volumes/volume.js";

type Verdict = Pick<EntryReport, "outcome" | "reason">;

const skipped = (reason: string): Verdict => ({ outcome: "skipped", reason });

export async function sweep(job: Job, volume: Volume): Promise<void> {
  const { ledger, sources } = job;
  // The order is the guard. A workspace exists before its folder does, so the list that is read second has the
  // workspace of every folder in the first, however new; and only names from the first are ever removed.
  const entries = await volume.list();
  if (entries.length > MOST_ENTRIES) {
    throw volumeFailure(volume.name, `it has more than ${MOST_ENTRIES} entries`, "Check that it is the right volume.");
  }
  const existing = new Set<string>();
  for (const { id, name } of entries.length > 0 ? await listAll(sources) : []) {
    existing.add(id);
    if (ledger.workspaces.has(id)) continue;
    ledger.workspaces.set(id, { id, name, outcome: "kept", stopped: false, reason: "it was made during the cleaning" });
  }

  async function judge(name: string, isFolder: boolean): Promise<Verdict> {
    const wouldGo = ledger.workspaces.get(name)?.outcome === "planned";
    if (existing.has(name) && !wouldGo) return { outcome: "kept" };
    if (name.startsWith(".")) return skipped("it is hidden");
    if (name === "lost+found") return skipped("it is the file system's");
    await breathe(); // Thousands of names against long globs would hold other requests up.
    job.client.signal.throwIfAborted();
    if (job.keep(name)) return skipped("it matches keep");
    if (!isFolder && !job.deleteAll) return skipped("it is no folder");
    for (const source of wouldGo ? [] : sources) {
      if (await source.knows?.(name)) return { outcome: "kept", reason: "its workspace exists, in another list" };
    }
    return job.confirmed(job.namespace, name) ? { outcome: "planned" } : skipped("the confirmed plan lacks it");
  }

  const named = entries.map((entry) => ({ ...entry, name: Buffer.from(entry.key, "base64url").toString() }));
  named.sort((one, other) => (one.name < other.name ? -1 : 1));
  const limit = pLimit(concurrencyOf(job));
  const judged = await limit
    .map(named, async ({ key, name, isFolder }) => ({
      key,
      volume: volume.name,
      name,
      ...(await judge(name, isFolder)),
    }))
    .finally(() => limit.clearQueue());

  const doomed = job.mode === "delete" ? judged.filter(({ outcome }) => outcome === "planned") : [];
  try {
    for (const entry of doomed) entry.outcome = "failed";
    const keys = doomed.map(({ key }) => key);
    const failures = new Map(Object.entries(keys.length > 0 ? await volume.remove(keys) : {}));
    for (const entry of doomed) {
      if (failures.has(entry.key)) entry.reason = failures.get(entry.key);
      else entry.outcome = "removed";
    }
  } finally {
    for (const { volume, name, outcome, reason } of judged) ledger.entries.push({ volume, name, outcome, reason });
  }
  const left = doomed.filter(({ reason }) => reason).map(({ name, reason }) => `${JSON.stringify(name)} (${reason})`);
  if (left.length === 0) return;
  const next = "Run it as the user who owns the files: --run-as-user sets the pod's.";
  throw volumeFailure(volume.name, `it still holds ${truncateList(left)}`, next);
}
