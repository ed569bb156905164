/**
 * A work queue. One key is never worked on twice at once, and different keys all run concurrently. There is no fixed
 * number of workers, because a few stuck teardowns would fill them. Each cluster's connection limits the requests.
 */

/** Resolves to milliseconds after which to run again, if at all. A rejection runs it again, with backoff. */
export type Reconciler = (key: string, signal: AbortSignal) => Promise<number | undefined>;

interface Item {
  running?: { readonly interrupt: AbortController; readonly done: Promise<void> };
  again: boolean;
  failures: number;
  timer?: NodeJS.Timeout;
}

export class WorkQueue {
  readonly #items = new Map<string, Item>();
  #stopped = false;

  constructor(
    private readonly work: Reconciler,
    private readonly backoff = { first: 1000, longest: 300_000 },
  ) {}

  /** Runs it now, or once more after the work under way, which `interrupt` ends early. */
  add(key: string, { interrupt = false } = {}): void {
    if (this.#stopped) return;
    const item = this.#items.get(key) ?? { again: false, failures: 0 };
    this.#items.set(key, item);
    clearTimeout(item.timer);
    if (interrupt) {
      item.failures = 0;
      item.running?.interrupt.abort();
    }
    item.again = item.running !== undefined;
    if (item.running) return;
    const controller = new AbortController();
    item.running = { interrupt: controller, done: this.#run(key, item, controller.signal) };
  }

  /** Interrupts all work, and resolves once it has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    const items = [...this.#items.values()];
    for (const { timer, running } of items) {
      clearTimeout(timer);
      running?.interrupt.abort();
    }
    await Promise.all(items.flatMap(({ running }) => running?.done ?? []));
  }

  async #run(key: string, item: Item, signal: AbortSignal): Promise<void> {
    // Yields first, so that the item is marked as running before the work can add its own key.
    await Promise.resolve();
    let delay: number | undefined;
    try {
      delay = await this.work(key, signal);
      item.failures = 0;
    } catch {
      if (!signal.aborted) delay = Math.min(this.backoff.first * 2 ** item.failures++, this.backoff.longest);
    }
    item.running = undefined;
    if (item.again) this.add(key);
    else if (delay === undefined || this.#stopped) this.#items.delete(key);
    else item.timer = setTimeout(() => this.add(key), delay);
  }
}
