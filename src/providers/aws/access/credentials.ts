/**
 * Finds credentials in the order of the provider, which is that of the AWS SDK for Go. The SDK for JavaScript has a
 * chain too, but it reads this process's environment rather than the stack's, and ranks profiles and keys otherwise.
 */
import { readFile } from "node:fs/promises";
import { devNull } from "node:os";
import type { Credentials as Issued, STS } from "@aws-sdk/client-sts";
import { execa } from "execa";
import { z } from "zod";
import { isEnabled, type Profiles, type Section } from "./profiles.js";
import { resolvePath, type Role, type Settings } from "./settings.js";
import type { Transport } from "./transport.js";

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
  readonly expiration?: Date;
}

export interface CredentialSources {
  readonly settings: Settings;
  readonly profiles: Profiles;
  readonly transport: Transport;
  readonly signal: AbortSignal;
  /** A client that signs with these credentials. AssumeRoleWithWebIdentity needs none. */
  readonly sts: (credentials?: Credentials) => Promise<STS>;
  readonly conceal: (secret: string) => void;
}

const SESSION_NAME = "pulumi-unwind";

export async function findCredentials(sources: CredentialSources): Promise<Credentials> {
  const { assumeRole, assumeRoles } = sources.settings;
  let credentials = await findBaseCredentials(sources);
  for (const role of [...assumeRole, ...assumeRoles]) credentials = await assumeRoleWith(role, credentials, sources);
  return concealSecrets(credentials, sources);
}

async function findBaseCredentials(sources: CredentialSources): Promise<Credentials> {
  const { settings, profiles } = sources;
  const { env } = settings;
  const saved = staticKeys(settings.accessKey, settings.secretKey, settings.token);
  if (saved) return saved;

  const ambientRole = {
    roleArn: env.AWS_ROLE_ARN,
    sessionName: env.AWS_ROLE_SESSION_NAME,
    webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE,
  };
  const [webRole] = settings.assumeRoleWithWebIdentity;
  if (webRole) return fromWebIdentity({ ...ambientRole, ...withoutUnset(webRole) }, sources);

  // A profile in the provider's settings outranks the environment; AWS_PROFILE doesn't.
  if (!settings.profile) {
    const ambient = environmentKeys(settings);
    if (ambient) return ambient;
    if (ambientRole.webIdentityTokenFile) return fromWebIdentity(ambientRole, sources);
  }
  if (profiles.name === "default" && !profiles.sections.has("default")) return fromMachine(sources);
  return fromProfile(profiles.name, sources, []);
}

const withoutUnset = (role: Role): Role =>
  Object.fromEntries(Object.entries(role).filter(([, value]) => value !== undefined));

const staticKeys = (accessKeyId?: string, secretAccessKey?: string, token?: string): Credentials | undefined =>
  accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken: token || undefined } : undefined;

const environmentKeys = ({ env }: Settings): Credentials | undefined =>
  staticKeys(
    env.AWS_ACCESS_KEY_ID || env.AWS_ACCESS_KEY,
    env.AWS_SECRET_ACCESS_KEY || env.AWS_SECRET_KEY,
    env.AWS_SESSION_TOKEN,
  );

const profileKeys = (profile: Section | undefined): Credentials | undefined =>
  staticKeys(profile?.aws_access_key_id, profile?.aws_secret_access_key, profile?.aws_session_token);

async function fromProfile(name: string, sources: CredentialSources, visited: readonly string[]): Promise<Credentials> {
  const profile = sources.profiles.sections.get(name);
  if (!profile) throw new Error(`there is no AWS profile named ${name}`);
  if (visited.includes(name)) throw new Error(`the AWS profile ${name} is its own source`);
  if (profile.role_arn && profile.mfa_serial) throw new Error(`the AWS profile ${name} needs an MFA code`);

  const role = { roleArn: profile.role_arn, sessionName: profile.role_session_name, externalId: profile.external_id };
  const { source_profile: source, web_identity_token_file: webIdentityTokenFile } = profile;
  if (webIdentityTokenFile && !source) return fromWebIdentity({ ...role, webIdentityTokenFile }, sources);
  const base = source
    ? (profileKeys(sources.profiles.sections.get(source)) ?? (await fromProfile(source, sources, [...visited, name])))
    : await ownCredentials(name, profile, sources);
  return assumeRoleWith(role, base, sources);
}

/** What a profile yields before its role, if it has one, is assumed. */
async function ownCredentials(name: string, profile: Section, sources: CredentialSources): Promise<Credentials> {
  const own = profileKeys(profile);
  if (own) return own;
  if (profile.credential_source === "Environment") {
    const ambient = environmentKeys(sources.settings);
    if (!ambient) throw new Error(`the AWS profile ${name} takes keys from the environment, which has none`);
    return ambient;
  }
  if (profile.credential_source === "Ec2InstanceMetadata") return fromInstance(sources);
  if (profile.sso_session || profile.sso_start_url || profile.login_session) {
    const { fromLoginCredentials, fromSSO } = await import("@aws-sdk/credential-providers");
    return (profile.login_session ? fromLoginCredentials : fromSSO)({
      profile: name,
      configFilepath: sources.profiles.configFiles.at(-1),
      filepath: devNull,
      ignoreCache: true,
      clientConfig: { requestHandler: sources.transport },
    })();
  }
  if (profile.credential_process) return fromProcess(name, profile.credential_process, sources);
  return fromMachine(sources);
}

const processOutput = z.object({
  AccessKeyId: z.string(),
  SecretAccessKey: z.string(),
  SessionToken: z.string().nullish(),
  Expiration: z.coerce.date().nullish(),
});

async function fromProcess(
  name: string,
  command: string,
  { settings, signal }: CredentialSources,
): Promise<Credentials> {
  const { failed, stdout } = await execa(command, {
    shell: true,
    cwd: settings.dir,
    env: settings.env,
    extendEnv: false,
    stdin: "ignore",
    timeout: 60_000,
    cancelSignal: signal,
    reject: false,
  });
  // Neither the command nor what it printed is quoted: both may hold secrets.
  if (failed) throw new Error(`the credential_process of the AWS profile ${name} failed`);
  try {
    const { SessionToken, Expiration, ...rest } = processOutput.parse(JSON.parse(stdout));
    return fromIssued({ ...rest, SessionToken: SessionToken ?? undefined, Expiration: Expiration ?? undefined });
  } catch {
    throw new Error(`the credential_process of the AWS profile ${name} printed no credentials`);
  }
}

/** The role of the container or instance that this runs on. */
async function fromMachine(sources: CredentialSources): Promise<Credentials> {
  const { env } = sources.settings;
  const relative = env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI ?? "";
  const full = relative ? "" : (env.AWS_CONTAINER_CREDENTIALS_FULL_URI ?? "");
  if (!relative && !full) return fromInstance(sources);
  const tokenFile = env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ?? "";
  const { fromHttp } = await import("@aws-sdk/credential-providers");
  // An empty option, unlike a missing one, keeps the SDK from looking at this process's environment.
  return fromHttp({
    awsContainerCredentialsRelativeUri: relative,
    awsContainerCredentialsFullUri: full,
    awsContainerAuthorizationToken: tokenFile ? "" : (env.AWS_CONTAINER_AUTHORIZATION_TOKEN ?? ""),
    awsContainerAuthorizationTokenFile: tokenFile,
  })();
}

async function fromInstance({ settings, profiles }: CredentialSources): Promise<Credentials> {
  if (settings.skipMetadataApiCheck || isEnabled(settings, profiles, "ec2_metadata_disabled")) {
    throw new Error("no AWS credentials were found");
  }
  // The SDK takes the service's address from this process alone, so it is asked only where that is the stack's too.
  const address = settings.ec2MetadataServiceEndpoint || settings.env.AWS_EC2_METADATA_SERVICE_ENDPOINT || "";
  if (address !== (process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT ?? "")) {
    throw new Error("the stack names an instance metadata service of its own");
  }
  const { fromInstanceMetadata } = await import("@aws-sdk/credential-providers");
  return fromInstanceMetadata()().catch((cause: unknown) => {
    throw new Error("no AWS credentials were found, and the instance metadata service gave none", { cause });
  });
}

async function fromWebIdentity(role: Role, sources: CredentialSources): Promise<Credentials> {
  const file = role.webIdentityTokenFile && resolvePath(sources.settings, role.webIdentityTokenFile);
  const token = role.webIdentityToken ?? (file && (await readFile(file, "utf8")).trim());
  if (!token) throw new Error("there is no web identity token");
  sources.conceal(token);
  const sts = await sources.sts();
  return fromIssued(
    (await sts.assumeRoleWithWebIdentity({ ...roleRequestOf(role), WebIdentityToken: token })).Credentials,
  );
}

async function assumeRoleWith(role: Role, credentials: Credentials, sources: CredentialSources): Promise<Credentials> {
  if (!role.roleArn) return credentials;
  const sts = await sources.sts(concealSecrets(credentials, sources));
  const answer = await sts.assumeRole({
    ...roleRequestOf(role),
    ExternalId: role.externalId,
    SourceIdentity: role.sourceIdentity,
    Tags: role.tags && Object.entries(role.tags).map(([Key, Value]) => ({ Key, Value })),
    TransitiveTagKeys: role.transitiveTagKeys,
  });
  return fromIssued(answer.Credentials);
}

interface RoleRequest {
  RoleArn: string | undefined;
  RoleSessionName: string;
  Policy?: string;
  PolicyArns?: { arn: string }[];
}

const roleRequestOf = (role: Role): RoleRequest => ({
  RoleArn: role.roleArn,
  RoleSessionName: role.sessionName || SESSION_NAME,
  Policy: role.policy,
  PolicyArns: role.policyArns?.map((arn) => ({ arn })),
});

function fromIssued(issued: Issued | undefined): Credentials {
  const credentials = staticKeys(issued?.AccessKeyId, issued?.SecretAccessKey, issued?.SessionToken);
  if (!credentials) throw new Error("STS issued no credentials");
  return { ...credentials, expiration: issued?.Expiration };
}

function concealSecrets(credentials: Credentials, { conceal }: CredentialSources): Credentials {
  // AWS's secrets have 40 characters or more. An emulator's `test` would redact that word in every report.
  for (const secret of [credentials.secretAccessKey, credentials.sessionToken]) {
    if (secret && secret.length >= 8) conceal(secret);
  }
  return credentials;
}
