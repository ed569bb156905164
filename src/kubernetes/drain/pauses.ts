/**
 * Pauses the objects that would put back what a drain deletes, and resumes them afterwards.
 *
 * 1. A pause changes the fewest fields that do the job. The same request writes an annotation with their old values, and
 *    with the teardowns that hold the pause. So any later run can undo it.
 * 2. An object above a paused one is paused too, since it would undo the change.
 * 3. The last holder to let go restores the fields. A holder whose namespaces are all gone counts as having let go.
 * 4. After a teardown that finished, an object stays paused if it serves nothing else and would rebuild what went, or if
 *    its cluster goes next.
 *
 * For example, the Application `platform` syncs into `shop` and `billing`. A drain of `shop` removes its
 * `spec.syncPolicy.automated`, and puts that back once `shop` is gone, or the drain has failed.
 */
import { messageOf } from "../../core/errors.js";
import { valueAt } from "../../core/state/properties.js";
import { hasStatus, Client } from "../client/client.js";
import { findKind, groupOf, resourceOf, type Cluster } from "../client/discovery.js";
import { isKind, NAMESPACE } from "../objects/kinds.js";
import { describe, getObject, keyOf, list, mergePatch, objectOf, read } from "../objects/objects.js";
import type { Address, KubeObject, Manifest, Named } from "../objects/objects.js";
import { deletedSyncingObjects } from "./cascades.js";
import { isResumingOwner, listSyncingObjects, type SyncingObject } from "./gitops.js";
import type { FieldChange } from "./operators.js";
import { patchOf, PAUSE_RECORD, pauseRecordOf, undoing, withoutPause, type PauseRecord } from "./pause-record.js";
import { ifAllowed, isInScope, type DrainScope, type Drain } from "./scope.js";

export interface Pause {
  readonly target: SyncingObject;
  /** It is about to be deleted, and must still be able to clean up. */
  readonly keepsCleanup: boolean;
}

const CONFLICT_ATTEMPTS = 10;
/** Resuming has a deadline of its own, as it follows a cancellation or a time-out too. */
const RESUME_MS = 15_000;

/** A missing right has been reported by the drain. */
const SILENT = { report: () => {} };

export const holderOf = ({ stack, namespaces, crds = new Set() }: DrainScope): string =>
  stack ? `stack ${stack}` : `drain of ${[...namespaces, ...crds].sort().join(", ")}`;

const isTouched = (scope: DrainScope, it: Named): boolean =>
  isInScope(scope, it) || (isKind(it.kind, NAMESPACE) && scope.namespaces.has(it.name));

function deploysInto(scope: DrainScope, { object, stack, remote, inventory, namespace }: SyncingObject): boolean {
  if (stack) return scope.destroysStack?.(stack) ?? false;
  if (remote) return false;
  if (scope.cluster) return !scope.spares?.(object);
  return inventory.length > 0 ? inventory.some((it) => isTouched(scope, it)) : scope.namespaces.has(namespace ?? "");
}

/** Parents come first, since a parent would resume its child. */
export function planPauses(scope: DrainScope, all: readonly SyncingObject[]): Pause[] {
  const candidates = all.filter(({ isActive, object }) => isActive && !object.terminating);
  const deleted = deletedSyncingObjects(scope, all);
  // Another teardown's pause may have switched off the cleanup of an object that this one deletes.
  const found = new Set(candidates.filter((it) => deploysInto(scope, it) || (it.pauseRecord && deleted.has(it))));
  // A set's iterator also visits what is added meanwhile, so this climbs to the top of an app of apps.
  for (const { object } of found) {
    const applies = (it: Named): boolean => it.name === object.name && keyOf(it) === keyOf(object);
    for (const parent of candidates) if (!parent.remote && parent.inventory.some(applies)) found.add(parent);
  }
  return [...found].reverse().map((target) => ({
    target,
    keepsCleanup:
      target.pauseKeepingCleanup !== undefined &&
      (deleted.has(target) || (scope.deletedInRun?.(target.object) ?? false)),
  }));
}

export const describePause = ({ target, keepsCleanup }: Pause): string =>
  keepsCleanup
    ? `put off the next sync of ${describe(target.object)}, which cleans up when it is deleted`
    : `suspend ${describe(target.object)}`;

export async function pauseAll({ cluster, scope, context }: Drain, pauses: readonly Pause[]): Promise<void> {
  const holder = holderOf(scope);

  /** A pause that is in effect is shared as it is, unless it must be replaced. */
  async function hold(
    address: Address,
    changesOf: (manifest: Manifest) => readonly FieldChange[],
    replace = false,
  ): Promise<void> {
    let changes: readonly FieldChange[] = [];
    const paused = update(cluster, address, (manifest, record) => {
      // In a cluster that goes, a pause must outlast the holder's namespaces.
      const namespaces = scope.clusterEnds ? [] : [...(record?.holders[holder] ?? []), ...scope.namespaces];
      const holders = { ...record?.holders, [holder]: [...new Set(namespaces)] };
      const undo = undoing(record, manifest);
      changes = [];
      if (record && undo.length === record.fields.length && !replace)
        return { changes, record: { ...record, holders } };
      const original = withoutPause(manifest);
      changes = changesOf(original);
      if (changes.length === 0 && !record) return undefined;
      const fields = changes.map((it) => ({ ...it, was: valueAt(original, ...it.path) ?? null }));
      return { changes: [...undo, ...changes], record: { holders, fields } };
    });
    if (!(await ifAllowed(paused, context)) || changes.length === 0) return;
    const how = changes.map(({ path, value }) => `${value === null ? "removed" : "set"} ${path.join(".")}`);
    context.report({ notes: [`Suspended ${describe(address)}: ${how.join(", ")}`] });
  }

  for (const { target, keepsCleanup } of pauses) {
    const { object, syncer } = target;
    const owner = resumingOwnerOf(cluster, object);
    if (owner) await hold(owner, (manifest) => syncer.owner?.allowPause(manifest) ?? []);
    const changesOf = (manifest: Manifest): readonly FieldChange[] => {
      const sync = syncer.read(manifest, object.kind);
      return (sync.isActive && (keepsCleanup ? sync.pauseKeepingCleanup : sync.pause)) || [];
    };
    await hold(object, changesOf, keepsCleanup);
  }
}

/** The owner that would undo a pause of this object, such as an ApplicationSet. */
function resumingOwnerOf(cluster: Cluster, { owner, namespace }: KubeObject): Address | undefined {
  const kind = owner && findKind(cluster, groupOf(owner.apiVersion), owner.kind);
  return kind && isResumingOwner(kind) ? { kind, namespace, name: owner.name } : undefined;
}

interface Update {
  readonly changes: readonly FieldChange[];
  /** Undefined removes the annotation. */
  readonly record?: PauseRecord;
}

/** Reads, decides and writes, over again if the object changes in between. False if nothing was written. */
async function update(
  { client }: Cluster,
  address: Address,
  decide: (manifest: Manifest, record: PauseRecord | undefined) => Update | undefined | Promise<Update | undefined>,
): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const manifest = await read(client, address);
    const decided = manifest && (await decide(manifest, pauseRecordOf(manifest)));
    if (!decided) return false;
    try {
      return await mergePatch(
        client,
        address,
        patchOf(decided.changes, decided.record, manifest.metadata.resourceVersion),
      );
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === CONFLICT_ATTEMPTS) throw error;
    }
  }
}

function resumeCommand({ kind, namespace, name }: Address, record: PauseRecord): string {
  const patch = JSON.stringify(patchOf(undoing(record))).replaceAll("'", "'\\''");
  return `kubectl patch ${resourceOf(kind)} ${name} -n ${namespace} --type merge -p '${patch}'`;
}

/** Whether it would bring back, once resumed, something that the teardown deleted. */
const rebuilds = (scope: DrainScope, { stack, createsNamespace, namespace, inventory }: SyncingObject): boolean =>
  stack !== undefined ||
  (createsNamespace === true && scope.namespaces.has(namespace ?? "")) ||
  inventory.some((it) => isTouched(scope, it) && !scope.namespaces.has(it.namespace ?? ""));

/** The keys of the objects that serve nothing but the scope and would rebuild it, and of those that serve only them. */
function keptPaused(scope: DrainScope, paused: readonly SyncingObject[]): Set<string> {
  const kept = new Set(scope.clusterEnds ? paused.map(({ object }) => keyOf(object)) : []);
  const isKept = (it: Named): boolean => kept.has(keyOf(it));
  for (let size = -1; size < kept.size;) {
    size = kept.size;
    for (const it of paused) {
      const servesOthers = it.inventory.some((applied) => !isTouched(scope, applied) && !isKept(applied));
      if (!servesOthers && (rebuilds(scope, it) || it.inventory.some(isKept))) kept.add(keyOf(it.object));
    }
  }
  return kept;
}

/**
 * Lets go of the scope's pauses, and of those that a killed run left for namespaces that are gone. `finished` says that
 * all in the scope was deleted. It never throws: what it can't resume, it reports with the command that does.
 */
export async function resumePaused({ cluster: given, scope, context }: Drain, finished: boolean): Promise<void> {
  const cluster = { ...given, client: new Client(given.client.connection, AbortSignal.timeout(RESUME_MS)) };
  const holder = holderOf(scope);
  const warn = (warning: string): void => context.report({ warnings: [warning] });

  async function remainingHolders({ holders }: PauseRecord): Promise<PauseRecord["holders"]> {
    const isGone = (name: string): Promise<boolean> =>
      getObject(cluster.client, { kind: NAMESPACE, name }).then(
        (it) => !it,
        () => false,
      );
    const remaining = Object.entries(holders).map(async ([name, namespaces]) => {
      const isStale = namespaces.length > 0 && (await Promise.all(namespaces.map(isGone))).every(Boolean);
      return name === holder || isStale ? [] : [[name, namespaces] as const];
    });
    return Object.fromEntries((await Promise.all(remaining)).flat());
  }

  async function release(address: Address, keep: boolean, onceResumed?: string): Promise<void> {
    let command: string | undefined;
    let outcome: "resumed" | "kept" | "shared" | undefined;
    try {
      await update(cluster, address, async (manifest, record) => {
        outcome = undefined;
        if (!record) return undefined;
        command = resumeCommand(address, record);
        const holders = await remainingHolders(record);
        const left = Object.keys(holders).length;
        if (left === Object.keys(record.holders).length) return undefined;
        outcome = left > 0 ? "shared" : keep ? "kept" : "resumed";
        if (outcome !== "resumed") return { changes: [], record: { ...record, holders } };
        return { changes: undoing(record, manifest) };
      });
    } catch (error) {
      return warn(`${describe(address)} could not be resumed (${messageOf(error)}). Run: ${command ?? "this again"}`);
    }
    if (outcome === "resumed") context.report({ notes: [`Resumed ${describe(address)}`] });
    if (outcome === "resumed" && onceResumed) warn(onceResumed);
    if (outcome === "shared")
      warn(`${describe(address)} stays suspended for another teardown. To resume it: ${command}`);
    if (outcome === "kept")
      warn(`${describe(address)} stays suspended, as it would rebuild what was deleted. To resume it: ${command}`);
  }

  const lists = Promise.all([listSyncingObjects(cluster, scope.namespaces, SILENT), listPausedOwners(cluster)]);
  const [listed, owners] = await lists.catch((error: unknown): [SyncingObject[], KubeObject[]] => {
    const what = `whether anything stays suspended, with the annotation ${PAUSE_RECORD}: ${messageOf(error)}`;
    context.report({ notChecked: [what] });
    return [[], []];
  });
  const paused = listed.filter(({ pauseRecord }) => pauseRecord);
  // A rerun's scope lacks the namespaces that are gone already.
  const recorded = paused.flatMap(({ pauseRecord }) => pauseRecord?.holders[holder] ?? []);
  const deleted = { ...scope, namespaces: new Set([...scope.namespaces, ...recorded]) };
  const kept = finished ? keptPaused(deleted, paused) : new Set<string>();
  const rebuildWarning = (object: KubeObject): string =>
    `${describe(object)} was resumed, and its source may still hold what was deleted. Remove that, or it may be rebuilt.`;
  await Promise.all(
    paused.map((it) => {
      const mayRebuild = finished && deploysInto(deleted, it);
      return release(it.object, kept.has(keyOf(it.object)), mayRebuild ? rebuildWarning(it.object) : undefined);
    }),
  );
  const keptOwners = new Set(paused.filter((it) => kept.has(keyOf(it.object))).map(({ object }) => object.owner?.uid));
  await Promise.all(owners.map((owner) => release(owner, keptOwners.has(owner.uid))));
}

/** The owners that were told to leave a pause alone. The objects that they own may be gone by now. */
async function listPausedOwners({ client, kinds }: Cluster): Promise<KubeObject[]> {
  const lists = kinds.filter(isResumingOwner).map((kind) => {
    const found = list(client, kind, {}, (it) => (pauseRecordOf(it) ? objectOf(kind, it) : undefined));
    return ifAllowed(found, SILENT);
  });
  return (await Promise.all(lists)).flatMap((it) => it ?? []);
}

/** Runs the work that drains and deletes the scope, and then resumes what it paused, however it ends. */
export async function withResume<T>(drain: Drain, work: () => Promise<T>): Promise<T> {
  let finished = false;
  try {
    const result = await work();
    finished = true;
    return result;
  } finally {
    await resumePaused(drain, finished);
  }
}
