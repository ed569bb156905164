import * as aws from "@pulumi/aws";
import type * as pulumi from "@pulumi/pulumi";

export interface NetworkArgs {
  name: string;
  networkPrefix: string;
  zoneCount: number;
  privateNodes: boolean;
}

export interface Network {
  vpcId: pulumi.Output<string>;
  subnetIds: pulumi.Output<string>[];
  nodeSubnetIds: pulumi.Output<string>[];
  /** What must exist for as long as a node needs the internet. */
  egress: pulumi.Resource[];
}

/** A VPC with a public and a private subnet in each zone. */
export function createNetwork({ name, networkPrefix: prefix, zoneCount, privateNodes }: NetworkArgs): Network {
  // EKS puts no control plane in a Local Zone or a Wavelength Zone, nor in these three.
  const zones = aws.getAvailabilityZonesOutput({
    state: "available",
    filters: [{ name: "zone-type", values: ["availability-zone"] }],
    excludeZoneIds: ["use1-az3", "usw1-az2", "cac1-az3"],
  });
  const vpc = new aws.ec2.Vpc("main", {
    cidrBlock: `${prefix}.0.0/16`,
    enableDnsHostnames: true,
    tags: { Name: name },
  });

  function createTier(tier: "public" | "private", firstBlock: number, balancerRole: string) {
    const table = new aws.ec2.RouteTable(tier, { vpcId: vpc.id, tags: { Name: `${name}-${tier}` } });
    const subnets = Array.from(
      { length: zoneCount },
      (_, zone) =>
        new aws.ec2.Subnet(`${tier}-${zone}`, {
          vpcId: vpc.id,
          availabilityZone: zones.names.apply((names) => names[zone]!),
          cidrBlock: `${prefix}.${(firstBlock + zone) * 32}.0/19`,
          mapPublicIpOnLaunch: tier === "public" && !privateNodes,
          tags: { Name: `${name}-${tier}-${zone}`, [`kubernetes.io/role/${balancerRole}`]: "1" },
        }),
    );
    const associations = subnets.map(
      (subnet, zone) =>
        new aws.ec2.RouteTableAssociation(`${tier}-${zone}`, { subnetId: subnet.id, routeTableId: table.id }),
    );
    return { table, subnetIds: subnets.map((subnet) => subnet.id), associations };
  }
  const publicTier = createTier("public", 0, "elb");
  const privateTier = createTier("private", 4, "internal-elb");

  const gateway = new aws.ec2.InternetGateway("main", { vpcId: vpc.id, tags: { Name: name } });
  const destinationCidrBlock = "0.0.0.0/0";
  const egress: pulumi.Resource[] = [
    ...publicTier.associations,
    ...privateTier.associations,
    new aws.ec2.Route("public", { routeTableId: publicTier.table.id, destinationCidrBlock, gatewayId: gateway.id }),
  ];
  if (privateNodes) {
    const address = new aws.ec2.Eip("nat", { domain: "vpc", tags: { Name: `${name}-nat` } });
    const nat = new aws.ec2.NatGateway(
      "main",
      { allocationId: address.allocationId, subnetId: publicTier.subnetIds[0], tags: { Name: name } },
      { dependsOn: gateway },
    );
    egress.push(
      new aws.ec2.Route("private", { routeTableId: privateTier.table.id, destinationCidrBlock, natGatewayId: nat.id }),
    );
  }

  return {
    vpcId: vpc.id,
    subnetIds: [...privateTier.subnetIds, ...publicTier.subnetIds],
    nodeSubnetIds: (privateNodes ? privateTier : publicTier).subnetIds,
    egress,
  };
}
