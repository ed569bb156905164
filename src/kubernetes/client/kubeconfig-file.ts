/** The kubeconfig format: reads one file into its entries, and writes entries back. */
import { resolve, sep } from "node:path";
import { parse } from "yaml";
import { z } from "zod";

export interface ClusterEntry {
  readonly name: string;
  readonly server: string;
  /** In base64, like every field that ends in `Data`. */
  readonly caData?: string;
  readonly caFile?: string;
  readonly skipTLSVerify: boolean;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  /** Settings of this cluster for a credential plugin. */
  readonly execConfig?: unknown;
}

export interface ContextEntry {
  readonly name: string;
  readonly cluster?: string;
  readonly user?: string;
}

export interface ExecPlugin {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: readonly { readonly name: string; readonly value: string }[];
  readonly provideClusterInfo?: boolean;
  readonly interactiveMode?: string;
}

export interface AuthProvider {
  readonly name?: string;
  readonly config?: Readonly<Record<string, string | undefined>>;
}

export interface UserEntry {
  readonly name: string;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly certData?: string;
  readonly certFile?: string;
  readonly keyData?: string;
  readonly keyFile?: string;
  readonly exec?: ExecPlugin;
  readonly authProvider?: AuthProvider;
  readonly impersonateUser?: string;
  readonly impersonateUid?: string;
  readonly impersonateGroups?: readonly string[];
  readonly impersonateExtra?: Readonly<Record<string, readonly string[]>>;
}

export interface Kubeconfig {
  readonly currentContext?: string;
  readonly clusters: readonly ClusterEntry[];
  readonly contexts: readonly ContextEntry[];
  readonly users: readonly UserEntry[];
}

const EXEC_EXTENSION = "client.authentication.k8s.io/exec";

/** Go reads `null` and empty text as a field that isn't set. */
const optional = <T extends z.ZodType>(schema: T): z.ZodOptional<z.ZodType<z.output<T> | undefined>> =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional()).optional();
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const text = optional(scalar);
const texts = optional(z.array(scalar));
// Go reads YAML 1.1, in which `yes` and `on` are true.
const flag = optional(scalar.transform((value) => /^(true|yes|y|on)$/i.test(value)));
const name = text.transform((value) => value ?? "");

const clusterSchema = z.object({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": flag,
  "tls-server-name": text,
  "proxy-url": text,
  extensions: optional(z.array(z.object({ name, extension: z.unknown().optional() }))),
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  as: text,
  "as-uid": text,
  "as-groups": texts,
  "as-user-extra": optional(z.record(z.string(), z.array(scalar))),
  "auth-provider": optional(z.object({ name: text, config: optional(z.record(z.string(), text)) })),
  exec: optional(
    z.object({
      apiVersion: text,
      command: name,
      args: texts,
      env: optional(z.array(z.object({ name, value: name }))),
      provideClusterInfo: flag,
      interactiveMode: text,
    }),
  ),
});

const fileSchema = z.object({
  "current-context": text,
  clusters: optional(z.array(z.object({ name, cluster: optional(clusterSchema) }))),
  contexts: optional(z.array(z.object({ name, context: optional(z.object({ cluster: text, user: text })) }))),
  users: optional(z.array(z.object({ name, user: optional(userSchema) }))),
});

export const YAML_OPTIONS = { uniqueKeys: false, merge: true, logLevel: "error" } as const;

/** Makes paths absolute, starting from `base`. The message of what it throws quotes nothing, as any line may be secret. */
export function parseKubeconfig(source: string, base: string): Kubeconfig {
  const file = checkShape(source);
  const absolute = (path: string | undefined): string | undefined => path && resolve(base, path);
  return {
    currentContext: file["current-context"],
    contexts: (file.contexts ?? []).map(({ name, context }) => ({ name, ...context })),
    clusters: (file.clusters ?? []).map(({ name, cluster = {} }) => ({
      name,
      server: cluster.server ?? "",
      caData: cluster["certificate-authority-data"],
      caFile: absolute(cluster["certificate-authority"]),
      skipTLSVerify: cluster["insecure-skip-tls-verify"] ?? false,
      tlsServerName: cluster["tls-server-name"],
      proxyUrl: cluster["proxy-url"],
      execConfig: cluster.extensions?.find((it) => it.name === EXEC_EXTENSION)?.extension,
    })),
    users: (file.users ?? []).map(({ name, user = {} }) => ({
      name,
      token: user.token,
      tokenFile: absolute(user.tokenFile),
      username: user.username,
      password: user.password,
      certData: user["client-certificate-data"],
      certFile: absolute(user["client-certificate"]),
      keyData: user["client-key-data"],
      keyFile: absolute(user["client-key"]),
      exec: user.exec?.command.includes(sep) ? { ...user.exec, command: resolve(base, user.exec.command) } : user.exec,
      authProvider: user["auth-provider"],
      impersonateUser: user.as,
      impersonateUid: user["as-uid"],
      impersonateGroups: user["as-groups"],
      impersonateExtra: user["as-user-extra"],
    })),
  };
}

function checkShape(source: string): z.output<typeof fileSchema> {
  let document: unknown;
  try {
    document = parse(source, YAML_OPTIONS) ?? {};
  } catch (error) {
    const line = (error as { linePos?: readonly { line: number }[] }).linePos?.[0]?.line;
    // eslint-disable-next-line preserve-caught-error -- the parser's error quotes the line
    throw new Error(`it is not valid YAML${line ? ` at line ${line}` : ""}`);
  }
  const checked = fileSchema.safeParse(document);
  if (checked.success) return checked.data;
  const field = checked.error.issues[0]?.path.slice(0, 4).join(".");
  throw new Error(field ? `its field ${field} has the wrong type` : "it is not shaped like a kubeconfig");
}

/** The text of a kubeconfig with one context. */
export function formatKubeconfig(context: string, cluster: ClusterEntry, user: UserEntry): string {
  const clusterFields = {
    server: cluster.server,
    "certificate-authority": cluster.caFile,
    "certificate-authority-data": cluster.caData,
    "insecure-skip-tls-verify": cluster.skipTLSVerify,
    "tls-server-name": cluster.tlsServerName,
    "proxy-url": cluster.proxyUrl,
    extensions: cluster.execConfig ? [{ name: EXEC_EXTENSION, extension: cluster.execConfig }] : undefined,
  };
  const userFields = {
    token: user.token,
    tokenFile: user.tokenFile,
    username: user.username,
    password: user.password,
    "client-certificate": user.certFile,
    "client-certificate-data": user.certData,
    "client-key": user.keyFile,
    "client-key-data": user.keyData,
    exec: user.exec,
    "auth-provider": user.authProvider,
    as: user.impersonateUser,
    "as-uid": user.impersonateUid,
    "as-groups": user.impersonateGroups,
    "as-user-extra": user.impersonateExtra,
  };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": context,
    contexts: [{ name: context, context: { cluster: cluster.name, user: user.name } }],
    clusters: [{ name: cluster.name, cluster: clusterFields }],
    users: [{ name: user.name, user: userFields }],
  });
}
