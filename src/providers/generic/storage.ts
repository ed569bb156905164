/** Recognises backends and secrets keys among the resources of clouds that have no provider of their own here. */
import { normalizeAddress } from "../../core/endpoints/address.js";
import type { StackView } from "../../core/provider/provider.js";
import { textAt, textOf } from "../../core/state/properties.js";
import { providerOf, resourcesOf, type Resource } from "../../core/state/state.js";
import type { StorageMatcher } from "../shared/backends-and-keys.js";

/** The property with a bucket's name, by the scheme of the backend's URL and the bucket's type. */
const BUCKETS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "gs:": { "gcp:storage/bucket:Bucket": "name", "google-native:storage/v1:Bucket": "name" },
  "s3:": {
    "cloudflare:index/r2Bucket:R2Bucket": "name",
    "digitalocean:index/spacesBucket:SpacesBucket": "name",
    "linode:index/objectStorageBucket:ObjectStorageBucket": "label",
    "minio:index/s3Bucket:S3Bucket": "bucket",
  },
};

/** The property with a PostgreSQL server's host, by type. */
const POSTGRES_SERVERS: Readonly<Record<string, string>> = {
  "gcp:sql/databaseInstance:DatabaseInstance": "publicIpAddress",
  "azure:postgresql/flexibleServer:FlexibleServer": "fqdn",
  "azure-native:dbforpostgresql:Server": "fullyQualifiedDomainName",
  "digitalocean:index/databaseCluster:DatabaseCluster": "host",
};

// An azure-native type may carry an API version, as in `azure-native:storage/v20230101:StorageAccount`.
const STORAGE_ACCOUNT = /^azure:storage\/account:|^azure-native:storage(\/\w+)?:StorageAccount$/;
const BLOB_CONTAINER = /^azure:storage\/container:|^azure-native:storage(\/\w+)?:BlobContainer$/;
const KEY_VAULT = /^azure:keyvault\/keyVault:|^azure-native:keyvault(\/\w+)?:Vault$/;
const KEY_VAULT_KEY = /^azure:keyvault\/key:|^azure-native:keyvault(\/\w+)?:Key$/;
const RESOURCE_GROUP = /^azure:core\/resourceGroup:|^azure-native:resources(\/\w+)?:ResourceGroup$/;
const GCP_PROJECT = "gcp:organizations/project:Project";

export function storageMatcher({ state, env }: Pick<StackView, "state" | "env">): StorageMatcher {
  const resources = resourcesOf(state);
  // A retained bucket or vault is still lost with its resource group or project.
  const withContents = (resource: Resource): Resource[] => [resource, ...contentsOf(resource, resources)];
  return {
    holdsBackend: (resource, backend) => withContents(resource).some((it) => isBackend(it, backend, env)),
    holdsKey(resource, secretsProvider) {
      const url = URL.parse(secretsProvider);
      if (url?.protocol === "gcpkms:") return isGcpKey(resource, url);
      if (url?.protocol === "azurekeyvault:") return withContents(resource).some((it) => isAzureKey(it, url));
      return url?.protocol === "hashivault:" && isTransitKey(resource, url) && mayUseVault(resource, resources, env);
    },
  };
}

function contentsOf(parent: Resource, resources: readonly Resource[]): Resource[] {
  if (RESOURCE_GROUP.test(parent.type)) {
    return resources.filter(({ id }) => id?.toLowerCase().startsWith(`${parent.id?.toLowerCase()}/`));
  }
  const project = parent.type === GCP_PROJECT && textOf(parent, "projectId");
  return project ? resources.filter((it) => textOf(it, "project") === project) : [];
}

function isBackend(resource: Resource, backend: URL, env: StackView["env"]): boolean {
  if (backend.protocol === "azblob:") return isAzureBackend(resource, backend, env);
  const properties = backend.protocol === "postgres:" ? POSTGRES_SERVERS : BUCKETS[backend.protocol];
  const property = properties?.[resource.type];
  return property !== undefined && textOf(resource, property) === backend.hostname;
}

/** `azblob://CONTAINER?storage_account=ACCOUNT`. Variables may name the account instead. */
function isAzureBackend(resource: Resource, backend: URL, env: StackView["env"]): boolean {
  const connection = env.AZURE_STORAGE_CONNECTION_STRING ?? env.AZURE_STORAGEBLOB_CONNECTIONSTRING ?? "";
  const account =
    backend.searchParams.get("storage_account") ||
    env.AZURE_STORAGE_ACCOUNT ||
    /AccountName=(\w+)/.exec(connection)?.[1];
  if (!account) return false;
  const name = textOf(resource, "name");
  if (STORAGE_ACCOUNT.test(resource.type)) return name === account;
  // A container's id is a Resource Manager path, or a blob URL in older versions of the provider.
  const [, inPath, inHost] = /\/storageAccounts\/(\w+)\/|^https:\/\/(\w+)\./i.exec(resource.id ?? "") ?? [];
  return BLOB_CONTAINER.test(resource.type) && name === backend.hostname && (inPath ?? inHost) === account;
}

/** `gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K`. Deleting a key ring deletes nothing. */
function isGcpKey(resource: Resource, url: URL): boolean {
  const key = url.hostname + url.pathname;
  if (resource.type === GCP_PROJECT) return key.startsWith(`projects/${textOf(resource, "projectId")}/`);
  return resource.type === "gcp:kms/cryptoKey:CryptoKey" && resource.id === key;
}

/** `azurekeyvault://VAULT.vault.azure.net/keys/KEY`, perhaps with a version. Azure ignores the case of names. */
function isAzureKey(resource: Resource, url: URL): boolean {
  const [vault] = url.hostname.toLowerCase().split(".");
  const [, , key] = url.pathname.toLowerCase().split("/");
  const name = textOf(resource, "name")?.toLowerCase();
  if (KEY_VAULT.test(resource.type)) return name === vault;
  const [, inPath, inHost] = /\/vaults\/([\w-]+)\/|^https:\/\/([\w-]+)\./.exec(resource.id?.toLowerCase() ?? "") ?? [];
  return KEY_VAULT_KEY.test(resource.type) && name === key && (inPath ?? inHost) === vault;
}

/** `hashivault://KEY`, in the secrets engine `transit` unless the URL names another. */
function isTransitKey(resource: Resource, url: URL): boolean {
  const isEngine = (property: string): boolean =>
    textOf(resource, property)?.replace(/^\/|\/$/g, "") === (url.searchParams.get("engine") ?? "transit");
  if (resource.type === "vault:index/mount:Mount") return isEngine("path");
  const isKey = resource.type === "vault:transit/secretBackendKey:SecretBackendKey";
  return isKey && isEngine("backend") && textOf(resource, "name") === url.hostname;
}

/** False if the resource's provider records the address of another Vault than the one that Pulumi decrypts with. */
function mayUseVault(resource: Resource, resources: readonly Resource[], env: StackView["env"]): boolean {
  const recorded = textAt(resources.find(({ urn }) => urn === providerOf(resource))?.inputs, "address");
  const decrypting = env.VAULT_SERVER_URL || env.VAULT_ADDR;
  return !recorded || !decrypting || normalizeAddress(recorded) === normalizeAddress(decrypting);
}
