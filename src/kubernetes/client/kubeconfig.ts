/**
 * Finds a kubeconfig by client-go's rules, in an environment that is passed in. Of @kubernetes/client-node it takes
 * the parsers alone: its `KubeConfig` reads `process.env`, merges files in another order and takes a second to load.
 */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve, sep } from "node:path";
import * as entries from "@kubernetes/client-node/dist/config_types.js";
import { parse } from "yaml";
import { UnwindError } from "../../core/errors.js";

export interface ProcessContext {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly dir: string;
}

export interface KubeconfigSelection {
  /** A path or the contents. By default `KUBECONFIG`, then `~/.kube/config`, then the pod's service account. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
}

export interface ExecPlugin {
  readonly apiVersion?: string;
  readonly command: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly provideClusterInfo?: boolean;
}

export interface User extends entries.User {
  readonly exec?: ExecPlugin | null;
  readonly authProvider?: { readonly name?: string } | null;
  readonly tokenFile?: string;
  readonly impersonateGroups?: readonly string[];
}

/** One way into one cluster. Its paths are absolute. */
export interface ClusterAccess extends ProcessContext {
  readonly context: string;
  readonly cluster: entries.Cluster;
  readonly user: User;
  /** The selection held the kubeconfig itself, so nothing on this machine can point it at another server. */
  readonly inline: boolean;
}

interface Kubeconfig {
  readonly current?: string;
  readonly clusters: readonly entries.Cluster[];
  readonly contexts: readonly entries.Context[];
  readonly users: readonly User[];
}

interface Document {
  readonly "current-context"?: string;
  readonly clusters?: unknown;
  readonly contexts?: unknown;
  readonly users?: readonly { name?: string; user?: { tokenFile?: string; "as-groups"?: string[] } }[];
}

const LONGEST_PATH = 255;
const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

const unusable = (object: string, cause: string): UnwindError =>
  new UnwindError({ code: "kubeconfig-unusable", object, cause, next: "Mend the kubeconfig, or name another." });

export async function loadAccess(selection: KubeconfigSelection, { env, dir }: ProcessContext): Promise<ClusterAccess> {
  const home = env.HOME ?? env.USERPROFILE ?? homedir();
  const given = selection.kubeconfig;
  const inline = given !== undefined && /[\n{]/.test(given);
  const named = given || env.KUBECONFIG || join(home, ".kube", "config");
  const source = inline ? "the kubeconfig" : `kubeconfig ${named}`;
  const files = (inline ? [] : named.split(delimiter))
    .filter(Boolean)
    .map((path) => resolve(dir, path.startsWith("~/") ? join(home, path.slice(2)) : path))
    .filter((path) => existsSync(path));

  const configs = inline ? [parseKubeconfig(given, source, dir)] : await Promise.all(files.map(readKubeconfig));
  if (configs.length === 0) {
    const pod = given ? undefined : serviceAccountOf(env);
    if (pod) return { ...pod, env, dir, inline };
    // What is too long for a path may be a kubeconfig in base64, and so a secret.
    throw unusable(named.length > LONGEST_PATH ? "the kubeconfig" : source, "there is no such file");
  }
  return { ...select(configs, selection, source), env, dir, inline };
}

/** Among several files, the first to define a name wins. */
function select(
  configs: readonly Kubeconfig[],
  selection: KubeconfigSelection,
  source: string,
): Pick<ClusterAccess, "context" | "cluster" | "user"> {
  const name = selection.context || configs.find(({ current }) => current)?.current;
  const context = configs.flatMap(({ contexts }) => contexts).find((it) => it.name === name);
  if (name && !context) throw unusable(source, `it has no context "${name}"`);
  const clusterName = selection.cluster || context?.cluster;
  if (!clusterName) throw unusable(source, "it has no current context");
  const cluster = configs.flatMap(({ clusters }) => clusters).find((it) => it.name === clusterName);
  if (!cluster) throw unusable(source, `it has no cluster "${clusterName}" with a server`);
  const server = URL.parse(cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`);
  if (!server) throw unusable(source, `the server of cluster "${clusterName}" is not a URL`);
  const user = configs.flatMap(({ users }) => users).find((it) => it.name === context?.user) ?? { name: "anonymous" };
  return {
    context: name ?? clusterName,
    cluster: { ...cluster, server: server.origin + server.pathname.replace(/\/+$/, "") },
    user,
  };
}

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
    throw unusable(`kubeconfig ${path}`, `it can't be read (${error.code})`);
  });
  return parseKubeconfig(text, `kubeconfig ${path}`, dirname(path));
}

function parseKubeconfig(text: string, source: string, base: string): Kubeconfig {
  const absolute = (path: string | undefined): string | undefined => (path ? resolve(base, path) : undefined);
  const lenient = { onInvalidEntry: entries.ActionOnInvalid.FILTER };
  try {
    const document = (parse(text, { uniqueKeys: false, merge: true, logLevel: "error" }) ?? {}) as Document;
    return {
      current: document["current-context"],
      contexts: entries.newContexts(document.contexts, lenient),
      clusters: entries.newClusters(document.clusters, lenient).map((it) => ({ ...it, caFile: absolute(it.caFile) })),
      users: entries.newUsers(document.users, lenient).map((user: User) => {
        const raw = document.users?.find(({ name }) => name === user.name)?.user;
        const { exec } = user;
        return {
          ...user,
          certFile: absolute(user.certFile),
          keyFile: absolute(user.keyFile),
          tokenFile: absolute(raw?.tokenFile),
          impersonateGroups: raw?.["as-groups"],
          exec: exec?.command.includes(sep) ? { ...exec, command: resolve(base, exec.command) } : exec,
        };
      }),
    };
  } catch (error) {
    // The parser's own message quotes the line, which may hold a token.
    const line = (error as { linePos?: readonly { line: number }[] }).linePos?.[0]?.line;
    throw unusable(source, line ? `it is not valid YAML at line ${line}` : "it is not shaped like a kubeconfig");
  }
}

function serviceAccountOf(env: ProcessContext["env"]): Pick<ClusterAccess, "context" | "cluster" | "user"> | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(SERVICE_ACCOUNT, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const name = "in-cluster";
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const caFile = join(SERVICE_ACCOUNT, "ca.crt");
  return { context: name, cluster: { name, server, caFile, skipTLSVerify: false }, user: { name, tokenFile } };
}

/** A kubeconfig with this one context, and none of the others that its file held. */
export function kubeconfigOf({ context, cluster, user }: ClusterAccess): string {
  const exported = entries.exportUser(user) as { user: object };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": context,
    contexts: [{ name: context, context: { cluster: cluster.name, user: user.name } }],
    clusters: [entries.exportCluster(cluster)],
    users: [
      { name: user.name, user: { ...exported.user, tokenFile: user.tokenFile, "as-groups": user.impersonateGroups } },
    ],
  });
}
