/** Reads a self-managed backend's lock files, which no Pulumi command shows. */
import type { Variables } from "../config/environment.js";
import type { Lock } from "../core/state/inspected-stack.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import type { Backend } from "./backend.js";
import type { Bucket } from "./cli.js";
import { lockOf } from "./failures.js";

/**
 * Undefined where we can't tell. An empty lock folder proves nothing by itself, since we may be looking at another
 * bucket or layout than Pulumi is. So it counts only where the stack's state lies where that layout keeps it.
 */
export async function readLocks(
  { url, folder, cli }: Backend,
  name: StackName,
  env: Variables,
  signal: AbortSignal,
): Promise<Lock[] | undefined> {
  const layouts = [
    { state: `${name.project}/${name.stack}`, locks: fullName(name) },
    { state: name.stack, locks: name.stack }, // legacy
  ];
  let bucket: Bucket | undefined;
  try {
    bucket = folder ?? (await cli.options.openBucket?.(url, env, signal));
    const found = await Promise.all(layouts.map(async (layout) => bucket && locksIn(bucket, layout)));
    return found.some(Boolean) ? found.flatMap((locks) => locks ?? []) : undefined;
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    bucket?.close?.();
  }
}

async function locksIn(bucket: Bucket, layout: { state: string; locks: string }): Promise<Lock[] | undefined> {
  const states = await bucket.list(`.pulumi/stacks/${layout.state}.json`);
  if (!states.some((key) => /\.json(\.gz|\.zst)?$/.test(key))) return undefined;
  const keys = (await bucket.list(`.pulumi/locks/${layout.locks}/`)).filter((key) => key.endsWith(".json"));
  const locks = await Promise.all(keys.map((key) => readLock(bucket, key)));
  return locks.filter((lock) => lock !== undefined);
}

/** Undefined for a lock that was released after it was listed. */
async function readLock(bucket: Bucket, key: string): Promise<Lock | undefined> {
  try {
    return lockOf(JSON.parse(await bucket.read(key)) as Parameters<typeof lockOf>[0]);
  } catch {
    const remains = (await bucket.list(key)).includes(key);
    return remains ? { holder: "a run that left an unreadable lock file", abandoned: false } : undefined;
  }
}
