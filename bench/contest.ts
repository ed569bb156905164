/** Times commands, each on freshly staged work, and checks afterwards that the work is done. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Attempt {
  /** The timed part. Resolves to the driver's peak memory in MB, where that is known. */
  readonly run: () => Promise<number | void>;
  /** Asks the servers. */
  readonly isGone: () => Promise<boolean>;
}

/** Stages the work, untimed, in a scratch folder. */
export type Contender = (dir: string) => Promise<Attempt>;

export interface Figure {
  readonly seconds: number;
  readonly all: readonly number[];
  readonly megabytes?: number;
}

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** Contenders take turns, so that a server that warms up favours none. */
export async function contest<Name extends string>(
  contenders: Readonly<Record<Name, Contender>>,
  rounds: number,
): Promise<Record<Name, Figure>> {
  const entries = Object.entries<Contender>(contenders).map(([name, stage]) => ({
    name,
    stage,
    times: [] as number[],
    peaks: [] as number[],
  }));
  for (let round = 0; round < rounds; round++) {
    for (const { name, stage, times, peaks } of entries) {
      const dir = await mkdtemp(join(tmpdir(), "unwind-bench-"));
      const { run, isGone } = await stage(dir);
      const start = performance.now();
      const peak = await run();
      times.push((performance.now() - start) / 1000);
      if (peak) peaks.push(peak);
      if (!(await isGone())) throw new Error(`${name} left something behind; see ${dir}.`);
      await rm(dir, { recursive: true });
    }
  }
  const figures = entries.map(({ name, times, peaks }) => [
    name,
    { seconds: median(times), all: times, megabytes: peaks.length > 0 ? Math.max(...peaks) : undefined },
  ]);
  return Object.fromEntries(figures) as Record<Name, Figure>;
}
