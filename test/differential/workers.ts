/**
 * Long-lived processes that run inline programs. Pulumi's SDK blames every program in a process for any of them that
 * fails, so each worker runs one at a time; and it takes seconds to load, so workers are used again.
 */
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

const idle = [];

/** Calls the function of this name in worker.ts. */
export async function inWorker(name, request) {
  const worker = idle.pop() ?? fork(join(import.meta.dirname, "worker.ts"), { execArgv: ["--import", "tsx"] });
  const answered = new AbortController();
  worker.send({ name, request });
  const [{ result, error }] = await Promise.race([
    once(worker, "message", answered),
    once(worker, "exit", answered).then(([code]) => Promise.reject(new Error(`A worker ended with code ${code}`))),
  ]).finally(() => answered.abort());
  idle.push(worker);
  if (error) throw new Error(error);
  return result;
}

export function stopWorkers() {
  for (const worker of idle.splice(0)) worker.disconnect();
}
