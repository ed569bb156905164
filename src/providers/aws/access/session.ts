import type { EC2 } from "@aws-sdk/client-ec2";
import type { ECR } from "@aws-sdk/client-ecr";
import type { EKS } from "@aws-sdk/client-eks";
import type { ElasticLoadBalancing } from "@aws-sdk/client-elastic-load-balancing";
import type { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { RDS } from "@aws-sdk/client-rds";
import type { Route53 } from "@aws-sdk/client-route-53";
import type { S3 } from "@aws-sdk/client-s3";
import type { STS, STSClientConfig } from "@aws-sdk/client-sts";
import { state as versionWarning } from "@aws-sdk/core/client";
import type { ProviderContext } from "../../../core/provider/provider.js";
import { findCredentials, type Credentials } from "./credentials.js";
import { customEndpoint, isMissingFromStandIn, type Service } from "./endpoints.js";
import { isOn, type Profiles } from "./profiles.js";
import type { Settings } from "./settings.js";
import { openTransport, type Transport } from "./transport.js";

/** All that is needed to reach one region as one provider would. */
export interface Access {
  readonly settings: Settings;
  readonly profiles: Profiles;
  readonly region: string;
}

interface Clients {
  sts: STS;
  eks: EKS;
  ec2: EC2;
  ecr: ECR;
  rds: RDS;
  s3: S3;
  route53: Route53;
  elb: ElasticLoadBalancing;
  elbv2: ElasticLoadBalancingV2;
}

/** Clients whose calls end with one context's signal. Each SDK package is loaded on first use. */
export interface Session {
  readonly region: string;
  client<S extends Service>(service: S): Promise<Clients[S]>;
}

type Config = Pick<STSClientConfig, "defaultsMode" | "retryMode" | "maxAttempts"> & {
  region: string;
  endpoint: string | undefined;
  ignoreConfiguredEndpointUrls: boolean;
  useFipsEndpoint: boolean;
  useDualstackEndpoint: boolean;
  forcePathStyle: boolean;
  followRegionRedirects: boolean;
  requestHandler: Transport;
  credentials: () => Promise<Credentials>;
};

const CLIENTS: { [S in Service]: (config: Config) => Promise<Clients[S]> } = {
  sts: async (config) => new (await import("@aws-sdk/client-sts")).STS(config),
  eks: async (config) => new (await import("@aws-sdk/client-eks")).EKS(config),
  ec2: async (config) => new (await import("@aws-sdk/client-ec2")).EC2(config),
  ecr: async (config) => new (await import("@aws-sdk/client-ecr")).ECR(config),
  rds: async (config) => new (await import("@aws-sdk/client-rds")).RDS(config),
  s3: async (config) => new (await import("@aws-sdk/client-s3")).S3(config),
  route53: async (config) => new (await import("@aws-sdk/client-route-53")).Route53(config),
  elb: async (config) => new (await import("@aws-sdk/client-elastic-load-balancing")).ElasticLoadBalancing(config),
  elbv2: async (config) =>
    new (await import("@aws-sdk/client-elastic-load-balancing-v2")).ElasticLoadBalancingV2(config),
};

/** Credentials are renewed this long before they expire. */
const RENEWAL = 5 * 60_000;

// On Node 20 the SDK's first client prints a notice about its future releases, and the library never prints.
versionWarning.warningEmitted = true;

export function openSession(
  { settings, profiles, region }: Access,
  context: Pick<ProviderContext, "signal" | "once" | "conceal">,
): Session {
  const { signal } = context;
  const clients: { [S in Service]?: Promise<Clients[S]> } = {};
  let opened: Promise<Transport> | undefined;
  const transport = (): Promise<Transport> => (opened ??= openTransport(settings, profiles, signal));

  // Whatever is left out here, the SDK would take from this process's environment and files.
  async function connect<S extends Service>(service: S, credentials: Config["credentials"]): Promise<Clients[S]> {
    if (isMissingFromStandIn(service, settings, profiles)) {
      throw new Error(`the provider has endpoints of its own, and none for ${service}`);
    }
    const endpoint = customEndpoint(service, settings, profiles);
    const variant = (set: boolean | undefined, name: string): boolean =>
      !endpoint && (set === true || isOn(settings, profiles, name));
    return CLIENTS[service]({
      region: (service === "sts" && settings.stsRegion) || region,
      endpoint,
      ignoreConfiguredEndpointUrls: true,
      useFipsEndpoint: variant(settings.useFipsEndpoint, "use_fips_endpoint"),
      useDualstackEndpoint: variant(settings.useDualstackEndpoint, "use_dualstack_endpoint"),
      forcePathStyle: settings.s3UsePathStyle === true,
      followRegionRedirects: true,
      defaultsMode: "standard",
      retryMode: "standard",
      maxAttempts: service === "sts" ? 3 : 6,
      requestHandler: await transport(),
      credentials,
    });
  }

  /** Shared by the run's sessions, so that a helper program or a role is asked once. */
  async function credentials(): Promise<Credentials> {
    const key = `aws credentials ${JSON.stringify(settings)}`;
    const shared = await context.once(key, () => Promise.resolve<{ latest?: Credentials }>({}));
    if (!shared.latest || (shared.latest.expiration?.getTime() ?? Infinity) < Date.now() + RENEWAL) {
      shared.latest = await findCredentials({
        settings,
        profiles,
        signal,
        transport: await transport(),
        conceal: (secret) => context.conceal(secret),
        sts: (given) => connect("sts", () => Promise.resolve(given ?? { accessKeyId: "", secretAccessKey: "" })),
      });
    }
    return shared.latest;
  }

  return {
    region,
    client<S extends Service>(service: S): Promise<Clients[S]> {
      const client: Promise<Clients[S]> = clients[service] ?? connect(service, credentials);
      Object.assign(clients, { [service]: client });
      return client;
    },
  };
}
