/** Finds a kubeconfig and selects its context by client-go's rules, in an environment that is passed in. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { messageOf, UnwindError } from "../../core/errors.js";
import { isInline } from "./inline.js";
import {
  formatKubeconfig,
  parseKubeconfig,
  type ClusterEntry,
  type Kubeconfig,
  type UserEntry,
} from "./kubeconfig-file.js";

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

/** All that is needed to reach one cluster as one user. Its paths are absolute. */
export interface ClusterAccess extends ProcessContext {
  readonly context: string;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** The file that defines the user, which takes refreshed OIDC tokens. */
  readonly userFile?: string;
  /** The selection held the kubeconfig itself, so nothing on this machine can point it at another server. */
  readonly inline: boolean;
}

type SelectedContext = Pick<ClusterAccess, "context" | "cluster" | "user">;

const LONGEST_PATH = 255;
const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

const unusable = (object: string, cause: string): UnwindError =>
  new UnwindError({ code: "kubeconfig-unusable", object, cause, next: "Fix the kubeconfig, or name another." });

export async function loadAccess(selection: KubeconfigSelection, { env, dir }: ProcessContext): Promise<ClusterAccess> {
  const home = env.HOME ?? env.USERPROFILE ?? homedir();
  const given = selection.kubeconfig;
  const inline = isInline(given);
  const named = given || env.KUBECONFIG || join(home, ".kube", "config");
  const source = inline ? "the kubeconfig" : `kubeconfig ${named}`;
  const files = (inline ? [] : named.split(delimiter))
    .filter(Boolean)
    .map((path) => resolve(dir, path.startsWith("~/") ? join(home, path.slice(2)) : path))
    .filter((path) => existsSync(path));

  const configs = inline ? [parseOrRefuse(named, source, dir)] : await Promise.all(files.map(readKubeconfig));
  if (configs.length === 0) {
    const pod = given ? undefined : serviceAccountOf(env);
    if (pod) return { ...pod, env, dir, inline };
    // What is too long for a path may be a kubeconfig in base64, and so a secret.
    throw unusable(named.length > LONGEST_PATH ? "the kubeconfig" : source, "there is no such file");
  }
  const selected = select(configs, selection, source);
  const userFile = files[configs.findIndex(({ users }) => users.includes(selected.user))];
  return { ...selected, userFile, env, dir, inline };
}

/** Among several files, the first to define a name wins. */
function select(configs: readonly Kubeconfig[], selection: KubeconfigSelection, source: string): SelectedContext {
  const name = selection.context || configs.find(({ currentContext }) => currentContext)?.currentContext;
  const context = configs.flatMap(({ contexts }) => contexts).find((it) => it.name === name);
  if (name && !context) throw unusable(source, `it has no context "${name}"`);
  const clusterName = selection.cluster || context?.cluster;
  if (!clusterName) throw unusable(source, "it has no current context");
  const cluster = configs.flatMap(({ clusters }) => clusters).find((it) => it.name === clusterName);
  if (!cluster?.server) throw unusable(source, `it has no cluster "${clusterName}" with a server`);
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
  return parseOrRefuse(text, `kubeconfig ${path}`, dirname(path));
}

function parseOrRefuse(text: string, source: string, base: string): Kubeconfig {
  try {
    return parseKubeconfig(text, base);
  } catch (error) {
    throw unusable(source, messageOf(error));
  }
}

function serviceAccountOf(env: ProcessContext["env"]): SelectedContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(SERVICE_ACCOUNT, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const name = "in-cluster";
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const caFile = join(SERVICE_ACCOUNT, "ca.crt");
  return { context: name, cluster: { name, server, caFile, skipTLSVerify: false }, user: { name, tokenFile } };
}

/** A kubeconfig with this one context, and none of the others that its file held. */
export const kubeconfigOf = ({ context, cluster, user }: ClusterAccess): string =>
  formatKubeconfig(context, cluster, user);
