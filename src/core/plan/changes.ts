/** What a deploy changes. A preview and a real run count it the same way. */

export interface Change {
  readonly kind: "create" | "update" | "replace" | "delete";
  readonly urn: string;
  readonly label: string;
}

/** Numbers of resources. As everywhere in a report, the stack's root, its providers and what is only read don't count. */
export interface ChangeCounts {
  readonly create: number;
  readonly update: number;
  readonly replace: number;
  readonly delete: number;
}

const WORDS: Readonly<Record<Change["kind"], string>> = {
  create: "created",
  update: "updated",
  replace: "replaced",
  delete: "deleted",
};
export const CHANGE_KINDS = Object.keys(WORDS) as Change["kind"][];

/** A resource that a retry changes again counts once, for its first change. */
export function countChanges(changes: readonly Change[]): ChangeCounts {
  const counts = { create: 0, update: 0, replace: 0, delete: 0 };
  for (const kind of new Map(changes.toReversed().map(({ urn, kind }) => [urn, kind])).values()) counts[kind]++;
  return counts;
}

/** `2 created, 1 replaced`, or in a preview `2 to create, 1 to replace`. */
export const describeChanges = (counts: ChangeCounts, isPreview: boolean): string =>
  CHANGE_KINDS.filter((kind) => counts[kind] > 0)
    .map((kind) => `${counts[kind]} ${isPreview ? `to ${kind}` : WORDS[kind]}`)
    .join(", ") || "no changes";
