// Planted states: none of these providers runs here.
import assert from "node:assert/strict";
import { providersFor } from "../../../../src/providers/index.js";
import { contextOf, destroyContextOf } from "../../../support/aws-stack.js";

const entry = (type, outputs, rest) => ({
  urn: `urn:pulumi:dev::p::${type}::it`,
  type,
  id: "it",
  custom: true,
  outputs,
  ...rest,
});
const sealedBy = (url) => url && { type: "cloud", state: { url } };

/** The codes of the blockers that all providers find together. No entry has a provider resource, so none calls an API. */
async function codes(resources, { backend, key, goes, env = {}, elsewhere = [] } = {}) {
  const state = { resources, secrets_providers: sealedBy(!goes && key) };
  const other = { name: "other", state: { resources: elsewhere, secrets_providers: sealedBy(key) } };
  const destroy = { ...destroyContextOf(goes ? [[other, goes]] : []), backends: backend ? [backend] : [] };
  const providers = await providersFor(state, []);
  const plans = await Promise.all(providers.map((it) => it.prepare({ name: "own", state, env }, destroy, contextOf())));
  return plans.flatMap(({ blockers = [], notChecked = [] }) => [...blockers.map(({ code }) => code), ...notChecked]);
}

describe("deletion protection in the state", () => {
  for (const [type, outputs, code = "deletion-protection"] of [
    ["gcp:container/cluster:Cluster", { deletionProtection: true }],
    ["gcp:bigtable/table:Table", { deletionProtection: "PROTECTED" }],
    ["gcp:firestore/database:Database", { deleteProtectionState: "DELETE_PROTECTION_ENABLED" }],
    ["gcp:sql/user:User", { deletionPolicy: "PREVENT" }],
    [
      "gcp:sql/databaseInstance:DatabaseInstance",
      { deletionProtection: false, settings: { deletionProtectionEnabled: true } },
    ],
    ["aiven:index/pg:Pg", { terminationProtection: true }],
    ["alicloud:slb/loadBalancer:LoadBalancer", { deleteProtection: "on" }],
    ["aws-native:rds:DbCluster", { deletionProtection: true }, "aws-deletion-protection"],
  ]) {
    it(`blocks a ${type} once, unless Pulumi wouldn't delete it`, async () => {
      assert.deepEqual(await codes([entry(type, outputs)]), [code]);
      for (const spared of [{ retainOnDelete: true }, { external: true }, { deletedWith: "urn" }]) {
        assert.deepEqual(await codes([entry(type, outputs, spared)]), []);
      }
    });
  }

  it("doesn't block what the provider deletes or abandons anyway", async () => {
    const resources = [
      entry("gcp:bigtable/table:Table", { deletionProtection: "UNPROTECTED" }),
      entry("gcp:firestore/database:Database", {
        deleteProtectionState: "DELETE_PROTECTION_ENABLED",
        deletionPolicy: "ABANDON",
      }),
      entry("hcloud:index/server:Server", { deleteProtection: true }),
    ];
    assert.deepEqual(await codes(resources), []);
  });
});

const GROUP = "/subscriptions/s/resourceGroups/rg";
const ACCOUNT = `${GROUP}/providers/Microsoft.Storage/storageAccounts/acct`;
const KEY_ARN = "arn:aws:kms:eu-west-1:111111111111:key/1234";
const kmsKey = entry("aws:kms/key:Key", { arn: KEY_ARN }, { id: "1234" });
const kmsAlias = entry(
  "aws:kms/alias:Alias",
  { arn: KEY_ARN.replace("key/1234", "alias/a"), targetKeyId: "1234" },
  { id: "alias/a" },
);

describe("a backend among a stack's resources", () => {
  for (const [resource, backend, another] of [
    [entry("aws-native:s3:Bucket", {}), "s3://it/prefix?region=eu-west-1", "s3://it-2"],
    [
      entry("aws:rds/instance:Instance", { endpoint: "db.test:5432" }),
      "postgres://u:[secret]@db.test/state",
      "postgres://db2.test",
    ],
    [entry("gcp:storage/bucket:Bucket", { name: "state" }), "gs://state/prefix", "s3://state"],
    [
      entry("digitalocean:index/spacesBucket:SpacesBucket", { name: "state" }),
      "s3://state?endpoint=do.test",
      "gs://state",
    ],
    [
      entry("azure-native:storage/v20230101:StorageAccount", { name: "acct" }),
      "azblob://c",
      "azblob://c?storage_account=b",
    ],
    [
      entry("azure:storage/container:Container", { name: "c" }, { id: "https://acct.blob.core.windows.net/c" }),
      "azblob://c",
      "azblob://d",
    ],
    [
      entry(
        "azure-native:storage:BlobContainer",
        { name: "c" },
        { id: `${ACCOUNT}/blobServices/default/containers/c` },
      ),
      "azblob://c",
      "azblob://c?storage_account=b",
    ],
  ]) {
    it(`is recognised in a ${resource.type}, unless that is retained`, async () => {
      const env = { AZURE_STORAGE_ACCOUNT: "acct" };
      assert.deepEqual(await codes([resource], { backend, env }), ["deletes-backend"]);
      assert.deepEqual(await codes([resource], { backend: another, env }), []);
      assert.deepEqual(await codes([{ ...resource, retainOnDelete: true }], { backend, env }), []);
    });
  }

  it("is lost, though retained, with its resource group or the key that encrypts it", async () => {
    const retained = { retainOnDelete: true };
    const group = entry("azure-native:resources:ResourceGroup", {}, { id: GROUP });
    const account = entry("azure-native:storage:StorageAccount", { name: "acct" }, { id: ACCOUNT, ...retained });
    assert.deepEqual(await codes([group, account], { backend: "azblob://c?storage_account=acct" }), [
      "deletes-backend",
    ]);
    const rules = [{ applyServerSideEncryptionByDefault: { kmsMasterKeyId: KEY_ARN } }];
    const encryption = entry(
      "aws:s3/bucketServerSideEncryptionConfiguration:BucketServerSideEncryptionConfiguration",
      { rules },
      retained,
    );
    assert.deepEqual(await codes([kmsKey, encryption], { backend: "s3://it" }), ["deletes-backend"]);
  });
});

describe("a secrets provider's key among a stack's resources", () => {
  const gcpKey = "projects/p/locations/l/keyRings/r/cryptoKeys/k";
  const azureKey = "azurekeyvault://v.vault.azure.net/keys/k";
  for (const [resource, key, another] of [
    [kmsKey, "awskms://1234?region=eu-west-1", "awskms://1234?region=us-east-1"],
    [kmsKey, `awskms:///${KEY_ARN}`, `awskms:///${KEY_ARN.replace("111111111111", "222222222222")}`],
    [kmsAlias, "awskms://alias/a?region=eu-west-1&awssdk=v2", "awskms://alias/ab"],
    [entry("gcp:kms/cryptoKey:CryptoKey", {}, { id: gcpKey }), `gcpkms://${gcpKey}`, `gcpkms://${gcpKey}2`],
    [
      entry("azure:keyvault/key:Key", { name: "K" }, { id: "https://v.vault.azure.net/keys/K/1" }),
      azureKey,
      `${azureKey}2`,
    ],
    [entry("azure-native:keyvault:Vault", { name: "v" }), azureKey, azureKey.replace("//v", "//w")],
    [
      entry("vault:transit/secretBackendKey:SecretBackendKey", { backend: "transit", name: "k" }),
      "hashivault://k",
      "hashivault://k?engine=t",
    ],
    [entry("vault:index/mount:Mount", { path: "transit" }), "hashivault://k", "hashivault://k?engine=t"],
  ]) {
    it(`is recognised in a ${resource.type} from ${key}, while a stack needs it`, async () => {
      for (const goes of [undefined, "alongside", "later", "never"]) {
        assert.deepEqual(await codes([resource], { key, goes }), ["deletes-secrets-key"]);
      }
      assert.deepEqual(await codes([resource], { key, goes: "earlier" }), []);
      assert.deepEqual(await codes([resource], { key: another }), []);
      assert.deepEqual(await codes([{ ...resource, retainOnDelete: true }], { key }), []);
    });
  }

  it("is found through an alias in any state, and reported as not checked if no state has the alias", async () => {
    const sealed = { key: "awskms://alias/a", goes: "never" };
    assert.deepEqual(await codes([kmsKey], { ...sealed, elsewhere: [kmsAlias] }), ["deletes-secrets-key"]);
    assert.match((await codes([kmsKey], sealed)).join(), /^Whether Key it .* no state has alias\/a$/);
  });
});
