// What AWS would fail on is found before anything is deleted. The tests follow one environment to its end.
import assert from "node:assert/strict";
import { frontOfMoto, moto } from "../support/aws.js";
import { addEntries } from "../support/aws-stack.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

describe("an AWS stack that goes last", function () {
  this.timeout(360_000);
  const database = unique("db");
  let aws, world, bucket, zone, cluster, front, refused, lastWrite;
  let faults = 1;

  before(async () => {
    aws = await moto();
    front = await frontOfMoto(async ({ headers, method, path }) => {
      if (headers["x-amz-target"]?.endsWith(".DeleteRepository")) {
        if (faults-- > 0) return { status: 400, body: '{"__type":"DependencyViolation","message":"staged"}' };
        lastWrite = await aws.s3.putObject({ Bucket: bucket, Key: "last-write", Body: "x" });
      }
      if (path === `/clusters/${cluster.name}`) {
        // moto's EKS doesn't know this setting.
        const live = (await aws.eks.describeCluster({ name: cluster.name })).cluster;
        return {
          status: 200,
          body: JSON.stringify({ cluster: { endpoint: live.endpoint, deletionProtection: true } }),
        };
      }
      if (method === "DELETE" && path.endsWith(zone.id)) return aws.deleteZoneAtOnce(zone.id);
      return undefined;
    });
    world = await createWorld({ env: { AWS_ENDPOINT_URL: front.url } });
    await Promise.all(["apps", "base"].map((name) => world.up(name, async () => ({ name }))));
    await world.configure({ components: { base: {}, apps: { dependsOn: ["base"] } } });

    const logs = await aws.bucket({ versioned: true });
    bucket = logs.id;
    // Stands for a workload that writes to the bucket until it is deleted, though the state doesn't say so.
    const writer = await aws.repository([]);
    Object.assign(writer.outputs, {
      forceDelete: true,
      arn: `arn:aws:ecr:${aws.region}:${aws.accountId}:repository/${writer.id}`,
    });
    await aws.s3.putObject({ Bucket: bucket, Key: "report.csv", Body: "x" });
    await aws.s3.deleteObject({ Bucket: bucket, Key: "report.csv" });
    zone = await aws.zone(["made-by-external-dns"]);
    const login = { Engine: "aurora-postgresql", MasterUsername: "root", MasterUserPassword: "password1" };
    await aws.rds.createDBCluster({ DBClusterIdentifier: database, DeletionProtection: true, ...login });
    cluster = await (await aws.network()).cluster();
    const db = { type: "aws:rds/cluster:Cluster", id: database, outputs: { skipFinalSnapshot: true } };
    await world.editState("base", addEntries([logs, writer, zone, db, cluster.entry]));
    refused = await world.unwind("destroy");
  });
  after(async () => {
    front?.close();
    await removeWorlds();
  });

  const found = (report, code) => blockers(report).filter((blocker) => blocker.code === code);

  async function assertIntact({ code, report }) {
    assert.deepEqual([code, report.result], [1, "refused"]);
    assert.notDeepEqual(await world.state("apps"), []);
    assert.deepEqual(await aws.existing([bucket, zone.id, cluster.name]), [bucket, zone.id, cluster.name]);
  }

  it("refuses with all intact for an old version in a bucket and a foreign record in a zone", async () => {
    await assertIntact(refused);
    const [inBucket, inZone] = found(refused.report, "aws-not-empty");
    assert.match(inBucket.cause, /report\.csv/);
    assert.match(inZone.cause, /made-by-external-dns/);
    assert.equal(inBucket.force, "data");
  });

  it("refuses deletion protection in the same run, and says how to turn it off", () => {
    const [onDatabase, onCluster] = found(refused.report, "aws-deletion-protection");
    assert.match(onDatabase.cause, /deletionProtection is on/);
    assert.match(onDatabase.next, /aws rds modify-db-cluster .* --no-deletion-protection/);
    assert.match(onCluster.next, /aws eks update-cluster-config .* --no-deletion-protection/);
  });

  it("refuses another account's credentials, naming both accounts", async () => {
    const run = await world.unwind("destroy", "--force", "data", { env: await aws.keysOf("222222222222") });
    await assertIntact(run);
    assert.match(found(run.report, "aws-wrong-account")[0].cause, /222222222222.*123456789012/);
  });

  it("empties both under --force data once their writers are gone, and retries a DependencyViolation", async () => {
    // The provider polls for a minute over each of these two.
    await world.editState("base", (state) => {
      state.resources = state.resources.filter(({ id }) => id !== database && id !== cluster.name);
    });
    const { code, report, stderr } = await world.unwind("destroy", "--force", "data");
    assert.equal(code, 0, stderr);
    assert.deepEqual(outcomes(report), { apps: "destroyed", base: "destroyed" });
    assert.ok(lastWrite);
    assert.deepEqual(await aws.existing([bucket, zone.id]), []);
    assert.match(stderr, /trying again.*DependencyViolation/);
    const { forced } = report.components.find(({ name }) => name === "base");
    assert.ok(forced.some(({ word, what }) => word === "data" && what.includes(bucket) && what.endsWith(": 3")));
  });
});
