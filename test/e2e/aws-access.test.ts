// How the AWS checks find credentials, addresses and proxies. moto says which account each setting leads to.
import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer as createSecureServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { openBucket } from "../../src/providers/aws/access/bucket.js";
import { provider } from "../../src/providers/aws/index.js";
import { awsError, eksError, frontOfMoto, moto } from "../support/aws.js";
import { contextOf, stackOf } from "../support/aws-stack.js";
import { certificateChain, httpProxy, PROXIED_HOST, stopServers } from "../support/network.js";

const OTHER = "222222222222";
const THIRD = "333333333333";
const roleIn = (account) => `arn:aws:iam::${account}:role/deploy`;
const queue = (account, region = "us-east-1") => ({
  type: "aws:sqs/queue:Queue",
  id: "jobs",
  outputs: { arn: `arn:aws:sqs:${region}:${account}:jobs` },
});

describe("reaching AWS", function () {
  this.timeout(60_000);
  let aws, dir, base, keys, otherKeys;
  const fronts = [];
  const front = async (...args) => fronts[fronts.push(await frontOfMoto(...args)) - 1];

  before(async () => {
    aws = await moto();
    otherKeys = await aws.keysOf(OTHER);
    keys = { AWS_ACCESS_KEY_ID: "ambient", AWS_SECRET_ACCESS_KEY: "ambient-secret" };
  });
  beforeEach(async () => {
    dir = await mkdtemp(join(tmpdir(), "unwind-aws-"));
    base = { HOME: dir, AWS_ENDPOINT_URL: aws.endpoint, AWS_REGION: aws.region, AWS_EC2_METADATA_DISABLED: "true" };
  });
  afterEach(async () => {
    fronts.splice(0).forEach((server) => server.close());
    await stopServers();
    await rm(dir, { recursive: true });
  });

  async function save(path, text) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), text);
  }
  const otherProfile = (name) =>
    `[${name}]\naws_access_key_id = ${otherKeys.AWS_ACCESS_KEY_ID}\naws_secret_access_key = ${otherKeys.AWS_SECRET_ACCESS_KEY}\n`;
  const inspect = ({ entries = [queue("")], env, context = contextOf(), ...options } = {}) =>
    provider.inspect(stackOf(entries, { dir, env: { ...base, ...env }, ...options }), context);
  async function accountOf(options) {
    const { uses } = await inspect(options);
    assert.equal(uses[0].status, "alive", uses[0].reason);
    return /account (\d+)/.exec(uses[0].detail)[1];
  }

  describe("credentials", () => {
    it("gives the endpoint with its account and region, and conceals the secret", async () => {
      const context = contextOf();
      const { uses, blockers } = await inspect({ entries: [queue(aws.accountId)], env: keys, context });
      const detail = `AWS account ${aws.accountId}, us-east-1`;
      const providers = ["urn:pulumi:dev::p::pulumi:providers:aws::default"];
      assert.deepEqual(uses, [{ kind: "cloud", url: aws.endpoint, detail, providers, status: "alive" }]);
      assert.deepEqual(blockers, []);
      assert.deepEqual(context.concealed, ["ambient-secret"]);
    });

    it("ranks saved keys, then a saved profile, then ambient keys, then AWS_PROFILE", async () => {
      await save(".aws/credentials", otherProfile("other"));
      const saved = { accessKey: "saved", secretKey: "saved", profile: "other" };
      assert.equal(await accountOf({ inputs: saved, env: otherKeys }), aws.accountId);
      assert.equal(await accountOf({ inputs: { profile: "other" }, env: keys }), OTHER);
      assert.equal(await accountOf({ env: { ...keys, AWS_PROFILE: "other" } }), aws.accountId);
      assert.equal(await accountOf({ env: { AWS_PROFILE: "other" } }), OTHER);
    });

    it("sees the variables that the provider's envVarMappings give it", async () => {
      await save(".aws/credentials", otherProfile("other"));
      const inputs = { __internal: { envVarMappings: { NETWORK_PROFILE: "AWS_PROFILE" } } };
      assert.equal(await accountOf({ inputs, env: { NETWORK_PROFILE: "other" } }), OTHER);
    });

    it("reads listed files from the stack's folder, with BOM and CRLF, the later winning", async () => {
      await save("first", "[default]\naws_access_key_id = a\naws_secret_access_key = b\n");
      await save("second", `\uFEFF${otherProfile("default").replaceAll("\n", " \r\n")}`);
      assert.equal(await accountOf({ inputs: { sharedCredentialsFiles: '["first","~/second"]' } }), OTHER);
    });

    it("assumes the one role of pulumi-aws 6 and the chain of 7", async () => {
      const { url, calls } = await front();
      const env = { ...keys, AWS_ENDPOINT_URL: url };
      const assumeRole = JSON.stringify({ roleArn: roleIn(OTHER), externalId: "shibboleth" });
      assert.equal(await accountOf({ inputs: { assumeRole }, env }), OTHER);
      assert.equal(calls[0].params.ExternalId, "shibboleth");
      const assumeRoles = [{ roleArn: roleIn(OTHER) }, { roleArn: roleIn(THIRD) }];
      assert.equal(await accountOf({ inputs: { assumeRoles }, env }), THIRD);
    });

    it("follows a profile's role to its source, a program run with the stack's variables", async () => {
      const { url, calls } = await front();
      await save("keys.sh", `echo "{\\"Version\\":1,\\"AccessKeyId\\":\\"$KEY\\",\\"SecretAccessKey\\":\\"s\\"}"`);
      await save(
        ".aws/config",
        `[profile ci]\nrole_arn = ${roleIn(THIRD)}\nsource_profile = vault\nregion = eu-west-1\n` +
          `[profile vault]\ncredential_process = /bin/sh keys.sh\n`,
      );
      const env = { AWS_PROFILE: "ci", KEY: "from-vault", AWS_ENDPOINT_URL: url, AWS_REGION: undefined };
      assert.equal((await inspect({ env })).uses[0].detail, `AWS account ${THIRD}, eu-west-1`);
      assert.equal(calls[0].key, "from-vault");
    });

    it("trades a web identity named by the settings, the environment or a profile", async () => {
      await save("token", "a.web.token\n");
      await save(".aws/config", `[profile web]\nrole_arn = ${roleIn(OTHER)}\nweb_identity_token_file = token\n`);
      const assumeRoleWithWebIdentity = JSON.stringify({ roleArn: roleIn(THIRD), webIdentityTokenFile: "token" });
      assert.equal(await accountOf({ inputs: { assumeRoleWithWebIdentity }, env: keys }), THIRD);
      assert.equal(
        await accountOf({ env: { AWS_ROLE_ARN: roleIn(OTHER), AWS_WEB_IDENTITY_TOKEN_FILE: "token" } }),
        OTHER,
      );
      assert.equal(await accountOf({ env: { AWS_PROFILE: "web" } }), OTHER);
    });

    const issued = () => ({
      status: 200,
      body: JSON.stringify({
        AccessKeyId: otherKeys.AWS_ACCESS_KEY_ID,
        SecretAccessKey: otherKeys.AWS_SECRET_ACCESS_KEY,
        Token: otherKeys.AWS_SESSION_TOKEN,
        Expiration: new Date(Date.now() + 3_600_000).toISOString(),
      }),
    });

    it("takes a container's role", async () => {
      const { url, calls } = await front(issued);
      const env = { AWS_CONTAINER_CREDENTIALS_FULL_URI: url, AWS_CONTAINER_AUTHORIZATION_TOKEN: "pod-token" };
      assert.equal(await accountOf({ env }), OTHER);
      assert.equal(calls[0].headers.authorization, "pod-token");
    });

    it("asks the instance metadata service only where nothing forbids it", async () => {
      const { url, calls } = await front(({ path }) =>
        path.endsWith("/node") ? issued() : { status: 200, body: "node" },
      );
      await save(
        ".aws/config",
        `[profile box]\nrole_arn = ${roleIn(THIRD)}\ncredential_source = Ec2InstanceMetadata\n`,
      );
      const before = process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT;
      // The SDK reads this from the process, so that even a broken guard reaches no more than the stand-in.
      process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT = url;
      try {
        const forbidden = { AWS_EC2_METADATA_SERVICE_ENDPOINT: url };
        const allowed = { ...forbidden, AWS_EC2_METADATA_DISABLED: undefined };
        for (const options of [
          { env: forbidden },
          { env: { ...forbidden, AWS_PROFILE: "box" } },
          { env: allowed, inputs: { skipMetadataApiCheck: "true" } },
        ]) {
          const { uses, blockers, notChecked } = await inspect(options);
          assert.deepEqual([uses[0].status, blockers], ["unchecked", []]);
          assert.match(notChecked[0], /no AWS credentials were found/);
        }
        assert.deepEqual(calls, []);
        assert.equal(await accountOf({ env: allowed }), OTHER);
      } finally {
        if (before === undefined) delete process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT;
        else process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT = before;
      }
    });

    it("doesn't check, and quotes no secret, where a profile is missing, circular or failing", async () => {
      await save(
        ".aws/config",
        `[profile loop]\nrole_arn = ${roleIn(OTHER)}\nsource_profile = loop\n[profile bad]\ncredential_process = echo hunter2\n`,
      );
      for (const [profile, reason] of [
        ["typo", /no AWS profile named typo/],
        ["loop", /its own source/],
        ["bad", /printed no credentials$/],
      ]) {
        const { blockers, notChecked } = await inspect({ inputs: { profile } });
        assert.deepEqual(blockers, []);
        assert.match(notChecked[0], reason);
        assert.doesNotMatch(notChecked[0], /hunter2/);
      }
    });
  });

  describe("the account and region", () => {
    it("refuses another account, naming both", async () => {
      const { uses, blockers } = await inspect({ entries: [queue(aws.accountId)], env: otherKeys });
      assert.deepEqual([uses[0].status, blockers[0].code], ["refused", "aws-wrong-account"]);
      assert.match(blockers[0].cause, new RegExp(`account ${OTHER}.*account ${aws.accountId}`));
    });

    it("refuses an account that the provider rules out", async () => {
      const { blockers } = await inspect({ inputs: { allowedAccountIds: `["${OTHER}"]` }, env: keys });
      assert.equal(blockers[0].code, "aws-wrong-account");
    });

    it("accepts another account's ARN on what is only read, retained or accepted", async () => {
      const entries = [
        queue(aws.accountId),
        { ...queue(OTHER), id: "read", external: true },
        { ...queue(OTHER), id: "kept", retainOnDelete: true },
        { ...queue(OTHER), id: "peer", type: "aws:ec2transitgateway/vpcAttachmentAccepter:VpcAttachmentAccepter" },
      ];
      assert.deepEqual((await inspect({ entries, env: keys })).blockers, []);
    });

    it("refuses another region, unless the resource names its own", async () => {
      const abroad = queue(aws.accountId, "eu-west-1");
      const { blockers } = await inspect({ entries: [abroad], env: keys });
      assert.equal(blockers[0].code, "aws-wrong-region");
      assert.match(blockers[0].cause, /us-east-1.*eu-west-1/);

      const entries = [
        queue(aws.accountId),
        { ...abroad, id: "far", outputs: { ...abroad.outputs, region: "eu-west-1" } },
      ];
      const { uses } = await inspect({ entries, env: keys });
      assert.deepEqual(
        uses.map(({ status, detail }) => `${status} ${detail.split(" ").at(-1)}`),
        ["alive us-east-1", "alive eu-west-1"],
      );
    });

    it("tells rejected credentials from an endpoint that is dead", async () => {
      const server = await front(() => awsError("ExpiredToken", { status: 403, query: true }));
      const env = { ...keys, AWS_ENDPOINT_URL: server.url };
      const { uses, blockers } = await inspect({ env });
      assert.deepEqual([uses[0].status, blockers[0].code], ["refused", "aws-credentials-rejected"]);
      assert.match(blockers[0].cause, /ExpiredToken/);
      server.close();
      assert.equal((await inspect({ env })).uses[0].status, "dead");
    });

    it("under ESC, trusts ambient credentials only for the state's own account", async () => {
      const entries = [queue(aws.accountId)];
      const { uses, blockers, notChecked } = await inspect({ entries, env: otherKeys, usesEsc: true });
      assert.deepEqual([uses[0].status, blockers], ["unchecked", []]);
      assert.match(notChecked[0], /ESC/);
      assert.equal((await inspect({ entries, env: keys, usesEsc: true })).uses[0].status, "alive");
    });

    it("ends with the signal's reason", async () => {
      const controller = new AbortController();
      const reason = new Error("cancelled");
      const { url } = await front(() => new Promise(() => controller.abort(reason)));
      const context = contextOf({ signal: controller.signal });
      await assert.rejects(inspect({ env: { ...keys, AWS_ENDPOINT_URL: url }, context }), reason);
    });
  });

  describe("proxies and certificates", () => {
    async function secureFront() {
      const { identity, intermediate } = await certificateChain(dir);
      await save("ca.pem", intermediate.cert);
      return front(undefined, (listener) => createSecureServer(identity, listener));
    }

    it("trusts an intermediate in the CA bundle or SSL_CERT_FILE, and leaves any other certificate to Pulumi", async () => {
      const env = { ...keys, AWS_ENDPOINT_URL: `https://127.0.0.1:${(await secureFront()).port}` };
      const { uses, blockers } = await inspect({ env });
      assert.deepEqual([uses[0].status, blockers], ["unchecked", []]);
      assert.equal(await accountOf({ env, inputs: { customCaBundle: "ca.pem" } }), aws.accountId);
      assert.equal(await accountOf({ env: { ...env, AWS_CA_BUNDLE: "~/ca.pem" } }), aws.accountId);
      assert.equal(await accountOf({ env: { ...env, SSL_CERT_FILE: "ca.pem" } }), aws.accountId);
      assert.equal(await accountOf({ env, inputs: { insecure: "true" } }), aws.accountId);
    });

    it("tunnels through the stack's proxy, and doesn't call AWS dead when that stops", async () => {
      const [{ port }, proxy] = [await secureFront(), await httpProxy()];
      const target = `${PROXIED_HOST}:${port}`;
      const env = { ...keys, AWS_ENDPOINT_URL: `https://${target}`, AWS_CA_BUNDLE: "ca.pem", HTTPS_PROXY: proxy.url };
      assert.equal(await accountOf({ env }), aws.accountId);
      assert.deepEqual(
        proxy.requests.map(({ url }) => url),
        [target],
      );
      await proxy.stop();
      const { uses, blockers } = await inspect({ env });
      assert.deepEqual([uses[0].status, blockers.map(({ code }) => code)], ["refused", ["proxy-failed"]]);
    });
  });

  describe("the bucket of an s3:// backend", () => {
    const open = (url, env) => openBucket(url, { ...base, ...env }, new AbortController().signal, dir);

    it("reads below the URL's prefix and path, with the URL's profile and endpoint", async () => {
      const { id: Bucket } = await aws.bucket();
      for (const Key of ["ci-my team/locks/1.json", "ci-my team/stacks/a.json", "locks/2.json"]) {
        await aws.s3.putObject({ Bucket, Key, Body: `in ${Key}` });
      }
      await save(".aws/credentials", "[state]\naws_access_key_id = of-profile\naws_secret_access_key = s\n");
      const { port, calls } = await front();
      const query = `prefix=ci-&profile=state&endpoint=127.0.0.1:${port}&disableSSL=1&s3ForcePathStyle=true`;
      const bucket = await open(`s3://${Bucket}/my%20team?${query}`, keys);
      assert.deepEqual(await bucket.list("locks/"), ["locks/1.json"]);
      assert.equal(await bucket.read("locks/1.json"), "in ci-my team/locks/1.json");
      await assert.rejects(bucket.read("locks/2.json"), { name: "NoSuchKey" });
      assert.deepEqual([...new Set(calls.map(({ key }) => key))], ["of-profile"]);
      bucket.close();
    });

    it("goes through the proxy, and throws where there is no such bucket", async () => {
      const proxy = await front();
      const url = `s3://bucket-missing?endpoint=http://${PROXIED_HOST}:1&use_path_style=true`;
      const bucket = await open(url, { ...keys, HTTP_PROXY: proxy.url });
      await assert.rejects(bucket.list(""), { name: "NoSuchBucket" });
      assert.equal(proxy.calls.length, 1);
    });
  });

  describe("the host of a dead endpoint", () => {
    let cluster;
    beforeEach(async () => (cluster = await (await aws.network()).cluster()));
    const ask = (env, { url = cluster.endpoint, args } = {}) =>
      provider.findHost(
        { url, kind: "cluster", status: "dead", providers: [], hostHints: { names: [cluster.arn], args } },
        { ...stackOf([], { dir, env: { ...base, ...env } }), state: {} },
        contextOf(),
      );

    it("exists until EKS says that it doesn't", async () => {
      assert.equal((await ask(keys)).status, "exists");
      await aws.eks.deleteCluster({ name: cluster.name });
      const { status, evidence } = await ask(keys);
      assert.equal(status, "gone");
      assert.ok(evidence.includes(cluster.arn));
    });

    it("is unknown to another account, unless the token's command names a role in the right one", async () => {
      const { status, evidence } = await ask(otherKeys);
      assert.equal(status, "unknown");
      assert.ok(evidence.includes(OTHER));
      const args = ["eks", "get-token", "--role-arn", roleIn(aws.accountId)];
      assert.equal((await ask(otherKeys, { args })).status, "exists");
    });

    it("is unknown after a denial, a bare 404 or an empty answer", async () => {
      for (const answer of [
        eksError("AccessDeniedException", 403),
        { status: 404, body: "<html>Not Found</html>" },
        { status: 200, body: "{}" },
      ]) {
        const { url } = await front(() => answer);
        assert.equal((await ask({ ...keys, AWS_ENDPOINT_URL_EKS: url })).status, "unknown");
      }
    });

    it("is unknown where a namesake has another address", async () => {
      const { status, evidence } = await ask(keys, { url: "https://0123.gr7.us-east-1.eks.amazonaws.com" });
      assert.equal(status, "unknown");
      assert.match(evidence, /another address/);
    });
  });
});
