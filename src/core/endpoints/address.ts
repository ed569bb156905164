/** One spelling per address: scheme, case, default port and trailing slashes don't tell servers apart. */
export function normalizeAddress(url: string): string {
  const parsed = URL.parse(url.includes("://") ? url.trim() : `https://${url.trim()}`);
  return parsed ? `${parsed.host}${parsed.pathname.replace(/\/+$/, "")}` : url;
}

export const withoutCredentials = (url: string): string => url.trim().replace(/\/\/[^/]*@/, "//");

const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443 };

export function parseAddress(url: string): { host: string; port: number | undefined; path: string } | undefined {
  const parsed = URL.parse(url.includes("://") ? url.trim() : `https://${url.trim()}`);
  if (!parsed) return undefined;
  const port = Number(parsed.port) || DEFAULT_PORTS[parsed.protocol];
  return { host: normalizeHost(parsed.hostname), port, path: parsed.pathname };
}

/** The longer names of a Kubernetes Service and of its pods become `NAME.NAMESPACE.svc`. */
export const normalizeHost = (host: string): string =>
  host
    .toLowerCase()
    .replace(/^\[|\]$|\.$/g, "")
    .replace(/^(?:[^.]+\.)?([^.]+\.[^.]+\.svc)\.cluster\.[^.]+$|^[^.]+\.([^.]+\.[^.]+\.svc)$/, "$1$2");

export const isLoopback = (host: string): boolean => ["localhost", "127.0.0.1", "::1", "0.0.0.0"].includes(host);

const MANAGED_DOMAINS =
  /\.((rds|es|kafka|mq)\.([^.]+\.)*amazonaws\.com|database\.azure\.com|ondigitalocean\.com|aivencloud\.com|confluent\.cloud|hashicorp\.cloud|grafana\.net|cloud\.es\.io)$/;

/** Its name shows that a cloud runs it, so it doesn't run on any cluster of the environment. */
export const isManagedService = (url: string): boolean => MANAGED_DOMAINS.test(parseAddress(url)?.host ?? "");
