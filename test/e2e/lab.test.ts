import assert from "node:assert/strict";
import { mkdir, readdir, readFile } from "node:fs/promises";
import { connect } from "node:net";
import { once } from "node:events";
import { join } from "node:path";
import { EC2 } from "@aws-sdk/client-ec2";
import { EKS } from "@aws-sdk/client-eks";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { execa } from "execa";
import { CLI } from "../../lab/checkout.js";
import { createCheckout } from "../support/lab.js";
import { outcomes } from "../support/world.js";

const STACKS = ["cluster", "apps", "keycloak"];

/** What AWS lists, beyond the default VPC of every account. */
async function inventory({ AWS_ENDPOINT_URL: endpoint, AWS_REGION: region }) {
  const options = { endpoint, region, credentials: { accessKeyId: "lab", secretAccessKey: "lab" } };
  const ec2 = new EC2(options);
  const roles = await fetch(endpoint, {
    method: "POST",
    headers: { authorization: `AWS4-HMAC-SHA256 Credential=lab/20250101/${region}/iam/aws4_request` },
    body: new URLSearchParams({ Action: "ListRoles", Version: "2010-05-08" }),
  });
  return {
    clusters: (await new EKS(options).listClusters()).clusters.length,
    loadBalancers: (await new ElasticLoadBalancingV2(options).describeLoadBalancers()).LoadBalancers.length,
    vpcs: (await ec2.describeVpcs()).Vpcs.filter((vpc) => !vpc.IsDefault).length,
    subnets: (await ec2.describeSubnets()).Subnets.filter((subnet) => !subnet.DefaultForAz).length,
    gateways: (await ec2.describeInternetGateways()).InternetGateways.length,
    roles: (await roles.text()).split("<RoleName>").length - 1,
  };
}

async function assertRefusesConnections(url) {
  const { hostname, port } = new URL(url);
  await assert.rejects(once(connect(Number(port), hostname), "connect"), { code: "ECONNREFUSED" });
}

function assertOneAfterAnother(report, names) {
  const spans = names.map((name) => report.components.find((component) => component.name === name));
  const times = spans.flatMap(({ start, end }) => [Date.parse(start), Date.parse(end)]);
  assert.ok(times.every(Number.isFinite), JSON.stringify(spans));
  assert.deepEqual(
    times,
    times.toSorted((a, b) => a - b),
  );
}

describe("the three stacks in the lab", function () {
  this.timeout("10m");
  this.bail();
  let checkout, keycloakUrl, apiServer, signIn;
  before(async () => (checkout = await createCheckout()));
  after(() => checkout.remove());

  it("deploys the cluster, then its apps, then Keycloak's configuration", async () => {
    const { code, stderr, report } = await checkout.unwind("deploy");

    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { cluster: "deployed", apps: "deployed", keycloak: "deployed" });
    assertOneAfterAnother(report, STACKS);
    assert.deepEqual(await inventory(await checkout.variables()), {
      clusters: 1,
      loadBalancers: 1,
      vpcs: 1,
      subnets: 4,
      gateways: 1,
      roles: 2,
    });
    apiServer = JSON.parse((await checkout.outputs("cluster")).kubeconfig).clusters[0].cluster.server;
  });

  it("gives a user of the new realm a token with their groups and roles", async () => {
    const { issuer, passwords } = await checkout.outputs("keycloak");
    keycloakUrl = issuer;
    const form = { grant_type: "password", client_id: "cli", username: "developer", password: passwords.developer };
    signIn = () =>
      fetch(`${issuer}/protocol/openid-connect/token`, { method: "POST", body: new URLSearchParams(form) });

    const { access_token: token } = await (await signIn()).json();

    const claims = JSON.parse(Buffer.from(token.split(".")[1], "base64url").toString());
    assert.equal(claims.iss, issuer);
    assert.equal(claims.preferred_username, "developer");
    assert.deepEqual(claims.groups, ["developers"]);
    assert.ok(claims.roles.includes("editor") && !claims.roles.includes("admin"), claims.roles.join());
  });

  it("tries the workspace service with the realm's client and role", async () => {
    const { exitCode, all } = await checkout.lab("service");

    assert.equal(exitCode, 0, all);
    assert.deepEqual(all.match(/^HTTP \d+/gm), ["HTTP 403", "HTTP 200", "HTTP 200", "HTTP 200"]);
    assert.match(all, /On disk: lost\+found\nIn the cluster: no workspace\n/);
  });

  it("stops with no process left", async () => {
    assert.equal((await checkout.lab("down")).exitCode, 0);

    assert.deepEqual(await checkout.processes(), []);
    await assertRefusesConnections(keycloakUrl);
  });

  it("restarts with its data for a command that needs it", async () => {
    const { exitCode, all } = await checkout.lab("unwind", "plan", "--stack", "dev");

    assert.equal(exitCode, 0, all);
    assert.equal((await signIn()).status, 200);
    assert.equal((await inventory(await checkout.variables())).clusters, 1);
  });

  it("destroys them in reverse, one stage after another, by a config that init has written", async () => {
    const cwd = join(checkout.dir, "adopted");
    await mkdir(cwd);
    const env = await checkout.variables();
    const unwind = (...args) =>
      execa(process.execPath, [CLI, ...args, "--stack", "dev"], { cwd, env, stdin: "ignore" });
    await unwind("init", "../stacks");
    assert.match(
      await readFile(join(cwd, "unwind.yaml"), "utf8"),
      /hostedBy: platform-cluster\n[^]*# hostedBy: platform-apps\n/,
    );
    const report = JSON.parse((await unwind("destroy", "--yes", "--json")).stdout);

    const names = STACKS.map((name) => `platform-${name}`);
    assert.deepEqual(outcomes(report), Object.fromEntries(names.map((name) => [name, "destroyed"])));
    assertOneAfterAnother(report, names.toReversed());
  });

  it("leaves nothing in AWS, on either server, on disk or in any state", async () => {
    const left = Object.entries(await inventory(await checkout.variables())).filter(([, count]) => count > 0);
    assert.deepEqual(left, []);
    await assertRefusesConnections(apiServer);
    await assertRefusesConnections(keycloakUrl);
    assert.deepEqual(await readdir(join(checkout.dir, ".lab/clusters")), []);
    for (const stack of STACKS) assert.deepEqual(await checkout.resources(stack), [], stack);
  });

  it("finds nothing to do the second time, and doesn't start the lab for that", async () => {
    await checkout.lab("down");

    const { code, stderr, report } = await checkout.unwind("destroy");

    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { cluster: "absent", apps: "absent", keycloak: "absent" });
    assert.deepEqual(await checkout.processes(), []);
  });
});
