/** Decides, without asking AWS anything more, which of the things that controllers made are a cluster's leftovers. */
import type { CloudVolume, RemainingResource } from "../../../core/provider/provider.js";
import { labelOfMade, type Made } from "./inventory.js";
import type { Subject } from "./subjects.js";

export interface Sorted {
  /** Provably the cluster's, and meant to go with it. */
  readonly ours: readonly Made[];
  /** Should have gone, but may not be deleted by us. */
  readonly named: readonly RemainingResource[];
  /** Volumes that were, or may have been, meant to stay. */
  readonly retained: readonly RemainingResource[];
}

/** `managed` holds the ids in every state seen: what Pulumi made is never a leftover, whatever its tags. */
export function sortOut(
  made: readonly Made[],
  { name, vpc }: Subject,
  managed: ReadonlySet<string>,
  volumes: ReadonlyMap<string, CloudVolume>,
): Sorted {
  const sorted = { ours: [] as Made[], named: [] as RemainingResource[], retained: [] as RemainingResource[] };
  for (const item of made) {
    if (managed.has(item.id) || (vpc && item.vpc && item.vpc !== vpc)) continue;
    const object = labelOfMade(item);
    const volume = item.kind === "volume" ? volumes.get(item.id) : undefined;
    if (item.claim.owner !== name) {
      if (item.claim.clusters.length === 0 && volume?.retained === false && item.state === "idle") {
        sorted.named.push({ object, reason: "its PV had the policy Delete, but no tag says which cluster owns it" });
      }
    } else if (item.kind === "volume" && volume?.retained !== false) {
      const why = volume ? "its PV had the policy Retain" : "its PV wasn't seen, so it may have been retained";
      sorted.retained.push({ object, reason: `made by cluster ${name}; ${why}` });
    } else if (item.keeper && item.state !== "leaving") {
      sorted.named.push({ object, reason: `a node of cluster ${name} that ${item.keeper} would replace` });
    } else sorted.ours.push(item);
  }
  return sorted;
}
