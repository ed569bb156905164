import { createLogUpdate } from "log-update";
import { formatDuration } from "../../src/core/time/duration.js";

export interface InstallProgress {
  /** Shows `title` as being installed for as long as `work` runs. */
  track(title: string, work: () => Promise<void>): Promise<void>;
  note(text: string): void;
}

/** Live lines on a terminal. Elsewhere plain ones, repeated often enough that no CI job looks hung. */
export function progressOn(stream: NodeJS.WriteStream): InstallProgress {
  const running = new Map<string, number>();
  const live = stream.isTTY ? createLogUpdate(stream, { showCursor: true }) : undefined;
  const print = (line: string): unknown => (live ? live.persist(line) : stream.write(`${line}\n`));
  let timer: NodeJS.Timeout | undefined;

  function showRunning(): void {
    const lines = [...running].map(
      ([title, start]) => `lab: installing ${title} … ${formatDuration(Date.now() - start)}`,
    );
    (live ?? print)(lines.join("\n"));
  }

  return {
    note: (text) => print(`lab: ${text}`),
    async track(title, work) {
      const start = Date.now();
      if (running.size === 0) timer = setInterval(showRunning, live ? 1_000 : 60_000);
      running.set(title, start);
      if (live) showRunning();
      else print(`lab: installing ${title}`);
      try {
        await work();
        print(`lab: installed ${title} in ${formatDuration(Date.now() - start)}`);
      } finally {
        running.delete(title);
        if (running.size === 0) {
          clearInterval(timer);
          live?.clear();
        }
      }
    },
  };
}
