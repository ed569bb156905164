/** A user's claims, reached through pods. */
import { CLAIM, POD } from "../../kubernetes/objects/kinds.js";
import { list, read, type Manifest } from "../../kubernetes/objects/objects.js";
import type { Job } from "../job.js";
import { CHE_CLAIM } from "../sources/che.js";
import type { Entry, Failures } from "./folder.js";
import { runPod, type Pod } from "./pods.js";
import { MOST_ENTRIES, volumeFailure, type Volume } from "./volume.js";

/** Names travel as arguments, and this many of the longest fit in a pod. */
const NAMES_PER_POD = 2000;

/** One that is unbound holds nothing, and mounting it would make a disk. One that is being deleted can't be mounted. */
async function isUsable({ client, namespace }: Job, name: string): Promise<boolean> {
  const claim = await read<Manifest & { spec: { volumeName?: string } }>(client, { kind: CLAIM, namespace, name });
  return Boolean(claim?.spec.volumeName) && !claim?.metadata.deletionTimestamp;
}

function claimVolume(job: Job, claim: string): Volume {
  async function run<T>(verb: "list" | "remove", args: readonly string[]): Promise<T | undefined> {
    // Most disks attach to one node at a time.
    const query = { namespace: job.namespace, fieldSelector: "status.phase=Running", whole: true };
    const [node] = await list(job.client, POD, query, ({ spec }: Pod) =>
      spec.volumes?.some((it) => it.persistentVolumeClaim?.claimName === claim) ? spec.nodeName : undefined,
    );
    return runPod<T>(job, { claim, verb, args, node }, () => isUsable(job, claim));
  }
  return {
    name: claim,
    list: async () => (await run<Entry[]>("list", [String(MOST_ENTRIES + 1)])) ?? [],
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

/** By default, only the claims of back ends that are asked: in another, every folder would look like an orphan. */
export async function claimVolumes(job: Job): Promise<Volume[]> {
  const { site, sources, ledger } = job;
  if (!site.claims && !site.cheUrl && (await isUsable(job, CHE_CLAIM))) {
    ledger.warnings.push(`${CHE_CLAIM} isn't swept: give --che-url, or --claims if DevWorkspaces alone use it`);
  }
  const volumes: Volume[] = [];
  for (const claim of new Set(site.claims ?? sources.map((source) => source.claim))) {
    if (await isUsable(job, claim)) volumes.push(claimVolume(job, claim));
  }
  return volumes;
}
