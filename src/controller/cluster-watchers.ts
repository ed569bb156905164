import { Client, Connection } from "../kubernetes/client/client.js";
import type { Policy } from "./names.js";
import { readRemote } from "./remote-kubeconfig.js";
import { ClusterWatcher, type Enqueue } from "./cluster-watcher.js";

/** Keeps a watcher for the controller's own cluster, and one for each remote cluster while a policy names it. */
export class ClusterWatchers {
  readonly #homeWatcher: ClusterWatcher;
  readonly #remotes = new Map<string, ClusterWatcher>();
  readonly #byPolicy = new Map<string, ClusterWatcher>();

  constructor(
    connection: Connection,
    private readonly namespace: string,
    private readonly enqueue: Enqueue,
  ) {
    this.#homeWatcher = new ClusterWatcher(connection, enqueue);
  }

  async forPolicy({ metadata: { name }, spec }: Policy, signal: AbortSignal): Promise<ClusterWatcher> {
    let watcher = this.#homeWatcher;
    if (spec.kubeconfigSecretRef) {
      const client = new Client(this.#homeWatcher.connection, signal);
      const { version, access } = await readRemote(client, this.namespace, spec.kubeconfigSecretRef);
      watcher = this.#remotes.get(version) ?? new ClusterWatcher(new Connection(access), this.enqueue);
      this.#remotes.set(version, watcher);
    }
    if (this.#byPolicy.get(name) !== watcher) {
      // If the cluster is down, its CRD watch queues the policy again when it comes back.
      watcher.subscribe(name, [{ to: "kinds" }]);
      this.forget(name);
      this.#byPolicy.set(name, watcher);
    }
    return watcher;
  }

  forget(policy: string): void {
    this.#byPolicy.get(policy)?.subscribe(policy, undefined);
    this.#byPolicy.delete(policy);
    for (const [version, watcher] of this.#remotes) {
      if (!watcher.isIdle) continue;
      watcher.close();
      this.#remotes.delete(version);
    }
  }

  close(): void {
    for (const watcher of [this.#homeWatcher, ...this.#remotes.values()]) watcher.close();
  }
}
