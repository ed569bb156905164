// A real PostgreSQL and a real Vault on loopback, their real providers, and a relay that ends with its workload.
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import * as pulumi from "@pulumi/pulumi";
import { execa } from "execa";
import { installServices } from "../../lab/install/services.js";
import { freePort, LOOPBACK } from "../../lab/servers/network.js";
import { startPostgres } from "../../lab/servers/postgres.js";
import { startVault } from "../../lab/servers/vault.js";
import { testServers } from "./servers.js";

/** For `createWorld({ env })`: puts the two providers on PATH. */
export async function serviceEnv() {
  const [{ pluginBin }, { env }] = await Promise.all([installServices(), testServers()]);
  return { PATH: `${env.PATH}:${pluginBin}` };
}

async function started(start, secret) {
  const [services, port] = [await installServices(), await freePort()];
  const dir = await mkdtemp(join(tmpdir(), "unwind-service-"));
  const server = await start(services, { dir, port, ...secret });
  const stop = () => server.stop().then(() => rm(dir, { recursive: true, force: true }));
  return { bin: services.bin, port, stop };
}

export async function testPostgres() {
  const password = "postgres-test-password";
  const { bin, port, stop } = await started(startPostgres, { password });
  /** The rows of a query, each as text. It rejects where the login does. */
  async function query(sql, login = { user: "postgres", password }) {
    const env = {
      PGHOST: LOOPBACK,
      PGPORT: String(login.port ?? port),
      PGUSER: login.user,
      PGPASSWORD: login.password,
    };
    return (await execa(join(bin, "psql"), ["-XAtc", sql, "postgres"], { env, extendEnv: false, lines: true })).stdout;
  }
  return {
    port,
    stop,
    query,
    hasRole: async (name) => (await query("select rolname from pg_roles")).includes(name),
    /** Call these inside a program. `settings.port` may be a relay's or a tunnel's. */
    provider: ({ name = "postgresql", port: through = port, ...settings } = {}, options) =>
      new pulumi.ProviderResource(
        "postgresql",
        name,
        {
          host: LOOPBACK,
          port: String(through),
          username: "postgres",
          password: pulumi.secret(password),
          sslmode: "disable",
          ...settings,
        },
        options,
      ),
    role: (name, options, inputs) =>
      new pulumi.CustomResource("postgresql:index/role:Role", name, { name, ...inputs }, options),
    database: (name, options) =>
      new pulumi.CustomResource("postgresql:index/database:Database", name, { name }, options),
  };
}

export async function testVault() {
  const token = "vault-test-token";
  const { port, stop } = await started(startVault, { token });
  const call = (path, init) =>
    fetch(`http://${LOOPBACK}:${port}/v1/${path}`, { headers: { "x-vault-token": token }, ...init });
  return {
    port,
    stop,
    call,
    hasPolicy: async (name) => (await call(`sys/policies/acl/${name}`)).ok,
    /** Call these inside a program. */
    provider: ({ name = "vault", port: through = port, ...settings } = {}, options) =>
      new pulumi.ProviderResource(
        "vault",
        name,
        { address: `http://${LOOPBACK}:${through}`, token: pulumi.secret(token), maxRetries: "0", ...settings },
        options,
      ),
    policy: (name, options) =>
      new pulumi.CustomResource(
        "vault:index/policy:Policy",
        name,
        { name, policy: 'path "secret/*" { capabilities = ["read"] }' },
        options,
      ),
  };
}

/**
 * A port of its own that leads to `target`. With `relay.runsWhile = async () => …`, each exchange first asks whether the
 * server's workload still exists, and the relay stops for good once it doesn't.
 */
export async function startRelay(target) {
  const open = new Set();
  const relay = { port: await freePort(), runsWhile: undefined };
  async function* whileRunning(chunks) {
    for await (const chunk of chunks) {
      if ((await relay.runsWhile?.()) === false) return relay.stop();
      yield chunk;
    }
  }
  const server = createServer((client) => {
    const backend = connect(target, LOOPBACK);
    open.add(client);
    pipeline(client, whileRunning, backend, () => {});
    pipeline(backend, client, () => open.delete(client));
  });
  relay.start = async () => void (server.listening || (await once(server.listen(relay.port, LOOPBACK), "listening")));
  relay.stop = () => {
    server.close();
    for (const client of open) client.destroy();
  };
  await relay.start();
  return relay;
}
