/** The groups of equal key, in the order in which they first appear. */
export function groupBy<T>(items: Iterable<T>, key: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    if (!groups.get(key(item))?.push(item)) groups.set(key(item), [item]);
  }
  return [...groups.values()];
}

/** Groups values under each of their keys. */
export function indexBy<T>(values: readonly T[], keysOf: (value: T) => readonly string[]): (key: string) => T[] {
  const index = new Map<string, T[]>();
  for (const value of values) {
    for (const key of new Set(keysOf(value))) {
      if (!index.get(key)?.push(value)) index.set(key, [value]);
    }
  }
  return (key) => index.get(key) ?? [];
}
