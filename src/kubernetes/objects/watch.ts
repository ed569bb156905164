/** Watches of objects' metadata. */
import { pause } from "../../core/time/wait.js";
import { ApiError, hasStatus, type Client } from "../client/client.js";
import type { Kind } from "../client/discovery.js";
import { METADATA, pagesOf, pathOf, type Manifest, type Query } from "./objects.js";

export interface Change {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: Manifest;
}

/** What happens after `resourceVersion`, for so many seconds. Throws with status 410 where that version is too old. */
export async function* changesOf(
  client: Client,
  kind: Kind,
  { namespace, ...query }: Omit<Query, "whole"> & { readonly resourceVersion?: string },
  seconds: number,
): AsyncGenerator<Change> {
  const events = client.stream<Change | { type: "ERROR"; object: { code: number; message: string } }>({
    path: pathOf({ kind, namespace }),
    query: { ...query, watch: "true", allowWatchBookmarks: "true", timeoutSeconds: String(seconds) },
    accept: METADATA,
    within: (seconds + 10) * 1000,
  });
  for await (const event of events) {
    if (event.type === "ERROR") throw new ApiError(event.object.code, event.object.message);
    yield event;
  }
}

export interface Listener {
  /** An object that was listed, or has changed. */
  seen(manifest: Manifest, gone: boolean): void;
  /** Changes may have been missed: a whole list has just been read, or else the watch has failed. */
  gap(error?: unknown): void;
}

const SECONDS = 300;
const [SHORTEST_PAUSE, LONGEST_PAUSE] = [500, 30_000];

/** Lists, watches and recovers from any error, until the client's signal ends it. It keeps no object. */
export async function follow(
  client: Client,
  kind: Kind,
  query: Omit<Query, "whole">,
  listener: Listener,
): Promise<void> {
  let resourceVersion: string | undefined;
  for (let delay = SHORTEST_PAUSE; !client.signal.aborted;) {
    const began = performance.now();
    try {
      if (resourceVersion === undefined) {
        for await (const { metadata, items } of pagesOf(client, kind, query)) {
          resourceVersion = metadata.resourceVersion;
          items?.forEach((item) => listener.seen(item, false));
        }
        listener.gap();
      }
      for await (const { type, object } of changesOf(client, kind, { ...query, resourceVersion }, SECONDS)) {
        resourceVersion = object.metadata.resourceVersion;
        if (type !== "BOOKMARK") listener.seen(object, type === "DELETED");
      }
    } catch (error) {
      resourceVersion = undefined;
      if (!client.signal.aborted && !hasStatus(error, 410)) listener.gap(error);
    }
    const lasted = performance.now() - began > LONGEST_PAUSE;
    if (!lasted) await pause(delay, client.signal).catch(() => {});
    delay = lasted ? SHORTEST_PAUSE : Math.min(delay * 2, LONGEST_PAUSE);
  }
}
