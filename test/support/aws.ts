// Stages things on moto the way that controllers and people do, behind Pulumi's back, and asks what is left.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { buffer } from "node:stream/consumers";
import { EC2 } from "@aws-sdk/client-ec2";
import { ECR } from "@aws-sdk/client-ecr";
import { EKS } from "@aws-sdk/client-eks";
import { ElasticLoadBalancing } from "@aws-sdk/client-elastic-load-balancing";
import { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import { RDS } from "@aws-sdk/client-rds";
import { Route53 } from "@aws-sdk/client-route-53";
import { S3 } from "@aws-sdk/client-s3";
import { STS } from "@aws-sdk/client-sts";
import { testServers } from "./servers.js";

const unique = (prefix) => `${prefix}-${randomBytes(4).toString("hex")}`;
const listOf = (tags) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
const tagged = (ResourceType, tags) => ({ TagSpecifications: [{ ResourceType, Tags: listOf(tags) }] });

/** The tags that each controller sets for a cluster. */
export const tagsBy = {
  cloudProvider: (name) => ({ [`kubernetes.io/cluster/${name}`]: "owned", "kubernetes.io/service-name": "web/web" }),
  balancerController: (name) => ({ "elbv2.k8s.aws/cluster": name, "service.k8s.aws/stack": "web/web" }),
  cni: (name) => ({ "cluster.k8s.amazonaws.com/name": name, "node.k8s.amazonaws.com/instance_id": "i-0" }),
  ebs: (name) => ({ [`kubernetes.io/cluster/${name}`]: "owned", "ebs.csi.aws.com/cluster": "true" }),
  karpenter: (name) => ({ [`kubernetes.io/cluster/${name}`]: "owned", "eks:eks-cluster-name": name }),
};

export async function moto() {
  const { aws } = await testServers();
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const config = {
    region: aws.region,
    endpoint: aws.endpoint,
    credentials: { accessKeyId: aws.accessKey, secretAccessKey: aws.secretKey },
    defaultsMode: "standard",
    forcePathStyle: true,
  };
  const [ec2, ecr, eks, rds, route53, s3, sts] = [EC2, ECR, EKS, RDS, Route53, S3, STS].map((It) => new It(config));
  const [elb, elbv2] = [new ElasticLoadBalancing(config), new ElasticLoadBalancingV2(config)];

  /** What can be made in a network. Each resolves to its id. */
  const inside = (vpc, subnets) => ({
    vpc,
    subnets,
    async cluster(name = unique("eks")) {
      const roleArn = `arn:aws:iam::${aws.accountId}:role/eks`;
      const resourcesVpcConfig = { subnetIds: subnets };
      const { cluster } = await eks.createCluster({ name, roleArn, resourcesVpcConfig });
      const { arn, endpoint } = cluster;
      const createdAt = cluster.createdAt.toISOString();
      const outputs = { name, arn, endpoint, createdAt, roleArn, vpcConfig: { vpcId: vpc, subnetIds: subnets } };
      return { name, arn, endpoint, entry: { type: "aws:eks/cluster:Cluster", id: name, outputs } };
    },
    async interface(tags, Groups) {
      const made = await ec2.createNetworkInterface({
        SubnetId: subnets[0],
        Groups,
        ...tagged("network-interface", tags),
      });
      return made.NetworkInterface.NetworkInterfaceId;
    },
    async group(tags, GroupName = unique("k8s")) {
      const request = { GroupName, Description: "test", VpcId: vpc, ...tagged("security-group", tags) };
      return (await ec2.createSecurityGroup(request)).GroupId;
    },
    async instance(tags) {
      const request = { ImageId: "ami-12c6146b", MinCount: 1, MaxCount: 1, SubnetId: subnets[0] };
      return (await ec2.runInstances({ ...request, ...tagged("instance", tags) })).Instances[0].InstanceId;
    },
    async volume(tags) {
      return (await ec2.createVolume({ AvailabilityZone: `${aws.region}a`, Size: 1, ...tagged("volume", tags) }))
        .VolumeId;
    },
    async balancer(tags) {
      const request = { Name: unique("k8s"), Type: "network", Subnets: subnets, Tags: listOf(tags) };
      return (await elbv2.createLoadBalancer(request)).LoadBalancers[0].LoadBalancerArn;
    },
    async targetGroup(tags) {
      const request = { Name: unique("k8s"), Protocol: "TCP", Port: 80, VpcId: vpc, Tags: listOf(tags) };
      return (await elbv2.createTargetGroup(request)).TargetGroups[0].TargetGroupArn;
    },
    async classicBalancer(tags) {
      const LoadBalancerName = unique("classic");
      const Listeners = [{ Protocol: "TCP", LoadBalancerPort: 80, InstancePort: 80 }];
      await elb.createLoadBalancer({ LoadBalancerName, Listeners, Subnets: subnets, Tags: listOf(tags) });
      return LoadBalancerName;
    },
  });

  const lookups = [
    [/^vpc-/, (id) => ec2.describeVpcs({ VpcIds: [id] })],
    [/^eni-/, (id) => ec2.describeNetworkInterfaces({ NetworkInterfaceIds: [id] })],
    [/^sg-/, (id) => ec2.describeSecurityGroups({ GroupIds: [id] })],
    [/^vol-/, (id) => ec2.describeVolumes({ VolumeIds: [id] })],
    [/:loadbalancer\//, (id) => elbv2.describeLoadBalancers({ LoadBalancerArns: [id] })],
    [/:targetgroup\//, (id) => elbv2.describeTargetGroups({ TargetGroupArns: [id] })],
    [/^classic-/, (id) => elb.describeLoadBalancers({ LoadBalancerNames: [id] })],
    [/^eks-/, (name) => eks.describeCluster({ name })],
    [/^bucket-/, (Bucket) => s3.headBucket({ Bucket })],
    [/^repo-/, (name) => ecr.describeRepositories({ repositoryNames: [name] })],
    [/^[A-Z\d]+$/, (Id) => route53.getHostedZone({ Id })],
  ];

  async function exists(id) {
    if (id.startsWith("i-")) {
      const { Reservations } = await ec2.describeInstances({ InstanceIds: [id] });
      return Reservations[0].Instances[0].State.Name !== "terminated";
    }
    const [, ask] = lookups.find(([pattern]) => pattern.test(id));
    return ask(id).then(
      () => true,
      (error) => (/NotFound|NoSuch/.test(error.name) ? false : Promise.reject(error)),
    );
  }

  return {
    ...aws,
    config,
    ec2,
    ecr,
    eks,
    elb,
    elbv2,
    rds,
    route53,
    s3,
    sts,
    inside,
    exists,

    /** Those of the ids that still exist. */
    async existing(ids) {
      const found = await Promise.all(ids.map(exists));
      return ids.filter((_, index) => found[index]);
    },

    async network() {
      const { VpcId } = (await ec2.createVpc({ CidrBlock: "10.0.0.0/16" })).Vpc;
      const subnets = [];
      for (const [index, zone] of ["a", "b"].entries()) {
        const request = { VpcId, CidrBlock: `10.0.${index}.0/24`, AvailabilityZone: aws.region + zone };
        subnets.push((await ec2.createSubnet(request)).Subnet.SubnetId);
      }
      const arn = `arn:aws:ec2:${aws.region}:${aws.accountId}:vpc/${VpcId}`;
      return { ...inside(VpcId, subnets), entry: { type: "aws:ec2/vpc:Vpc", id: VpcId, outputs: { arn } } };
    },

    async bucket({ versioned = false } = {}) {
      const Bucket = unique("bucket");
      await s3.createBucket({ Bucket });
      if (versioned) await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: "Enabled" } });
      return { type: "aws:s3/bucket:Bucket", id: Bucket, outputs: { bucket: Bucket, forceDestroy: false } };
    },

    /** A KMS key with an alias. The KMS client isn't a dependency, and moto checks no signature. */
    async key() {
      async function kms(action, body) {
        const headers = {
          "x-amz-target": `TrentService.${action}`,
          "content-type": "application/x-amz-json-1.1",
          authorization: `AWS4-HMAC-SHA256 Credential=${aws.accessKey}/20260101/${aws.region}/kms/aws4_request`,
        };
        const reply = await fetch(aws.endpoint, { method: "POST", headers, body: JSON.stringify(body) });
        if (!reply.ok) throw new Error(`${action}: ${await reply.text()}`);
        return reply.json().catch(() => undefined);
      }
      const { KeyId, Arn: arn } = (await kms("CreateKey", {})).KeyMetadata;
      const alias = `alias/${unique("key")}`;
      await kms("CreateAlias", { AliasName: alias, TargetKeyId: KeyId });
      return {
        alias,
        entry: { type: "aws:kms/key:Key", id: KeyId, outputs: { arn, keyId: KeyId } },
        aliasEntry: {
          type: "aws:kms/alias:Alias",
          id: alias,
          needs: [KeyId],
          outputs: { name: alias, targetKeyId: KeyId },
        },
        state: async () => (await kms("DescribeKey", { KeyId })).KeyMetadata.KeyState,
      };
    },

    async zone(records) {
      const name = `${unique("zone")}.test`;
      const id = (await route53.createHostedZone({ Name: name, CallerReference: name })).HostedZone.Id.split("/").at(
        -1,
      );
      const Changes = records.map((record) => ({
        Action: "CREATE",
        ResourceRecordSet: { Name: `${record}.${name}`, Type: "A", TTL: 60, ResourceRecords: [{ Value: "192.0.2.1" }] },
      }));
      await route53.changeResourceRecordSets({ HostedZoneId: id, ChangeBatch: { Changes } });
      return { type: "aws:route53/zone:Zone", id, outputs: { name, zoneId: id, forceDestroy: false } };
    },

    /** Deletes a zone and answers as if it had been gone, which spares the provider's wait for the change to spread. */
    async deleteZoneAtOnce(Id) {
      await route53.deleteHostedZone({ Id });
      return awsError("NoSuchHostedZone", { status: 404, query: true });
    },

    async repository(tags) {
      const repositoryName = unique("repo");
      const { registryId } = (await ecr.createRepository({ repositoryName })).repository;
      for (const imageTag of tags) {
        const mediaType = "application/vnd.docker.distribution.manifest.v2+json";
        const layers = [{ digest: `sha256:${randomBytes(32).toString("hex")}`, size: 1 }];
        const imageManifest = JSON.stringify({ schemaVersion: 2, mediaType, layers });
        await ecr.putImage({ repositoryName, imageTag, imageManifest });
      }
      return {
        type: "aws:ecr/repository:Repository",
        id: repositoryName,
        outputs: { name: repositoryName, registryId },
      };
    },

    /** Variables with credentials for another account. */
    async keysOf(account) {
      const RoleArn = `arn:aws:iam::${account}:role/admin`;
      const { Credentials } = await sts.assumeRole({ RoleArn, RoleSessionName: "test" });
      return {
        AWS_ACCESS_KEY_ID: Credentials.AccessKeyId,
        AWS_SECRET_ACCESS_KEY: Credentials.SecretAccessKey,
        AWS_SESSION_TOKEN: Credentials.SessionToken,
      };
    },
  };
}

/** An error as the EC2 API words it, or, with `query`, as STS and the load balancing APIs do. */
export function awsError(code, { status = 400, query = false } = {}) {
  const error = `<Error><Code>${code}</Code><Message>staged ${code}</Message></Error>`;
  const body = query ? `<ErrorResponse>${error}</ErrorResponse>` : `<Response><Errors>${error}</Errors></Response>`;
  return { status, headers: { "content-type": "text/xml" }, body };
}

/** An error as EKS words it. */
export const eksError = (type, status) => ({
  status,
  headers: { "content-type": "application/json", "x-amzn-errortype": type },
  body: JSON.stringify({ message: `staged ${type}` }),
});

/**
 * A server in front of moto. `intercept` sees each call, and may answer it with `{ status, headers, body }`.
 * It also serves as an HTTP proxy, whatever host is asked for.
 */
export async function frontOfMoto(intercept = () => undefined, create = createServer) {
  const { aws } = await testServers();
  const calls = [];
  const server = create(async (request, response) => {
    const body = await buffer(request);
    const { method, headers } = request;
    const { pathname, search } = new URL(request.url, aws.endpoint);
    const params = Object.fromEntries(new URLSearchParams(body.toString()));
    const key = /Credential=([^/]*)/.exec(headers.authorization ?? "")?.[1];
    const call = { method, path: pathname, action: params.Action, params, body, key, headers };
    calls.push(call);
    const staged = await intercept(call);
    if (staged) return response.writeHead(staged.status, staged.headers).end(staged.body);
    const onward = { method, headers: { ...headers, host: new URL(aws.endpoint).host } };
    forward(aws.endpoint + pathname + search, onward, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    }).end(body);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = server.address();
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    calls,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
