import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

export const settings = {
  /** The cluster's name, and the prefix of all others. */
  name: config.get("name") ?? `platform-${pulumi.getStack()}`,
  /** The first two bytes of the VPC's /16. */
  networkPrefix: config.get("networkPrefix", { pattern: /^\d{1,3}\.\d{1,3}$/ }) ?? "10.0",
  zoneCount: config.getNumber("zoneCount", { min: 2, max: 4 }) ?? 2,
  /** Keeps the nodes in private subnets, behind a NAT gateway. Otherwise they get public addresses, which costs less. */
  privateNodes: config.getBoolean("privateNodes") ?? true,
  /** EKS bills extra for a version that is past its 14 months of standard support. It released this one in June 2026. */
  kubernetesVersion: config.get("kubernetesVersion") ?? "1.36",
  /** Who may reach the Kubernetes API from outside the VPC. */
  apiAccessCidrs: config.getObject<string[]>("apiAccessCidrs") ?? ["0.0.0.0/0"],
  nodeType: config.get("nodeType") ?? "t3.large",
  nodeCount: config.getNumber("nodeCount", { min: 1 }) ?? 2,
  ebsCsiDriver: config.getBoolean("ebsCsiDriver") ?? true,
};
