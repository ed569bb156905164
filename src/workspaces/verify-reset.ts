/** Looks again after a reset, which succeeds only if the deleted workspaces' files are seen to be gone. */
import { truncateList } from "../core/text.js";
import { waitFor } from "../core/time/wait.js";
import { CLAIM } from "../kubernetes/objects/kinds.js";
import { describe, getObject } from "../kubernetes/objects/objects.js";
import type { NamespaceContext } from "./context.js";
import { listAll } from "./sources/source.js";
import { claimVolume, isUsable } from "./volumes/claims.js";
import { PER_WORKSPACE_PREFIX, type ClaimPlan } from "./volumes/find-claims.js";
import { nameOf, volumeFailure, type WorkspaceVolume } from "./volumes/volume.js";

const CLAIM_DELETION_MS = 60_000;

/** Throws if the volume holds a folder of a deleted workspace, unless `keep` spares it. */
async function refuseRemains(
  { draft, keep }: Pick<NamespaceContext, "draft" | "keep">,
  volume: WorkspaceVolume,
  next: string,
): Promise<void> {
  const names = (await volume.list()).map(nameOf);
  const left = names.filter((name) => draft.workspaces.get(name)?.outcome === "deleted" && !keep(name));
  if (left.length === 0) return;
  for (const name of left) {
    const entry = { volume: volume.name, name, outcome: "failed", reason: "it is still there" } as const;
    const index = draft.entries.findIndex((it) => it.volume === volume.name && it.name === name);
    draft.entries[index < 0 ? draft.entries.length : index] = entry;
  }
  throw volumeFailure(volume.name, `it still holds the files of deleted workspaces: ${truncateList(left)}`, next);
}

/** The sweep listed the volume after the deletions, so only one that held such a folder then is listed again. */
export async function verifySwept(context: NamespaceContext, volume: WorkspaceVolume): Promise<void> {
  const { entries, workspaces } = context.draft;
  if (!entries.some((it) => it.volume === volume.name && workspaces.get(it.name)?.outcome === "deleted")) return;
  await refuseRemains(context, volume, "Stop whatever still writes to it, and run it again.");
}

/** Checks the claims that the sweep doesn't reach. `usedSharedClaim`: a deleted workspace kept its files in one. */
export async function verifyClaims(
  context: NamespaceContext,
  plan: ClaimPlan,
  usedSharedClaim: boolean,
): Promise<void> {
  for (const name of usedSharedClaim ? plan.suspected : []) {
    if (!(await isUsable(context, name))) continue;
    const next = `If workspaces alone use this claim, run it again with --claims ${name}.`;
    await refuseRemains(context, claimVolume(context, { name }), next);
  }
  const living = new Set((plan.perWorkspace.length > 0 ? await listAll(context.sources) : []).map(({ id }) => id));
  for (const name of plan.perWorkspace) {
    if (!living.has(name.slice(PER_WORKSPACE_PREFIX.length))) await awaitClaimGone(context, name, true);
  }
  for (const { name } of plan.swept) await awaitClaimGone(context, name, false);
}

/** Waits for a claim that is being deleted, as it still holds its files. One that `mustGo` may not simply stay. */
async function awaitClaimGone(
  { client, namespace, waiting }: Pick<NamespaceContext, "client" | "namespace" | "waiting">,
  name: string,
  mustGo: boolean,
): Promise<void> {
  const address = { kind: CLAIM, namespace, name };
  const command = (verb: string): string => `\`kubectl ${verb} pvc -n ${namespace} ${name}\``;
  async function poll(): Promise<string | undefined> {
    const claim = await getObject(client, address);
    if (!claim || !(mustGo || claim.terminating)) return undefined;
    if (claim.terminating || claim.owner) return `${describe(address)} to go`;
    const cause = "its workspace is gone, but it has no owner that Kubernetes would delete it with";
    throw volumeFailure(describe(address), cause, `Delete it with ${command("delete")}.`);
  }
  if (!(await waitFor(poll, { within: CLAIM_DELETION_MS, signal: client.signal, onWaiting: waiting }))) return;
  const cause = `it is still there, with its files, ${CLAIM_DELETION_MS / 1000} s after its workspaces went`;
  throw volumeFailure(describe(address), cause, `See what holds it with ${command("describe")}.`);
}
