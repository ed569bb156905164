/** Asks EKS whether the cluster behind a dead endpoint still exists. */
import type { Endpoint, HostEvidence, ProviderContext, StackView } from "../../core/provider/provider.js";
import { referencesOf, type Properties } from "../../core/state/state.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { getCallerIdentity } from "./access/caller.js";
import { describeAwsError } from "./access/errors.js";
import { readProfiles } from "./access/profiles.js";
import { openSession, type Access } from "./access/session.js";
import { inputsOf, settingsOf } from "./access/settings.js";
import { clusterArnsIn, textsIn, type ClusterArn } from "./arn.js";
import { findCluster } from "./eks.js";
import { awsProviders } from "./regions.js";

const EKS_ADDRESS = /\.(eks\.amazonaws\.com(\.cn)?|api\.aws)$/;

export async function findHost(
  endpoint: Endpoint,
  stack: StackView,
  context: ProviderContext,
): Promise<HostEvidence | undefined> {
  if (endpoint.kind === "cloud") return undefined;
  const answers = await Promise.all(
    clusterArnsFor(endpoint, stack).map((arn) => askAboutCluster(arn, endpoint, stack, context)),
  );
  if (answers.length === 0) return undefined;
  // Where several clusters might be the host, it is gone only if they all are.
  const [agreed = "unknown", ...dissenting] = new Set(answers.map((answer) => answer.status));
  const status = dissenting.length === 0 ? agreed : "unknown";
  return { status: status, evidence: answers.map(({ evidence }) => evidence).join("; ") };
}

/** The cluster ARNs that the endpoint's own settings name, or else those recorded beside its address. */
export function clusterArnsFor(endpoint: Endpoint, stack: Pick<StackView, "state">): ClusterArn[] {
  const name = tokenCommandOption(endpoint, "--cluster-name", "--cluster-id", "-i");
  const host = normalizeAddress(endpoint.url);
  const fits = (arn: ClusterArn): boolean =>
    (!name || name === arn.name || name === arn.text) && (!EKS_ADDRESS.test(host) || host.includes(`.${arn.region}.`));

  const named = clusterArnsIn([endpoint.hostHints?.names, endpoint.hostHints?.args]).filter(fits);
  if (named.length > 0) return named;
  const beside = referencesOf(stack.state).flatMap(({ outputs }) => {
    const group = smallestGroup(outputs, endpoint);
    const arns = clusterArnsIn(group);
    // With more API servers than ARNs, ours may be the one whose ARN is missing.
    return name || apiServersIn(group).size <= arns.length ? arns.map(({ text }) => text) : [];
  });
  return clusterArnsIn(beside).filter(fits);
}

/** The innermost part of a stack's outputs that holds both the endpoint's address and a cluster ARN. */
function smallestGroup(value: unknown, endpoint: Endpoint): unknown {
  if (clusterArnsIn(value).length === 0 || !holdsAddress(value, endpoint)) return undefined;
  const parts = typeof value === "object" && value !== null ? Object.values(value) : [];
  return parts.map((part) => smallestGroup(part, endpoint)).find((group) => group !== undefined) ?? value;
}

const addressesIn = (value: unknown): string[] =>
  textsIn(value)
    .flatMap((text) => text.match(/https?:\/\/[^\s"',\\}]+/gi) ?? (/^[\w.:-]+$/.test(text) ? [text] : []))
    .map(normalizeAddress);

function holdsAddress(value: unknown, { url, kind }: Endpoint): boolean {
  const address = normalizeAddress(url);
  // A service's URL may add a base path to the one exported. For clusters, a path may tell one from another.
  return addressesIn(value).some((held) => held === address || (kind === "service" && address.startsWith(`${held}/`)));
}

function apiServersIn(value: unknown): Set<string> {
  const inKubeconfigs = textsIn(value).flatMap((text) => text.match(/\bserver"?:\s*"?https?:\/\/\S+/g) ?? []);
  return new Set([...addressesIn(inKubeconfigs), ...addressesIn(value).filter((held) => EKS_ADDRESS.test(held))]);
}

/** An option of the command that fetches the endpoint's token, given as `--name value` or `--name=value`. */
function tokenCommandOption({ hostHints }: Endpoint, ...names: string[]): string | undefined {
  const words = (hostHints?.args ?? []).flatMap((arg) => /^(--[\w-]+)=(.*)$/.exec(arg)?.slice(1) ?? [arg]);
  return words.find((_, index) => names.includes(words[index - 1] ?? ""));
}

/** Where credentials may come from: the stack's AWS providers, the kubeconfig's token command, and the environment. */
function credentialSources(endpoint: Endpoint, stack: StackView): { inputs: Properties; env: StackView["env"] }[] {
  const own = awsProviders(stack).map((provider) => ({ inputs: inputsOf(provider, stack.env), env: stack.env }));
  // If one provider forbids the metadata service, the other sources don't use it either.
  const ambient = { skipMetadataApiCheck: own.some(({ inputs }) => String(inputs.skipMetadataApiCheck) === "true") };
  const command = {
    ...ambient,
    profile: tokenCommandOption(endpoint, "--profile"),
    assumeRole: { roleArn: tokenCommandOption(endpoint, "--role-arn", "--role", "-r") },
  };
  return [
    ...own,
    { inputs: command, env: { ...stack.env, ...endpoint.hostHints?.env } },
    { inputs: ambient, env: stack.env },
  ];
}

async function askAboutCluster(
  arn: ClusterArn,
  endpoint: Endpoint,
  stack: StackView,
  context: ProviderContext,
): Promise<HostEvidence> {
  const failures = new Set<string>();
  for (const { inputs, env } of credentialSources(endpoint, stack)) {
    try {
      const settings = settingsOf(inputs, { env, dir: stack.dir });
      const access = { settings, profiles: await readProfiles(settings), region: arn.region };
      const caller = await getCallerIdentity(access, context);
      if (caller.is !== "known") failures.add(caller.reason);
      else if (caller.account !== arn.account) failures.add(`the credentials are those of account ${caller.account}`);
      else return await askEks(arn, endpoint, access, context);
    } catch (error) {
      context.signal.throwIfAborted();
      failures.add(describeAwsError(error));
    }
  }
  return { status: "unknown", evidence: `EKS couldn't be asked about ${arn.text}: ${[...failures].join("; ")}` };
}

async function askEks(
  arn: ClusterArn,
  endpoint: Endpoint,
  access: Access,
  context: ProviderContext,
): Promise<HostEvidence> {
  const cluster = await findCluster(openSession(access, context), arn.name);
  const asked = `EKS, asked in account ${arn.account} about ${arn.text},`;
  if (!cluster) return { status: "gone", evidence: `${asked} says that there is no such cluster` };
  const address = normalizeAddress(endpoint.url);
  if (EKS_ADDRESS.test(address) && cluster.endpoint && normalizeAddress(cluster.endpoint) !== address) {
    // The cluster was probably replaced, but the ARN may also never have belonged to this endpoint.
    return {
      status: "unknown",
      evidence: `${asked} has a cluster of that name at another address, ${cluster.endpoint}`,
    };
  }
  return { status: "exists", evidence: `${asked} says that the cluster is ${cluster.status}` };
}
