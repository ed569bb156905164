export type Once = <T>(key: string, compute: () => Promise<T>) => Promise<T>;

/** Computes once per key. A failure isn't remembered, since it may come from the first caller's own time-out. */
export function memo(): Once {
  const known = new Map<string, Promise<unknown>>();
  return <T>(key: string, compute: () => Promise<T>) => {
    if (!known.has(key)) {
      const computing = compute();
      known.set(key, computing);
      computing.catch(() => known.delete(key));
    }
    return known.get(key) as Promise<T>;
  };
}
