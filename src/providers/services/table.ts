/**
 * The services that are known without a plug-in: where each one's Pulumi provider finds its server.
 *
 * Within one stack they are destroyed in this order, after Keycloak. Those that keep their data in another come before
 * the stores, and Argo CD comes last, since its applications may run any of the others.
 */
import { isIPv6 } from "node:net";
import { valueAt } from "../../core/state/properties.js";
import type { HostedService, ServiceSettings } from "./hosted-service.js";

const OWN_PROXY = "it is reached through a proxy of its own";
const UNIX_SOCKET = "it is reached through a Unix socket";

/** PostgreSQL's SSLRequest, which a server answers with one byte, and before any login. */
const SSL_REQUEST = Uint8Array.of(0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f);

const isTrue = (text: string | undefined): boolean => /^(1|t|true)$/i.test(text ?? "");

/** Go's drivers for PostgreSQL, MySQL and Kafka dial through `ALL_PROXY`. */
const socksProxy = ({ env }: ServiceSettings): string | undefined =>
  env.ALL_PROXY || env.all_proxy ? "it may be reached through ALL_PROXY" : undefined;

const withPort = (address: string, port: number): string => (/:\d+$/.test(address) ? address : `${address}:${port}`);

function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

const textsIn = (value: unknown): string[] => [value].flat().filter((it) => typeof it === "string");

/** In this provider a variable wins over the setting. */
function elasticAddresses({ setting, env }: ServiceSettings, block: string, variable: string, key: string): string[] {
  const saved = valueAt([parseJson(setting(block, variable))].flat()[0], key);
  return env[variable] ? env[variable].split(",").map((it) => it.trim()) : textsIn(saved);
}

export const SERVICES: readonly HostedService[] = [
  {
    name: "grafana",
    title: "Grafana",
    address: ({ setting }) => setting("url", "GRAFANA_URL"),
    unprobed: ({ resources }) =>
      resources.some(({ type }) =>
        /^grafana:(index\/)?(cloud|connections|fleet|frontend|k6|oncall|synthetic)/i.test(type),
      ) && "it also manages resources of Grafana Cloud",
  },
  {
    name: "harbor",
    title: "Harbor",
    address: ({ setting }) => setting("url", "HARBOR_URL"),
    healthPath: "/api/v2.0/ping",
  },
  {
    name: "vault",
    title: "Vault",
    address: ({ setting }) => setting("address", "VAULT_ADDR"),
    unprobed: ({ env }) => (env.VAULT_PROXY_ADDR || env.VAULT_HTTP_PROXY || env.VAULT_AGENT_ADDR) && OWN_PROXY,
    // A sealed Vault answers 503 at /v1/sys/health.
    healthPath: "/v1/sys/seal-status",
  },
  {
    name: "elasticstack",
    title: "Elastic Stack",
    address: (settings) => [
      ...elasticAddresses(settings, "elasticsearch", "ELASTICSEARCH_ENDPOINTS", "endpoints"),
      ...elasticAddresses(settings, "kibana", "KIBANA_ENDPOINT", "endpoints"),
      ...elasticAddresses(settings, "fleet", "FLEET_ENDPOINT", "endpoint"),
    ],
    unprobed: ({ resources }) =>
      resources.some(({ inputs }) => Object.keys(inputs ?? {}).some((key) => /Connections?$/.test(key))) &&
      "some of its resources have a connection of their own",
  },
  {
    name: "kafka",
    title: "Kafka",
    address: ({ setting }) => textsIn(parseJson(setting("bootstrapServers"))).map((server) => `kafka://${server}`),
    unprobed: socksProxy,
  },
  {
    name: "rabbitmq",
    title: "RabbitMQ",
    address: ({ setting }) => setting("endpoint", "RABBITMQ_ENDPOINT"),
    unprobed: ({ setting }) => setting("proxy", "RABBITMQ_PROXY") && OWN_PROXY,
  },
  {
    name: "minio",
    title: "MinIO",
    address({ setting }) {
      const server = setting("minioServer", "MINIO_ENDPOINT");
      return server && `${isTrue(setting("minioSsl", "MINIO_ENABLE_HTTPS")) ? "https" : "http"}://${server}`;
    },
    healthPath: "/minio/health/live",
  },
  {
    name: "mysql",
    title: "MySQL",
    address({ setting }) {
      const endpoint = setting("endpoint", "MYSQL_ENDPOINT");
      return endpoint && (/^\/|:\/\//.test(endpoint) ? endpoint : `mysql://${withPort(endpoint, 3306)}`);
    },
    unprobed: (settings) =>
      settings.setting("endpoint", "MYSQL_ENDPOINT")?.startsWith("/")
        ? UNIX_SOCKET
        : settings.setting("proxy")
          ? OWN_PROXY
          : socksProxy(settings),
  },
  {
    name: "postgresql",
    title: "PostgreSQL",
    address({ setting }) {
      const host = setting("host", "PGHOST");
      return host && `postgresql://${isIPv6(host) ? `[${host}]` : host}:${setting("port", "PGPORT") ?? 5432}`;
    },
    unprobed: (settings) =>
      settings.setting("host", "PGHOST")?.startsWith("/")
        ? UNIX_SOCKET
        : settings.setting("scheme") === "gcppostgres"
          ? "it is reached through the Cloud SQL connector"
          : socksProxy(settings),
    greeting: SSL_REQUEST,
  },
  {
    name: "argocd",
    title: "Argo CD",
    address({ setting }) {
      const server = setting("serverAddr", "ARGOCD_SERVER");
      const root = setting("grpcWebRootPath")?.replace(/^\/*/, "/") ?? "";
      return server && `${isTrue(setting("plainText")) ? "http" : "https"}://${server}${root}`;
    },
    unprobed: ({ setting }) =>
      (["core", "portForward", "useLocalConfig"].some((key) => isTrue(setting(key))) ||
        setting("portForwardWithNamespace")) &&
      "it is reached through Kubernetes or Argo CD's local config",
    healthPath: "/healthz",
  },
];
