import { randomBytes } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import type { Toolchain } from "../install/toolchain.js";
import { answers, freePort, LOOPBACK } from "./network.js";
import { launch, type Server } from "./process.js";

/** All that a client knows of an API server. It is made before the server runs, and outlasts restarts. */
export interface ApiServerIdentity {
  readonly server: string;
  /** The token of an administrator. */
  readonly token: string;
  /** The server's self-signed certificate, as PEM. */
  readonly ca: string;
  readonly key: string;
}

export interface ControlPlane {
  readonly kubeconfig: string;
  readonly kubeconfigPath: string;
  /** Whether any of its processes has ended. */
  readonly ended: boolean;
  stop(): Promise<void>;
}

export async function newClusterIdentity(toolchain: Toolchain, dir: string): Promise<ApiServerIdentity> {
  const [certificate, key] = [join(dir, "apiserver.crt"), join(dir, "apiserver.key")];
  await mkdir(dir, { recursive: true });
  await execa(join(toolchain.bin, "openssl"), [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-noenc",
    "-days",
    "3650",
    "-subj",
    `/CN=lab-${randomBytes(4).toString("hex")}`,
    "-addext",
    `subjectAltName=IP:${LOOPBACK},DNS:localhost`,
    "-out",
    certificate,
    "-keyout",
    key,
  ]);
  return {
    server: `https://${LOOPBACK}:${await freePort()}`,
    token: randomBytes(16).toString("hex"),
    ca: await readFile(certificate, "utf8"),
    key: await readFile(key, "utf8"),
  };
}

export function kubeconfigOf({ server, ca, token }: ApiServerIdentity): string {
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "lab", cluster: { server, "certificate-authority-data": btoa(ca) } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "admin" } }],
    "current-context": "lab",
  });
}

/** Starts etcd, the API server and, if asked, the controller manager, with their data and logs in `dir`. */
export async function startKubernetes(
  toolchain: Toolchain,
  dir: string,
  identity: ApiServerIdentity,
  { controllers }: { controllers: boolean },
): Promise<ControlPlane> {
  const kubeconfig = kubeconfigOf(identity);
  await mkdir(dir, { recursive: true });
  const files = {
    "apiserver.crt": identity.ca,
    "apiserver.key": identity.key,
    "tokens.csv": `${identity.token},admin,admin,system:masters\n`,
    kubeconfig,
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(dir, name), text, { mode: 0o600 });

  const servers: Server[] = [];
  const stop = async (): Promise<void> => void (await Promise.all(servers.map((server) => server.stop())));
  // etcd syncs each write, and the other two keep nothing, so all three can be killed.
  function run(name: string, flags: Record<string, string | number>): Server {
    const command = [join(toolchain.bin, name), ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)];
    const server = launch({
      name,
      command,
      log: join(dir, `${name}.log`),
      env: { GOGC: "300" },
      stopSignal: "SIGKILL",
    });
    servers.push(server);
    return server;
  }

  try {
    const etcd = `http://${LOOPBACK}:${await freePort()}`;
    await run("etcd", {
      "data-dir": "etcd",
      "listen-client-urls": etcd,
      "advertise-client-urls": etcd,
      "listen-peer-urls": `http://${LOOPBACK}:${await freePort()}`,
    }).until(() => answers(`${etcd}/health`));

    await run("kube-apiserver", {
      "etcd-servers": etcd,
      "bind-address": LOOPBACK,
      "advertise-address": LOOPBACK,
      "secure-port": new URL(identity.server).port,
      "endpoint-reconciler-type": "none",
      "tls-cert-file": "apiserver.crt",
      "tls-private-key-file": "apiserver.key",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "service-cluster-ip-range": "10.96.0.0/16",
      "service-account-key-file": "apiserver.key",
      "service-account-signing-key-file": "apiserver.key",
      "service-account-issuer": identity.server,
    }).until(() => answers(`${identity.server}/readyz`, identity));

    if (controllers) {
      await run("kube-controller-manager", {
        kubeconfig: "kubeconfig",
        "leader-elect": "false",
        "secure-port": 0,
        "service-account-private-key-file": "apiserver.key",
        "root-ca-file": "apiserver.crt",
        "kube-api-qps": 200,
        "kube-api-burst": 400,
        // No kubelet sends heartbeats, so this one would evict every pod.
        controllers: "*,-node-lifecycle-controller",
      }).until(() => answers(`${identity.server}/api/v1/namespaces/default/serviceaccounts/default`, identity));
    }
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    kubeconfig,
    kubeconfigPath: join(dir, "kubeconfig"),
    get ended() {
      return servers.some((server) => server.ended);
    },
    stop,
  };
}
