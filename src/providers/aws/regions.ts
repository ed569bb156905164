/** Groups a stack's AWS resources by provider and region, and checks that we reach the account that its state records. */
import { messageOf, type Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import { textOf } from "../../core/state/properties.js";
import type { Endpoint, Findings, ProviderContext, StackView } from "../../core/provider/provider.js";
import { isDeleted, isProvider, labelOf, packageOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { proxyRefusal } from "../../system/http/failures.js";
import { getCallerIdentity, type CallerIdentity } from "./access/caller.js";
import { customEndpoint } from "./access/endpoints.js";
import { readProfiles, regionOf } from "./access/profiles.js";
import type { Access } from "./access/session.js";
import { inputsOf, settingsOf, type Settings } from "./access/settings.js";
import { parseArn } from "./arn.js";

/** The resources that one provider would delete in one region. */
export interface RegionResources {
  readonly provider: Resource;
  readonly resources: readonly Resource[];
  /** The provider's settings for this region, if they can be read. */
  readonly configured?: Access;
  /** The same settings, but only if they are shown to reach what Pulumi reaches. Checks and steps use these. */
  readonly access?: Access;
  /** Present once STS has confirmed it. */
  readonly account?: string;
  readonly endpoint?: Endpoint;
  readonly findings: Findings;
}

type AccessCheck = Pick<Endpoint, "status" | "reason"> & { readonly blocker?: Blocker };

/** Types whose ARN may rightly name another account or region than the one that they are managed from. */
const CROSS_ACCOUNT_TYPES =
  /(Accepter|Acceptance|Association|Attachment|Authorization|Grant|Member|Permission|Replica|Replication|Subscription)$|^aws(-native)?:(bcm\w*|controltower|cur|ecrpublic|notifications\w*|organizations|ram|route53\w+|sso(admin)?)[/:]/;

export const awsProviders = (stack: StackView): Resource[] =>
  resourcesOf(stack.state).filter(
    (resource) => isProvider(resource) && ["aws", "aws-native"].includes(packageOf(resource)),
  );

export async function regionsOf(stack: StackView, context: ProviderContext): Promise<RegionResources[]> {
  const deleted = resourcesOf(stack.state).filter(isDeleted);
  const regions = awsProviders(stack).map((provider) => {
    const resources = deleted.filter((resource) => resource.provider === `${provider.urn}::${provider.id}`);
    return resources.length > 0 ? regionsOfProvider(provider, resources, stack, context) : Promise.resolve([]);
  });
  return (await Promise.all(regions)).flat();
}

async function regionsOfProvider(
  provider: Resource,
  resources: readonly Resource[],
  stack: StackView,
  context: ProviderContext,
): Promise<RegionResources[]> {
  const unchecked = (these: readonly Resource[], reason: string): RegionResources => ({
    provider,
    resources: these,
    findings: { notChecked: [`AWS, through ${labelOf(provider)}: ${reason}`] },
  });
  let settings: Settings;
  try {
    settings = settingsOf(inputsOf(provider, stack.env), stack);
  } catch (error) {
    return [unchecked(resources, messageOf(error))];
  }
  const profiles = await readProfiles(settings);

  // Since pulumi-aws 7, a resource may name a region of its own.
  const ownRegion = (resource: Resource): string | undefined =>
    packageOf(resource) === "aws" ? textOf(resource, "region")?.match(/^[a-z]+(-[a-z]+)+-\d+$/)?.[0] : undefined;
  const regionFor = (resource: Resource): string => ownRegion(resource) ?? regionOf(settings, profiles) ?? "";
  const regions = groupBy(resources, regionFor).map((these) => [regionFor(these[0]), these] as const);
  return Promise.all(
    regions.map(async ([region, these]) =>
      region
        ? checkRegion({ settings, profiles, region }, provider, these, stack, context)
        : unchecked(these, "no region is set"),
    ),
  );
}

async function checkRegion(
  access: Access,
  provider: Resource,
  resources: readonly Resource[],
  stack: StackView,
  context: ProviderContext,
): Promise<RegionResources> {
  const { settings, region } = access;
  const caller = await getCallerIdentity(access, context);
  const url = stsUrl(access);
  let check = checkAccess(caller, access, resources, `${labelOf(provider)} (${url})`);

  // ESC may give Pulumi other credentials and addresses. Ours count only if they reach the state's own account.
  const confirmed = check.status === "alive" && ownArns(resources).some(({ account }) => isAccount(account));
  if (stack.usesEsc && !settings.accessKey && !confirmed) {
    check = { status: "unchecked", reason: "the stack opens an ESC environment, which may hold its credentials" };
  } else if (caller.is === "no-sts") {
    return {
      provider,
      resources,
      configured: access,
      access,
      findings: { notChecked: [`The AWS account of ${labelOf(provider)}: ${caller.reason}`] },
    };
  }

  const { blocker, ...reachability } = check;
  const account = caller.is === "known" && check.status !== "unchecked" ? caller.account : undefined;
  const detail = `AWS account ${account ?? "unknown"}, ${region}`;
  const skipped = check.status === "unchecked" && !blocker;
  return {
    provider,
    resources,
    configured: access,
    ...(check.status === "alive" && { access, account }),
    endpoint: { kind: "cloud", url, detail, providers: [provider.urn], ...reachability },
    findings: {
      blockers: blocker ? [blocker] : [],
      notChecked: skipped ? [`AWS in ${region}, through ${labelOf(provider)}: ${check.reason}`] : [],
    },
  };
}

function stsUrl({ settings, profiles, region }: Access): string {
  const custom = URL.parse(customEndpoint("sts", settings, profiles) ?? "");
  if (custom) return `${custom.protocol}//${custom.host}${custom.pathname.replace(/\/$/, "")}`;
  return `https://sts.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
}

function checkAccess(
  caller: CallerIdentity,
  access: Access,
  resources: readonly Resource[],
  object: string,
): AccessCheck {
  const { settings, profiles } = access;
  const refused = (blocker: Omit<Blocker, "object">): AccessCheck => ({
    status: "refused",
    reason: blocker.cause,
    blocker: { ...blocker, object },
  });
  if (caller.is === "known") {
    const mismatch = accountMismatch(caller, access, resources) ?? regionMismatch(access, resources);
    return mismatch ? refused(mismatch) : { status: "alive" };
  }

  const { reason } = caller;
  if (caller.is === "rejected") {
    return refused({
      code: "aws-credentials-rejected",
      cause: `AWS rejected the credentials (${reason})`,
      next: settings.accessKey
        ? "These keys are saved in the state. Give the provider fresh ones, or none, and run `pulumi up`."
        : "Log in to AWS again, or set fresh credentials, and run the command again.",
    });
  }
  if (caller.is === "proxy-failed") return refused(proxyRefusal(reason));
  if (caller.is !== "unanswered") return { status: "unchecked", reason };
  if (customEndpoint("sts", settings, profiles)) return { status: "dead", reason };
  if (settings.skipCredentialsValidation) return { status: "unchecked", reason };
  // AWS itself never goes away, so it is never `dead`: no force word may forget what it holds.
  const next = "Check the network and the proxy settings, and run the command again.";
  const blocker = { code: "aws-unreachable", object, cause: `AWS doesn't answer (${reason})`, next };
  return { status: "unchecked", reason, blocker };
}

const isAccount = (account: string): boolean => /^\d{12}$/.test(account);

/** The ARNs that AWS gave to these resources. An `arn` that the program gave names something else, such as a target. */
function ownArns(resources: readonly Resource[]): { resource: Resource; account: string; region: string }[] {
  return resources.flatMap((resource) => {
    const mayBeForeign = CROSS_ACCOUNT_TYPES.test(resource.type) || Boolean(resource.inputs?.arn);
    const arn = mayBeForeign ? undefined : parseArn(resource.outputs?.arn);
    return arn ? [{ resource, account: arn.account, region: arn.region }] : [];
  });
}

function accountMismatch(
  { account, arn }: Extract<CallerIdentity, { is: "known" }>,
  { settings }: Access,
  resources: readonly Resource[],
): Omit<Blocker, "object"> | undefined {
  const code = "aws-wrong-account";
  const whose = `the credentials are those of account ${account} (${arn})`;
  const elsewhere = ownArns(resources).find((recorded) => isAccount(recorded.account) && recorded.account !== account);
  if (elsewhere) {
    return {
      code,
      cause: `${whose}, but the state has ${labelOf(elsewhere.resource)} in account ${elsewhere.account}`,
      next: `Use credentials for account ${elsewhere.account}. With these, Pulumi would forget what it can't see.`,
    };
  }
  const { allowedAccountIds: allowed, forbiddenAccountIds: forbidden } = settings;
  if (forbidden.includes(account) || (allowed.length > 0 && !allowed.includes(account))) {
    return {
      code,
      cause: `${whose}, which the provider's allowedAccountIds or forbiddenAccountIds rule out`,
      next: `Use credentials for ${allowed.length > 0 ? `account ${allowed.join(" or ")}` : "another account"}.`,
    };
  }
  return undefined;
}

/** Some services have a home region of their own, so one resource in the provider's region settles the matter. */
function regionMismatch({ region }: Access, resources: readonly Resource[]): Omit<Blocker, "object"> | undefined {
  const regional = ownArns(resources).filter((recorded) => /\d$/.test(recorded.region));
  const [elsewhere] = regional;
  if (!elsewhere || regional.some((recorded) => recorded.region === region)) return undefined;
  return {
    code: "aws-wrong-region",
    cause: `the provider would use ${region}, but the state has ${labelOf(elsewhere.resource)} in ${elsewhere.region}`,
    next: `Set AWS_REGION=${elsewhere.region}, or correct the provider's region. In ${region}, Pulumi would forget what it can't see.`,
  };
}
