/** The addresses of a state's cloud load balancers and managed servers. No cloud is asked. */
import type { ExposedAddress } from "../../core/provider/provider.js";
import { labelOf, isManaged, resourcesOf, type State } from "../../core/state/state.js";

/** The outputs that hold a host's name or IP address, by type. */
const OUTPUTS = new Map([
  ["aws:lb/loadBalancer:LoadBalancer", ["dnsName"]],
  ["aws:alb/loadBalancer:LoadBalancer", ["dnsName"]],
  ["aws:elb/loadBalancer:LoadBalancer", ["dnsName"]],
  ["aws:rds/instance:Instance", ["address"]],
  ["aws:rds/cluster:Cluster", ["endpoint", "readerEndpoint"]],
  ["gcp:sql/databaseInstance:DatabaseInstance", ["publicIpAddress", "privateIpAddress"]],
  ["azure:postgresql/flexibleServer:FlexibleServer", ["fqdn"]],
  ["azure:mysql/flexibleServer:FlexibleServer", ["fqdn"]],
  ["azure-native:dbforpostgresql:Server", ["fullyQualifiedDomainName"]],
  ["azure-native:dbformysql:Server", ["fullyQualifiedDomainName"]],
]);

export const cloudAddresses = (state: State | undefined): ExposedAddress[] =>
  resourcesOf(state)
    .filter(isManaged)
    .flatMap((resource) =>
      (OUTPUTS.get(resource.type) ?? [])
        .map((key) => resource.outputs?.[key])
        .filter((host): host is string => typeof host === "string" && host !== "")
        .map((host) => ({ host, object: labelOf(resource) })),
    );
