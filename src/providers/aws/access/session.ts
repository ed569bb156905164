import type { CloudFormation } from "@aws-sdk/client-cloudformation";
import type { EC2 } from "@aws-sdk/client-ec2";
import type { ECR } from "@aws-sdk/client-ecr";
import type { EKS } from "@aws-sdk/client-eks";
import type { ElasticLoadBalancing } from "@aws-sdk/client-elastic-load-balancing";
import type { ElasticLoadBalancingV2 } from "@aws-sdk/client-elastic-load-balancing-v2";
import type { RDS } from "@aws-sdk/client-rds";
import type { Route53 } from "@aws-sdk/client-route-53";
import type { S3 } from "@aws-sdk/client-s3";
import type { STS, STSClientConfig } from "@aws-sdk/client-sts";
import type { ProviderContext } from "../../../core/provider/provider.js";
import { findCredentials, type Credentials } from "./credentials.js";
import { customEndpoint, lacksCustomEndpoint, type Service } from "./endpoints.js";
import { isEnabled, type Profiles } from "./profiles.js";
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
  cloudformation: CloudFormation;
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

const LOADERS: { [S in Service]: () => Promise<new (config: Config) => Clients[S]> } = {
  sts: async () => (await import("@aws-sdk/client-sts")).STS,
  cloudformation: async () => (await import("@aws-sdk/client-cloudformation")).CloudFormation,
  eks: async () => (await import("@aws-sdk/client-eks")).EKS,
  ec2: async () => (await import("@aws-sdk/client-ec2")).EC2,
  ecr: async () => (await import("@aws-sdk/client-ecr")).ECR,
  rds: async () => (await import("@aws-sdk/client-rds")).RDS,
  s3: async () => (await import("@aws-sdk/client-s3")).S3,
  route53: async () => (await import("@aws-sdk/client-route-53")).Route53,
  elb: async () => (await import("@aws-sdk/client-elastic-load-balancing")).ElasticLoadBalancing,
  elbv2: async () => (await import("@aws-sdk/client-elastic-load-balancing-v2")).ElasticLoadBalancingV2,
};

/** Credentials are renewed this long before they expire. */
const RENEWAL_MARGIN_MS = 5 * 60_000;

/**
 * On Node 20 the SDK's first client prints a notice about future releases, and the library never prints. The SDK's only
 * documented switch is a variable. It is set just while the constructor runs, so that no other code ever sees it.
 */
async function createClient<S extends Service>(service: S, config: Config): Promise<Clients[S]> {
  const SdkClient = await LOADERS[service]();
  const variable = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";
  if (variable in process.env) return new SdkClient(config);
  process.env[variable] = "true";
  try {
    return new SdkClient(config);
  } finally {
    delete process.env[variable];
  }
}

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
    if (lacksCustomEndpoint(service, settings, profiles)) {
      throw new Error(`the provider has endpoints of its own, and none for ${service}`);
    }
    const endpoint = customEndpoint(service, settings, profiles);
    const variant = (set: boolean | undefined, name: string): boolean =>
      !endpoint && (set === true || isEnabled(settings, profiles, name));
    return createClient(service, {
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
    if (!shared.latest || (shared.latest.expiration?.getTime() ?? Infinity) < Date.now() + RENEWAL_MARGIN_MS) {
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
