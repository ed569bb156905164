/** One cluster as the controller sees it: its kinds, and one watch for each kind that a policy cares about. */
import { Client, type Connection } from "../kubernetes/client/client.js";
import { resourceOf, type Cluster, type Discovery, type Kind } from "../kubernetes/client/discovery.js";
import { API_SERVICE, CRD } from "../kubernetes/objects/kinds.js";
import { keyOf, type Address, type Manifest } from "../kubernetes/objects/objects.js";
import { connect } from "../kubernetes/client/probe.js";
import { follow } from "../kubernetes/objects/watch.js";

export type Wake = (policy: string, how?: { interrupt: boolean }) => void;

/** `life` is an object's coming, going and finalizers; `kinds` is a change in what the cluster serves. */
export type Interest = { readonly in: "life" | "changes"; readonly of: Address } | { readonly in: "kinds" };

interface Watch {
  readonly stop: AbortController;
  /** Who cares about an object, by its key. */
  readonly objects: Map<string, { life?: string; uid?: string; readonly policies: Map<string, Interest["in"]> }>;
}

/** Discovery shows a new CRD a moment after its own object does. */
const SETTLING = [200, 2000, 10_000];

export class Site {
  readonly #stop = new AbortController();
  readonly #interests = new Map<string, readonly Interest[]>();
  readonly #watches = new Map<string, Watch>();
  #discovery?: Promise<Discovery>;
  #settling: NodeJS.Timeout[] = [];

  constructor(
    readonly connection: Connection,
    private readonly wake: Wake,
  ) {
    const listener = { seen: () => this.#kindsChanged(), gap: () => this.#kindsChanged() };
    for (const kind of [CRD, API_SERVICE]) void follow(new Client(connection, this.#stop.signal), kind, {}, listener);
  }

  get isIdle(): boolean {
    return this.#interests.size === 0;
  }

  /** @throws {@link UnwindError} if it doesn't answer, or rejects us. */
  async cluster(signal: AbortSignal, { fresh = false } = {}): Promise<Cluster> {
    if (fresh || !this.#discovery) {
      const discovery = (this.#discovery = connect(new Client(this.connection, this.#stop.signal)));
      discovery.catch(() => this.#discovery === discovery && (this.#discovery = undefined));
    }
    return { ...(await this.#discovery), client: new Client(this.connection, signal) };
  }

  /** Replaces what wakes a policy; undefined forgets it. Call it before reading the objects, so that no change is missed. */
  subscribe(policy: string, interests: readonly Interest[] | undefined): void {
    const before = this.#interests.get(policy) ?? [];
    if (interests) this.#interests.set(policy, interests);
    else this.#interests.delete(policy);
    const entryOf = (address: Address): NonNullable<ReturnType<Watch["objects"]["get"]>> => {
      const { objects } = this.#watchOf(address.kind);
      if (!objects.has(keyOf(address))) objects.set(keyOf(address), { policies: new Map() });
      return objects.get(keyOf(address))!;
    };
    const [old, now] = [before, interests ?? []].map((all) => all.filter((it) => it.in !== "kinds"));
    for (const { of } of old!) entryOf(of).policies.delete(policy);
    for (const interest of now!) entryOf(interest.of).policies.set(policy, interest.in);
    for (const { of } of old!) {
      const { objects, stop } = this.#watchOf(of.kind);
      if (entryOf(of).policies.size === 0) objects.delete(keyOf(of));
      if (objects.size > 0) continue;
      stop.abort();
      this.#watches.delete(resourceOf(of.kind));
    }
  }

  close(): void {
    this.#stop.abort();
    this.#settling.forEach(clearTimeout);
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
      const life = JSON.stringify([metadata.uid, gone, metadata.deletionTimestamp, metadata.finalizers]);
      // A teardown must not go on against whatever has taken its trigger's place.
      const isNamesake = entry.uid !== undefined && entry.uid !== metadata.uid;
      for (const [policy, interest] of entry.policies) {
        if (interest === "changes") this.wake(policy);
        else if (life !== entry.life) this.wake(policy, { interrupt: isNamesake });
      }
      Object.assign(entry, { life, uid: metadata.uid });
    };
    const gap = (error?: unknown): void => {
      if (error) this.#discovery = undefined;
      for (const { policies } of watch.objects.values()) for (const policy of policies.keys()) this.wake(policy);
    };
    void follow(new Client(this.connection, watch.stop.signal), kind, {}, { seen, gap });
    return watch;
  }

  #kindsChanged(): void {
    this.#settling.forEach(clearTimeout);
    this.#settling = SETTLING.map((delay) =>
      setTimeout(() => {
        this.#discovery = undefined;
        for (const [policy, all] of this.#interests) if (all.some((it) => it.in === "kinds")) this.wake(policy);
      }, delay),
    );
  }
}
