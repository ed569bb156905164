import type { ForceWord } from "../errors.js";
import type { Diagnostics } from "../plan/plan.js";
import type { Findings } from "../provider/provider.js";

/** Joins findings, and drops repeats. A blocker whose force word was given becomes an entry of `forced`. */
export function mergeFindings(
  all: readonly Findings[],
  forced: (word: ForceWord) => boolean = () => false,
): Diagnostics {
  const joined = <T>(pick: (findings: Findings) => readonly T[] | undefined): T[] => [
    ...new Map(all.flatMap((findings) => pick(findings) ?? []).map((item) => [JSON.stringify(item), item])).values(),
  ];
  const found = joined(({ blockers }) => blockers);
  const lost = joined((findings) => findings.lost);
  const lostNames = new Set(lost.map(({ object }) => object));
  const accepted = found.flatMap(({ force, object, cause }) =>
    force && forced(force) ? [{ word: force, what: `${object}: ${cause}` }] : [],
  );
  return {
    blockers: found.filter(({ force }) => !(force && forced(force))),
    forced: [...joined(({ forced }) => forced), ...accepted],
    warnings: joined(({ warnings }) => warnings),
    notChecked: joined(({ notChecked }) => notChecked),
    retained: joined(({ retained }) => retained).filter(({ object }) => !lostNames.has(object)),
    lost,
    leaks: joined(({ leaks }) => leaks),
    notes: joined(({ notes }) => notes),
  };
}
