/** Watches objects until they are gone. It goes by UID, so a new object with the same name counts as gone. */
import { messageOf } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { pause } from "../../core/time/wait.js";
import { Client, hasStatus, isForbidden } from "../client/client.js";
import { resourceOf, type Kind } from "../client/discovery.js";
import { getObject, objectOf, pagesOf, type KubeObject } from "../objects/objects.js";
import { changesOf } from "../objects/watch.js";

const WATCH_SECONDS = 60;
const RETRY_PAUSE = 1000;
/** Past this many namespaces, one watch of the whole cluster stands in for theirs. */
const NAMESPACE_WATCHES = 10;

export class DeletionWatcher {
  /** The objects that are still there, as last seen, by UID. */
  readonly remaining: Map<string, KubeObject>;
  /** Why the last request failed. Until one succeeds, nothing counts as gone. */
  lastError?: string;
  readonly #stop = new AbortController();
  readonly #client: Client;

  constructor(client: Client, objects: readonly KubeObject[]) {
    this.remaining = new Map(objects.map((object) => [object.uid, object]));
    this.#client = new Client(client.connection, client.signal, this.#stop.signal);
    for (const ofKind of groupBy(objects, ({ kind }) => resourceOf(kind))) {
      const byNamespace = groupBy(ofKind, ({ namespace }) => namespace ?? "");
      if (byNamespace.length > NAMESPACE_WATCHES) void this.#follow(ofKind[0].kind, undefined, ofKind);
      else for (const group of byNamespace) void this.#follow(group[0].kind, group[0].namespace, group);
    }
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Lists and watches, over again whenever the watch ends. Without the right to, it asks for each object. */
  async #follow(kind: Kind, namespace: string | undefined, objects: readonly KubeObject[]): Promise<void> {
    const awaited = new Set(objects.map(({ uid }) => uid));
    const fieldSelector = objects.length === 1 ? `metadata.name=${objects[0]?.name}` : undefined;
    const { signal } = this.#client;
    let mayList = true;
    while (awaited.size > 0 && !signal.aborted) {
      let listed = false;
      try {
        if (mayList) {
          const version = await this.#list(kind, { namespace, fieldSelector }, awaited);
          listed = true;
          this.lastError = undefined;
          if (awaited.size > 0)
            await this.#watch(kind, { namespace, fieldSelector, resourceVersion: version }, awaited);
        } else {
          await this.#ask(objects, awaited);
        }
      } catch (error) {
        if (mayList && isForbidden(error)) mayList = listed;
        else if (!hasStatus(error, 410)) this.lastError = messageOf(error);
      }
      if (awaited.size > 0) await pause(RETRY_PAUSE, signal).catch(() => {});
    }
  }

  async #list(
    kind: Kind,
    query: { namespace?: string; fieldSelector?: string },
    awaited: Set<string>,
  ): Promise<string | undefined> {
    const unseen = new Set(awaited);
    let version: string | undefined;
    for await (const { metadata, items } of pagesOf(this.#client, kind, query)) {
      version = metadata.resourceVersion;
      for (const item of items ?? []) {
        if (unseen.delete(item.metadata.uid)) this.remaining.set(item.metadata.uid, objectOf(kind, item));
      }
    }
    for (const uid of unseen) this.#gone(uid, awaited);
    return version;
  }

  async #watch(kind: Kind, query: Parameters<typeof changesOf>[2], awaited: Set<string>): Promise<void> {
    for await (const { type, object } of changesOf(this.#client, kind, query, WATCH_SECONDS)) {
      const { uid } = object.metadata;
      if (type === "DELETED") this.#gone(uid, awaited);
      else if (awaited.has(uid)) this.remaining.set(uid, objectOf(kind, object));
      if (awaited.size === 0) return;
    }
  }

  async #ask(objects: readonly KubeObject[], awaited: Set<string>): Promise<void> {
    for (const object of objects.filter(({ uid }) => awaited.has(uid))) {
      const live = await getObject(this.#client, object);
      if (live?.uid === object.uid) this.remaining.set(live.uid, live);
      else this.#gone(object.uid, awaited);
    }
  }

  #gone(uid: string, awaited: Set<string>): void {
    if (awaited.delete(uid)) this.remaining.delete(uid);
  }
}
