/** Turns a kubeconfig's user into what a request carries. */
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { messageOf } from "../../core/errors.js";
import type { ClusterAccess, ExecPlugin } from "./kubeconfig.js";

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

interface Issued {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

const EXEC_DEADLINE = 60_000;
const EXPIRY_MARGIN = 10_000;
/** A pod's token file is replaced while it runs. */
const TOKEN_FILE_LIFE = 60_000;

const pem = async (data: string | undefined, file: string | undefined): Promise<string | undefined> =>
  data ? Buffer.from(data, "base64").toString() : file && readFile(file, "utf8");

export async function fetchCredentials(
  access: ClusterAccess,
  signal: AbortSignal,
  conceal: (secret: string) => void,
): Promise<Credentials> {
  const { cluster, user } = access;
  try {
    const issued = await issue(access, signal);
    const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
    for (const secret of [issued.token, user.password, basic, user.keyData]) if (secret) conceal(secret);
    const authorization = issued.token ? `Bearer ${issued.token.trim()}` : basic && `Basic ${basic}`;
    return {
      headers: {
        ...(authorization && { authorization }),
        ...(user.impersonateUser && { "impersonate-user": user.impersonateUser }),
        ...(user.impersonateGroups && { "impersonate-group": [...user.impersonateGroups] }),
      },
      ca: await pem(cluster.caData, cluster.caFile),
      cert: issued.clientCertificateData ?? (await pem(user.certData, user.certFile)),
      key: issued.clientKeyData ?? (await pem(user.keyData, user.keyFile)),
      expires: issued.expirationTimestamp ? Date.parse(issued.expirationTimestamp) - EXPIRY_MARGIN : Infinity,
    };
  } catch (error) {
    signal.throwIfAborted();
    throw new CredentialsError(messageOf(error));
  }
}

async function issue(access: ClusterAccess, signal: AbortSignal): Promise<Issued> {
  const { user } = access;
  if (user.tokenFile) {
    const expirationTimestamp = new Date(Date.now() + TOKEN_FILE_LIFE).toISOString();
    return { token: (await readFile(user.tokenFile, "utf8")).trim(), expirationTimestamp };
  }
  if (user.token) return { token: user.token };
  if (user.exec) return runPlugin(user.exec, access, signal);
  if (user.authProvider?.name !== "oidc") return {};
  const { OpenIDConnectAuth } = await import("@kubernetes/client-node/dist/oidc_auth.js");
  const headers: Record<string, string> = {};
  await new OpenIDConnectAuth().applyAuthentication(user, { headers });
  return { token: headers.Authorization?.replace("Bearer ", "") };
}

async function runPlugin(
  plugin: ExecPlugin,
  { cluster, env, dir }: ClusterAccess,
  signal: AbortSignal,
): Promise<Issued> {
  const { execa } = await import("execa");
  const about = { server: cluster.server, "certificate-authority-data": cluster.caData };
  const info = {
    apiVersion: plugin.apiVersion,
    kind: "ExecCredential",
    spec: { interactive: false, ...(plugin.provideClusterInfo && { cluster: about }) },
  };
  const result = await execa(plugin.command, plugin.args ?? [], {
    cwd: dir,
    env: { ...env, ...variablesOf(plugin), KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    extendEnv: false,
    stdin: "ignore",
    timeout: EXEC_DEADLINE,
    cancelSignal: signal,
    reject: false,
  });
  // Neither its arguments nor its output are quoted: both may hold secrets.
  const who = `the credential plugin ${basename(plugin.command)}`;
  if (result.timedOut) throw new Error(`${who} gave no answer in ${EXEC_DEADLINE / 1000} s`);
  if (result.code === "ENOENT") throw new Error(`${who} is not installed`);
  if (result.failed) throw new Error(`${who} failed: ${result.stderr.trim().split("\n").at(-1) || "it said nothing"}`);
  try {
    const { status } = JSON.parse(result.stdout) as { status: Issued };
    if (status.token || status.clientKeyData) return status;
  } catch {
    // Told below.
  }
  throw new Error(`${who} printed no ExecCredential`);
}

export const variablesOf = (plugin: ExecPlugin): Record<string, string> =>
  Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value]));
