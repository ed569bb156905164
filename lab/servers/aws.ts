import { join } from "node:path";
import type { Toolchain } from "../install/toolchain.js";
import type { ApiServerIdentity } from "./kubernetes.js";
import { answers, LOOPBACK } from "./network.js";
import { launch, type Server } from "./process.js";

export interface AwsAccess {
  readonly endpoint: string;
  readonly region: string;
  readonly accessKey: string;
  readonly secretKey: string;
  readonly accountId: string;
}

export interface AwsOptions {
  readonly dir: string;
  readonly port: number;
  /** Whether the data outlasts a restart. */
  readonly persistent: boolean;
  /** The API server that the oldest EKS cluster reports as its own; see `exchangeEks`. */
  readonly eks?: ApiServerIdentity;
}

/** moto takes any keys, and puts everything in this account. */
export function awsAccess(port: number): AwsAccess {
  const endpoint = `http://${LOOPBACK}:${port}`;
  return { endpoint, region: "us-east-1", accessKey: "lab", secretKey: "lab", accountId: "123456789012" };
}

export async function startAws(toolchain: Toolchain, { dir, port, persistent, eks }: AwsOptions): Promise<Server> {
  const server = launch({
    name: "moto",
    command: [
      toolchain.python,
      "-I",
      join(import.meta.dirname, "aws_api.py"),
      "--port",
      String(port),
      ...(persistent ? ["--data", "moto.pickle"] : []),
      ...(eks ? ["--eks", eks.server, btoa(eks.ca)] : []),
    ],
    env: { HOME: dir, AWS_EC2_METADATA_DISABLED: "true", MOTO_IAM_LOAD_MANAGED_POLICIES: "true" },
    log: join(dir, "moto.log"),
    stopSignal: "SIGTERM",
  });
  await server.until(() => answers(`${awsAccess(port).endpoint}/moto-api/`));
  return server;
}

export interface EksCluster {
  /** Unlike the name, never shared with an earlier cluster. */
  readonly id: string;
  readonly name: string;
  readonly region: string;
  readonly subnetIds: string[];
}

/** Tells moto which cluster has a running API server, and so is ACTIVE. Resolves to the one that should have it. */
export async function exchangeEks(aws: AwsAccess, served: EksCluster | undefined): Promise<EksCluster | undefined> {
  const response = await fetch(`${aws.endpoint}/lab/eks`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ served: served?.id }),
  });
  return ((await response.json()) as EksCluster | null) ?? undefined;
}
