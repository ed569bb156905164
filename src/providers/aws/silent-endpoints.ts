/**
 * Finds the custom endpoints, such as an emulator or a private gateway, that a destroy would call and that don't
 * answer. An endpoint counts only if the provider is certain to call it.
 */
import type { Blocker } from "../../core/errors.js";
import type { Findings, ProviderContext, StackView } from "../../core/provider/provider.js";
import { labelOf, type Resource } from "../../core/state/state.js";
import { getCallerIdentity } from "./access/caller.js";
import { customEndpoint, type Service } from "./access/endpoints.js";
import type { Access } from "./access/session.js";
import type { RegionResources } from "./regions.js";

/** The types of each service whose endpoint settings are known in full. */
const SERVICES: readonly [RegExp, Service][] = [
  [/^aws:s3\/(bucket|object)/, "s3"],
  [/^aws:(ec2|ebs)\//, "ec2"],
  [/^aws:cloudformation\//, "cloudformation"],
  [/^aws:eks\//, "eks"],
  [/^aws:ecr\//, "ecr"],
  [/^aws:rds\//, "rds"],
  [/^aws:route53\/(zone|record):/, "route53"],
  [/^aws:elb\//, "elb"],
  [/^aws:a?lb\//, "elbv2"],
];

/** Pulumi puts the resources of several AWS services into each of these modules. */
const MIXED_MODULES = ["cloudwatch", "route53", "s3"];

/** The custom endpoint through which this resource is deleted. Undefined if there is none, or if it isn't certain. */
function endpointFor({ type }: Resource, { settings, profiles }: Access): string | undefined {
  const service = SERVICES.find(([types]) => types.test(type))?.[1];
  if (service) return customEndpoint(service, settings, profiles);
  // `aws-native` does everything through the Cloud Control API.
  const module = type.startsWith("aws-native:") ? "cloudcontrol" : (type.split(/[:/]/)[1] ?? "");
  const named = settings.endpoints.map((block) => block[module]).find((url) => typeof url === "string" && url !== "");
  if (typeof named === "string" && !MIXED_MODULES.includes(module)) return named;
  const variesByService =
    settings.endpoints.some((block) => Object.values(block).some(Boolean)) ||
    Object.keys(settings.env).some((name) => name.startsWith("AWS_ENDPOINT_URL_")) ||
    Boolean(profiles.current.services);
  // Otherwise one address serves every service.
  return variesByService ? undefined : customEndpoint("sts", settings, profiles);
}

/** Why nothing answers there, if nothing does. Any answer will do, so the request carries no real credentials. */
async function silenceAt(url: string, access: Access, context: ProviderContext): Promise<string | undefined> {
  const settings = {
    ...access.settings,
    endpoints: [{ sts: url }],
    accessKey: "none",
    secretKey: "none",
    token: undefined,
    assumeRole: [],
    assumeRoles: [],
    assumeRoleWithWebIdentity: [],
  };
  const caller = await getCallerIdentity({ ...access, settings }, context);
  return caller.is === "unanswered" ? caller.reason : undefined;
}

export async function checkEndpointsAnswer(
  { provider, resources, configured, endpoint: sts }: RegionResources,
  stack: StackView,
  context: ProviderContext,
): Promise<Findings> {
  if (!configured || sts?.status === "refused" || sts?.status === "unchecked") return {};
  const { settings, profiles } = configured;
  const assumesRole = [...settings.assumeRole, ...settings.assumeRoles].some(({ roleArn }) => roleArn);
  const stsIsSilent = sts?.status === "dead";
  const needsSts = !settings.skipCredentialsValidation || assumesRole;

  const silent = new Map<string, string | undefined>();
  if (stsIsSilent && needsSts) {
    silent.set(sts.url, sts.reason);
  } else {
    const urls = new Set(resources.flatMap((resource) => endpointFor(resource, configured) ?? []));
    if (!stsIsSilent) urls.delete(customEndpoint("sts", settings, profiles) ?? "");
    for (const url of urls) {
      const reason = await silenceAt(url, configured, context);
      if (reason) silent.set(url.replace(/\/\/[^/]*@/, "//"), reason);
    }
  }

  const through = `AWS in ${configured.region}, through ${labelOf(provider)}`;
  if (silent.size === 0) return { notChecked: stsIsSilent ? [`${through}: STS doesn't answer (${sts.reason})`] : [] };
  if (stack.usesEsc) {
    const why = "but the stack's ESC environment may give Pulumi another address or a proxy";
    return { notChecked: [...silent.keys()].map((url) => `${through}: ${url} doesn't answer, ${why}`) };
  }
  const blockers = [...silent].map(([url, reason]): Blocker => ({
    code: "aws-unreachable",
    object: `${labelOf(provider)} (${url})`,
    cause: `this endpoint doesn't answer (${reason}), and the provider needs it to delete its resources`,
    next:
      "Make it reachable, or correct its address, and run the command again. If it was an emulator that is gone with " +
      `all its data, forget its resources: \`pulumi state delete --target-dependents --stack ${stack.name} '${provider.urn}'\`.`,
  }));
  return { blockers };
}
