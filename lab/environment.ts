import { mkdir, rm, symlink } from "node:fs/promises";
import { delimiter, join } from "node:path";
import type { Toolchain } from "./install/toolchain.js";
import type { AwsAccess } from "./servers/aws.js";

/**
 * The variables that point Pulumi, kubectl, helm and the AWS SDKs at local servers and at files in `dir`, and away
 * from the user's own accounts. `LAB_PULUMI_BIN` names a folder with another `pulumi` to use.
 */
export async function toolEnvironment(
  toolchain: Toolchain,
  dir: string,
  aws: AwsAccess,
): Promise<Record<string, string>> {
  // Links, because the folder of these two also holds a Python, a Java and more that would hide the user's own.
  const bin = join(dir, "bin");
  await mkdir(bin, { recursive: true });
  for (const name of ["kubectl", "helm"]) {
    await rm(join(bin, name), { force: true });
    await symlink(join(toolchain.bin, name), join(bin, name));
  }

  return {
    ...pulumiEnvironment(toolchain, dir, bin),
    PULUMI_CONFIG_PASSPHRASE: "lab",
    KUBECONFIG: join(dir, "kubeconfig"),
    KUBECACHEDIR: join(dir, "kube-cache"),
    HELM_CACHE_HOME: join(dir, "helm"),
    HELM_CONFIG_HOME: join(dir, "helm"),
    HELM_DATA_HOME: join(dir, "helm"),
    AWS_CONFIG_FILE: join(dir, "aws-config"),
    AWS_SHARED_CREDENTIALS_FILE: join(dir, "aws-credentials"),
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: aws.region,
    AWS_ACCESS_KEY_ID: aws.accessKey,
    AWS_SECRET_ACCESS_KEY: aws.secretKey,
  };
}

/** The lab's Pulumi, with a home in `dir`, and nothing to fetch from anywhere. */
export function pulumiEnvironment(toolchain: Toolchain, dir: string, bin: string): Record<string, string> {
  return {
    PATH: [process.env.LAB_PULUMI_BIN, toolchain.pulumiBin, bin, process.env.PATH].filter(Boolean).join(delimiter),
    NO_PROXY: "*",
    no_proxy: "*",
    PULUMI_HOME: join(dir, "pulumi"),
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    // Plug-ins that the lab builds have other versions than their SDKs ask for. This stops the warning about that.
    PULUMI_DEV: "true",
    PULUMI_NODEJS_TRANSPILE_ONLY: "true",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}
