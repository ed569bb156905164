import { setMaxListeners } from "node:events";

export interface Signals {
  readonly signal: AbortSignal;
  readonly killSignal: AbortSignal;
}

/** `npm run` passes on the terminal's Ctrl-C, which we get ourselves too; the echo is no second signal. */
const ECHO = 300;

/** The first Ctrl-C, SIGTERM or hang-up stops cleanly, and a second at once. */
export function watchSignals(say: (message: string) => void): Signals {
  const [stop, kill] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stop.signal, kill.signal);
  let first = 0;
  const listener = (): void => {
    if (!stop.signal.aborted) {
      first = performance.now();
      say("Stopping: Pulumi is saving its checkpoint. A second Ctrl-C stops at once.");
      stop.abort();
    } else if (performance.now() - first > ECHO) {
      kill.abort();
      setTimeout(() => process.exit(8), 3000).unref();
    }
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, listener);
  return { signal: stop.signal, killSignal: kill.signal };
}
