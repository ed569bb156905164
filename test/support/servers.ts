import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ROOT } from "../../lab/checkout.js";
import { toolEnvironment } from "../../lab/environment.js";
import { installServices } from "../../lab/install/services.js";
import { installToolchain } from "../../lab/install/toolchain.js";
import { awsAccess, startAws, type AwsAccess } from "../../lab/servers/aws.js";
import { keycloakIsReady, launchKeycloak } from "../../lab/servers/keycloak.js";
import { newClusterIdentity, startKubernetes } from "../../lab/servers/kubernetes.js";
import { answers, freePort, LOOPBACK } from "../../lab/servers/network.js";
import "./key-cache.cjs";

export interface TestCluster {
  server: string;
  /** An administrator's token. */
  token: string;
  /** The server's certificate, as PEM. */
  ca: string;
  /** An administrator's kubeconfig, as YAML. */
  kubeconfig: string;
  kubeconfigPath: string;
}

/** Always-on servers that all test files share. No stand-in runs: no pod starts, and no balancer gets an address. */
export interface TestServers {
  /** A whole environment for pulumi, kubectl and helm. It names no backend and no cluster. */
  env: Record<string, string>;
  kube: TestCluster;
  keycloak: { url: string; username: string; password: string };
  aws: AwsAccess;
}

const RECORD = join(ROOT, ".lab/test-servers.json");

let shared: Promise<TestServers> | undefined;

/** The set that mocha's global fixture or `npm run test:servers` keeps up; failing that, one that ends with us. */
export function testServers(): Promise<TestServers> {
  shared ??= runningServers().then(async (running) => {
    const servers = running ?? (await startServers()).servers;
    process.env.LAB_KEY_CACHE = servers.env.LAB_KEY_CACHE;
    return servers;
  });
  return shared;
}

/** A throw-away etcd and API server, with no controllers unless asked. */
export async function startCluster({ controllers = false } = {}): Promise<TestCluster & { stop(): Promise<void> }> {
  const toolchain = await installToolchain();
  const dir = await mkdtemp(join(tmpdir(), "unwind-cluster-"));
  const identity = await newClusterIdentity(toolchain, dir);
  const cluster = await startKubernetes(toolchain, dir, identity, { controllers });
  return {
    server: identity.server,
    token: identity.token,
    ca: identity.ca,
    kubeconfig: cluster.kubeconfig,
    kubeconfigPath: cluster.kubeconfigPath,
    async stop() {
      await cluster.stop();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

/** Makes sure that a set runs which other processes can attach to. Resolves to what stops it, if this call started it. */
export async function shareServers(): Promise<(() => Promise<void>) | undefined> {
  if (await runningServers()) return undefined;
  const { servers, stop } = await startServers();
  await cheapenLogins(servers.keycloak);
  await mkdir(dirname(RECORD), { recursive: true });
  await writeFile(`${RECORD}.new`, JSON.stringify(servers, null, 2));
  await rename(`${RECORD}.new`, RECORD);
  return async () => {
    await rm(RECORD, { force: true });
    await stop();
  };
}

/** The tests log in thousands of times, and Keycloak's own password hash costs a tenth of a second each time. */
async function cheapenLogins({ url, username, password }: TestServers["keycloak"]): Promise<void> {
  const form = new URLSearchParams({ grant_type: "password", client_id: "admin-cli", username, password });
  const login = await fetch(`${url}/realms/master/protocol/openid-connect/token`, { method: "POST", body: form });
  const { access_token: token } = (await login.json()) as { access_token: string };
  await fetch(`${url}/admin/realms/master`, {
    method: "PUT",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ passwordPolicy: "hashAlgorithm(pbkdf2-sha256) and hashIterations(1)" }),
  });
  // The next login stores the new hash. It is made here, as two at once would conflict.
  await fetch(`${url}/realms/master/protocol/openid-connect/token`, { method: "POST", body: form });
}

async function runningServers(): Promise<TestServers | undefined> {
  const text = await readFile(RECORD, "utf8").catch(() => undefined);
  if (text === undefined) return undefined;
  const servers: TestServers = JSON.parse(text);
  if (!(await answers(`${servers.kube.server}/livez/ping`, servers.kube))) return undefined;
  const PATH = [process.env.LAB_PULUMI_BIN, servers.env.PATH].filter(Boolean).join(":");
  return { ...servers, env: { ...servers.env, PATH } };
}

async function startServers() {
  const [toolchain] = await Promise.all([installToolchain(), installServices()]);
  const dir = await mkdtemp(join(tmpdir(), "unwind-servers-"));
  const [awsPort, keycloakPort] = [await freePort(), await freePort()];
  // Secrets that no output holds by chance, so that tests can look for them.
  const admin = { username: "admin", password: "keycloak-test-password" };
  const secret = { PULUMI_CONFIG_PASSPHRASE: "pulumi-test-passphrase" };
  const keycloak = await launchKeycloak(toolchain, {
    dir: join(dir, "keycloak"),
    data: join(dir, "keycloak/data"),
    port: keycloakPort,
    env: { KC_BOOTSTRAP_ADMIN_USERNAME: admin.username, KC_BOOTSTRAP_ADMIN_PASSWORD: admin.password },
  });
  const [{ stop: stopCluster, ...kube }, moto] = await Promise.all([
    startCluster({ controllers: true }),
    startAws(toolchain, { dir: join(dir, "aws"), port: awsPort, persistent: false }),
    keycloak.until(() => keycloakIsReady(keycloakPort)),
  ]);

  const aws = awsAccess(awsPort);
  const [home, keys] = [join(dir, "home"), join(dir, "keys")];
  await mkdir(keys);
  const env = {
    ...(await toolEnvironment(toolchain, home, aws)),
    ...secret,
    HOME: home,
    TMPDIR: tmpdir(),
    LAB_OFFLINE: "1",
    // Most of these Go programs live for less than a second, and collecting their garbage takes a fifth of that.
    GOGC: "400",
    LAB_KEY_CACHE: keys,
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "key-cache.cjs"))}`,
  };
  const servers: TestServers = { env, kube, keycloak: { url: `http://${LOOPBACK}:${keycloakPort}`, ...admin }, aws };
  async function stop() {
    await Promise.all([keycloak.stop(), moto.stop(), stopCluster()]);
    await rm(dir, { recursive: true, force: true });
  }
  return { servers, stop };
}
