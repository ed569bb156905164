/** What a provider resource's entry in the state says about reaching AWS. */
import { homedir } from "node:os";
import { resolve } from "node:path";
import { z } from "zod";
import type { StackView } from "../../../core/provider/provider.js";
import { providerEnv } from "../../../core/state/properties.js";
import { packageOf, type Properties, type Resource } from "../../../core/state/state.js";

/** The SDKs save every setting that isn't a string as JSON text; a stack's config may give it either way. */
function decode(value: unknown): unknown {
  if (typeof value !== "string") return value ?? undefined;
  try {
    return JSON.parse(value || "null") ?? undefined;
  } catch {
    return value;
  }
}

const decoded = <T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> => z.preprocess(decode, schema);
const listOf = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z.preprocess((value) => [decode(value) ?? []].flat(), z.array(item));
const unset = <T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> =>
  z.preprocess((value) => (value === "" || value === null ? undefined : value), schema.optional());
const text = unset(z.string());
const flag = decoded(z.boolean().optional());

const role = z.object({
  roleArn: text.optional(),
  sessionName: text.optional(),
  externalId: text.optional(),
  sourceIdentity: text.optional(),
  policy: text.optional(),
  policyArns: unset(z.array(z.string())).optional(),
  tags: unset(z.record(z.string(), z.string())).optional(),
  transitiveTagKeys: unset(z.array(z.string())).optional(),
  webIdentityToken: text.optional(),
  webIdentityTokenFile: text.optional(),
});

const schema = z.object({
  region: text,
  stsRegion: text,
  profile: text,
  accessKey: text,
  secretKey: text,
  token: text,
  sharedConfigFiles: listOf(z.string()),
  sharedCredentialsFiles: listOf(z.string()),
  // pulumi-aws 6 has one role, and 7 a chain.
  assumeRole: listOf(role),
  assumeRoles: listOf(role),
  assumeRoleWithWebIdentity: listOf(role),
  allowedAccountIds: listOf(z.coerce.string()),
  forbiddenAccountIds: listOf(z.coerce.string()),
  endpoints: listOf(z.record(z.string(), z.unknown())),
  s3UsePathStyle: flag,
  useFipsEndpoint: flag,
  useDualstackEndpoint: flag,
  skipCredentialsValidation: flag,
  skipMetadataApiCheck: flag,
  ec2MetadataServiceEndpoint: text,
  customCaBundle: text,
  insecure: flag,
  httpProxy: text,
  httpsProxy: text,
  noProxy: text,
});

export type Role = z.output<typeof role>;

/** A provider's settings, with the variables that its process sees and its working folder. */
export type Settings = z.output<typeof schema> & Pick<StackView, "env" | "dir">;

/** Throws where a setting has a shape that isn't known. The message holds no value, as one may be a secret. */
export function settingsOf(inputs: Properties, { env, dir }: Pick<StackView, "env" | "dir">): Settings {
  const known = Object.fromEntries(Object.keys(schema.shape).map((name) => [name, inputs[name]]));
  const parsed = schema.safeParse(known);
  if (parsed.success) return { ...parsed.data, env: providerEnv({ inputs }, env), dir };
  throw new Error(`the provider's setting ${parsed.error.issues[0]?.path.join(".")} has a shape that isn't known`);
}

/** The settings that `aws-native` acts on, and that mean the same to `aws`. It ignores `insecure`, for one. */
const NATIVE_SETTINGS = [
  "region",
  "accessKey",
  "secretKey",
  "token",
  "assumeRole",
  "allowedAccountIds",
  "forbiddenAccountIds",
  "endpoints",
  "s3UsePathStyle",
  "skipCredentialsValidation",
  "__internal",
];

/** A provider resource's inputs, in the terms of the `aws` package. */
export function inputsOf(provider: Resource, env: StackView["env"]): Properties {
  const { inputs = {} } = provider;
  if (packageOf(provider) !== "aws-native") return inputs;
  return {
    ...Object.fromEntries(NATIVE_SETTINGS.map((name) => [name, inputs[name]])),
    // It takes AWS_PROFILE as a setting, so that the profile outranks keys in the environment.
    profile: inputs.profile ?? providerEnv(provider, env).AWS_PROFILE,
    sharedCredentialsFiles: inputs.sharedCredentialsFile,
  };
}

/** A path as the provider would read it: `~` is the stack's home, and the rest is relative to its folder. */
export const resolvePath = ({ env, dir }: Settings, path: string): string =>
  resolve(
    dir,
    path.replace(/^~(?=$|[/\\])/, () => env.HOME ?? env.USERPROFILE ?? homedir()),
  );
