/** Takes objects by their owners, and notices when they come back. */
import { UnwindError } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { truncateList } from "../../core/text.js";
import type { DrainTarget } from "./targets.js";
import { describe, keyOf, type KubeObject } from "../objects/objects.js";
import { deleteAndWait, type Drain } from "./delete-and-wait.js";
import { isInstaller, isNeverDrained, nodeRankOf, standsForData } from "./waves.js";
import { isDeletedWithContainer, isInScope } from "./scope.js";

/** How often one name may come back, and how often more may turn up under new names, before the drain gives up. */
const COMEBACKS = 3;
const ROUNDS = 20;

export class Deleter {
  /** The UIDs that each name has had. */
  readonly #deleted = new Map<string, Set<string>>();
  readonly #givenUp = new Set<string>();

  constructor(
    private readonly drain: Drain,
    private readonly verb = "Drained",
  ) {}

  wants({ object }: DrainTarget): boolean {
    return !this.#givenUp.has(keyOf(object));
  }

  /** Takes what was found, and then whatever `findMore` finds, until that is nothing. */
  async deleteAll(found: readonly DrainTarget[], findMore: () => Promise<DrainTarget[]>): Promise<void> {
    const { scope, context } = this.drain;
    const rankOf = (object: KubeObject): number => nodeRankOf(object.kind) ?? scope.rankOf?.(object) ?? 0;
    let entries = found;
    for (let round = 1; entries.length > 0; round++) {
      const tops = new Map(entries.map((entry) => this.#topOf(entry)).map((top) => [top.uid, top]));
      const targets = [...tops.values()].filter((top) => this.#isWorthTaking(top, round));
      if (round > ROUNDS) return;
      for (const rank of groupBy(targets, (it) => String(rankOf(it))).sort(([a], [b]) => rankOf(a) - rankOf(b))) {
        for (const forbidden of await deleteAndWait(this.drain, rank)) this.#givenUp.add(keyOf(forbidden));
        const taken = rank.filter((object) => !this.#givenUp.has(keyOf(object)));
        if (taken.length > 0) context.report({ notes: [`${this.verb} ${truncateList(taken.map(describe), 5)}`] });
      }
      entries = (await findMore()).filter((entry) => this.wants(entry));
    }
  }

  /** An owner would make the object again, so the highest one that may be taken goes in its place. */
  #topOf({ object, owners }: DrainTarget): KubeObject {
    const { scope, context } = this.drain;
    const mayTake = (owner: KubeObject): boolean =>
      (scope.cluster !== undefined || isInScope(scope, owner)) &&
      !this.#givenUp.has(keyOf(owner)) &&
      !isNeverDrained(owner.kind) &&
      (!isInstaller(owner.kind) || isInstaller(object.kind)) &&
      (!standsForData(owner) || context.forced("data") || scope.rankOf?.(owner) !== undefined);
    const firstOutside = owners.findIndex((owner) => !mayTake(owner));
    return (firstOutside < 0 ? owners.at(-1) : owners[firstOutside - 1]) ?? object;
  }

  #isWorthTaking(object: KubeObject, round: number): boolean {
    const { scope, context } = this.drain;
    const key = keyOf(object);
    const uids = this.#deleted.get(key) ?? new Set();
    const how = `re-created${object.creator ? ` by ${object.creator}` : ""}`;
    if (uids.size > 0 && !uids.has(object.uid)) {
      context.report({ warnings: [`${describe(object)} was ${how} after its deletion (same name, new UID)`] });
    }
    this.#deleted.set(key, uids.add(object.uid));
    if (uids.size <= COMEBACKS && round <= ROUNDS) return true;
    this.#givenUp.add(key);
    // Nothing can be made in a namespace, or of a CRD, that is being deleted.
    if (isDeletedWithContainer(scope, object)) return false;
    throw new UnwindError({
      code: "kubernetes-recreated",
      object: describe(object),
      cause: `it is ${how} as fast as it is deleted`,
      next: "Stop whatever makes it, and run the command again.",
    });
  }
}
