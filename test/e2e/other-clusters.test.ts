// Clusters of other clouds that were deleted behind Pulumi's back. Pulumi is real; the clouds' providers are stand-ins.
import assert from "node:assert/strict";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import semver from "semver";
import { ROOT } from "../../lab/checkout.js";
import { freePort } from "../../lab/servers/network.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const GKE = "projects/shop/locations/europe-west1/clusters/main";
const [DOKS, VPC] = ["1", "2"].map((digit) => `${digit.repeat(8)}-0000-4000-8000-000000000000`);

describe("a dead cluster of another cloud", function () {
  this.timeout(240_000);
  let world, cloud, urls;

  const setCloud = async (ours) => {
    await writeFile(cloud, JSON.stringify({ ours, theirs: [GKE] }));
    await rm(`${cloud}.log`, { force: true });
  };
  const reads = async () => (await readFile(`${cloud}.log`, "utf8").catch(() => "")).split("\n").filter(Boolean).sort();
  const checkpoint = () => readFile(join(world.backendDir, ".pulumi/stacks/cluster/dev.json"), "utf8");
  const causes = (report) => urls.map((url) => blockers(report).find(({ object }) => object === url)?.cause);

  /** A ConfigMap in the cluster at `server`, with its provider. */
  function entriesAt(server, name) {
    const urn = (type) => `urn:pulumi:dev::apps::${type}::${name}`;
    const kubeconfig = JSON.stringify({
      clusters: [{ name, cluster: { server } }],
      users: [{ name, user: { token: "unused" } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      "current-context": name,
    });
    const [by, type] = ["pulumi:providers:kubernetes", "kubernetes:core/v1:ConfigMap"];
    const inputs = { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "default", name } };
    return [
      { urn: urn(by), type: by, custom: true, id: name, inputs: { kubeconfig }, outputs: { kubeconfig } },
      {
        urn: urn(type),
        type,
        custom: true,
        id: `default/${name}`,
        provider: `${urn(by)}::${name}`,
        inputs,
        outputs: inputs,
      },
    ];
  }

  before(async () => {
    world = await createWorld();
    const bin = join(world.dir, "bin");
    cloud = join(world.dir, "cloud.json");
    await mkdir(bin);
    const launcher = `#!/bin/sh\nexec "${process.execPath}" "${join(ROOT, "test/support/cloud-provider.js")}" "$@"\n`;
    for (const name of ["gcp", "digitalocean"])
      await writeFile(join(bin, `pulumi-resource-${name}`), launcher, { mode: 0o755 });
    Object.assign(world.env, { PATH: `${bin}:${world.env.PATH}`, CLOUD_FILE: cloud, CLOUD_ACCOUNT: "ours" });
    urls = [`https://127.0.0.1:${await freePort()}`, `https://127.0.0.1:${await freePort()}`];

    await world.up("cluster", async () => {
      const declare = (type, name, inputs) => new pulumi.CustomResource(type, name, inputs);
      declare("gcp:container/cluster:Cluster", "main", { cloudId: GKE, endpoint: new URL(urls[0]).host });
      declare("digitalocean:index/kubernetesCluster:KubernetesCluster", "edge", { cloudId: DOKS, endpoint: urls[1] });
      declare("digitalocean:index/vpc:Vpc", "network", { cloudId: VPC });
    });
    await world.up("apps", async () => {});
    await world.editState("apps", ({ resources }) =>
      resources.push(...entriesAt(urls[0], "a"), ...entriesAt(urls[1], "b")),
    );
    await world.configure({ components: { cluster: {}, apps: {} } });
  });
  after(removeWorlds);

  it("is asked about in a dry run only where that takes no lock, and a failure is no answer", async () => {
    await setCloud([]);
    const takesLock = semver.lt((await world.pulumi("cluster", ["version"])).stdout, "3.231.0");
    const report = await world.destroy({ dryRun: true, env: { ...world.env, CLOUD_ACCOUNT: "expired" } });
    for (const cause of causes(report)) {
      assert.match(
        cause,
        takesLock ? /would take the stack's lock/ : /couldn't be asked: .*401 Unable to authenticate/,
      );
    }
    assert.equal((await reads()).length === 0, takesLock);
  });

  it("isn't forgotten while its provider finds it, or on another account's word; and asking changes nothing", async () => {
    await setCloud([GKE, DOKS, VPC]);
    const before = await checkpoint();
    const report = await world.destroy({ except: ["cluster"], env: { ...world.env, CLOUD_ACCOUNT: "theirs" } });
    const [gke, doks] = causes(report);
    assert.match(gke, /the provider of Cluster main, asked by a refresh preview, still finds it/);
    assert.match(doks, /nothing shows that its credentials are those of the cluster's account/);
    assert.deepEqual(await reads(), [DOKS, VPC, GKE]);
    assert.deepEqual([await checkpoint(), (await world.state("apps")).length], [before, 5]);
  });

  it("is forgotten unforced once its provider says that it is gone, and its leaks stay unchecked", async () => {
    await setCloud([VPC]);
    const { code, report, stderr } = await world.unwind("destroy");
    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { apps: "forgotten", cluster: "destroyed" });
    assert.deepEqual([await world.state("apps"), await world.state("cluster")], [[], []]);
    const said = JSON.stringify(report);
    assert.ok(said.includes(`says that ${GKE} is gone`) && said.includes("and still finds Vpc network"), said);
    assert.match(report.components.flatMap(({ notChecked }) => notChecked).join(), /leaks of Cluster main/);
  });
});
