/** Watches one cluster for the policies that use it. It caches API discovery, and shares one watch for each kind. */
import { Client, type Connection } from "../kubernetes/client/client.js";
import { resourceOf, type Cluster, type Discovery, type Kind } from "../kubernetes/client/discovery.js";
import { API_SERVICE, CRD } from "../kubernetes/objects/kinds.js";
import { keyOf, type Address, type Manifest } from "../kubernetes/objects/objects.js";
import { connect } from "../kubernetes/client/probe.js";
import { follow } from "../kubernetes/objects/watch.js";

export type Enqueue = (policy: string, how?: { interrupt: boolean }) => void;

/**
 * What queues a policy's reconcile:
 * - `lifecycle`: the object is created or deleted, or its finalizers change.
 * - `changes`: the object changes in any way.
 * - `kinds`: the cluster's CRDs or APIServices change.
 */
export type Subscription =
  { readonly to: "lifecycle" | "changes"; readonly object: Address } | { readonly to: "kinds" };

interface WatchedObject {
  /** Its UID, deletion and finalizers when it was last seen, as one string to compare. */
  lifecycle?: string;
  uid?: string;
  readonly policies: Map<string, Subscription["to"]>;
}

interface Watch {
  readonly stop: AbortController;
  /** The objects that policies subscribe to, by key. */
  readonly objects: Map<string, WatchedObject>;
}

/** Discovery lists a new CRD some time after the CRD is created, so it is read again after each of these delays. */
const REDISCOVERY_DELAYS_MS = [200, 2000, 10_000];

export class ClusterWatcher {
  readonly #stop = new AbortController();
  readonly #subscriptions = new Map<string, readonly Subscription[]>();
  readonly #watches = new Map<string, Watch>();
  #discovery?: Promise<Discovery>;
  #rediscoveryTimers: NodeJS.Timeout[] = [];

  constructor(
    readonly connection: Connection,
    private readonly enqueue: Enqueue,
  ) {
    const listener = { seen: () => this.#kindsChanged(), gap: () => this.#kindsChanged() };
    for (const kind of [CRD, API_SERVICE]) void follow(new Client(connection, this.#stop.signal), kind, {}, listener);
  }

  get isIdle(): boolean {
    return this.#subscriptions.size === 0;
  }

  /** @throws {@link UnwindError} if it doesn't answer, or rejects us. */
  async cluster(signal: AbortSignal, { fresh = false } = {}): Promise<Cluster> {
    if (fresh || !this.#discovery) {
      const discovery = (this.#discovery = connect(new Client(this.connection, this.#stop.signal)));
      discovery.catch(() => this.#discovery === discovery && (this.#discovery = undefined));
    }
    return { ...(await this.#discovery), client: new Client(this.connection, signal) };
  }

  /** Replaces a policy's subscriptions; undefined ends them. Call it before reading the objects, to miss no change. */
  subscribe(policy: string, subscriptions: readonly Subscription[] | undefined): void {
    const before = this.#subscriptions.get(policy) ?? [];
    if (subscriptions) this.#subscriptions.set(policy, subscriptions);
    else this.#subscriptions.delete(policy);
    const entryOf = (address: Address): WatchedObject => {
      const { objects } = this.#watchOf(address.kind);
      if (!objects.has(keyOf(address))) objects.set(keyOf(address), { policies: new Map() });
      return objects.get(keyOf(address))!;
    };
    const [old, now] = [before, subscriptions ?? []].map((all) => all.filter((it) => it.to !== "kinds"));
    for (const { object } of old!) entryOf(object).policies.delete(policy);
    for (const subscription of now!) entryOf(subscription.object).policies.set(policy, subscription.to);
    for (const { object } of old!) {
      const { objects, stop } = this.#watchOf(object.kind);
      if (entryOf(object).policies.size === 0) objects.delete(keyOf(object));
      if (objects.size > 0) continue;
      stop.abort();
      this.#watches.delete(resourceOf(object.kind));
    }
  }

  close(): void {
    this.#stop.abort();
    this.#rediscoveryTimers.forEach(clearTimeout);
    for (const { stop } of this.#watches.values()) stop.abort();
  }

  #watchOf(kind: Kind): Watch {
    const known = this.#watches.get(resourceOf(kind));
    if (known) return known;
    const watch: Watch = { stop: new AbortController(), objects: new Map() };
    this.#watches.set(resourceOf(kind), watch);
    const seen = ({ metadata }: Manifest, gone: boolean): void => {
      const entry = watch.objects.get(keyOf({ kind, ...metadata }));
      if (!entry) return;
      const lifecycle = JSON.stringify([metadata.uid, gone, metadata.deletionTimestamp, metadata.finalizers]);
      // A new object has taken the trigger's name. The old trigger's teardown must stop, or it would harm the new one.
      const isReplaced = entry.uid !== undefined && entry.uid !== metadata.uid;
      for (const [policy, subscription] of entry.policies) {
        if (subscription === "changes") this.enqueue(policy);
        else if (lifecycle !== entry.lifecycle) this.enqueue(policy, { interrupt: isReplaced });
      }
      Object.assign(entry, { lifecycle, uid: metadata.uid });
    };
    const gap = (error?: unknown): void => {
      if (error) this.#discovery = undefined;
      for (const { policies } of watch.objects.values()) for (const policy of policies.keys()) this.enqueue(policy);
    };
    void follow(new Client(this.connection, watch.stop.signal), kind, {}, { seen, gap });
    return watch;
  }

  #kindsChanged(): void {
    this.#rediscoveryTimers.forEach(clearTimeout);
    this.#rediscoveryTimers = REDISCOVERY_DELAYS_MS.map((delay) =>
      setTimeout(() => {
        this.#discovery = undefined;
        for (const [policy, all] of this.#subscriptions) if (all.some((it) => it.to === "kinds")) this.enqueue(policy);
      }, delay),
    );
  }
}
