import { closest, distance } from "fastest-levenshtein";

export const pluralize = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** `a, b, c and 7 more`. */
export function truncateList(items: readonly string[], most = 3): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

/** The next step for an error about an unknown word: it names the nearest known word, or else lists them all. */
export function suggest(word: string, known: readonly string[]): string {
  const typed = word.slice(0, 100);
  const nearest = known.length > 0 ? closest(typed, known) : undefined;
  if (nearest && distance(typed.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, nearest.length / 3)) {
    return `Did you mean "${nearest}"?`;
  }
  return `Use one of: ${truncateList(known, 12)}.`;
}

/** `depends_on`, `depends-on` and `DependsOn` are all `dependsOn`. */
export const normalizeKey = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, "");

/** Puts pr-2 before pr-10. */
export const naturalOrder = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });

/** `2026-03-05 09:00 UTC`, from ISO 8601 in UTC. */
export const formatTime = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
