/** Deletes a drain's targets by way of their owners, and notices when something re-creates them. */
import { UnwindError } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { truncateList } from "../../core/text.js";
import type { DrainTarget } from "./targets.js";
import { describe, keyOf, type KubeObject } from "../objects/objects.js";
import { deleteAndWait } from "./delete-and-wait.js";
import { externalResourcesOf, isInstaller, isNeverDrained, isRoute, nodeRankOf } from "./waves.js";
import { isDeletedWithContainer, isInScope, type DrainContext, type DrainScope, type Drain } from "./scope.js";

/** How often one name may come back, and how often more may turn up under new names, before the drain gives up. */
const MAX_RECREATIONS = 3;
const MAX_ROUNDS = 20;
const NODE_RANKS = 10;

/** The target's owners, nearest first, up to the first one that the drain may not delete. */
export function deletableOwners(
  scope: DrainScope,
  context: Pick<DrainContext, "forced">,
  { object, owners }: DrainTarget,
  isExcluded: (owner: KubeObject) => boolean = () => false,
): readonly KubeObject[] {
  // What an owner in scope owns is in scope too.
  const highestInScope = owners.findLastIndex((owner) => isInScope(scope, owner));
  const mayDelete = (owner: KubeObject, index: number): boolean =>
    (scope.cluster !== undefined || index <= highestInScope) &&
    !isExcluded(owner) &&
    !isNeverDrained(owner.kind) &&
    (!isInstaller(owner.kind) || isInstaller(object.kind)) &&
    (!externalResourcesOf(owner) || context.forced("data") || index <= highestInScope);
  const end = owners.findIndex((owner, index) => !mayDelete(owner, index));
  return end < 0 ? owners : owners.slice(0, end);
}

/** An owner would re-create the target, so the highest owner that may be deleted goes in its place. */
export const deletedFor = (...args: Parameters<typeof deletableOwners>): KubeObject =>
  deletableOwners(...args).at(-1) ?? args[2].object;

/** Lower ranks go first. In the wave of the nodes, what runs their controller goes after them. */
function rankIn(scope: DrainScope, object: KubeObject): number {
  const nodeRank = nodeRankOf(object.kind);
  if (nodeRank !== undefined) return nodeRank - NODE_RANKS;
  return (scope.rankOf?.(object) ?? 0) - (isRoute(object.kind) ? 0.5 : 0);
}

export class Deleter {
  /** The UIDs that each name has had. */
  readonly #deleted = new Map<string, Set<string>>();
  readonly #givenUp = new Set<string>();
  readonly #gone = new Set<string>();

  constructor(
    private readonly drain: Drain,
    private readonly verb = "Drained",
  ) {}

  stillTries({ object }: DrainTarget): boolean {
    return !this.#givenUp.has(keyOf(object));
  }

  /** Deletes what was found, and then whatever `findMore` finds, until that is nothing. */
  async deleteAll(found: readonly DrainTarget[], findMore: () => Promise<DrainTarget[]>): Promise<void> {
    const { scope } = this.drain;
    const rankOf = (object: KubeObject): number => rankIn(scope, object);
    let targets = found;
    for (let round = 1; targets.length > 0; round++) {
      const byUid = new Map(targets.map((target) => this.#highestOwnerOf(target)).map((it) => [it.uid, it]));
      const objects = [...byUid.values()].filter((object) => this.#recordAttempt(object, round));
      if (round > MAX_ROUNDS) return;
      for (const rank of groupBy(objects, (it) => String(rankOf(it))).sort(([a], [b]) => rankOf(a) - rankOf(b))) {
        for (const group of [...(scope.dependentsOf?.(rank) ?? []), rank]) await this.#deleteGroup(group);
      }
      targets = (await findMore()).filter((target) => this.stillTries(target));
    }
  }

  async #deleteGroup(group: readonly KubeObject[]): Promise<void> {
    const objects = group.filter(({ uid }) => !this.#gone.has(uid));
    if (objects.length === 0) return;
    for (const forbidden of await deleteAndWait(this.drain, objects)) this.#givenUp.add(keyOf(forbidden));
    const deleted = objects.filter((object) => !this.#givenUp.has(keyOf(object)));
    for (const { uid } of deleted) this.#gone.add(uid);
    if (deleted.length === 0) return;
    this.drain.context.report({ notes: [`${this.verb} ${truncateList(deleted.map(describe), 5)}`] });
  }

  #highestOwnerOf(target: DrainTarget): KubeObject {
    const { scope, context } = this.drain;
    return deletedFor(scope, context, target, (owner) => this.#givenUp.has(keyOf(owner)));
  }

  /** False where the object has come back too often, and may be left to its container. Otherwise that throws. */
  #recordAttempt(object: KubeObject, round: number): boolean {
    const { scope, context } = this.drain;
    const key = keyOf(object);
    const uids = this.#deleted.get(key) ?? new Set();
    const how = `re-created${object.creator ? ` by ${object.creator}` : ""}`;
    if (uids.size > 0 && !uids.has(object.uid)) {
      context.report({ warnings: [`${describe(object)} was ${how} after its deletion (same name, new UID)`] });
    }
    this.#deleted.set(key, uids.add(object.uid));
    if (uids.size <= MAX_RECREATIONS && round <= MAX_ROUNDS) return true;
    this.#givenUp.add(key);
    // Deleting its namespace or CRD ends this: Kubernetes then refuses to create it.
    if (isDeletedWithContainer(scope, object)) return false;
    throw new UnwindError({
      code: "kubernetes-recreated",
      object: describe(object),
      cause: `it is ${how} as fast as it is deleted`,
      next: "Stop whatever creates it, and run the command again.",
    });
  }
}
