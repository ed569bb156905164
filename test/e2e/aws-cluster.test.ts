// One teardown of a cluster whose controllers have made things in AWS, and its second run.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Deployment } from "@pulumi/kubernetes/apps/v1/deployment.js";
import { Provider } from "@pulumi/kubernetes/provider.js";
import { frontOfMoto, moto, tagsBy } from "../support/aws.js";
import { addEntries } from "../support/aws-stack.js";
import * as kube from "../support/kube.js";
import { finalizing, loop, provisioning, stopOperators } from "../support/operators.js";
import { startCluster } from "../support/servers.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const TERMINATION = "karpenter.sh/termination";

describe("an EKS cluster and what its controllers made", function () {
  this.timeout(480_000);
  const controller = kube.deployment("default", "karpenter");
  const made = {};
  let aws, server, api, world, front, vpc, cluster, status, firstRun, leftAtClusterDelete;

  async function deploy() {
    await Promise.all([
      startCluster({ controllers: true }).then((started) => (server = started)),
      world.up("cluster", async () => ({})),
    ]);
    await world.up("apps", async () => {
      const provider = new Provider("cluster", { kubeconfig: server.kubeconfig });
      const metadata = { ...controller.metadata, annotations: { "pulumi.com/skipAwait": "true" } };
      new Deployment("karpenter", { metadata, spec: { ...controller.spec, replicas: 0 } }, { provider });
    });
    const network = await aws.network();
    ({ vpc } = network);
    cluster = await network.cluster();
    const subnets = network.subnets.map((id) => ({ type: "aws:ec2/subnet:Subnet", id, needs: [vpc] }));
    // The provider idles for up to a minute before it deletes a cluster. Without this id it skips that delete.
    const outputs = { ...cluster.entry.outputs, endpoint: server.server, eksClusterId: undefined };
    const entry = { ...cluster.entry, needs: network.subnets, outputs };
    await world.editState("cluster", addEntries([network.entry, ...subnets, entry]));
    await world.configure({ components: { cluster: {}, apps: { hostedBy: "cluster" } } });
    return network;
  }

  async function runControllers(network) {
    const { name } = cluster;
    const workload = controller;
    Object.assign(made, {
      balancer: await network.balancer(tagsBy.balancerController(name)),
      group: await network.group(tagsBy.balancerController(name)),
      ourInterface: await network.interface(tagsBy.cni(name)),
      otherInterface: await network.interface(tagsBy.cni("other")),
      ourInstance: await network.instance(tagsBy.karpenter(name)),
      otherInstance: await network.instance(tagsBy.karpenter("other")),
      Delete: await network.volume(tagsBy.ebs(name)),
      Retain: await network.volume(tagsBy.ebs(name)),
    });

    const service = kube.balancer("default", "web");
    const nodeClaim = kube.held(kube.object("karpenter.sh/v1", "NodeClaim", undefined, "node"), TERMINATION);
    await api.create(service, kube.crd("karpenter.sh", "NodeClaim", { scope: "Cluster" }), nodeClaim);
    for (const policy of ["Delete", "Retain"]) {
      const claim = kube.claim("default", policy.toLowerCase(), made[policy]);
      const volume = kube.volume(made[policy], policy);
      volume.spec.csi.volumeHandle = made[policy];
      await api.create(volume, claim);
      await kube.until(async () => (await api.get(claim)).status.phase === "Bound");
    }

    const before = () => aws.ec2.terminateInstances({ InstanceIds: [made.ourInstance] });
    finalizing(api, nodeClaim, TERMINATION, { workload, before });
    finalizing(api, service, kube.BALANCER_FINALIZER, { workload });
    const released = provisioning(api, { workload });
    loop(async () => released.length > 0 && aws.ec2.deleteVolume({ VolumeId: released.pop() }));
  }

  /** The load balancer outlives its Service until AWS has been asked about it for a while, with the apps gone. */
  let slowDelete;
  async function intercept({ action, headers }) {
    if (action === "DescribeLoadBalancers" && api && !slowDelete && !(await api.exists(controller))) {
      slowDelete = sleep(3000).then(async () => {
        await aws.elbv2.deleteLoadBalancer({ LoadBalancerArn: made.balancer });
        await aws.ec2.deleteSecurityGroup({ GroupId: made.group });
      });
    }
    // The cluster goes here, at the provider's first call.
    if (!leftAtClusterDelete && headers["user-agent"].includes("aws-sdk-go")) {
      leftAtClusterDelete = await aws.existing([made.balancer, made.group]);
      await aws.eks.deleteCluster({ name: cluster.name });
    }
  }

  before(async () => {
    aws = await moto();
    front = await frontOfMoto(intercept);
    world = await createWorld({ env: { AWS_ENDPOINT_URL: front.url } });
    const network = await deploy();
    api = kube.kubeApi(server);
    await runControllers(network);
    status = (await world.unwind("status")).report.components.find(({ name }) => name === "cluster");
    firstRun = await world.unwind("destroy", "--finalizer-grace", "1s", "--timeout", "4m");
    await stopOperators();
  });
  after(async () => {
    await stopOperators();
    front?.close();
    await Promise.all([server?.stop(), removeWorlds()]);
  });

  const listed = (report, list) => report.components.flatMap((component) => component[list]);
  const names = (remaining, id) => remaining.some(({ object }) => object.includes(id));

  it("status shows a leftover while the cluster lives", () => {
    assert.deepEqual(
      status.leaks.map(({ object }) => object),
      [`network interface ${made.ourInterface}`],
    );
  });

  it("the cluster goes only once AWS shows its load balancer gone", () => {
    assert.deepEqual(leftAtClusterDelete, [], firstRun.stderr);
    assert.ok(firstRun.stderr.includes(made.balancer));
  });

  it("the node claim goes while its controller lives, and another cluster's instance survives", async () => {
    assert.deepEqual(await aws.existing([made.ourInstance, made.otherInstance]), [made.otherInstance]);
  });

  it("only the retained volume remains, and it is reported", async () => {
    assert.deepEqual(await aws.existing([made.Delete, made.Retain]), [made.Retain]);
    assert.ok(names(listed(firstRun.report, "retained"), made.Retain));
  });

  it("our detached interface is named, and the VPC isn't tried", async () => {
    assert.equal(firstRun.code, 1);
    assert.deepEqual(outcomes(firstRun.report), { apps: "destroyed", cluster: "failed" });
    assert.deepEqual(
      blockers(firstRun.report).map(({ code, force }) => [code, force]),
      [["aws-leftovers", "leftovers"]],
    );
    assert.deepEqual(
      listed(firstRun.report, "leaks").map(({ object }) => object),
      [`network interface ${made.ourInterface}`],
    );
    assert.deepEqual(await aws.existing([cluster.name, vpc, made.ourInterface]), [vpc, made.ourInterface]);
  });

  it("with the cluster gone from the state, --force leftovers deletes ours alone", async () => {
    const { code, report, stderr } = await world.unwind("destroy", "--force", "leftovers", "--timeout", "3m");
    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { apps: "absent", cluster: "destroyed" });
    // Unlike AWS, moto deletes a subnet that another cluster still uses.
    const staying = [made.otherInterface, made.otherInstance, made.Retain];
    assert.deepEqual(await aws.existing([vpc, made.ourInterface, ...staying]), staying);
    assert.ok(names(listed(report, "retained"), made.Retain));
  });
});
