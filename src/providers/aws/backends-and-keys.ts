/** Recognises the bucket or database that is a Pulumi backend, and the KMS key that encrypts a stack's secrets. */
import type { DestroyContext, Findings, StackView } from "../../core/provider/provider.js";
import { textOf } from "../../core/state/properties.js";
import { labelOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { truncateList } from "../../core/text.js";
import { checkBackendsAndKeys, keysInUse } from "../shared/backends-and-keys.js";
import { isReallyDeleted } from "../shared/really-deleted.js";
import { parseArn, textsIn } from "./arn.js";

const BUCKET = /^aws:s3\/bucket(V2)?:|^aws-native:s3:Bucket$/;
const BUCKET_ENCRYPTION = /^aws:s3\/bucketServerSideEncryptionConfiguration(V2)?:/;

export const isKmsKey = ({ type }: Resource): boolean =>
  /^aws:kms\/(key|externalKey|replicaKey|replicaExternalKey):|^aws-native:kms:(Replica)?Key$/.test(type);

/** Its id is its name, such as `alias/pulumi`. */
export const isKmsAlias = ({ type }: Resource): boolean => /^aws:kms\/alias:|^aws-native:kms:Alias$/.test(type);

/** A key's id or an alias's name. The region and the account are empty where they aren't known. */
interface KeyName {
  readonly id: string;
  readonly region: string;
  readonly account: string;
}

/** Takes a key id, an alias or the ARN of either, as KMS does. */
function parseKeyName(text: string, region = "", account = ""): KeyName {
  const arn = parseArn(text);
  return arn
    ? { id: arn.resource.replace(/^key\//, ""), region: arn.region, account: arn.account }
    : { id: text, region, account };
}

/** `awskms://ID?region=R`, `awskms://alias/NAME` or `awskms:///ARN`. */
function parseKeyUrl(url: string): KeyName | undefined {
  const [, name, query] = /^awskms:\/\/\/?([^?]+)\??(.*)$/.exec(url) ?? [];
  return name ? parseKeyName(name, new URLSearchParams(query).get("region") ?? "") : undefined;
}

const keyNameOf = (resource: Resource): KeyName => parseKeyName(textOf(resource, "arn") ?? resource.id ?? "");

const isSame = (a: KeyName, b: KeyName): boolean =>
  a.id === b.id && (["region", "account"] as const).every((part) => !a[part] || !b[part] || a[part] === b[part]);

/** Whether the name means this key or alias: directly, or through one of these aliases. */
function refersTo(name: KeyName, resource: Resource, aliases: readonly Resource[]): boolean {
  if (!isKmsKey(resource) && !isKmsAlias(resource)) return false;
  const targets = aliases
    .filter((alias) => isSame(keyNameOf(alias), name))
    .map((alias) => parseKeyName(textOf(alias, "targetKeyId") ?? "", keyNameOf(alias).region));
  return [name, ...targets].some((it) => isSame(it, keyNameOf(resource)));
}

const isBucketOf = (resource: Resource, backend: URL): boolean =>
  backend.protocol === "s3:" && resource.id?.split(",")[0] === backend.hostname;

export const isBackendBucket = (resource: Resource, { backends }: DestroyContext): boolean =>
  BUCKET.test(resource.type) && backends.flatMap((it) => URL.parse(it) ?? []).some((it) => isBucketOf(resource, it));

/** The keys with which S3 encrypts the backend's objects, as far as these entries show. */
const bucketKeys = (backend: URL, known: readonly Resource[]): KeyName[] =>
  known
    .filter((it) => (BUCKET.test(it.type) || BUCKET_ENCRYPTION.test(it.type)) && isBucketOf(it, backend))
    .flatMap(({ outputs = {} }) =>
      textsIn([outputs.rules, outputs.serverSideEncryptionConfiguration, outputs.bucketEncryption]),
    )
    .map((text) => parseKeyName(text));

export function checkAwsBackendsAndKeys(stack: StackView, destroy: DestroyContext): Findings {
  const known = [stack, ...destroy.otherStacks].flatMap(({ state }) => resourcesOf(state));
  const aliases = known.filter(isKmsAlias);
  const blockers = checkBackendsAndKeys(stack, destroy, {
    holdsBackend(resource, backend) {
      if (BUCKET.test(resource.type)) return isBucketOf(resource, backend);
      if (isKmsKey(resource)) return bucketKeys(backend, known).some((name) => refersTo(name, resource, aliases));
      const isDatabase = backend.protocol === "postgres:" && /^aws:rds\/(instance|cluster):/.test(resource.type);
      return isDatabase && textOf(resource, "endpoint")?.split(":")[0] === backend.hostname;
    },
    holdsKey(resource, url) {
      const name = parseKeyUrl(url);
      return name !== undefined && refersTo(name, resource, aliases);
    },
  });

  const keys = resourcesOf(stack.state).filter((it) => isKmsKey(it) && isReallyDeleted(it));
  const notChecked = [...keysInUse(stack, destroy)].flatMap(([url, stacks]) => {
    const name = parseKeyUrl(url);
    if (keys.length === 0 || !name?.id.startsWith("alias/")) return [];
    if (aliases.some((alias) => isSame(keyNameOf(alias), name))) return [];
    return `Whether ${truncateList(keys.map(labelOf))} encrypts the secrets of ${truncateList(stacks)}: no state has ${name.id}`;
  });
  return { blockers, notChecked };
}
