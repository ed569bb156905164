/** Which certificates are trusted: all that Go's TLS client would trust, and those that Node does. */
import { readdir, readFile } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";
import tls, { type SecureContext } from "node:tls";
import type { Variables } from "./proxy.js";

/** A provider's own TLS settings. Certificates and keys are PEM text. */
export interface TlsSettings {
  /** The only authorities to trust. Without it, the system's are. */
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  /** The name that the certificate must bear, where that is not the URL's host. */
  readonly serverName?: string;
  /** Accepts any certificate. */
  readonly insecure?: boolean;
}

export const TRUST_VARIABLES = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/** Where Linux distributions keep their authorities. */
const SYSTEM_FILES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const SYSTEM_FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/** On macOS and Windows, Go lets the operating system judge a certificate, by rules that we can't repeat. */
const SYSTEM_STORE_IS_FILES = !["darwin", "win32"].includes(process.platform);

/** Whether a certificate that we can't trace to an authority is one that Pulumi can't either. */
export const knowsAllAuthorities = ({ ca }: TlsSettings): boolean => Boolean(ca) || SYSTEM_STORE_IS_FILES;

/** Parsing the system's store is slow, so it is done once per process, as in Go. */
const systemContexts = new Map<string, Promise<SecureContext>>();

/** Relative paths in `env` start from `dir`. */
export function secureContextFor({ ca, cert, key }: TlsSettings, env: Variables, dir: string): Promise<SecureContext> {
  const absolute = (paths: (string | undefined)[]): string[] => paths.flatMap((it) => (it ? resolve(dir, it) : []));
  const files = absolute([
    ...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : SYSTEM_FILES),
    env.NODE_EXTRA_CA_CERTS,
    process.env.NODE_EXTRA_CA_CERTS && resolve(process.env.NODE_EXTRA_CA_CERTS),
  ]);
  const folders = env.SSL_CERT_DIR ? absolute(env.SSL_CERT_DIR.split(delimiter)) : SYSTEM_FOLDERS;

  const create = async (): Promise<SecureContext> =>
    tls.createSecureContext({
      ca: splitCertificates(ca ? [ca] : await readSystemAuthorities(files, folders)),
      cert,
      key,
      // Go ends a chain at any trusted certificate, even an intermediate or the server's own. OpenSSL wants a root.
      allowPartialTrustChain: true,
    });
  if (ca || cert || key) return create();

  const cacheKey = JSON.stringify([files, folders]);
  const context = systemContexts.get(cacheKey) ?? create();
  systemContexts.set(cacheKey, context);
  return context;
}

/** What can't be read is skipped, as in Go. */
async function readSystemAuthorities(files: readonly string[], folders: readonly string[]): Promise<string[]> {
  const listings = folders.map(async (folder) => (await readdir(folder).catch(() => [])).map((it) => join(folder, it)));
  const texts: string[] = [];
  for (const path of [...files, ...(await Promise.all(listings)).flat()]) {
    texts.push(await readFile(path, "utf8").catch(() => ""));
  }
  // From 22.15 on, Node can read the store of macOS and Windows.
  const { getCACertificates } = tls as { getCACertificates?: (store: "system") => string[] };
  const platform = SYSTEM_STORE_IS_FILES ? [] : (getCACertificates?.("system") ?? []);
  return [...texts, ...platform, ...tls.rootCertificates];
}

/** Each certificate once, and on its own: Node would drop all of a bundle that follows a damaged one. */
function splitCertificates(bundles: readonly string[]): string[] {
  const blocks = bundles.flatMap((it) => it.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []);
  return [...new Map(blocks.map((block) => [block.replace(/\s/g, ""), block])).values()];
}
