/** Decides which of the resources that Kubernetes controllers created are one cluster's leftovers. Makes no AWS call. */
import type { CloudVolume, RemainingResource } from "../../../core/provider/provider.js";
import { describeResource, type TaggedResource } from "./inventory.js";
import type { ClusterIdentity } from "./clusters.js";

export interface Leftovers {
  /** The tags prove that the cluster owns them, and they were meant to be deleted with it. */
  readonly deletable: readonly TaggedResource[];
  /** Leaks that are only reported: their owner isn't proven, or something would create them again. */
  readonly undeletable: readonly RemainingResource[];
  /** Volumes that were, or may have been, meant to stay. */
  readonly retained: readonly RemainingResource[];
}

/** `managed` holds the ids in every state seen: what Pulumi made is never a leftover, whatever its tags. */
export function classifyLeftovers(
  resources: readonly TaggedResource[],
  { name, vpc }: ClusterIdentity,
  managed: ReadonlySet<string>,
  volumes: ReadonlyMap<string, CloudVolume>,
): Leftovers {
  const leftovers = {
    deletable: [] as TaggedResource[],
    undeletable: [] as RemainingResource[],
    retained: [] as RemainingResource[],
  };
  for (const item of resources) {
    if (managed.has(item.id) || (vpc && item.vpc && item.vpc !== vpc)) continue;
    const object = describeResource(item);
    const volume = item.kind === "volume" ? volumes.get(item.id) : undefined;
    if (item.ownership.owner !== name) {
      if (item.ownership.clusters.length === 0 && volume?.retained === false && item.state === "idle") {
        leftovers.undeletable.push({
          object,
          reason: "its PV had the policy Delete, but no tag says which cluster owns it",
        });
      }
    } else if (item.kind === "volume" && volume?.retained !== false) {
      const why = volume ? "its PV had the policy Retain" : "its PV wasn't seen, so it may have been retained";
      leftovers.retained.push({ object, reason: `made by cluster ${name}; ${why}` });
    } else if (item.recreatedBy && item.state !== "leaving") {
      leftovers.undeletable.push({
        object,
        reason: `a node of cluster ${name} that ${item.recreatedBy} would replace`,
      });
    } else leftovers.deletable.push(item);
  }
  return leftovers;
}
