/** Cleans one user's namespace: take the lease, list, stop and delete, sweep. */
import { deadline } from "../core/time/deadline.js";
import { UnwindError } from "../core/errors.js";
import { pluralize, truncateList } from "../core/text.js";
import { Client, type Connection } from "../kubernetes/client/client.js";
import { awaitLease, type HeldLease } from "../kubernetes/objects/lease.js";
import { explain, type Job, type Order } from "./job.js";
import type { Tenant } from "./owners.js";
import { resultOfDoings, type Ledger, type NamespaceReport } from "./report.js";
import { retireAll } from "./retire.js";
import { listAll, type Source } from "./sources/source.js";
import { sweep } from "./sweep.js";
import { claimVolumes } from "./volumes/claims.js";
import { mountedVolume } from "./volumes/mounted.js";
import { removeLeftovers } from "./volumes/pods.js";
import { volumeFailure, type Volume } from "./volumes/volume.js";

const LEASE = { name: "unwind-clean-workspaces", duration: 15_000 };

export interface Surroundings {
  readonly connection: Connection;
  readonly signal?: AbortSignal;
  readonly sourcesOf: (tenant: Tenant, client: Client, waiting: Job["waiting"]) => Source[];
  readonly onWaiting: (namespace: string, what: string) => void;
}

/** Never throws: what stopped it is in the report. */
export async function cleanTenant(tenant: Tenant, order: Order, around: Surroundings): Promise<NamespaceReport> {
  const { namespace, user } = tenant;
  const of = `the cleaning of ${namespace}`;
  const clock = deadline([around.signal], { of, setting: "--timeout (command-timeout)", total: order.timeout });
  const ledger: Ledger = { workspaces: new Map(), entries: [], warnings: [], blockers: [] };
  let awaited: string | undefined;
  const waiting = (what: string): void => around.onWaiting(namespace, (awaited = what));
  let lease: HeldLease | undefined;
  try {
    if (order.mode !== "look" && tenant.live) {
      lease = await waitForLease(new Client(around.connection, clock.signal), namespace, order.lockWait, waiting);
    }
    const client = new Client(around.connection, clock.signal, ...(lease ? [lease.signal] : []));
    const sources = around.sourcesOf(tenant, client, waiting);
    await work({ ...tenant, ...order, client, sources, ledger, waiting });
  } catch (error) {
    const blocker = explain(error, `Namespace ${namespace}`);
    const waited = clock.signal.aborted && awaited ? `, having last waited for ${awaited}` : "";
    ledger.blockers.push({ ...blocker, cause: blocker.cause + waited });
  } finally {
    clock.clear();
    await lease?.release();
  }
  const doings = { ...ledger, workspaces: [...ledger.workspaces.values()] };
  const stopped = doings.workspaces.filter((it) => it.stopped).length;
  if (order.mode === "stop" && stopped > 0) {
    ledger.warnings.push(`this dry run stopped ${pluralize(stopped, "running workspace")}, and deleted nothing`);
  }
  return { namespace, user, result: resultOfDoings(doings), ...doings };
}

async function waitForLease(
  client: Client,
  namespace: string,
  within: number,
  waiting: Job["waiting"],
): Promise<HeldLease> {
  const onWaiting = (holder: string): void => waiting(`another cleaning (${holder})`);
  const lease = await awaitLease(client, { namespace, ...LEASE }, { within, onWaiting });
  if ("release" in lease) return lease;
  const cause = `another cleaning (${lease.heldBy}) has it`;
  const next = `Try again when it has ended. If it was killed, its Lease runs out in ${LEASE.duration / 1000} s.`;
  throw new UnwindError({ code: "workspaces-busy", object: `Namespace ${namespace}`, cause, next });
}

async function work(job: Job): Promise<void> {
  const { namespace, ledger } = job;
  if (job.mode !== "look" && job.live && !job.site.volumeDir) await removeLeftovers(job);
  if (!job.live) ledger.warnings.push(`Namespace ${namespace} is absent or being deleted, so it has no claim to sweep`);

  const workspaces = await listAll(job.sources);
  const own = workspaces.filter(({ foreign }) => !foreign);
  const doomed = new Set(job.deleteAll ? own.filter(({ id }) => job.confirmed(namespace, id)) : []);
  for (const it of workspaces) {
    const outcome = doomed.has(it) ? "planned" : "kept";
    ledger.workspaces.set(it.id, { id: it.id, name: it.name, outcome, stopped: false, reason: it.foreign });
    if (job.deleteAll && outcome === "kept") {
      ledger.warnings.push(`workspace ${it.name} stays: ${it.foreign ?? "the confirmed plan lacks it"}`);
    }
  }

  const active = own.filter(({ state }) => state !== "stopped").map(({ name, status }) => `${name} (${status})`);
  if (!job.deleteAll && active.length > 0) {
    throw new UnwindError({
      code: "workspaces-running",
      object: `Namespace ${namespace}`,
      cause: `not every workspace is stopped: ${truncateList(active)}`,
      next: "Stop them and try again, or delete them all with delete-all-workspaces.",
    });
  }

  const mounted = await mountedOf(job);
  if (job.mode !== "look") await retireAll(job, [...doomed]);
  if (ledger.blockers.length > 0) return;
  // Claims are looked up last, as the operator deletes its own with the last DevWorkspace.
  for (const volume of mounted ?? (job.live ? await claimVolumes(job) : [])) await sweep(job, volume);
}

/** Undefined where claims are swept instead. */
async function mountedOf({ site, namespace, client, live }: Job): Promise<Volume[] | undefined> {
  if (!site.volumeDir) return undefined;
  const volume = await mountedVolume(site.volumeDir, namespace, client.signal);
  if (!volume || live) return volume ? [volume] : [];
  const cause = `Namespace ${namespace} is absent or being deleted, so these may be another cluster's files`;
  throw volumeFailure(volume.name, cause, "Check the context. If the user is gone, remove the folder yourself.");
}
