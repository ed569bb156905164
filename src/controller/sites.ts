import { Client, Connection } from "../kubernetes/client/client.js";
import type { Policy } from "./names.js";
import { readRemote } from "./remote.js";
import { Site, type Wake } from "./site.js";

/** The controller's own cluster, and each remote one for as long as a policy names it. */
export class Sites {
  readonly #home: Site;
  readonly #remotes = new Map<string, Site>();
  readonly #byPolicy = new Map<string, Site>();

  constructor(
    connection: Connection,
    private readonly namespace: string,
    private readonly wake: Wake,
  ) {
    this.#home = new Site(connection, wake);
  }

  async of({ metadata: { name }, spec }: Policy, signal: AbortSignal): Promise<Site> {
    let site = this.#home;
    if (spec.kubeconfigSecretRef) {
      const client = new Client(this.#home.connection, signal);
      const { version, access } = await readRemote(client, this.namespace, spec.kubeconfigSecretRef);
      site = this.#remotes.get(version) ?? new Site(new Connection(access), this.wake);
      this.#remotes.set(version, site);
    }
    if (this.#byPolicy.get(name) !== site) {
      // Until it has answered, the policy waits for a sign of life.
      site.subscribe(name, [{ in: "kinds" }]);
      this.forget(name);
      this.#byPolicy.set(name, site);
    }
    return site;
  }

  forget(policy: string): void {
    this.#byPolicy.get(policy)?.subscribe(policy, undefined);
    this.#byPolicy.delete(policy);
    for (const [version, site] of this.#remotes) {
      if (!site.isIdle) continue;
      site.close();
      this.#remotes.delete(version);
    }
  }

  close(): void {
    for (const site of [this.#home, ...this.#remotes.values()]) site.close();
  }
}
