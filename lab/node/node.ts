import type { Server } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { CoreV1Api, StorageV1Api } from "@kubernetes/client-node";
import type { AwsAccess, EksCluster } from "../servers/aws.js";
import { LOOPBACK } from "../servers/network.js";
import { connectionTo, forEach, ignore, mergePatch, refOf } from "./api.js";
import { LoadBalancers } from "./load-balancers.js";
import { serveLogs } from "./logs.js";
import type { NodeOptions } from "./options.js";
import { Pods } from "./pods.js";
import { Volumes } from "./volumes.js";

/** Stands in for a scheduler, a kubelet, a storage driver and a cloud controller. */
export class NodeStandIn {
  readonly volumes: Volumes;
  readonly pods: Pods;
  private readonly core: CoreV1Api;
  private readonly options: Required<NodeOptions>;
  private readonly loadBalancers?: LoadBalancers;
  private logs?: Server;
  private registered = false;

  constructor(options: NodeOptions, cloud?: { aws: AwsAccess; cluster: EksCluster }) {
    this.options = { name: "lab", serves: () => true, ...options };
    const config = connectionTo(options.identity);
    this.core = new CoreV1Api(config);
    this.volumes = new Volumes(this.core, new StorageV1Api(config), join(options.dir, "volumes"), this.options.serves);
    this.pods = new Pods(this.core, this.volumes, this.options);
    this.loadBalancers = cloud && new LoadBalancers(this.core, this.pods, cloud.cluster, cloud.aws);
  }

  /** Takes one step towards what the cluster asks for. Resolves to whether every server that runs for real is ready. */
  async reconcile(): Promise<boolean> {
    if (!this.registered) await this.register();
    await forEach([this.volumes, this.pods, this.loadBalancers], async (part) => part?.reconcile());
    return [...this.pods.local.values()].every(({ pod, ready }) => ready || pod.spec?.restartPolicy !== "Always");
  }

  async stop(): Promise<void> {
    this.loadBalancers?.stop();
    this.logs?.close();
    await this.pods.stop();
  }

  status(): { pods: string[]; loadBalancers: { service: string; address: string }[] } {
    return {
      pods: [...this.pods.local.values()].map(({ pod }) => `${refOf(pod).namespace}/${refOf(pod).name}`),
      loadBalancers: [...(this.loadBalancers?.open.values() ?? [])].map(({ service, address }) => ({
        service,
        address,
      })),
    };
  }

  private async register(): Promise<void> {
    const { name, identity } = this.options;
    this.logs ??= await serveLogs(this.pods, identity);
    const status = {
      conditions: [{ type: "Ready", status: "True" }],
      addresses: [{ type: "InternalIP", address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: (this.logs.address() as AddressInfo).port } },
    };
    await this.core.createNode({ body: { metadata: { name } } }).catch(ignore(409));
    await this.core.patchNodeStatus({ name, body: { status } }, mergePatch);
    this.registered = true;
  }
}
