// external-dns, which keeps records for Services in one zone of moto's Route 53.
import { externalDns } from "../../../lab/install/operators.js";
import { installed, launchOperator, logged } from "./process.js";

export const HOSTNAME = "external-dns.alpha.kubernetes.io/hostname";

/** The arguments for a zone, for the process and for the Deployment that stands for it. */
export const externalDnsArgs = (domain) => [
  "--source=service",
  "--provider=aws",
  "--policy=sync",
  "--registry=txt",
  `--txt-owner-id=${domain}`,
  `--domain-filter=${domain}`,
  "--interval=20s",
];

export async function startExternalDns(cluster, aws, args) {
  const command = [installed(externalDns, "bin/external-dns"), "--kubeconfig=kubeconfig", "--metrics-address=:0"];
  const controller = await launchOperator("external-dns", cluster, "kube-system", [...command, ...args], {
    AWS_ENDPOINT_URL: aws.endpoint,
    AWS_REGION: aws.region,
    AWS_ACCESS_KEY_ID: aws.accessKey,
    AWS_SECRET_ACCESS_KEY: aws.secretKey,
    AWS_EC2_METADATA_DISABLED: "true",
  });
  await controller.until(logged(controller, /Applying provider record filter/));
  return controller;
}
