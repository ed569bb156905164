// Destroys that are refused with everything intact, and the ways on. AWS is moto; what the AWS provider deletes is made
// with the SDK and planted in the state. No Google provider runs here, so its cluster is only a planted entry.
import assert from "node:assert/strict";
import { join } from "node:path";
import { RandomId } from "@pulumi/random";
import { FORCE_WORDS } from "../../src/core/errors.js";
import { frontOfMoto, moto } from "../support/aws.js";
import { addEntries } from "../support/aws-stack.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

const found = (report) => blockers(report).map(({ code, object }) => `${code}: ${object}`);
const everyForce = [...FORCE_WORDS];

describe("a destroy that would stop halfway or lose state", function () {
  this.timeout(360_000);
  let aws;
  before(async () => (aws = await moto()));
  after(removeWorlds);

  /** `apps` goes before `base`. */
  async function twoStacks(options, base = async () => ({})) {
    const world = await createWorld(options);
    await Promise.all([world.up("apps", async () => ({})), world.up("base", base)]);
    await world.configure({ components: { base: {}, apps: { dependsOn: ["base"] } } });
    return world;
  }

  async function pulumi(world, project, args, options) {
    const { failed, stderr } = await world.pulumi(project, args, options);
    assert.ok(!failed, stderr);
  }

  async function refusal(world) {
    const report = await world.destroy({ force: everyForce });
    assert.deepEqual([report.result, report.exitCode], ["refused", 1]);
    assert.notDeepEqual(await world.state("apps"), []);
    return report;
  }

  it("is refused if the last stack's AWS endpoint is silent, and finishes once its entries are forgotten", async () => {
    const front = await frontOfMoto();
    front.close();
    const world = await twoStacks({ env: { AWS_ENDPOINT_URL: front.url } });
    const bucket = await aws.bucket();
    await world.editState("base", addEntries([bucket]));

    const blocker = blockers(await refusal(world)).find(({ code }) => code === "aws-unreachable");
    assert.ok(blocker.object.includes(front.url));
    const answering = await world.destroy({ dryRun: true, env: { ...world.env, AWS_ENDPOINT_URL: aws.endpoint } });
    assert.deepEqual(found(answering), []);

    const [, command] = /`pulumi (state delete .*)`/.exec(blocker.next);
    await pulumi(world, "base", [...command.replaceAll("'", "").split(" "), "--yes"]);
    assert.deepEqual(outcomes(await world.destroy()), { apps: "destroyed", base: "destroyed" });
    assert.equal(await aws.exists(bucket.id), true);
  });

  it("is refused if a stack owns the backend or a live stack's key, and finishes once both have moved", async () => {
    const [bucket, key] = await Promise.all([aws.bucket(), aws.key()]);
    bucket.outputs.forceDestroy = true;
    const backend = `s3://${bucket.id}/state?region=${aws.region}&endpoint=${aws.endpoint}&s3ForcePathStyle=true`;
    const world = await twoStacks({ env: { PULUMI_BACKEND_URL: backend } });
    await world.editState("base", addEntries([bucket, key.entry, key.aliasEntry]));
    const sealedWithKey = `awskms://${key.alias}?region=${aws.region}&endpoint=${aws.endpoint}`;
    await pulumi(world, "billing", ["stack", "init", "prod", "--secrets-provider", sealedWithKey]);
    const root = { urn: "urn:pulumi:prod::billing::pulumi:pulumi:Stack::billing-prod", type: "pulumi:pulumi:Stack" };
    await world.editState("billing", (state) => (state.resources = [root]), { stack: "prod" });

    const report = await refusal(world);
    assert.deepEqual(found(report), [
      `deletes-backend: Bucket ${bucket.id}`,
      `deletes-secrets-key: Key ${key.entry.id}`,
      `deletes-secrets-key: Alias ${key.alias.split("/")[1]}`,
    ]);
    assert.match(blockers(report)[1].cause, /organization\/billing\/prod/);
    assert.equal(await key.state(), "Enabled");

    await pulumi(world, "billing", ["stack", "change-secrets-provider", "passphrase", "--stack", "prod"]);
    assert.deepEqual(found(await world.destroy({ dryRun: true })), [`deletes-backend: Bucket ${bucket.id}`]);

    const moved = { env: { PULUMI_BACKEND_URL: `file://${world.backendDir}` } };
    await Promise.all(
      ["apps", "base"].map(async (project) => {
        const file = ["--stack", "dev", "--file", join(world.dir, `${project}.json`)];
        await pulumi(world, project, ["stack", "export", "--show-secrets", ...file]);
        await pulumi(world, project, ["stack", "init", "dev"], moved);
        await pulumi(world, project, ["stack", "import", ...file], moved);
      }),
    );
    const finished = await world.destroy({ env: { ...world.env, ...moved.env } });
    assert.deepEqual([found(finished), outcomes(finished)], [[], { apps: "destroyed", base: "destroyed" }]);
    assert.deepEqual([await aws.exists(bucket.id), await key.state()], [false, "PendingDeletion"]);
  });

  it("is refused if any provider's resource has deletion protection, and is planned once that is off", async () => {
    const world = await twoStacks({}, async () => void new RandomId("id", { byteLength: 1 }));
    const type = "gcp:container/cluster:Cluster";
    const plantCluster = (deletionProtection) =>
      world.editState("base", (state) => {
        const { urn, provider } = state.resources.find((it) => it.type.endsWith(":RandomId"));
        const cluster = { urn: urn.replace(/random:.*/, `${type}::gke`), type, id: "gke", custom: true, provider };
        state.resources = state.resources.filter((it) => it.type !== type);
        state.resources.push({ ...cluster, outputs: { deletionProtection } });
      });

    await plantCluster(true);
    assert.deepEqual(found(await refusal(world)), ["deletion-protection: Cluster gke"]);
    await plantCluster(false);
    assert.deepEqual(found(await world.destroy({ dryRun: true })), []);
  });
});
