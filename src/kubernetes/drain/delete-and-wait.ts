/** Deletes objects and sees them gone: it explains a stall, clears what it may, and fails by its deadline. */
import { messageOf, UnwindError, type Blocker } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import { hasStatus, isForbidden } from "../client/client.js";
import { DeletionWatcher } from "./deletion-watcher.js";
import type { Cluster } from "../client/discovery.js";
import { explainStall } from "./stall-causes.js";
import { isKind, NAMESPACE } from "../objects/kinds.js";
import { describe, patch, remove, type KubeObject } from "../objects/objects.js";
import { clearRegistrations, isDead } from "./registrations.js";
import { cleanupsOf } from "./waves.js";
import { missingRight, type DrainContext, type DrainScope } from "./scope.js";

/** A drain under way. */
export interface Drain {
  readonly cluster: Cluster;
  readonly scope: DrainScope;
  readonly context: DrainContext;
}

export interface Stall {
  readonly objects: readonly [KubeObject, ...KubeObject[]];
  /** What holds the first of them. */
  readonly cause: string;
}

interface WaitOptions {
  /** Milliseconds that it takes anyway, before which nothing is a stall. */
  readonly usual?: number;
  readonly within?: number;
  /** Tries to get things moving; called every few seconds of a stall. */
  readonly nudge?: (remaining: KubeObject[]) => Promise<void>;
  /** Why the server refused the last change to an object, by UID. */
  readonly refusals?: ReadonlyMap<string, string>;
}

const USUAL = 2000;
const LOOK_AGAIN = 3000;
/** Requests that are started at a time, which bounds memory. */
const BATCH = 200;

/** Resolves to undefined once all are gone by UID, or to the stall when the time is up. */
export async function awaitGone(
  { cluster, context }: Pick<Drain, "cluster" | "context">,
  objects: readonly KubeObject[],
  { usual = USUAL, within = context.deleteTimeoutMs, nudge, refusals }: WaitOptions = {},
): Promise<Stall | undefined> {
  const departures = new DeletionWatcher(cluster.client, objects);
  let nextLook = performance.now() + usual;
  let said = truncateList(objects.map(describe));

  async function stall(): Promise<Stall | undefined> {
    const [first, ...others] = departures.remaining.values();
    if (!first) return undefined;
    const refusal = refusals?.get(first.uid);
    const causes = [
      first.terminating || !refusal ? await explainStall(cluster, first) : undefined,
      refusal && `the server refuses: ${refusal}`,
      departures.trouble && `it can't be watched: ${departures.trouble}`,
    ];
    const cause = causes.filter(Boolean).join("; ");
    return departures.remaining.has(first.uid) ? { objects: [first, ...others], cause } : stall();
  }

  async function look(): Promise<string | undefined> {
    if (departures.remaining.size > 0 && performance.now() >= nextLook) {
      // One that fails is tried again, and the wait has its own deadline.
      await nudge?.([...departures.remaining.values()]).catch(() => cluster.client.signal.throwIfAborted());
      const found = await stall();
      if (found) said = `${subjectOf(found)}: ${found.cause}`;
      nextLook = performance.now() + LOOK_AGAIN;
    }
    return departures.remaining.size > 0 ? said : undefined;
  }

  try {
    const onWaiting = (what: string): void => context.waiting(what);
    await waitFor(look, { within, signal: cluster.client.signal, onWaiting, maxPause: 100 });
    const last = await stall();
    if (last) onWaiting(`${subjectOf(last)}: ${last.cause}`);
    return last;
  } finally {
    departures.stop();
  }
}

const subjectOf = ({ objects }: Stall): string =>
  describe(objects[0]) + (objects.length > 1 ? ` (and ${objects.length - 1} more)` : "");

/**
 * Resolves to the objects that we have no right to delete, which are reported and left to whoever comes next.
 * `heldWithin` finds what holds a container, so that force reaches it.
 */
export async function deleteAndWait(
  drain: Drain,
  objects: readonly KubeObject[],
  { usual, heldWithin }: { usual?: number; heldWithin?: (containers: KubeObject[]) => Promise<KubeObject[]> } = {},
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

  const ask = (targets: readonly KubeObject[]): Promise<void> =>
    attempt(
      targets.filter(({ terminating }) => !terminating),
      (object) => remove(client, object),
    );

  await ask(objects);
  const skipped = [...forbidden];
  const graceEnds = performance.now() + context.finalizerGraceMs;

  async function nudge(remaining: KubeObject[]): Promise<void> {
    const said = [...new Set(refusals.values())];
    await clearRegistrations(
      client,
      scope,
      context,
      (it) =>
        said.some((refusal) => refusal.includes(`failed calling webhook "${it.webhook}"`)) ||
        isDead(client, it, context),
    );
    await ask(remaining);
    if (!context.forced("finalizers") || performance.now() < graceEnds) return;
    // A delete that was accepted counts, though the watch may not have shown it yet.
    const asked = remaining.map((it) => (refusals.has(it.uid) ? it : { ...it, terminating: true }));
    const held = (await heldWithin?.(remaining)) ?? asked;
    await attempt(
      held.filter((object) => strippable(scope, object).length > 0),
      (object) => strip(drain, object),
    );
  }

  const awaited = objects.filter((object) => !forbidden.has(object));
  const first = context.forced("finalizers") ? Math.min(USUAL, context.finalizerGraceMs) : USUAL;
  const within = context.deleteTimeoutMs + (context.forced("finalizers") ? context.finalizerGraceMs + LOOK_AGAIN : 0);
  const stall = await awaitGone(drain, awaited, { usual: usual ?? first, within, nudge, refusals });
  if (stall) throw new UnwindError(stuck(stall, drain));
  return skipped;
}

const strippable = (scope: DrainScope, object: KubeObject): string[] =>
  object.terminating && !isKind(object.kind, NAMESPACE) ? cleanupsOf(object).filter((it) => !scope.respects?.(it)) : [];

async function strip({ cluster, scope, context }: Drain, object: KubeObject): Promise<void> {
  const skipped = strippable(scope, object);
  const path = "/metadata/finalizers";
  const stripped = await patch(cluster.client, object, [
    { op: "test", path, value: object.finalizers },
    { op: "replace", path, value: object.finalizers.filter((finalizer) => !skipped.includes(finalizer)) },
  ]).catch((error: unknown) => {
    // It has changed since it was seen; the next look tries again.
    if (!hasStatus(error, 422)) throw error;
  });
  const what = `skipped the cleanup of ${describe(object)} by ${skipped.join(", ")}`;
  if (stripped) context.report({ forced: [{ word: "finalizers", what }] });
}

function stuck(stall: Stall, { scope, context }: Drain): Blocker {
  const helps = stall.objects.some((it) => strippable(scope, it).length > 0 || isKind(it.kind, NAMESPACE));
  const offer = helps && !context.forced("finalizers");
  return {
    code: "kubernetes-stuck",
    object: subjectOf(stall),
    cause: stall.cause,
    next: `Mend what holds it and run the command again${offer ? "; --force finalizers skips a controller's cleanup" : ""}.`,
    ...(offer && { force: "finalizers" }),
  };
}
