/** Turns a kubeconfig's user into what a request carries, choosing among its settings as client-go does. */
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { messageOf } from "../../core/errors.js";
import type { ExecPlugin, UserEntry } from "./kubeconfig-file.js";
import type { ClusterAccess } from "./kubeconfig.js";

export interface Credentials {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  /** When to fetch them again, in milliseconds since the epoch. */
  readonly expires: number;
}

/** No credentials could be had, so the server was not asked. */
export class CredentialsError extends Error {}

/** A token or certificate that may have to be fetched, and may expire. */
interface Login {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expires?: number;
}

interface ExecCredential {
  readonly status: {
    readonly token?: string;
    readonly clientCertificateData?: string;
    readonly clientKeyData?: string;
    readonly expirationTimestamp?: string;
  };
}

const EXEC_TIMEOUT_MS = 60_000;
const EXPIRY_MARGIN_MS = 10_000;
/** A pod's token file is replaced while it runs. */
const TOKEN_FILE_LIFETIME_MS = 60_000;

const readPem = async (data: string | undefined, file: string | undefined): Promise<string | undefined> =>
  data ? Buffer.from(data, "base64").toString() : file && readFile(file, "utf8");

export async function fetchCredentials(
  access: ClusterAccess,
  signal: AbortSignal,
  conceal: (secret: string) => void,
): Promise<Credentials> {
  const { cluster, user } = access;
  try {
    const login = await logIn(access, signal, conceal);
    const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
    for (const secret of [login.token, user.password, basic, user.keyData]) if (secret) conceal(secret);
    const authorization = login.token ? `Bearer ${login.token.trim()}` : basic && `Basic ${basic}`;
    return {
      headers: { ...(authorization && { authorization }), ...impersonationHeaders(user) },
      ca: await readPem(cluster.caData, cluster.caFile),
      cert: login.cert ?? (await readPem(user.certData, user.certFile)),
      key: login.key ?? (await readPem(user.keyData, user.keyFile)),
      expires: (login.expires ?? Infinity) - EXPIRY_MARGIN_MS,
    };
  } catch (error) {
    signal.throwIfAborted();
    throw new CredentialsError(messageOf(error));
  }
}

function impersonationHeaders(user: UserEntry): Credentials["headers"] {
  if (!user.impersonateUser) return {};
  const extra = Object.entries(user.impersonateExtra ?? {}).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    [...values],
  ]);
  return {
    "impersonate-user": user.impersonateUser,
    ...(user.impersonateUid && { "impersonate-uid": user.impersonateUid }),
    ...(user.impersonateGroups && { "impersonate-group": [...user.impersonateGroups] }),
    ...Object.fromEntries(extra),
  };
}

async function logIn(access: ClusterAccess, signal: AbortSignal, conceal: (secret: string) => void): Promise<Login> {
  const { user } = access;
  if (user.tokenFile) {
    const token = await readFile(user.tokenFile, "utf8").catch((error: Error) => user.token ?? Promise.reject(error));
    return { token: token.trim(), expires: Date.now() + TOKEN_FILE_LIFETIME_MS };
  }
  if (user.token || user.username) return { token: user.token };
  if (user.authProvider?.name === "oidc") return (await import("./oidc.js")).fetchIdToken(access, signal, conceal);
  if (user.authProvider) {
    throw new Error(`Kubernetes no longer has the auth provider "${user.authProvider.name}"; use a credential plugin`);
  }
  const hasCertificate = (user.certData || user.certFile) && (user.keyData || user.keyFile);
  return user.exec && !hasCertificate ? runPlugin(user.exec, access, signal) : {};
}

async function runPlugin(
  plugin: ExecPlugin,
  { cluster, env, dir }: ClusterAccess,
  signal: AbortSignal,
): Promise<Login> {
  const { execa } = await import("execa");
  const ca = plugin.provideClusterInfo ? await readPem(cluster.caData, cluster.caFile) : undefined;
  const clusterInfo = {
    server: cluster.server,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "tls-server-name": cluster.tlsServerName,
    "proxy-url": cluster.proxyUrl,
    config: cluster.execConfig,
  };
  const execInfo = {
    apiVersion: plugin.apiVersion,
    kind: "ExecCredential",
    spec: { interactive: false, ...(plugin.provideClusterInfo && { cluster: clusterInfo }) },
  };
  const result = await execa(plugin.command, plugin.args ?? [], {
    cwd: dir,
    env: { ...env, ...variablesOf(plugin), KUBERNETES_EXEC_INFO: JSON.stringify(execInfo) },
    extendEnv: false,
    stdin: "ignore",
    timeout: EXEC_TIMEOUT_MS,
    cancelSignal: signal,
    reject: false,
  });
  // Neither its arguments nor its output are quoted: both may hold secrets.
  const who = `the credential plugin ${basename(plugin.command)}`;
  if (result.timedOut) throw new Error(`${who} gave no answer in ${EXEC_TIMEOUT_MS / 1000} s`);
  if (result.code === "ENOENT") throw new Error(`${who} is not installed`);
  if (result.failed) throw new Error(`${who} failed: ${result.stderr.trim().split("\n").at(-1) || "it said nothing"}`);
  const login = parseExecCredential(result.stdout);
  if (!login?.token && !login?.key) throw new Error(`${who} printed no ExecCredential`);
  return login;
}

function parseExecCredential(output: string): Login | undefined {
  try {
    const { status } = JSON.parse(output) as ExecCredential;
    return {
      token: status.token,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      expires: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : undefined,
    };
  } catch {
    return undefined;
  }
}

/** The variables that the kubeconfig sets for a credential plugin. */
export const variablesOf = (plugin: ExecPlugin): Record<string, string> =>
  Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value]));
