/** Reads a remote cluster's kubeconfig from a Secret. It may not run commands or read files in the controller's pod. */
import { parse } from "yaml";
import { z } from "zod";
import { UnwindError } from "../core/errors.js";
import type { Client } from "../kubernetes/client/client.js";
import { SECRET } from "../kubernetes/objects/kinds.js";
import { loadAccess, type ClusterAccess } from "../kubernetes/client/kubeconfig.js";
import { read, type Manifest } from "../kubernetes/objects/objects.js";

const text = z.string().optional();
const allowed = (...keys: string[]): Record<string, typeof text> => Object.fromEntries(keys.map((key) => [key, text]));

/** An allow-list, which is checked before loading: the loader itself may open files that a kubeconfig names. */
const safeKubeconfig = z.object({
  "current-context": text,
  contexts: z.array(z.object({ name: z.string(), context: z.object(allowed("cluster", "user")) })),
  clusters: z.array(
    z.object({
      name: z.string(),
      cluster: z.strictObject({
        ...allowed("certificate-authority-data", "tls-server-name"),
        server: z.url({ protocol: /^https?$/ }),
        "proxy-url": z.url({ protocol: /^(https?|socks5)$/ }).optional(),
        "insecure-skip-tls-verify": z.boolean().optional(),
        "disable-compression": z.boolean().optional(),
        extensions: z.unknown().optional(),
      }),
    }),
  ),
  users: z.array(
    z.object({
      name: z.string(),
      user: z.strictObject({
        ...allowed("token", "username", "password", "client-certificate-data", "client-key-data", "as"),
        "as-groups": z.array(z.string()).optional(),
        extensions: z.unknown().optional(),
      }),
    }),
  ),
});

const unusable = (object: string, cause: string): UnwindError =>
  new UnwindError({
    code: "policy-kubeconfig",
    object,
    cause,
    next: "Give it a kubeconfig whose token, key and certificates are inline.",
  });

export async function remoteAccess(kubeconfig: string, source: string): Promise<ClusterAccess> {
  let document: unknown;
  try {
    document = parse(kubeconfig, { logLevel: "error" });
  } catch {
    // The parser's own message quotes the line, which may hold a token.
    throw unusable(source, "it is not valid YAML");
  }
  const { data, error } = safeKubeconfig.safeParse(document);
  if (data) return loadAccess({ kubeconfig: JSON.stringify(data) }, { env: process.env, dir: "/" });
  const [issue] = error.issues;
  const path = issue?.path.join(".") || "its top";
  throw unusable(
    source,
    issue?.code === "unrecognized_keys"
      ? `${path} has ${issue.keys.join(", ").slice(0, 100)}, but a remote kubeconfig may not run commands or read files`
      : `it is not shaped like a kubeconfig at ${path}`,
  );
}

/** `version` changes whenever the kubeconfig may have. */
export async function readRemote(
  client: Client,
  namespace: string,
  { name, key }: { readonly name: string; readonly key: string },
): Promise<{ version: string; access: ClusterAccess }> {
  const source = `Secret ${namespace}/${name}`;
  const secret = await read<Manifest & { data?: Record<string, string> }>(client, { kind: SECRET, namespace, name });
  const encoded = secret?.data?.[key];
  if (!secret || typeof encoded !== "string")
    throw unusable(source, secret ? `it has no key "${key}"` : "it doesn't exist");
  const access = await remoteAccess(Buffer.from(encoded, "base64").toString(), source);
  return { version: `${name}/${key}/${secret.metadata.resourceVersion}`, access };
}
