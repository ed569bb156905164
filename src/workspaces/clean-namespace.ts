/**
 * Cleans one user's namespace:
 *
 * 1. Take its Lease, so that no other cleaning runs there. A preview takes none.
 * 2. List the workspaces. With `deleteAll`, stop and delete them; otherwise refuse while one is not stopped.
 * 3. Remove from each volume the entries that belong to no workspace.
 * 4. After a reset, look again, and fail if a deleted workspace's files remain.
 */
import { deadline } from "../core/time/deadline.js";
import { UnwindError } from "../core/errors.js";
import { pluralize, truncateList } from "../core/text.js";
import { Client, type Connection } from "../kubernetes/client/client.js";
import { awaitLease, type HeldLease } from "../kubernetes/objects/lease.js";
import { cleaningBlockerOf, type NamespaceContext, type CleanParameters } from "./context.js";
import type { UserNamespace } from "./user-namespaces.js";
import { resultOfOutcomes, type ReportDraft, type NamespaceReport } from "./report.js";
import { stopAndDeleteAll } from "./delete-workspaces.js";
import { listAll, type WorkspaceSource } from "./sources/source.js";
import { sweep } from "./sweep.js";
import { verifyClaims, verifySwept } from "./verify-reset.js";
import { claimVolume, isUsable } from "./volumes/claims.js";
import { planClaims } from "./volumes/find-claims.js";
import { mountedVolume } from "./volumes/mounted.js";
import { removeStalePods } from "./volumes/pods.js";
import { volumeFailure, type WorkspaceVolume } from "./volumes/volume.js";

const LEASE = { name: "unwind-clean-workspaces", duration: 15_000 };

export interface CleanerDependencies {
  readonly connection: Connection;
  readonly signal?: AbortSignal;
  readonly sourcesOf: (
    userNamespace: UserNamespace,
    client: Client,
    waiting: NamespaceContext["waiting"],
  ) => WorkspaceSource[];
  readonly onWaiting: (namespace: string, what: string) => void;
}

/** Never throws: what stopped it is in the report. */
export async function cleanNamespace(
  userNamespace: UserNamespace,
  parameters: CleanParameters,
  dependencies: CleanerDependencies,
): Promise<NamespaceReport> {
  const { namespace, user } = userNamespace;
  const of = `the cleaning of ${namespace}`;
  const clock = deadline([dependencies.signal], {
    of,
    setting: "--timeout (command-timeout)",
    total: parameters.timeout,
  });
  const draft: ReportDraft = { workspaces: new Map(), entries: [], warnings: [], blockers: [] };
  let awaited: string | undefined;
  const waiting = (what: string): void => dependencies.onWaiting(namespace, (awaited = what));
  let lease: HeldLease | undefined;
  try {
    if (parameters.mode !== "preview" && userNamespace.liveMetadata) {
      lease = await waitForLease(
        new Client(dependencies.connection, clock.signal),
        namespace,
        parameters.lockWait,
        waiting,
      );
    }
    const client = new Client(dependencies.connection, clock.signal, ...(lease ? [lease.signal] : []));
    const sources = dependencies.sourcesOf(userNamespace, client, waiting);
    await runCleaning({ ...userNamespace, ...parameters, client, sources, draft, waiting });
  } catch (error) {
    const blocker = cleaningBlockerOf(error, `Namespace ${namespace}`);
    const waited = clock.signal.aborted && awaited ? `, having last waited for ${awaited}` : "";
    draft.blockers.push({ ...blocker, cause: blocker.cause + waited });
  } finally {
    clock.clear();
    await lease?.release();
  }
  const outcomes = { ...draft, workspaces: [...draft.workspaces.values()] };
  const stopped = outcomes.workspaces.filter((it) => it.stopped).length;
  if (parameters.mode === "stop" && stopped > 0) {
    draft.warnings.push(`this dry run stopped ${pluralize(stopped, "running workspace")}, and deleted nothing`);
  }
  return { namespace, user, result: resultOfOutcomes(outcomes), ...outcomes };
}

async function waitForLease(
  client: Client,
  namespace: string,
  within: number,
  waiting: NamespaceContext["waiting"],
): Promise<HeldLease> {
  const onWaiting = (holder: string): void => waiting(`another cleaning (${holder})`);
  const lease = await awaitLease(client, { namespace, ...LEASE }, { within, onWaiting });
  if ("release" in lease) return lease;
  const cause = `another cleaning (${lease.heldBy}) has it`;
  const next = `Try again when it has ended. If it was killed, its Lease runs out in ${LEASE.duration / 1000} s.`;
  throw new UnwindError({ code: "workspaces-busy", object: `Namespace ${namespace}`, cause, next });
}

async function runCleaning(context: NamespaceContext): Promise<void> {
  const { namespace, draft } = context;
  if (context.mode !== "preview" && context.liveMetadata && !context.settings.volumeDir) await removeStalePods(context);
  if (!context.liveMetadata)
    draft.warnings.push(`Namespace ${namespace} is absent or being deleted, so it has no claim to sweep`);

  const workspaces = await listAll(context.sources);
  const own = workspaces.filter(({ foreign }) => !foreign);
  const toDelete = new Set(context.deleteAll ? own.filter(({ id }) => context.confirmed(namespace, id)) : []);
  for (const it of workspaces) {
    const outcome = toDelete.has(it) ? "planned" : "kept";
    draft.workspaces.set(it.id, { id: it.id, name: it.name, outcome, stopped: false, reason: it.foreign });
    if (context.deleteAll && outcome === "kept") {
      draft.warnings.push(`workspace ${it.name} stays: ${it.foreign ?? "the confirmed plan lacks it"}`);
    }
  }

  // A real reset goes on with the other workspaces, and reports these when it reaches them.
  if (!context.deleteAll || context.mode === "preview") draft.blockers.push(...own.flatMap((it) => it.failure ?? []));
  if (draft.blockers.length > 0) return;

  const active = own.filter(({ state }) => state !== "stopped").map(({ name, status }) => `${name} (${status})`);
  if (!context.deleteAll && active.length > 0) {
    const cause = `not every workspace is stopped: ${truncateList(active)}`;
    if (context.skipRunning) {
      draft.skipped = cause;
      return;
    }
    throw new UnwindError({
      code: "workspaces-running",
      object: `Namespace ${namespace}`,
      cause,
      next: "Stop them and try again, or delete them all with delete-all-workspaces.",
    });
  }

  const mounted = await mountedVolumes(context);
  const claims = !mounted && context.liveMetadata ? await planClaims(context, workspaces) : undefined;
  if (context.mode !== "preview") await stopAndDeleteAll(context, [...toDelete]);
  if (draft.blockers.length > 0) return;

  const runAsUser = context.settings.runAsUser ?? claims?.runAsUser;
  const asOwner = { ...context, settings: { ...context.settings, runAsUser } };
  const volumes = mounted ?? [];
  // This is checked last, as the operator deletes its own claim with the last DevWorkspace.
  for (const claim of claims?.swept ?? []) {
    if (await isUsable(context, claim.name)) volumes.push(claimVolume(asOwner, claim));
  }
  for (const volume of volumes) await sweep(context, volume);
  if (!context.deleteAll || context.mode !== "delete") return;

  const usedSharedVolume = [...toDelete].some((it) => !it.hasNoSharedFolder);
  for (const volume of volumes) await verifySwept(context, volume);
  if (claims) await verifyClaims(asOwner, claims, usedSharedVolume);
  if (usedSharedVolume && (mounted ?? claims?.swept)?.length === 0) {
    draft.warnings.push("no volume was found for the deleted workspaces, so no file was removed");
  }
}

/** Undefined where claims are swept instead. */
async function mountedVolumes({
  settings,
  namespace,
  client,
  liveMetadata,
}: Pick<NamespaceContext, "settings" | "namespace" | "client" | "liveMetadata">): Promise<
  WorkspaceVolume[] | undefined
> {
  if (!settings.volumeDir) return undefined;
  const volume = await mountedVolume(settings.volumeDir, namespace, client.signal);
  if (!volume || liveMetadata) return volume ? [volume] : [];
  const cause = `Namespace ${namespace} is absent or being deleted, so these may be another cluster's files`;
  throw volumeFailure(volume.name, cause, "Check the context. If the user is gone, remove the folder yourself.");
}
