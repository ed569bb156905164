import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Toolchain } from "../install/toolchain.js";
import { NodeStandIn } from "../node/node.js";
import { exchangeEks, type AwsAccess, type EksCluster } from "../servers/aws.js";
import { startKubernetes, type ControlPlane, type ApiServerIdentity } from "../servers/kubernetes.js";
import type { LabStatus } from "./status.js";

/** Runs a Kubernetes cluster for as long as moto has an EKS cluster. Its data goes when that record goes. */
export class EksStandIn {
  private running?: { record: EksCluster; servers: ControlPlane; node: NodeStandIn };

  constructor(
    private readonly toolchain: Toolchain,
    private readonly dir: string,
    private readonly identity: ApiServerIdentity,
    private readonly aws: AwsAccess,
  ) {}

  /** Takes one step towards what moto and the cluster ask for. Resolves to whether everything now answers. */
  async reconcile(): Promise<boolean> {
    const wanted = await exchangeEks(this.aws, this.running?.record);
    if (wanted?.id !== this.running?.record.id || this.running?.servers.ended) {
      await this.stop();
      await this.removeDataExcept(wanted?.id);
      if (wanted) await this.start(wanted);
      return false;
    }
    return (await this.running?.node.reconcile()) ?? true;
  }

  async stop(): Promise<void> {
    const { servers, node } = this.running ?? {};
    this.running = undefined;
    await Promise.all([servers?.stop(), node?.stop()]);
  }

  status(): LabStatus["cluster"] {
    if (!this.running) return undefined;
    return { name: this.running.record.name, server: this.identity.server, ...this.running.node.status() };
  }

  private async start(record: EksCluster): Promise<void> {
    const dir = join(this.dir, record.id);
    const servers = await startKubernetes(this.toolchain, dir, this.identity, { controllers: true });
    this.running = {
      record,
      servers,
      node: new NodeStandIn(
        { toolchain: this.toolchain, dir, identity: this.identity },
        { aws: this.aws, cluster: record },
      ),
    };
  }

  private async removeDataExcept(id: string | undefined): Promise<void> {
    await mkdir(this.dir, { recursive: true });
    for (const name of await readdir(this.dir)) {
      if (name !== id) await rm(join(this.dir, name), { recursive: true });
    }
  }
}
