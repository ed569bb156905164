// Teardowns of an EKS cluster in which a real external-dns has made records, each compared with plain Pulumi.
import assert from "node:assert/strict";
import { frontOfMoto, moto } from "../support/aws.js";
import { addEntries } from "../support/aws-stack.js";
import * as k from "../support/kube.js";
import { declarer } from "../support/kube-stacks.js";
import { finalizing, stopOperators } from "../support/operators.js";
import { createWorld, unique } from "../support/world.js";
import { assertFinished, assertRefused, plainDestroy } from "./support/compare.js";
import { externalDnsArgs, HOSTNAME, startExternalDns } from "./support/external-dns.js";
import { playKubelets, stopWith, SYSTEM_NODE, systemWorkload } from "./support/kubelet.js";
import { startServers } from "./support/servers.js";

describe("a cluster that goes, beside external-dns", () => {
  let cluster, api, aws, front, externalDns;

  before(async () => {
    cluster = (await startServers({ aws: true })).kube;
    api = k.kubeApi(cluster);
    aws = await moto();
    await api.create(SYSTEM_NODE);
  });
  afterEach(async () => {
    await stopOperators();
    await externalDns?.stop();
    front?.close();
  });

  /** The stack `apps` has external-dns and a Service with a host name. `cluster` has EKS, and the zone if that goes. */
  async function stage({ zoneGoes }) {
    const zone = await aws.zone(["www"]);
    const domain = zone.outputs.name;
    const records = async () => {
      if (!(await aws.exists(zone.id))) return [];
      const { ResourceRecordSets } = await aws.route53.listResourceRecordSets({ HostedZoneId: zone.id });
      return ResourceRecordSets.filter(({ Type }) => !["NS", "SOA"].includes(Type));
    };
    if (zoneGoes) {
      const Changes = (await records()).map((ResourceRecordSet) => ({ Action: "DELETE", ResourceRecordSet }));
      await aws.route53.changeResourceRecordSets({ HostedZoneId: zone.id, ChangeBatch: { Changes } });
    }

    const eks = await (await aws.network()).cluster();
    // The provider idles for minutes around these two deletes, so they are done for it.
    front = await frontOfMoto(async ({ method, path, headers }) => {
      if (!headers["user-agent"].includes("aws-sdk-go")) return undefined;
      if (await aws.exists(eks.name)) await aws.eks.deleteCluster({ name: eks.name });
      const deletesZone = method === "DELETE" && path.endsWith(zone.id);
      return deletesZone && (await records()).length === 0 ? aws.deleteZoneAtOnce(zone.id) : undefined;
    });
    const world = await createWorld({ env: { AWS_ENDPOINT_URL: front.url } });
    const entry = {
      ...eks.entry,
      outputs: { ...eks.entry.outputs, endpoint: cluster.server, eksClusterId: undefined },
    };
    await world.up("cluster", async () => ({}));
    await world.editState("cluster", addEntries(zoneGoes ? [entry, zone] : [entry]));

    const space = unique("shop");
    const args = externalDnsArgs(domain);
    const controller = systemWorkload("kube-system", "external-dns", { args });
    const web = k.balancer(space, "web");
    web.metadata.annotations = { [HOSTNAME]: `shop.${domain}` };
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig: cluster.kubeconfig });
      declare(web, { dependsOn: [declare(controller), declare(k.namespace(space))] });
    });
    await world.configure({ components: { cluster: {}, apps: { hostedBy: "cluster" } } });

    playKubelets(api);
    finalizing(api, web, k.BALANCER_FINALIZER);
    await api.patch(web, { status: { loadBalancer: { ingress: [{ ip: "192.0.2.7" }] } } }, "/status");
    externalDns = await startExternalDns(cluster, aws, args);
    await stopWith(api, controller, externalDns);
    const names = async () => (await records()).map(({ Name }) => Name.replace(`.${domain}.`, "")).sort();
    await k.until(async () => (await names()).includes("shop"), 60_000);
    return { world, zone, names, domain };
  }

  // external-dns sets no finalizer. What plain Pulumi leaves depends on whether it happens to sync in the moment
  // between the Service's delete and its own.
  describe("with a zone that stays", () => {
    it("plain Pulumi succeeds, whatever records it leaves", async () => {
      const { world, names } = await stage({ zoneGoes: false });
      assertFinished(await plainDestroy(world, ["apps", "cluster"]));
      assert.ok(["a-shop,shop,www", "www"].includes((await names()).join()), `${await names()}`);
    });

    it("unwind waits for the records to go or names them as leaks, and leaves the others", async () => {
      const { world, names, domain } = await stage({ zoneGoes: false });
      const result = await world.unwind("destroy", "--timeout", "3m");
      assert.deepEqual([await world.state("apps"), await world.state("cluster")], [[], []], result.stderr);
      const left = await names();
      assert.ok(left.includes("www"));
      if (left.length === 1) return assertFinished(result);
      const leaks = JSON.stringify(result.report.components.flatMap(({ leaks }) => leaks));
      assert.ok(leaks.includes(`shop.${domain}`), `${left} are left, and not named:\n${result.stderr}`);
    });
  });

  describe("with a zone that goes", () => {
    it("plain Pulumi fails on the zone if records are left in it", async () => {
      const { world, zone, names } = await stage({ zoneGoes: true });
      const { code, stderr } = await plainDestroy(world, ["apps", "cluster"]);
      const isLeft = (await names()).length > 0;
      assert.deepEqual([code !== 0, await aws.exists(zone.id)], [isLeft, isLeft], stderr);
    });

    it("unwind refuses with all intact, naming the records, and finishes when forced", async () => {
      const { world, zone, names, domain } = await stage({ zoneGoes: true });
      const flags = assertRefused(await world.unwind("destroy"), `shop.${domain}`);
      assert.ok((await names()).includes("shop"));
      assertFinished(await world.unwind("destroy", "--timeout", "3m", ...flags));
      assert.equal(await aws.exists(zone.id), false);
    });
  });
});
