/**
 * The one drain. It takes what would otherwise outlive its controller, wave by wave, while the controllers still run:
 * GitOps is suspended and dead registrations are removed; then go the waves of `roles.ts`. What needs no help is left
 * to go with its namespace or CRD. Running it again is always safe.
 */
import { UnwindError } from "../../core/errors.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import {
  dataBlocker,
  isUndeclaredData,
  orphanOf,
  listDrainTargets,
  type DrainTargets,
  type DrainTarget,
} from "./targets.js";
import type { Kind } from "../client/discovery.js";
import { suspendSyncingApplications } from "./gitops.js";
import { BUDGET, CLAIM, isKind } from "../objects/kinds.js";
import { describe, listObjects, remove } from "../objects/objects.js";
import { ancestryIn } from "../objects/owners.js";
import { clearRegistrations, isDead } from "./registrations.js";
import type { Drain } from "./delete-and-wait.js";
import { WAVES, type Wave } from "./waves.js";
import { ifAllowed, isInScope } from "./scope.js";
import { awaitDisks, claimsToTake, volumesInScope } from "./storage.js";
import { Deleter } from "./deleter.js";
import { mountsOf } from "../objects/volumes.js";

export interface DrainOptions {
  /** Stop after this wave; what the scope's Services serve then stays registered. */
  readonly through?: Wave;
  /** Sees all that was found before anything is deleted, and may throw. */
  readonly vet?: (entries: readonly DrainTarget[]) => void;
}

/** An API takes a moment to recover once its dead webhook is gone. */
const LIST_RECOVERY = 10_000;

export async function drainScope(drain: Drain, { through, vet }: DrainOptions = {}): Promise<void> {
  const { cluster, scope, context } = drain;
  const { client } = cluster;
  await clearRegistrations(client, scope, context, (it) => isDead(client, it, context));
  let entries = await look(drain);
  vet?.(entries);
  await suspendSyncingApplications(cluster, scope, context);

  const taker = new Deleter(drain);
  const waves = through ? WAVES.slice(0, WAVES.indexOf(through) + 1) : WAVES;
  for (const [index, wave] of waves.entries()) {
    if (wave === "nodes" && scope.cluster?.nodes) await ifAllowed(liftBudgets(drain), context);
    const found = entries.filter((entry) => entry.wave === wave);
    if (wave === "claims") await drainClaims(drain, taker, found);
    // What a controller has put back of an earlier wave goes again too. Claims have a loop of their own.
    const due = new Set<Wave | undefined>(waves.slice(0, index + 1).filter((it) => it !== "claims"));
    const firstDue = (all: readonly DrainTarget[]): DrainTarget[] => {
      const open = all.filter((entry) => due.has(entry.wave) && taker.wants(entry));
      const earliest = waves.find((it) => open.some((entry) => entry.wave === it));
      return open.filter((entry) => entry.wave === earliest);
    };
    if (wave === "claims" && found.length > 0) entries = await look(drain);
    await taker.deleteAll(firstDue(entries), async () => firstDue((entries = await look(drain))));
  }
  if (!through) await clearRegistrations(client, scope, context);
}

/** What may be taken now. Throws for a list that keeps failing, and for data that isn't ours to delete. */
async function look({ cluster, scope, context }: Drain, only?: (kind: Kind) => boolean): Promise<DrainTarget[]> {
  let census: DrainTargets = { entries: [], failures: [] };
  await waitFor(
    async () => {
      census = await listDrainTargets(cluster, scope, context, only);
      const [failure] = census.failures;
      return failure && `${failure.blocker.object}: ${failure.blocker.cause}`;
    },
    {
      within: Math.min(LIST_RECOVERY, context.deleteTimeoutMs),
      signal: cluster.client.signal,
      onWaiting: (what) => context.waiting(what),
    },
  );
  if (census.failures[0]) throw new UnwindError(census.failures[0].blocker);
  if (context.forced("data")) return [...census.entries];
  const data = census.entries.filter((entry) => isUndeclaredData(scope, entry));
  const doomed = data.find(({ object }) => isInScope(scope, object));
  if (doomed) throw new UnwindError(dataBlocker(doomed.object));
  if (data.length > 0) context.report({ leaks: data.map(orphanOf) });
  return census.entries.filter((entry) => !isUndeclaredData(scope, entry));
}

/** Workloads are deleted, not evicted, so no disruption budget has a say. */
async function drainClaims(drain: Drain, taker: Deleter, found: readonly DrainTarget[]): Promise<void> {
  const { cluster, scope, context } = drain;
  const volumes = await volumesInScope(cluster, scope, context, found);
  const claims = claimsToTake(scope, found, volumes);
  const objects = claims.map(({ object }) => object);

  async function findPods(): Promise<DrainTarget[]> {
    const ownersOf = ancestryIn(cluster);
    const mounts = (await ifAllowed(mountsOf(cluster.client, objects), context)) ?? [];
    const pods = await Promise.all(mounts.map(async ({ pod }) => ({ object: pod, owners: await ownersOf(pod) })));
    return pods.filter(({ object, owners }) => {
      const family = [object, ...owners];
      return family.some((it) => scope.cluster ?? isInScope(scope, it)) && !family.some((it) => scope.spares?.(it));
    });
  }

  await taker.deleteAll(await findPods(), findPods);
  const findClaims = (): Promise<DrainTarget[]> => look(drain, (kind) => isKind(kind, CLAIM));
  await taker.deleteAll(claims, async () => claimsToTake(scope, await findClaims(), volumes));
  await awaitDisks(drain, volumes);
}

/** Nodes are emptied by eviction, which a budget can refuse for ever. */
async function liftBudgets({ cluster: { client }, context }: Drain): Promise<void> {
  const budgets = await listObjects(client, BUDGET);
  await Promise.all(budgets.map((budget) => remove(client, budget)));
  if (budgets.length > 0) context.report({ notes: [`Drained ${truncateList(budgets.map(describe), 5)}`] });
}
