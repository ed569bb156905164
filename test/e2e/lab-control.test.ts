import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { createCheckout } from "../support/lab.js";
import { outcomes } from "../support/world.js";

/** A fourth stack, beside the apps, with a Helm release. */
const CHARTS = {
  "Pulumi.yaml": stringify({ name: "charts", runtime: "nodejs" }),
  "package.json": "{}",
  "index.js": `
    const pulumi = require("@pulumi/pulumi");
    const { Provider } = require("@pulumi/kubernetes/provider");
    const { Release } = require("@pulumi/kubernetes/helm/v3/release");
    const cluster = new pulumi.StackReference("organization/platform-cluster/dev");
    const provider = new Provider("cluster", { kubeconfig: cluster.requireOutput("kubeconfig") });
    new Release("banner", { chart: "./banner" }, { provider });`,
  "banner/Chart.yaml": stringify({ apiVersion: "v2", name: "banner", version: "1.0.0" }),
  "banner/templates/banner.yaml": stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "banner" } }),
};

async function addCharts(dir) {
  for (const [name, text] of Object.entries(CHARTS)) {
    const file = join(dir, "stacks/charts", name);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  }
  const config = parse(await readFile(join(dir, "unwind.yaml"), "utf8"));
  config.components.charts = { dir: "stacks/charts", hostedBy: "cluster" };
  await writeFile(join(dir, "unwind.yaml"), stringify(config));
}

describe("a cluster that plain Pulumi took away before its apps", function () {
  this.timeout("10m");
  this.bail();
  let checkout;

  before(async () => {
    checkout = await createCheckout();
    await addCharts(checkout.dir);
    const deploy = await checkout.unwind("deploy");
    assert.equal(deploy.code, 0, deploy.stderr);
    const destroy = await checkout.pulumi("cluster", "destroy", "--yes", "--skip-preview");
    assert.equal(destroy.exitCode, 0, destroy.all);
  });
  after(() => checkout.remove());

  for (const [stack, error] of [
    ["apps", /unreachable/],
    ["charts", /unreachable/],
    ["keycloak", /connection refused/],
  ] as const) {
    it(`defeats a plain destroy of ${stack}`, async () => {
      const { exitCode, all } = await checkout.pulumi(stack, "destroy", "--yes", "--skip-preview");

      assert.notEqual(exitCode, 0, all);
      assert.match(all, error);
      assert.notDeepEqual(await checkout.resources(stack), []);
    });
  }

  it("is confirmed gone by AWS, so unwind forgets what it hosted, with backups", async () => {
    const { code, stderr, report } = await checkout.unwind("destroy");

    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), {
      cluster: "absent",
      apps: "forgotten",
      charts: "forgotten",
      keycloak: "forgotten",
    });
    assert.match(
      report.components.find(({ name }) => name === "apps").warnings.join(),
      /Service .* may outlive the cluster/,
    );
    for (const { name, stack, backups, evidence, counts } of report.components.filter((it) => it.name !== "cluster")) {
      assert.match(evidence.join("\n"), /cluster\/platform-dev/, name);
      assert.ok(counts.forgotten > 0, name);
      assert.equal(JSON.parse(await readFile(backups[0], "utf8")).stack, stack);
      assert.deepEqual(await checkout.resources(name), [], name);
    }
  });
});
