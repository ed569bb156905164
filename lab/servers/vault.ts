import { join } from "node:path";
import type { Services } from "../install/services.js";
import { answers, LOOPBACK } from "./network.js";
import { launch, type Server } from "./process.js";

/** Starts an unsealed Vault that keeps its data in memory. `token` is its root token. */
export async function startVault(
  { bin }: Services,
  { dir, port, token }: { dir: string; port: number; token: string },
): Promise<Server> {
  const server = launch({
    name: "Vault",
    command: [join(bin, "vault"), "server", "-dev", "-dev-no-store-token", `-dev-listen-address=${LOOPBACK}:${port}`],
    env: { HOME: dir, VAULT_DEV_ROOT_TOKEN_ID: token },
    log: join(dir, "vault.log"),
    stopSignal: "SIGKILL",
  });
  await server.until(() => answers(`http://${LOOPBACK}:${port}/v1/sys/mounts/secret`, { token }));
  return server;
}
