import { ElasticLoadBalancingV2, LoadBalancerNotFoundException } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { CoreV1Api, V1Service } from "@kubernetes/client-node";
import type { AwsAccess, EksCluster } from "../servers/aws.js";
import { loopbackAddress } from "./addresses.js";
import { forEach, ignore, mergePatch, refOf, strategicPatch } from "./api.js";
import { forward, type Forwarder } from "./forwarder.js";
import type { Pods } from "./pods.js";

const FINALIZER = "service.kubernetes.io/load-balancer-cleanup";

/** Stands in for AWS's cloud controller: each LoadBalancer Service gets a tagged load balancer in moto. */
export class LoadBalancers {
  readonly open = new Map<string, { service: string; address: string; forwarders: Forwarder[] }>();
  private readonly elb: ElasticLoadBalancingV2;

  constructor(
    private readonly core: CoreV1Api,
    private readonly pods: Pods,
    private readonly cluster: EksCluster,
    { endpoint, accessKey, secretKey }: AwsAccess,
  ) {
    const credentials = { accessKeyId: accessKey, secretAccessKey: secretKey };
    const plain = { useFipsEndpoint: false, useDualstackEndpoint: false, defaultsMode: "standard" } as const;
    this.elb = new ElasticLoadBalancingV2({ endpoint, region: cluster.region, credentials, ...plain });
  }

  async reconcile(): Promise<void> {
    const { items: services } = await this.core.listServiceForAllNamespaces();
    await forEach(services, async (service) => {
      if (service.spec?.type === "LoadBalancer" && !service.metadata?.deletionTimestamp) {
        if (!this.open.has(refOf(service).uid)) await this.create(service);
      } else if (service.metadata?.finalizers?.includes(FINALIZER)) {
        await this.delete(service);
      }
    });
    // A Service whose finalizer was stripped leaks its load balancer, as on AWS, but no longer reaches a pod.
    const uids = new Set(services.map((service) => refOf(service).uid));
    for (const uid of this.open.keys()) if (!uids.has(uid)) this.close(uid);
  }

  stop(): void {
    for (const uid of this.open.keys()) this.close(uid);
    this.elb.destroy();
  }

  private async create(service: V1Service): Promise<void> {
    const { name, namespace, uid } = refOf(service);
    const metadata = { finalizers: [FINALIZER] };
    await this.core.patchNamespacedService({ name, namespace, body: { metadata } }, strategicPatch);
    if (!(await this.findArn(uid))) {
      await this.elb.createLoadBalancer({
        Name: loadBalancerName(uid),
        Type: "network",
        Subnets: this.cluster.subnetIds.slice(0, 1),
        Tags: [
          { Key: `kubernetes.io/cluster/${this.cluster.name}`, Value: "owned" },
          { Key: "kubernetes.io/service-name", Value: `${namespace}/${name}` },
        ],
      });
    }

    const address = loopbackAddress(uid);
    const status = { loadBalancer: { ingress: [{ ip: address }] } };
    await this.core.patchNamespacedServiceStatus({ name, namespace, body: { status } }, mergePatch);
    const forwarders: Forwarder[] = [];
    this.open.set(uid, { service: `${namespace}/${name}`, address, forwarders });
    // A port that can't be had, such as one below 1024, is logged once and stays closed.
    await forEach(service.spec?.ports ?? [], async ({ port }) => {
      forwarders.push(await forward(address, port, () => this.backendOf(service)));
    });
  }

  private async delete(service: V1Service): Promise<void> {
    const { name, namespace, uid } = refOf(service);
    this.close(uid);
    const arn = await this.findArn(uid);
    if (arn) await this.elb.deleteLoadBalancer({ LoadBalancerArn: arn });
    const metadata = { "$deleteFromPrimitiveList/finalizers": [FINALIZER] };
    await this.core.patchNamespacedService({ name, namespace, body: { metadata } }, strategicPatch).catch(ignore(404));
  }

  private close(uid: string): void {
    for (const forwarder of this.open.get(uid)?.forwarders ?? []) forwarder.close();
    this.open.delete(uid);
  }

  private backendOf(service: V1Service): number | undefined {
    const selector = Object.entries(service.spec?.selector ?? {});
    return [...this.pods.local.values()].find(
      ({ pod: { metadata }, ready }) =>
        ready &&
        metadata?.namespace === service.metadata?.namespace &&
        selector.length > 0 &&
        selector.every(([label, value]) => metadata?.labels?.[label] === value),
    )?.context.port;
  }

  private async findArn(uid: string): Promise<string | undefined> {
    try {
      return (await this.elb.describeLoadBalancers({ Names: [loadBalancerName(uid)] })).LoadBalancers?.[0]
        ?.LoadBalancerArn;
    } catch (error) {
      if (error instanceof LoadBalancerNotFoundException) return undefined;
      throw error;
    }
  }
}

function loadBalancerName(uid: string): string {
  return `a${uid.replaceAll("-", "")}`.slice(0, 32);
}
