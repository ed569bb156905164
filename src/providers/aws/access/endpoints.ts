import { isEnabled, type Profiles } from "./profiles.js";
import type { Settings } from "./settings.js";

/** Each service that is called: its id in variables and config files, and its names in the `endpoints` setting. */
const SERVICES = {
  sts: { id: "sts", names: ["sts"] },
  cloudformation: { id: "cloudformation", names: ["cloudformation"] },
  eks: { id: "eks", names: ["eks"] },
  ec2: { id: "ec2", names: ["ec2"] },
  ecr: { id: "ecr", names: ["ecr"] },
  rds: { id: "rds", names: ["rds"] },
  s3: { id: "s3", names: ["s3", "s3api"] },
  route53: { id: "route_53", names: ["route53"] },
  elb: { id: "elastic_load_balancing", names: ["elb", "elasticloadbalancing"] },
  elbv2: { id: "elastic_load_balancing_v2", names: ["elbv2", "elasticloadbalancingv2"] },
} as const;

export type Service = keyof typeof SERVICES;

/** The address that replaces AWS's own for a service, if one does. */
export function customEndpoint(service: Service, settings: Settings, profiles: Profiles): string | undefined {
  const { id, names } = SERVICES[service];
  const { env } = settings;
  const { sections, current } = profiles;
  const ambient = [
    env[`AWS_ENDPOINT_URL_${id.toUpperCase()}`],
    env.AWS_ENDPOINT_URL,
    sections.get(`services.${current.services}`)?.[`${id}.endpoint_url`],
    current.endpoint_url,
  ];
  const url = [
    ...settings.endpoints.flatMap((block) => names.map((name) => block[name])),
    ...(isEnabled(settings, profiles, "ignore_configured_endpoint_urls") ? [] : ambient),
  ].find((candidate): candidate is string => typeof candidate === "string" && candidate.trim() !== "");
  return url && (url.includes("://") ? url.trim() : `https://${url.trim()}`);
}

/**
 * The provider talks to something other than AWS, such as an emulator or an S3-compatible store, which has no such
 * service. Its keys then mean nothing to AWS itself, and must not be sent there.
 */
export function lacksCustomEndpoint(service: Service, settings: Settings, profiles: Profiles): boolean {
  const replacesAny =
    settings.endpoints.some((block) => Object.values(block).some(Boolean)) ||
    (Object.keys(SERVICES) as Service[]).some((other) => customEndpoint(other, settings, profiles));
  return settings.skipCredentialsValidation === true && replacesAny && !customEndpoint(service, settings, profiles);
}
