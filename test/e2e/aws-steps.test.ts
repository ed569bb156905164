// The AWS provider's checks and steps against moto, without Pulumi.
import assert from "node:assert/strict";
import { CloudFormation } from "@aws-sdk/client-cloudformation";
import { mergeFindings } from "../../src/core/report/diagnostics.js";
import { PassPlanner } from "../../src/core/plan/passes.js";
import { provider } from "../../src/providers/aws/index.js";
import { awsError, eksError, frontOfMoto, moto, tagsBy } from "../support/aws.js";
import { contextOf, destroyContextOf, stackOf } from "../support/aws-stack.js";
import { testServers } from "../support/servers.js";

const idsIn = (remaining) => remaining.map(({ object }) => object.split(" ").at(-1)).sort();
const codesOf = (blockers) => blockers.map(({ code, force }) => [code, force]);
const json = (body) => ({ status: 200, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
const xml = (body) => ({ status: 200, headers: { "content-type": "text/xml" }, body });

describe("AWS checks and steps", function () {
  this.timeout(90_000);
  let aws, env;
  before(async () => {
    aws = await moto();
    ({ env } = await testServers());
  });

  async function prepare(entries, { through, others, exports, inputs, usesEsc, backends = [], ...options } = {}) {
    const stack = stackOf(entries, {
      env: { ...env, ...(through && { AWS_ENDPOINT_URL: through.url }) },
      exports,
      inputs,
      usesEsc,
    });
    const context = contextOf(options);
    const prepared = await provider.prepare(stack, { ...destroyContextOf(others), backends }, context);
    const step = (title) => prepared.steps.find((it) => title.test(it.title));
    return {
      ...prepared,
      context,
      stack,
      step,
      async run(title) {
        context.reported.length = 0;
        await step(title).run(context);
        return mergeFindings(context.reported);
      },
    };
  }

  describe("a silent custom endpoint", () => {
    let silent;
    before(async () => (silent = await frontOfMoto()).close());
    const blocked = async (entry, options) =>
      (await prepare([entry], options)).blockers.map(({ code, object }) => [code, object.includes(silent.url)]);
    const queue = { type: "aws:sqs/queue:Queue", id: "queue" };

    it("blocks if a resource is deleted through it", async () => {
      const inputs = { endpoints: [{ s3: silent.url, sqs: silent.url }] };
      for (const entry of [await aws.bucket(), queue])
        assert.deepEqual(await blocked(entry, { inputs }), [["aws-unreachable", true]]);
      const options = { through: silent, inputs: { skipCredentialsValidation: "true" } };
      assert.deepEqual(await blocked(queue, options), [["aws-unreachable", true]]);
    });

    it("doesn't block if the provider wouldn't call it, or if ESC may replace it", async () => {
      const bucket = await aws.bucket();
      assert.deepEqual(await blocked(bucket, { inputs: { endpoints: [{ sqs: silent.url }] } }), []);
      const sts = { endpoints: [{ sts: silent.url }] };
      assert.deepEqual(await blocked(bucket, { inputs: sts }), [["aws-unreachable", true]]);
      const { blockers, notChecked } = await prepare([bucket], {
        inputs: { ...sts, skipCredentialsValidation: "true" },
      });
      assert.deepEqual(blockers, []);
      assert.match(notChecked[0], /STS doesn't answer/);
      assert.deepEqual(await blocked(bucket, { through: silent, usesEsc: true }), []);
    });
  });

  it("doesn't take an ARN that the program gave for the resource's own", async () => {
    const arn = "arn:aws:events:eu-west-1:999999999999:event-bus/central";
    const target = { type: "aws:cloudwatch/eventTarget:EventTarget", id: "target", inputs: { arn }, outputs: { arn } };
    const bus = { type: "aws:cloudwatch/eventBus:EventBus", id: "bus", outputs: { arn } };
    const blockersOf = async (entry) => (await provider.inspect(stackOf([entry], { env }), contextOf())).blockers;
    assert.deepEqual(await blockersOf(target), []);
    assert.deepEqual(codesOf(await blockersOf(bus)), [["aws-wrong-account", undefined]]);
  });

  describe("stores", () => {
    it("finds and deletes archived images, which ECR lists only on request", async () => {
      const repository = await aws.repository(["archived"]);
      const through = await frontOfMoto(({ headers, body }) => {
        if (!headers["x-amz-target"]?.endsWith(".ListImages")) return undefined;
        const isAsked = ["ANY", "ARCHIVED"].includes(JSON.parse(body).filter?.imageStatus);
        return isAsked ? undefined : json({ imageIds: [] });
      });
      const prepared = await prepare([repository], { through, force: ["data"] });
      assert.match(prepared.blockers[0].cause, /such as archived/);
      await prepared.run(/^empty/);
      through.close();
      assert.deepEqual((await aws.ecr.listImages({ repositoryName: repository.id })).imageIds, []);
    });

    it("never empties the bucket that is the backend, and doesn't advise it", async () => {
      const bucket = await aws.bucket();
      await aws.s3.putObject({ Bucket: bucket.id, Key: ".pulumi/meta.yaml", Body: "version: 1" });
      const { blockers, steps } = await prepare([bucket], { backends: [`s3://${bucket.id}`], force: ["data"] });
      assert.deepEqual(
        [blockers.map(({ code, force }) => [code, force]), steps],
        [[["deletes-backend", undefined]], []],
      );
    });

    it("finds old versions, foreign records and images, and empties them under force", async () => {
      const [bucket, zone, repository] = [
        await aws.bucket({ versioned: true }),
        await aws.zone(["app"]),
        await aws.repository(["v1", "v2"]),
      ];
      await aws.s3.putObject({ Bucket: bucket.id, Key: "a <b> & c.txt", Body: "x" });
      await aws.s3.deleteObject({ Bucket: bucket.id, Key: "a <b> & c.txt" });
      const entries = [bucket, zone, repository];

      const { blockers, steps } = await prepare(entries);
      assert.deepEqual(steps, []);
      assert.deepEqual(
        blockers.map(({ code, force, cause }) => [code, force, cause.split("such as ")[1]]),
        ["a <b> & c.txt", `A app.${zone.outputs.name}`, "v1, v2"].map((held) => ["aws-not-empty", "data", held]),
      );

      const prepared = await prepare(entries, { force: ["data"] });
      assert.deepEqual(
        prepared.step(/^empty/).deletes.map((urn) => urn.split("::").at(-1)),
        entries.map(({ id }) => id),
      );
      const { forced } = await prepared.run(/^empty/);
      assert.deepEqual(
        forced.map(({ what }) => what.split(": ").at(-1)),
        ["2", "1", "2"],
      );
      await aws.s3.deleteBucket({ Bucket: bucket.id });
      await aws.route53.deleteHostedZone({ Id: zone.id });
      await aws.ecr.deleteRepository({ repositoryName: repository.id });
      const after = await prepare(entries);
      assert.deepEqual([after.blockers, after.notChecked], [[], []]);
    });

    it("doesn't count what the provider or an earlier stack deletes anyway", async () => {
      const [bucket, selfEmptying, zone] = [await aws.bucket(), await aws.bucket(), await aws.zone(["*"])];
      for (const { id } of [bucket, selfEmptying]) await aws.s3.putObject({ Bucket: id, Key: "index.html", Body: "x" });
      const object = {
        type: "aws:s3/bucketObjectv2:BucketObjectv2",
        id: "o",
        outputs: { bucket: bucket.id, key: "/index.html" },
      };
      const outputs = { zoneId: zone.id, fqdn: `*.${zone.outputs.name}`, type: "A" };
      const dns = stackOf([{ type: "aws:route53/record:Record", id: "r", outputs }]);
      const entries = [bucket, { ...selfEmptying, outputs: { forceDestroy: true } }, zone];

      assert.deepEqual((await prepare([...entries, object], { others: [[dns, "earlier"]] })).blockers, []);
      const { blockers } = await prepare([...entries, { ...object, retainOnDelete: true }], {
        others: [[dns, "never"]],
      });
      assert.equal(blockers.length, 2);
    });

    it("reads and empties past the first page", async () => {
      const names = Array.from({ length: 130 }, (_, index) => `host${String(index).padStart(3, "0")}`);
      const zone = await aws.zone(names);
      const records = names.slice(0, -1).map((name) => ({
        type: "aws:route53/record:Record",
        id: name,
        outputs: { zoneId: zone.id, fqdn: `${name}.${zone.outputs.name}`, type: "A" },
      }));
      const prepared = await prepare([zone, ...records], { force: ["data"] });
      assert.match(prepared.blockers[0].cause, /such as A host129/);
      await prepared.run(/^empty/);
      assert.equal((await aws.route53.listResourceRecordSets({ HostedZoneId: zone.id })).ResourceRecordSets.length, 2);
    });

    it("empties a store after all that it doesn't need, and before a cluster that it does", async () => {
      const network = await aws.network();
      const cluster = await network.cluster();
      const [logs, backups] = [await aws.bucket(), await aws.bucket()];
      const writer = { type: "aws:lambda/function:Function", id: "writer", needs: [cluster.name] };
      const entries = [
        network.entry,
        { ...cluster.entry, needs: [network.vpc] },
        logs,
        { ...backups, needs: [cluster.name] },
        writer,
      ];
      const { steps } = await prepare(entries, { force: ["data"] });
      assert.deepEqual(
        steps.map(({ kind, destroyFirst = [] }) => [kind, ...destroyFirst.map((urn) => urn.split("::").at(-1))]),
        [
          ["wait"],
          ["empty", "writer"],
          ["wait", cluster.name],
          ["verify"],
          ["empty", network.vpc, cluster.name, backups.id, "writer"],
        ],
      );
    });

    it("names what AWS won't let it delete, and passes over what it may not list", async () => {
      const bucket = await aws.bucket();
      await aws.s3.putObject({ Bucket: bucket.id, Key: "held", Body: "x" });
      const refusal =
        "<DeleteResult><Error><Key>held</Key><Code>AccessDenied</Code><Message>locked</Message></Error></DeleteResult>";
      let listable = true;
      const through = await frontOfMoto(({ method, path }) => {
        if (!path.includes(bucket.id)) return undefined;
        if (!listable) return { status: 403, body: "<Error><Code>AccessDenied</Code><Message>no</Message></Error>" };
        return method === "POST" ? { status: 200, body: refusal } : undefined;
      });
      const forced = await prepare([bucket], { through, force: ["data"] });
      await assert.rejects(forced.run(/^empty/), { code: "aws-empty-failed", message: /held.*locked/ });

      listable = false;
      const { blockers, notChecked } = await prepare([bucket], { through });
      assert.deepEqual(blockers, []);
      assert.match(notChecked[0], /is empty: AccessDenied/);
      assert.equal((await forced.run(/^empty/)).notChecked.length, 1);
      through.close();
    });
  });

  describe("deletion protection", () => {
    it("goes by AWS where it can be asked, and by the state elsewhere", async () => {
      const network = await aws.network();
      const balancer = await network.balancer({ team: "web" });
      const Attributes = [{ Key: "deletion_protection.enabled", Value: "true" }];
      await aws.elbv2.modifyLoadBalancerAttributes({ LoadBalancerArn: balancer, Attributes });
      const id = `db-${network.vpc}`;
      const database = { Engine: "aurora-postgresql", MasterUsername: "root", MasterUserPassword: "password1" };
      await aws.rds.createDBCluster({ DBClusterIdentifier: id, DeletionProtection: true, ...database });
      const entries = [
        { type: "aws:lb/loadBalancer:LoadBalancer", id: balancer, outputs: { enableDeletionProtection: false } },
        { type: "aws:rds/cluster:Cluster", id, outputs: { deletionProtection: true, skipFinalSnapshot: true } },
        {
          type: "aws:rds/instance:Instance",
          id: "db-X",
          outputs: { identifier: "deleted-by-hand", deletionProtection: true },
        },
        { type: "aws:dynamodb/table:Table", id: "table", outputs: { deletionProtectionEnabled: true } },
      ];
      const { blockers, notChecked } = await prepare(entries);
      assert.deepEqual(notChecked, []);
      assert.deepEqual(
        blockers.map(({ cause, force }) => [cause, force]),
        [
          "enableDeletionProtection is on",
          "deletionProtection is on",
          "the state has deletionProtectionEnabled on",
        ].map((cause) => [cause, undefined]),
      );
      assert.match(
        blockers[1].next,
        new RegExp(`modify-db-cluster --db-cluster-identifier ${id} --no-deletion-protection`),
      );

      await aws.rds.modifyDBCluster({ DBClusterIdentifier: id, DeletionProtection: false, ApplyImmediately: true });
      assert.deepEqual((await prepare([entries[1]])).blockers, []);
    });

    it("ignores a setting that the provider lifts, or that protects something else", async () => {
      const instance = (id, forceDestroy) => ({
        type: "aws:ec2/instance:Instance",
        id,
        outputs: { disableApiTermination: true, forceDestroy },
      });
      const InstanceId = await (await aws.network()).instance({ team: "web" });
      await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value: true } });
      const { blockers } = await prepare([
        instance(InstanceId, true),
        instance(InstanceId, undefined),
        { type: "aws:ec2/launchTemplate:LaunchTemplate", id: "lt", outputs: { disableApiTermination: true } },
        {
          type: "aws:dsql/cluster:Cluster",
          id: "dsql",
          outputs: { deletionProtectionEnabled: true, forceDestroy: true },
        },
        { type: "aws:emr/cluster:Cluster", id: "emr", outputs: { terminationProtection: true } },
      ]);
      assert.deepEqual(
        blockers.map(({ object }) => object),
        ["Cluster emr"],
      );
    });

    it("asks EC2 about an instance, whatever the state says", async () => {
      const InstanceId = await (await aws.network()).instance({ team: "web" });
      const causes = async (disableApiTermination, through) => {
        const outputs = { disableApiTermination, forceDestroy: false };
        const { blockers } = await prepare([{ type: "aws:ec2/instance:Instance", id: InstanceId, outputs }], {
          through,
        });
        return blockers.map(({ cause }) => cause);
      };
      const set = async (Value) => {
        await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiTermination: { Value } });
        await aws.ec2.modifyInstanceAttribute({ InstanceId, DisableApiStop: { Value } });
      };
      await set(true);
      assert.deepEqual(await causes(false), ["disableApiTermination is on", "disableApiStop is on"]);
      await set(false);
      assert.deepEqual(await causes(true), []);
      const denying = await frontOfMoto(
        ({ action }) => action === "DescribeInstanceAttribute" && awsError("UnauthorizedOperation"),
      );
      assert.deepEqual(await causes(true, denying), ["the state has disableApiTermination on"]);
      denying.close();
    });

    it("refuses a protected CloudFormation stack, and names one that outlives its delete", async () => {
      const cloudFormation = new CloudFormation(aws.config);
      const { id: bucket } = await aws.bucket();
      const entryFor = async (EnableTerminationProtection) => {
        const { StackId } = await cloudFormation.createStack({
          StackName: `${bucket}-${EnableTerminationProtection}`,
          TemplateBody: JSON.stringify({ Resources: {} }),
          EnableTerminationProtection,
        });
        return { type: "aws:cloudformation/stack:Stack", id: StackId };
      };
      const [guarded, plain] = [await entryFor(true), await entryFor(false)];
      const neverMade = { ...plain, id: `${bucket}-never-made` };
      const prepared = await prepare([guarded, plain, neverMade]);
      assert.deepEqual(
        [codesOf(prepared.blockers), prepared.notChecked],
        [[["aws-deletion-protection", undefined]], []],
      );
      assert.ok(prepared.blockers[0].next.includes(`--stack-name ${guarded.id} --no-enable-termination-protection`));

      await cloudFormation.deleteStack({ StackName: plain.id });
      assert.deepEqual(idsIn((await prepared.run(/CloudFormation/)).leaks), [guarded.id]);
      assert.deepEqual((await prepare([{ ...guarded, retainOnDelete: true }])).steps, []);
    });

    it("refuses a database whose final snapshot has no name", async () => {
      const entry = (outputs) => [
        { type: "aws:rds/instance:Instance", id: "db", outputs: { identifier: "db", ...outputs } },
      ];
      assert.equal((await prepare(entry({ skipFinalSnapshot: false }))).blockers[0].code, "aws-final-snapshot");
      assert.deepEqual(
        (await prepare(entry({ skipFinalSnapshot: false, finalSnapshotIdentifier: "last" }))).blockers,
        [],
      );
    });
  });

  describe("leftovers", () => {
    let network, cluster, name, entries;
    beforeEach(async () => {
      network = await aws.network();
      cluster = await network.cluster();
      ({ name } = cluster);
      entries = [network.entry, cluster.entry];
    });

    it("serves a cluster's endpoint, which ends only if the cluster is deleted", async () => {
      const ends = async (entry) => (await provider.inspect(stackOf([entry], { env }), contextOf())).serves;
      assert.deepEqual(await ends(cluster.entry), [{ url: cluster.endpoint, ends: true }]);
      assert.deepEqual(await ends({ ...cluster.entry, retainOnDelete: true }), [
        { url: cluster.endpoint, ends: false },
      ]);
      assert.deepEqual(await ends({ ...cluster.entry, external: true }), [{ url: cluster.endpoint, ends: false }]);
      assert.deepEqual((await prepare([{ ...cluster.entry, retainOnDelete: true }])).steps, []);
    });

    it("refuses to delete a newer cluster of the same name", async () => {
      assert.deepEqual((await prepare(entries)).blockers, []);
      const endpoint = "https://0123.gr7.us-east-1.eks.amazonaws.com";
      const outputs = { ...cluster.entry.outputs, endpoint, createdAt: "2020-01-01T00:00:00Z" };
      const { blockers } = await prepare([{ ...cluster.entry, outputs }]);
      assert.deepEqual([blockers[0].code, blockers[0].force], ["aws-cluster-replaced", "foreign"]);
    });

    const nodeGroup = async (nodegroupName, tags) => {
      const nodeRole = cluster.entry.outputs.roleArn;
      await aws.eks.createNodegroup({ clusterName: name, nodegroupName, nodeRole, subnets: network.subnets, tags });
      return { type: "aws:eks/nodeGroup:NodeGroup", id: `${name}:${nodegroupName}`, needs: [name] };
    };

    it("refuses a cluster with attachments that no state has, and under force deletes only those", async () => {
      const recorded = await nodeGroup("recorded");
      await nodeGroup("by-hand");
      await aws.eks.createFargateProfile({
        clusterName: name,
        fargateProfileName: "jobs",
        podExecutionRoleArn: cluster.entry.outputs.roleArn,
        selectors: [{ namespace: "jobs" }],
      });
      let capability = { capabilityName: "argocd", status: "ACTIVE" };
      let busy = 1;
      const through = await frontOfMoto(({ method, path }) => {
        if (method === "DELETE" && path.endsWith("/jobs") && busy-- > 0) return eksError("ResourceInUseException", 409);
        if (path.endsWith("/capabilities")) return json({ capabilities: capability ? [capability] : [] });
        if (!path.endsWith("/capabilities/argocd")) return undefined;
        if (method !== "DELETE") return capability ? json({ capability }) : eksError("ResourceNotFoundException", 404);
        capability = undefined;
        return json({});
      });
      const plain = await prepare([...entries, recorded], { through });
      assert.deepEqual(
        plain.blockers.map(({ code, force, cause }) => [code, force, /it has (.*),/.exec(cause)[1]]),
        ["node group by-hand", "Fargate profile jobs", "capability argocd"].map((it) => [
          "aws-cluster-in-use",
          "leftovers",
          it,
        ]),
      );
      assert.equal(plain.step(/^delete/), undefined);

      const forced = await prepare([...entries, recorded], { through, force: ["leftovers"] });
      assert.equal((await forced.run(/^delete/)).forced.length, 3);
      assert.deepEqual((await aws.eks.listNodegroups({ clusterName: name })).nodegroups, ["recorded"]);
      assert.deepEqual((await aws.eks.listFargateProfiles({ clusterName: name })).fargateProfileNames, []);
      assert.deepEqual((await prepare([...entries, recorded], { through })).blockers, []);
      through.close();
    });

    it("never deletes a node group that a stack keeps, and accepts one that goes first", async () => {
      const stack = { type: "aws:cloudformation/stack:Stack", id: "nodes" };
      const group = await nodeGroup("team", { "aws:cloudformation:stack-id": stack.id });
      const outcome = async (own, others) => {
        const { blockers, step } = await prepare([...entries, ...own], { others, force: ["leftovers"] });
        assert.equal(step(/^delete/), undefined);
        return codesOf(blockers);
      };
      const refused = [["aws-cluster-in-use", undefined]];
      const select = provider.selectRelated(stackOf(entries));
      for (const entry of [group, stack]) {
        const other = stackOf([entry]);
        const unlisted = { ...other, state: { resources: other.state.resources.flatMap((it) => select(it) ?? []) } };
        assert.deepEqual(await outcome([], [[unlisted, "never"]]), refused);
        assert.deepEqual(await outcome([], [[other, "earlier"]]), []);
      }
      assert.deepEqual(await outcome([{ ...group, retainOnDelete: true }]), refused);
    });

    it("frees a security group that depends on the cluster: after the nodes, and before the cluster", async () => {
      const id = await network.group({ [`kubernetes.io/cluster/${name}`]: "owned" });
      const group = { type: "aws:ec2/securityGroup:SecurityGroup", id, needs: [name], outputs: { vpcId: network.vpc } };
      const nodes = { type: "aws:autoscaling/group:Group", id: "nodes", needs: [id] };
      const leaked = await network.interface(tagsBy.cni(name), [id]);
      const staying = [await network.interface(tagsBy.cni(name)), await network.interface(tagsBy.cni("other"), [id])];

      const plain = await prepare([...entries, group, nodes]);
      const steps = plain.steps.filter(({ kind }) => kind !== "verify");
      const drafts = new PassPlanner(plain.stack.state.resources).layOut([{ provider, steps }], true);
      assert.deepEqual(
        drafts.map(
          ({ title, action }) =>
            action.targets?.map((urn) => urn.split("::").at(-1)) ?? /load balancers|holds|left nothing/.exec(title)[0],
        ),
        ["load balancers", ["nodes"], "holds", [name], "left nothing"],
      );
      await assert.rejects(plain.run(/holds/), { code: "aws-leftovers", message: new RegExp(leaked) });

      // The same holds where the group is in an earlier stack, whose nodes a first run has deleted.
      const others = [[stackOf(entries), "later"]];
      await (await prepare([group], { others, force: ["leftovers"] })).run(/holds/);
      assert.deepEqual(await aws.existing([name, leaked, ...staying]), [name, ...staying]);
      assert.deepEqual((await plain.run(/holds/)).leaks, []);
    });

    describe("of an aws-native cluster", () => {
      function native(more) {
        const { arn, endpoint } = cluster;
        const outputs = { name, arn, endpoint, resourcesVpcConfig: { subnetIds: network.subnets }, ...more };
        return { type: "aws-native:eks:Cluster", id: name, outputs };
      }

      it("are found and swept as those of an aws cluster", async () => {
        const vpc = { type: "aws-native:ec2:Vpc", id: network.vpc };
        const subnets = network.subnets.map((id) => ({
          type: "aws-native:ec2:Subnet",
          id,
          outputs: { vpcId: vpc.id },
        }));
        const { serves } = await provider.inspect(stackOf([native()], { env }), contextOf());
        assert.deepEqual(serves, [{ url: cluster.endpoint, ends: true }]);
        await Promise.all([nodeGroup("recorded"), nodeGroup("by-hand")]);
        const outputs = { clusterName: name, nodegroupName: "recorded" };
        const recorded = { type: "aws-native:eks:Nodegroup", id: `${name}/recorded`, needs: [name], outputs };
        const [ours, theirs] = [
          await network.interface(tagsBy.cni(name)),
          await network.interface(tagsBy.cni("other")),
        ];

        const plain = await prepare([vpc, ...subnets, native(), recorded]);
        assert.deepEqual(codesOf(plain.blockers), [["aws-cluster-in-use", "leftovers"]]);
        assert.match(plain.blockers[0].cause, /node group by-hand/);
        const forced = await prepare([vpc, ...subnets, native(), recorded], { force: ["leftovers"] });
        await forced.run(/^delete node group by-hand/);
        await aws.eks.deleteNodegroup(outputs);
        await aws.eks.deleteCluster({ name });
        await assert.rejects(plain.run(/left nothing/), { code: "aws-leftovers", message: new RegExp(ours) });
        await forced.run(/left nothing/);
        assert.deepEqual(await aws.existing([ours, theirs]), [theirs]);
      });

      it("are looked for with that provider's own settings, in the VPC that EKS names", async () => {
        const live = {
          name,
          endpoint: cluster.endpoint,
          deletionProtection: true,
          resourcesVpcConfig: { vpcId: network.vpc },
        };
        const front = await frontOfMoto(({ path }) =>
          path.endsWith(`/clusters/${name}`) ? json({ cluster: live }) : undefined,
        );
        const inputs = { endpoints: JSON.stringify({ eks: front.url }) };
        const { blockers, step } = await prepare([native()], { inputs, force: ["leftovers"] }).finally(() =>
          front.close(),
        );
        assert.deepEqual(codesOf(blockers), [["aws-deletion-protection", undefined]]);
        assert.ok(step(/left nothing/).title.endsWith(network.vpc));

        const elsewhere = native({ arn: cluster.arn.replace(aws.accountId, "999999999999") });
        const facts = await provider.inspect(stackOf([elsewhere], { env }), contextOf());
        assert.deepEqual(codesOf(facts.blockers), [["aws-wrong-account", undefined]]);
      });
    });

    it("refuses a controller's load balancer that is protected, until it no longer is", async () => {
      const protect = (LoadBalancerArn, Value) =>
        aws.elbv2.modifyLoadBalancerAttributes({
          LoadBalancerArn,
          Attributes: [{ Key: "deletion_protection.enabled", Value }],
        });
      const ours = await network.balancer(tagsBy.balancerController(name));
      await protect(ours, "true");
      await protect(await network.balancer(tagsBy.balancerController("other")), "true");
      const { blockers } = await prepare(entries);
      assert.deepEqual([codesOf(blockers), idsIn(blockers)], [[["aws-deletion-protection", undefined]], [ours]]);
      assert.match(blockers[0].cause, /for web\/web/);
      await protect(ours, "false");
      assert.deepEqual((await prepare(entries)).blockers, []);
    });

    it("leaves Auto Mode's load balancers and hidden nodes to EKS, and waits for the nodes before the VPC", async () => {
      const tags = { "eks:eks-cluster-name": name };
      const loadBalancer = await network.balancer({ ...tags, "service.eks.amazonaws.com/stack": "web/web" });
      const node = `<item><instanceId>i-auto</instanceId><instanceState><name>running</name></instanceState>
        <operator><managed>true</managed><principal>eks.amazonaws.com</principal></operator>
        <tagSet><item><key>eks:eks-cluster-name</key><value>${name}</value></item></tagSet></item>`;
      let listings = Infinity;
      const through = await frontOfMoto(({ action, params }) => {
        if (action !== "DescribeInstances" || params.IncludeManagedResources !== "true" || listings-- <= 0)
          return undefined;
        return xml(
          `<Response><reservationSet><item><instancesSet>${node}</instancesSet></item></reservationSet></Response>`,
        );
      });
      const impatient = await prepare(entries, { through, deleteTimeoutMs: 1 });
      await impatient.run(/load balancers/);
      await aws.eks.deleteCluster({ name });
      await aws.elbv2.deleteLoadBalancer({ LoadBalancerArn: loadBalancer });
      await assert.rejects(impatient.run(/left nothing/), { code: "aws-leftovers", message: /instance i-auto/ });

      const forced = await prepare(entries, { through, force: ["leftovers"] });
      listings = 2;
      assert.deepEqual(await forced.run(/left nothing/), mergeFindings([]));
      through.close();
      assert.deepEqual([listings, through.calls.filter(({ action }) => action === "TerminateInstances")], [-1, []]);
    });

    it("waits only for load balancers, target groups and their security groups, and names them when time is up", async () => {
      const awaited = [
        await network.balancer(tagsBy.balancerController(name)),
        await network.classicBalancer(tagsBy.cloudProvider(name)),
        await network.targetGroup(tagsBy.balancerController(name)),
        await network.group(tagsBy.cloudProvider(name), `k8s-elb-${name}`),
      ];
      const managed = await network.targetGroup(tagsBy.balancerController(name));
      const others = [
        managed,
        await network.group({ [`kubernetes.io/cluster/${name}`]: "owned" }),
        await network.balancer(tagsBy.balancerController("other")),
      ];
      const prepared = await prepare([...entries, { type: "aws:lb/targetGroup:TargetGroup", id: managed }], {
        deleteTimeoutMs: 1,
      });
      await assert.rejects(prepared.run(/load balancers/), ({ code, message, next }) => {
        assert.equal(code, "aws-balancers-remain");
        assert.match(next, /^Delete the Services/);
        assert.deepEqual(
          [...awaited, ...others].filter((id) => message.includes(id)),
          awaited,
        );
        return true;
      });
    });

    it("doesn't send the user into a cluster that is gone to delete its load balancers", async () => {
      await network.balancer(tagsBy.balancerController(name));
      await aws.eks.deleteCluster({ name });
      const prepared = await prepare(entries, { deleteTimeoutMs: 1 });
      await assert.rejects(prepared.run(/load balancers/), {
        code: "aws-balancers-remain",
        next: /^The cluster is gone.*--force leftovers/,
      });
    });

    it("names every kind, and under force deletes only what is provably the cluster's", async () => {
      const [seenDelete, seenRetain, unseen] = await Promise.all([1, 2, 3].map(() => network.volume(tagsBy.ebs(name))));
      const backend = await network.group(tagsBy.balancerController(name));
      const ours = [
        backend,
        seenDelete,
        await network.instance(tagsBy.karpenter(name)),
        await network.balancer(tagsBy.balancerController(name)),
        await network.classicBalancer(tagsBy.cloudProvider(name)),
        await network.targetGroup(tagsBy.balancerController(name)),
        await network.interface(tagsBy.cni(name)),
      ];
      const nodes = await network.group({ [`kubernetes.io/cluster/${name}`]: "owned" });
      const IpPermissions = [{ IpProtocol: "tcp", FromPort: 80, ToPort: 80, UserIdGroupPairs: [{ GroupId: backend }] }];
      await aws.ec2.authorizeSecurityGroupIngress({ GroupId: nodes, IpPermissions });
      const staying = [
        nodes,
        seenRetain,
        unseen,
        await network.instance(tagsBy.karpenter(`${name}-2`)),
        await network.interface(tagsBy.cni("other")),
        await network.interface({ "node.k8s.amazonaws.com/instance_id": "i-0" }),
        await network.group({ [`kubernetes.io/cluster/${name}`]: "shared" }),
        await network.group({ ...tagsBy.cloudProvider(name), ...tagsBy.cloudProvider("other") }),
        await (await aws.network()).interface(tagsBy.cni(name)),
      ];
      const all = [...entries, { type: "aws:ec2/securityGroup:SecurityGroup", id: nodes }];
      const seen = { [seenDelete]: { retained: false }, [seenRetain]: { retained: true } };
      const plain = await prepare(all, { seen });
      const forced = await prepare(all, { seen, force: ["leftovers"] });
      assert.deepEqual(plain.notChecked, []);
      assert.deepEqual(
        staying.filter((id) => plain.warnings[0].includes(id)),
        staying.slice(3, 8),
      );

      // While the cluster lives, as after a failed destroy, nothing is a leftover.
      assert.deepEqual(await forced.run(/^look for/), mergeFindings([]));
      await aws.eks.deleteCluster({ name });

      await assert.rejects(plain.run(/left nothing/), { code: "aws-leftovers" });
      const { leaks, retained } = await plain.run(/^look for/);
      assert.deepEqual(idsIn(leaks), ours.toSorted());
      assert.deepEqual(idsIn(retained), [seenRetain, unseen].sort());
      assert.deepEqual(await aws.existing(ours), ours);

      assert.equal((await forced.run(/left nothing/)).forced.length, ours.length);
      assert.deepEqual(await aws.existing([...ours, ...staying]), staying);
      assert.deepEqual(
        (await aws.ec2.describeSecurityGroups({ GroupIds: [nodes] })).SecurityGroups[0].IpPermissions,
        [],
      );
      assert.deepEqual((await forced.run(/^look for/)).leaks, []);
    });

    it("knows the cluster of a VPC from an earlier stack, an export or its own tag, and else leaves all alone", async () => {
      const left = await network.interface(tagsBy.cni(name));
      const force = ["leftovers"];
      const earlier = await prepare([network.entry], { force, others: [[stackOf([cluster.entry]), "earlier"]] });
      assert.ok(earlier.step(/left nothing/));
      assert.deepEqual((await prepare([network.entry], { force, exports: { arn: cluster.arn } })).steps, []);

      await aws.eks.deleteCluster({ name });
      assert.ok((await prepare([network.entry], { force, exports: { arn: cluster.arn } })).step(/left nothing/));
      const untagged = await prepare([network.entry], { force });
      assert.deepEqual(untagged.steps, []);
      assert.ok(untagged.warnings[0].includes(left));

      await (await prepare(entries)).run(/load balancers/);
      await (await prepare([network.entry], { force })).run(/left nothing/);
      assert.equal(await aws.exists(left), false);
    });

    it("tries again what is still held, and says why it gave up on the rest", async () => {
      const [held, denied] = [
        await network.group(tagsBy.balancerController(name)),
        await network.interface(tagsBy.cni(name)),
      ];
      let refusals = 2;
      const through = await frontOfMoto(({ action }) => {
        if (action === "DeleteSecurityGroup" && refusals-- > 0) return awsError("DependencyViolation");
        return action === "DeleteNetworkInterface" ? awsError("UnauthorizedOperation", { status: 403 }) : undefined;
      });
      await aws.eks.deleteCluster({ name });
      const prepared = await prepare(entries, { through, force: ["leftovers"], finalizerGraceMs: 20_000 });
      const { leaks } = await prepared.run(/^look for/);
      through.close();
      assert.deepEqual(await aws.existing([held, denied]), [denied]);
      assert.deepEqual(idsIn(leaks), [denied]);
      assert.match(leaks[0].reason, /UnauthorizedOperation/);
    });

    it("reports missing rights as not checked, and deletes nothing where EKS can't be asked", async () => {
      const left = await network.interface(tagsBy.cni(name));
      await aws.eks.deleteCluster({ name });
      let denied = ({ action }) =>
        action === "DescribeNetworkInterfaces" && awsError("UnauthorizedOperation", { status: 403 });
      const through = await frontOfMoto((call) => denied(call));
      const prepared = await prepare(entries, { through, force: ["leftovers"] });
      assert.match((await prepared.run(/left nothing/)).notChecked[0], /network interfaces.*UnauthorizedOperation/);
      denied = ({ path }) => path.startsWith("/clusters") && eksError("AccessDeniedException", 403);
      assert.match((await prepared.run(/^look for/)).notChecked[0], /AccessDeniedException/);
      through.close();
      assert.equal(await aws.exists(left), true);
    });

    it("asks for the tags of more than twenty target groups", async () => {
      const groups = [];
      while (groups.length < 21) groups.push(await network.targetGroup(tagsBy.balancerController(name)));
      await aws.eks.deleteCluster({ name });
      assert.deepEqual(idsIn((await (await prepare(entries)).run(/^look for/)).leaks), groups.toSorted());
      await Promise.all(groups.map((TargetGroupArn) => aws.elbv2.deleteTargetGroup({ TargetGroupArn })));
    });

    it("surveys a live cluster: what is unattached is a leak, and what is in use gets a note", async () => {
      const [unattached, volume, balancer] = [
        await network.interface(tagsBy.cni(name)),
        await network.volume(tagsBy.ebs(name)),
        await network.balancer(tagsBy.balancerController(name)),
      ];
      const { leaks, retained, notes } = await provider.survey(stackOf(entries, { env }), contextOf());
      assert.deepEqual([idsIn(leaks), idsIn(retained)], [[unattached], [volume]]);
      assert.ok(notes[0].includes(balancer));
    });
  });
});
