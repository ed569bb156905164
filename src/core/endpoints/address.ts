/** One spelling per address: scheme, case, default port and trailing slashes don't tell servers apart. */
export function normalizeAddress(url: string): string {
  const parsed = URL.parse(url.includes("://") ? url.trim() : `https://${url.trim()}`);
  return parsed ? `${parsed.host}${parsed.pathname.replace(/\/+$/, "")}` : url;
}
