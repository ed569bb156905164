/** The live side of the workload: it puts the objects back for another round, clears finalizers, and sees what is left. */
import pLimit from "p-limit";
import { pause, waitFor } from "../../src/core/time/wait.js";
import type { Replicas } from "../../test/support/replicas.js";
import { CHART, KINDS, pluralOf, type Layout, type Manifest } from "./layout.js";

function collectionOf({ apiVersion, kind, metadata: { namespace } }: Manifest): string {
  const within = namespace ? `/namespaces/${namespace}` : "";
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}${within}/${pluralOf(kind)}`;
}

const pathOf = (object: Manifest): string => `${collectionOf(object)}/${object.metadata.name}`;
const namespaceNamed = (name: string): Manifest => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });

export class LivePlatform {
  /** As the first deploy left them, in batches that can each be created side by side. */
  #batches: Manifest[][] = [];
  #groups: string[] = [];

  constructor(
    private readonly replicas: Replicas,
    readonly layout: Layout,
  ) {}

  /** Call it once the workload has been deployed for real. */
  async capture(): Promise<void> {
    const { replicas, layout } = this;
    const namespaces = layout.parts.flatMap((it) => it.namespaces);
    const revision = { apiVersion: "v1", kind: "Secret", metadata: { name: "sh.helm.release.v1.app.v1" } };
    const released = namespaces.flatMap((namespace) =>
      [...CHART, revision].map((it) => ({ ...it, metadata: { ...it.metadata, namespace } })),
    );
    const [crds = [], ...instances] = layout.parts.map(({ objects }) => objects);
    const read = async (it: Manifest): Promise<Manifest> => (await replicas.api("GET", pathOf(it))) as Manifest;
    for (const batch of [[...crds, ...namespaces.map(namespaceNamed)], released, instances.flat()])
      this.#batches.push(await pLimit(16).map(batch, read));
    const groups = (await replicas.keycloak("GET", `/${layout.name}/groups?max=1000`)) as unknown as Record<
      string,
      string
    >[];
    const indexOf = ({ name = "" }: Record<string, string>): number => Number(name.split("-").at(-1));
    this.#groups = groups.sort((a, b) => indexOf(a) - indexOf(b)).map(({ id = "" }) => id);
  }

  /** Creates all of it again. The function that it resolves to gives a state's text the new UIDs. */
  async recreate(): Promise<(state: string) => string> {
    const uids = new Map<string, string>();
    await this.replicas.makeRealm(this.layout.name, this.#groups);
    for (const batch of this.#batches) {
      await pLimit(16).map(batch, async (object) => {
        const { uid = "", ...metadata } = object.metadata;
        const spec =
          object.kind === "Service" ? { ...(object.spec as object), clusterIP: "", clusterIPs: [] } : object.spec;
        const body = { ...object, spec, metadata: { ...metadata, resourceVersion: undefined } };
        // A new CRD's kind isn't served for a moment.
        const create = async (): Promise<string | undefined> => {
          const created = await this.replicas.api("POST", collectionOf(object), body);
          return created ? void uids.set(uid, created.metadata?.uid ?? "") : object.kind;
        };
        if (await waitFor(create, { within: 30_000 })) throw new Error(`${object.kind} is not served.`);
      });
    }
    return (state) => [...uids].reduce((text, [before, after]) => text.replaceAll(before, after), state);
  }

  /**
   * Kubernetes' garbage collector looks for new kinds only every 30 seconds, and a foreground delete of an instance waits
   * for it. A real platform's CRDs are older than that.
   */
  async awaitCollector(): Promise<void> {
    const metadata = { namespace: "default", name: "probe" };
    const probes = KINDS.map((kind) => ({ apiVersion: `${this.layout.group}/v1`, kind, metadata }));
    for (const probe of probes) {
      await this.replicas.api("POST", collectionOf(probe), probe);
      await this.replicas.api("DELETE", pathOf(probe), { propagationPolicy: "Foreground" });
      const look = async (): Promise<string | undefined> =>
        (await this.replicas.api("GET", pathOf(probe))) && probe.kind;
      if (await waitFor(look, { within: 120_000, maxPause: 500 })) throw new Error(`No ${probe.kind} is collected.`);
    }
  }

  /** Stands in for the CRDs' operator while `work` runs. */
  async withOperator<T>(work: () => Promise<T>): Promise<T> {
    let isDone = false;
    const clear = async (kind: string): Promise<void> => {
      const list = await this.replicas.api("GET", `/apis/${this.layout.group}/v1/${pluralOf(kind)}`);
      const going = ((list?.items ?? []) as Manifest[]).filter(({ metadata }) => metadata.deletionTimestamp);
      await Promise.all(
        going.map((it) => {
          const finalizers = (it.metadata.finalizers as string[]).filter((name) => !name.endsWith("/cleanup"));
          return this.replicas.api("PUT", pathOf(it), { ...it, metadata: { ...it.metadata, finalizers } });
        }),
      );
    };
    const operating = (async () => {
      for (; !isDone; await pause(200)) await Promise.allSettled(KINDS.map(clear));
    })();
    return work().finally(() => ((isDone = true), operating));
  }

  async isGone(): Promise<boolean> {
    const containers = (this.#batches[0] ?? []).map((it) => this.replicas.api("GET", pathOf(it)));
    const found = await Promise.all([...containers, this.replicas.keycloak("GET", `/${this.layout.name}`)]);
    return found.every((it) => it === undefined);
  }
}
