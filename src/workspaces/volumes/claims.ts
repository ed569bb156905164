/** A user's claims, reached through pods. */
import { CLAIM, POD } from "../../kubernetes/objects/kinds.js";
import { list, read, type Manifest } from "../../kubernetes/objects/objects.js";
import type { NamespaceContext } from "../context.js";
import type { SweptClaim } from "./find-claims.js";
import type { Entry, Failures } from "./folder.js";
import { runPod, type Pod } from "./pods.js";
import { MAX_ENTRIES, volumeFailure, type WorkspaceVolume } from "./volume.js";

/** Names are passed as arguments. This many fit in one pod's spec, even if all have the greatest length. */
const NAMES_PER_POD = 2000;

/** An unbound claim holds nothing, and mounting it would create a disk. A terminating claim can't be mounted. */
export async function isUsable(
  { client, namespace }: Pick<NamespaceContext, "client" | "namespace">,
  name: string,
): Promise<boolean> {
  const claim = await read<Manifest & { spec: { volumeName?: string } }>(client, { kind: CLAIM, namespace, name });
  return Boolean(claim?.spec.volumeName) && !claim?.metadata.deletionTimestamp;
}

export function claimVolume(context: NamespaceContext, { name: claim, spares }: SweptClaim): WorkspaceVolume {
  async function run<T>(verb: "list" | "remove", args: readonly string[]): Promise<T | undefined> {
    // Most disks attach to one node at a time.
    const query = { namespace: context.namespace, fieldSelector: "status.phase=Running", whole: true };
    const [node] = await list(context.client, POD, query, ({ spec }: Pod) =>
      spec.volumes?.some((it) => it.persistentVolumeClaim?.claimName === claim) ? spec.nodeName : undefined,
    );
    return runPod<T>(context, { claim, verb, args, node }, () => isUsable(context, claim));
  }
  return {
    name: claim,
    spares,
    list: async () => (await run<Entry[]>("list", [String(MAX_ENTRIES + 1)])) ?? [],
    async remove(keys) {
      const failures: Failures = {};
      for (let from = 0; from < keys.length; from += NAMES_PER_POD) {
        const left = await run<Failures>("remove", keys.slice(from, from + NAMES_PER_POD));
        if (!left) throw volumeFailure(claim, "it was deleted during the sweep", "Run it again.");
        Object.assign(failures, left);
      }
      return failures;
    },
  };
}
