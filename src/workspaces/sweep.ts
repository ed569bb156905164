/** Removes from a volume what belongs to no workspace. */
import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { truncateList } from "../core/text.js";
import type { NamespaceContext } from "./context.js";
import { concurrencyOf } from "./options.js";
import type { EntryReport } from "./report.js";
import { listAll } from "./sources/source.js";
import { MAX_ENTRIES, nameOf, volumeFailure, type WorkspaceVolume } from "./volumes/volume.js";

type EntryDecision = Pick<EntryReport, "outcome" | "reason">;

const skipped = (reason: string): EntryDecision => ({ outcome: "skipped", reason });

export async function sweep(context: NamespaceContext, volume: WorkspaceVolume): Promise<void> {
  const { draft, sources } = context;
  // List the folders first and the workspaces second. A workspace exists before its folder does, so even a folder
  // that was made a moment ago has its workspace in the second list. Only folders of the first list are removed.
  const entries = await volume.list();
  if (entries.length > MAX_ENTRIES) {
    throw volumeFailure(volume.name, `it has more than ${MAX_ENTRIES} entries`, "Check that it is the right volume.");
  }
  const existing = new Set<string>();
  for (const { id, name } of entries.length > 0 ? await listAll(sources) : []) {
    existing.add(id);
    if (draft.workspaces.has(id)) continue;
    draft.workspaces.set(id, { id, name, outcome: "kept", stopped: false, reason: "it was made during the cleaning" });
  }

  const doubts = new Set<string>();
  async function decide(name: string, isFolder: boolean): Promise<EntryDecision> {
    const wouldGo = draft.workspaces.get(name)?.outcome === "planned";
    if (existing.has(name) && !wouldGo) return { outcome: "kept" };
    if (name.startsWith(".")) return skipped("it is hidden");
    if (name === "lost+found") return skipped("it is the file system's");
    await setImmediate(); // Thousands of names against long globs would hold other requests up.
    context.client.signal.throwIfAborted();
    if (context.keep(name)) return skipped("it matches keep");
    if (!isFolder && !context.deleteAll) return skipped("it is no folder");
    const doubt = draft.workspaces.has(name) ? undefined : volume.spares?.(name);
    if (doubt) {
      doubts.add(doubt);
      return skipped(doubt);
    }
    for (const source of wouldGo ? [] : sources) {
      if (await source.hasWorkspace?.(name))
        return { outcome: "kept", reason: "its workspace exists, in another list" };
    }
    return context.confirmed(context.namespace, name) ? { outcome: "planned" } : skipped("the confirmed plan lacks it");
  }

  const named = entries.map((entry) => ({ ...entry, name: nameOf(entry) }));
  named.sort((one, other) => (one.name < other.name ? -1 : 1));
  const limit = pLimit(concurrencyOf(context.settings));
  const decided = await limit
    .map(named, async ({ key, name, isFolder }) => ({
      key,
      volume: volume.name,
      name,
      ...(await decide(name, isFolder)),
    }))
    .finally(() => limit.clearQueue());

  for (const doubt of doubts) draft.warnings.push(`${volume.name} isn't swept whole. An entry stays because ${doubt}`);

  const toRemove = context.mode === "delete" ? decided.filter(({ outcome }) => outcome === "planned") : [];
  try {
    for (const entry of toRemove) entry.outcome = "failed";
    const keys = toRemove.map(({ key }) => key);
    const failures = new Map(Object.entries(keys.length > 0 ? await volume.remove(keys) : {}));
    for (const entry of toRemove) {
      if (failures.has(entry.key)) entry.reason = failures.get(entry.key);
      else entry.outcome = "removed";
    }
  } finally {
    for (const { volume, name, outcome, reason } of decided) draft.entries.push({ volume, name, outcome, reason });
  }
  const left = toRemove.filter(({ reason }) => reason).map(({ name, reason }) => `${JSON.stringify(name)} (${reason})`);
  if (left.length === 0) return;
  const next = "Run it as the user who owns the files: --run-as-user sets the pod's.";
  throw volumeFailure(volume.name, `it still holds ${truncateList(left)}`, next);
}
