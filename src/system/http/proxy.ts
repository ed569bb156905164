/** Chooses a proxy by the rules of Go's HTTP client, which Pulumi and its providers use. */
import { BlockList, isIP } from "node:net";

export type Variables = Readonly<Record<string, string | undefined>>;

export const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"];

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

export const portOf = (url: URL): number =>
  Number(url.port) || (url.protocol === "https:" ? 443 : url.protocol === "http:" ? 80 : 1080);

/** Undefined for a direct connection. Loopback is never proxied, and `NO_PROXY` may hold CIDR blocks. */
export function proxyFor(address: string | URL, env: Variables): string | undefined {
  const url = new URL(address);
  const proxy = url.protocol === "https:" ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy || url.hostname === "localhost") return undefined;
  const exempt = `127.0.0.0/8,::1/128,${env.NO_PROXY || env.no_proxy || ""}`.toLowerCase().split(",");
  if (exempt.some((entry) => matchesEntry(entry.trim(), hostOf(url), String(portOf(url))))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function matchesEntry(entry: string, host: string, port: string): boolean {
  if (entry === "*" || entry === host || entry === `[${host}]:${port}`) return true;
  const [network = "", bits] = entry.split("/");
  if (bits !== undefined) {
    const version = isIP(network);
    if (!version || version !== isIP(host) || !/^\d+$/.test(bits) || +bits > (version === 4 ? 32 : 128)) return false;
    const family = version === 4 ? "ipv4" : "ipv6";
    const block = new BlockList();
    block.addSubnet(network, Number(bits), family);
    return block.check(host, family);
  }
  const [name = "", entryPort = port] = entry.replace(/^\*(?=\.)/, "").split(":");
  if (name === "" || entryPort !== port) return false;
  return host === name || (!isIP(host) && host.endsWith(name.startsWith(".") ? name : `.${name}`));
}
