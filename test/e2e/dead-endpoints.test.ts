import assert from "node:assert/strict";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import * as keycloak from "@pulumi/keycloak";
import * as k8s from "@pulumi/kubernetes";
import { execa } from "execa";
import { restore } from "../../src/index.js";
import { groupsProgram, keycloakAdmin, keycloakGateway, keycloakProvider } from "../support/keycloak.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const codes = (report) => blockers(report).map(({ code }) => code);
const urns = (resources) => resources.map(({ urn }) => urn);

/** Stands for Keycloak's workload or its database. */
const workload = (world, name) => async () => {
  const provider = new k8s.Provider("k8s", { kubeconfig: world.servers.kube.kubeconfig });
  new k8s.core.v1.ConfigMap("workload", { metadata: { name, namespace: "default" } }, { provider });
};
async function exists(world, name) {
  const args = ["--kubeconfig", world.servers.kube.kubeconfigPath, "get", "configmap", name, "--ignore-not-found"];
  return (await execa("kubectl", args, { env: world.env, extendEnv: false })).stdout !== "";
}

describe("a Keycloak that doesn't answer", () => {
  let admin, gateway;
  before(async () => ([admin, gateway] = await Promise.all([keycloakAdmin(), keycloakGateway()])));
  beforeEach(() => {
    gateway.intercept = undefined;
    return gateway.start();
  });
  after(async () => {
    gateway.stop();
    await Promise.all([admin.cleanUp(), removeWorlds()]);
  });

  it("is forgotten only after its host and its data, with a backup that restores, and never on proof that is older than it", async () => {
    const world = await createWorld();
    const [realm, host] = [admin.realmName(), unique("keycloak")];
    await Promise.all([
      world.up("apps", workload(world, host)),
      world.up("db", async () => {}),
      world.up("config", async () => {
        const provider = keycloakProvider(world.servers, { url: gateway.url });
        const { id } = new keycloak.Realm("realm", { realm }, { provider });
        new keycloak.Group("staff", { realmId: id, name: "staff" }, { provider });
      }),
    ]);
    const deployed = await world.state("config");
    const configure = (config, db = {}) => world.configure({ components: { apps: {}, db, config } });
    gateway.stop();

    await configure({});
    assert.deepEqual(codes(await world.destroy({ dryRun: true })), ["endpoint-dead"]);

    // The run is cut short between the host's destroy and the forgetting, by a hook that blocks the backup folder.
    await configure({ hostedBy: "apps", hooks: { beforeDestroy: "touch file" } }, { keep: true });
    const first = await world.destroy({ backupDir: join(world.dir, "file/backups") });
    assert.deepEqual(
      [outcomes(first), codes(first)],
      [{ config: "failed", apps: "destroyed", db: "kept" }, ["backup"]],
    );
    const [gone, forget] = ["apps destroy", "config forget"].map((it) =>
      first.steps.find((step) => `${step.component} ${step.kind}` === it),
    );
    assert.ok(gone.end <= forget.start, "the host goes first");
    assert.deepEqual([await exists(world, host), await world.state("config")], [false, deployed]);

    await configure({ hostedBy: "apps", dataIn: "db" }, { keep: true });
    assert.deepEqual(codes(await world.destroy({ dryRun: true })), ["data-stays"]);
    assert.equal(await admin.hasRealm(realm), true);

    // The host's history now proves that the endpoint went with it.
    await configure({ hostedBy: "apps" }, { keep: true });
    const { code, report, stdout, stderr } = await world.unwind("destroy");
    const [{ outcome, evidence, backups, counts }] = report.components;
    assert.deepEqual([code, outcome, counts], [0, "forgotten", { before: 2, deleted: 0, forgotten: 2, left: 0 }]);
    assert.match(evidence[0], /history of organization\/apps\/dev ends in our destroy/);
    assert.deepEqual(await world.state("config"), []);

    const saved = await readFile(backups[0], "utf8");
    assert.equal((await stat(backups[0])).mode & 0o777, 0o600);
    assert.ok(![saved, stdout, stderr].join().includes(world.servers.keycloak.password));
    const wrong = await world.spawn(["restore", backups[0], "--yes"], { env: { PULUMI_CONFIG_PASSPHRASE: "wrong" } });
    assert.match(wrong.stderr, /the backup doesn't open/);
    assert.equal((await world.spawn(["restore", backups[0], "--yes"])).exitCode, 0);
    assert.deepEqual(urns(await world.state("config")), urns(deployed));

    // What was restored is whole: with Keycloak back, plain Pulumi can destroy it.
    await gateway.start();
    const plain = await world.pulumi("config", ["destroy", "--yes", "--skip-preview", "--stack", "dev"]);
    assert.equal(plain.exitCode, 0, plain.stdout + plain.stderr);
    assert.equal(await admin.hasRealm(realm), false);

    // Deployed again at the same address, it is on another server than the one that the host's history speaks of.
    await world.up(
      "config",
      groupsProgram(world.servers, { realm: await admin.newRealm(), url: gateway.url, names: ["new"] }),
    );
    gateway.stop();
    const again = await world.destroy({ dryRun: true });
    assert.deepEqual(codes(again), ["host-unproven"]);
    assert.match(blockers(again)[0].cause, /has written to it since apps was destroyed/);
  });

  it("on S3, with a KMS key: sees the lock, forgets when forced, and restores the stack once it is removed", async () => {
    const { aws } = (await createWorld()).servers;
    const Bucket = unique("state");
    const credentials = { accessKeyId: aws.accessKey, secretAccessKey: aws.secretKey };
    const s3 = new S3Client({ endpoint: aws.endpoint, region: "us-east-1", forcePathStyle: true, credentials });
    await s3.send(new CreateBucketCommand({ Bucket }));
    const authorization = `AWS4-HMAC-SHA256 Credential=${aws.accessKey}/20260101/${aws.region}/kms/aws4_request`;
    const headers = {
      "x-amz-target": "TrentService.CreateKey",
      "content-type": "application/x-amz-json-1.1",
      authorization,
    };
    const { KeyMetadata } = await (await fetch(aws.endpoint, { method: "POST", headers, body: "{}" })).json();
    const url = `s3://${Bucket}/team?endpoint=${aws.endpoint}&region=us-east-1&s3ForcePathStyle=true&disableSSL=true`;
    const world = await createWorld({ env: { PULUMI_BACKEND_URL: url, PULUMI_CONFIG_PASSPHRASE: "" } });
    const key = `awskms://${KeyMetadata.KeyId}?region=${aws.region}&awssdk=v2`;
    assert.equal((await world.pulumi("config", ["stack", "init", "dev", "--secrets-provider", key])).exitCode, 0);

    const realm = await admin.newRealm();
    await world.up("config", groupsProgram(world.servers, { realm, url: gateway.url, names: ["staff"] }));
    await world.configure({ components: { config: {} } });
    const deployed = await world.state("config");
    const Body = JSON.stringify({ pid: 1, username: "ci", hostname: "runner-7", timestamp: new Date().toISOString() });
    await s3.send(new PutObjectCommand({ Bucket, Key: "team/.pulumi/locks/organization/config/dev/1.json", Body }));
    gateway.intercept = () => 503;

    assert.deepEqual(codes(await world.destroy({ dryRun: true })), ["locked", "endpoint-dead"]);
    const report = await world.destroy({ force: ["locks", "unreachable=config"], remove: true });
    assert.deepEqual(
      [report.exitCode, outcomes(report), (await world.pulumi("config", ["stack", "ls", "--json"])).stdout],
      [0, { config: "forgotten" }, "[]"],
    );

    const [file] = report.components[0].backups;
    assert.ok(JSON.parse(await readFile(file, "utf8")).key.sealed.includes("awskms://"));
    await restore({ file, env: world.env, backupDir: join(world.dir, "more") });
    assert.deepEqual(urns(await world.state("config")), urns(deployed));
  });

  it("in one stack, the Keycloak pass ends before the Kubernetes pass begins", async () => {
    const world = await createWorld();
    const [realm, host] = [await admin.newRealm(), unique("keycloak")];
    const names = Array.from({ length: 40 }, (_, index) => `group-${index}`);
    await world.up(
      "all",
      groupsProgram(world.servers, { realm, url: gateway.url, names, before: workload(world, host) }),
    );
    await world.configure({ components: { all: {} } });
    const plain = await world.destroy({ dryRun: true, fullOnly: true });
    assert.deepEqual(
      plain.steps.map(({ title }) => title),
      ["destroy 41 resources", "check that the keycloak and kubernetes resources are gone"],
    );

    // Keycloak lives only as long as its workload; the last delete is the one that would find it dead.
    let deletes = 0;
    gateway.intercept = async ({ method }) =>
      method === "DELETE" && ++deletes === 40 && !(await exists(world, host)) && "reset";
    const report = await world.destroy({ retries: 0 });
    assert.deepEqual(
      report.steps.map(({ title }) => title),
      [
        "destroy 40 keycloak resources before the rest, which may host their API",
        "check that the keycloak resources are gone",
        "destroy the remaining 1 resource",
        "check that the keycloak and kubernetes resources are gone",
      ],
    );
    assert.deepEqual(
      [report.exitCode, deletes, await admin.groups(realm), await exists(world, host)],
      [0, 40, [], false],
    );
  });
});
