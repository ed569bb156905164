/** Deletes objects and waits until they are gone. It explains a stall, removes what it may, and fails by its deadline. */
import { messageOf, UnwindError, type Blocker } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import { hasStatus, isForbidden } from "../client/client.js";
import { DeletionWatcher } from "./deletion-watcher.js";
import type { Cluster } from "../client/discovery.js";
import { explainStall } from "./stall-causes.js";
import { isKind, NAMESPACE } from "../objects/kinds.js";
import { describe, patch, remove, type KubeObject } from "../objects/objects.js";
import { awaitedDependents } from "../objects/owners.js";
import { allowEviction } from "./nodes.js";
import { removeObstructions } from "./registrations.js";
import { cleanupFinalizersOf, nodeRankOf } from "./waves.js";
import { missingRight, type Drain, type DrainScope } from "./scope.js";

export interface Stall {
  readonly objects: readonly [KubeObject, ...KubeObject[]];
  /** What holds the first of them. */
  readonly cause: string;
}

interface WaitOptions {
  /** How many milliseconds the deletion usually takes. Only a longer wait counts as a stall. */
  readonly usual?: number;
  readonly within?: number;
  /** Tries to get things moving; called every few seconds of a stall. */
  readonly unblock?: (remaining: KubeObject[]) => Promise<void>;
  /** Why the server refused the last change to an object, by UID. */
  readonly refusals?: ReadonlyMap<string, string>;
}

const STALL_AFTER = 2000;
const DIAGNOSE_EVERY = 3000;
/** Requests that are started at a time, which bounds memory. */
const BATCH = 200;

/** Resolves to undefined once all are gone by UID, or to the stall when the time is up. */
export async function awaitGone(
  { cluster, context }: Pick<Drain, "cluster" | "context">,
  objects: readonly KubeObject[],
  { usual = STALL_AFTER, within = context.deleteTimeoutMs, unblock, refusals }: WaitOptions = {},
): Promise<Stall | undefined> {
  const watcher = new DeletionWatcher(cluster.client, objects);
  let nextDiagnosis = performance.now() + usual;
  let status = truncateList(objects.map(describe));

  async function diagnose(): Promise<Stall | undefined> {
    const [object, ...others] = watcher.remaining.values();
    if (!object) return undefined;
    const refusal = refusals?.get(object.uid);
    const causes = [
      object.terminating || !refusal ? await explainStall(cluster, object) : undefined,
      refusal && `the server refuses: ${refusal}`,
      watcher.lastError && `it can't be watched: ${watcher.lastError}`,
    ];
    const cause = causes.filter(Boolean).join("; ");
    return watcher.remaining.has(object.uid) ? { objects: [object, ...others], cause } : diagnose();
  }

  async function check(): Promise<string | undefined> {
    if (watcher.remaining.size > 0 && performance.now() >= nextDiagnosis) {
      // A failed attempt is repeated at the next diagnosis, and the wait has its own deadline.
      await unblock?.([...watcher.remaining.values()]).catch(() => cluster.client.signal.throwIfAborted());
      const found = await diagnose();
      if (found) status = `${describeStall(found)}: ${found.cause}`;
      nextDiagnosis = performance.now() + DIAGNOSE_EVERY;
    }
    return watcher.remaining.size > 0 ? status : undefined;
  }

  try {
    const onWaiting = (what: string): void => context.waiting(what);
    await waitFor(check, { within, signal: cluster.client.signal, onWaiting, maxPause: 100 });
    const last = await diagnose();
    if (last) onWaiting(`${describeStall(last)}: ${last.cause}`);
    return last;
  } finally {
    watcher.stop();
  }
}

const describeStall = ({ objects }: Stall): string =>
  describe(objects[0]) + (objects.length > 1 ? ` (and ${objects.length - 1} more)` : "");

interface DeleteOptions extends Pick<WaitOptions, "usual"> {
  /** Finds the objects that hold up a container, so that `--force finalizers` reaches them. */
  readonly heldWithin?: (containers: KubeObject[]) => Promise<KubeObject[]>;
  /** Called once the deletes have been sent, before the wait. */
  readonly onRequested?: () => Promise<unknown>;
}

/** Resolves to the objects that we have no right to delete; those are reported as not checked, and left to the caller. */
export async function deleteAndWait(
  drain: Drain,
  objects: readonly KubeObject[],
  { usual, heldWithin, onRequested }: DeleteOptions = {},
): Promise<KubeObject[]> {
  const { cluster, scope, context } = drain;
  const { client } = cluster;
  const refusals = new Map<string, string>();
  const forbidden = new Set<KubeObject>();

  async function attempt(targets: readonly KubeObject[], change: (object: KubeObject) => Promise<void>): Promise<void> {
    for (let start = 0; start < targets.length; start += BATCH) {
      const batch = targets.slice(start, start + BATCH).map((object) =>
        change(object).then(
          () => refusals.delete(object.uid),
          (error: unknown) => {
            client.signal.throwIfAborted();
            refusals.set(object.uid, messageOf(error));
            if (!isForbidden(error)) return;
            forbidden.add(object);
            context.report({ notChecked: [missingRight(error)] });
          },
        ),
      );
      await Promise.all(batch);
    }
  }

  const requestDeletion = (targets: readonly KubeObject[]): Promise<void> =>
    attempt(
      targets.filter(({ terminating }) => !terminating),
      (object) => remove(client, object, scope.propagationOf?.(object)),
    );

  await requestDeletion(objects);
  await onRequested?.();
  const skipped = [...forbidden];
  const graceEnds = performance.now() + context.finalizerGraceMs;

  async function unblock(remaining: KubeObject[]): Promise<void> {
    await removeObstructions(client, scope, context, [...new Set(refusals.values())]);
    // Pods that were evicted from one node may have landed on another.
    if (scope.clusterEnds && remaining.some(({ kind }) => nodeRankOf(kind) !== undefined)) await allowEviction(drain);
    await requestDeletion(remaining);
    if (!context.forced("finalizers") || performance.now() < graceEnds) return;
    // A delete that was accepted counts, though the watch may not have shown it yet.
    const asked = remaining.map((it) => (refusals.has(it.uid) ? it : { ...it, terminating: true }));
    const held = (await heldWithin?.(remaining)) ?? [...asked, ...(await awaitedDependents(cluster, remaining))];
    await attempt(
      held.filter((object) => removableFinalizers(scope, object).length > 0),
      (object) => removeFinalizers(drain, object),
    );
  }

  const awaited = objects.filter((object) => !forbidden.has(object));
  const stallAfter = context.forced("finalizers") ? Math.min(STALL_AFTER, context.finalizerGraceMs) : STALL_AFTER;
  const within =
    context.deleteTimeoutMs + (context.forced("finalizers") ? context.finalizerGraceMs + DIAGNOSE_EVERY : 0);
  const stall = await awaitGone(drain, awaited, { usual: usual ?? stallAfter, within, unblock, refusals });
  if (stall) throw new UnwindError(stuckBlocker(await withHeldDependents(cluster, stall), drain));
  return skipped;
}

/** An owner that is deleted in the foreground waits for what it owns. Finding that is costly, so it is done once. */
async function withHeldDependents(cluster: Cluster, stall: Stall): Promise<Stall> {
  const [owner] = stall.objects;
  const [held, ...others] = (await awaitedDependents(cluster, [owner])).filter(
    ({ finalizers }) => !finalizers.includes("foregroundDeletion"),
  );
  if (!held) return stall;
  const cause = `${await explainStall(cluster, held)}; its owner ${describe(owner)} waits for it: ${stall.cause}`;
  return { objects: [held, ...others, ...stall.objects], cause };
}

const removableFinalizers = (scope: DrainScope, object: KubeObject): string[] =>
  object.terminating && !isKind(object.kind, NAMESPACE)
    ? cleanupFinalizersOf(object).filter((it) => !scope.respects?.(it))
    : [];

async function removeFinalizers({ cluster, scope, context }: Drain, object: KubeObject): Promise<void> {
  const skipped = removableFinalizers(scope, object);
  const path = "/metadata/finalizers";
  const stripped = await patch(cluster.client, object, [
    { op: "test", path, value: object.finalizers },
    { op: "replace", path, value: object.finalizers.filter((finalizer) => !skipped.includes(finalizer)) },
  ]).catch((error: unknown) => {
    // It has changed since it was seen; the next attempt tries again.
    if (!hasStatus(error, 422)) throw error;
  });
  const what = `skipped the cleanup of ${describe(object)} by ${skipped.join(", ")}`;
  if (stripped) context.report({ forced: [{ word: "finalizers", what }] });
}

function stuckBlocker(stall: Stall, { scope, context }: Drain): Blocker {
  const forceMayHelp = stall.objects.some(
    (it) => removableFinalizers(scope, it).length > 0 || isKind(it.kind, NAMESPACE),
  );
  const offer = forceMayHelp && !context.forced("finalizers");
  return {
    code: "kubernetes-stuck",
    object: describeStall(stall),
    cause: stall.cause,
    next: `Fix what holds it and run the command again${offer ? "; --force finalizers skips a controller's cleanup" : ""}.`,
    ...(offer && { force: "finalizers" }),
  };
}
