// The servers of one test file. They end with its process.
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../../../lab/checkout.js";
import { toolEnvironment } from "../../../lab/environment.js";
import { installToolchain } from "../../../lab/install/toolchain.js";
import { ISOLATED } from "../../../lab/operators/isolation.js";
import { awsAccess, startAws } from "../../../lab/servers/aws.js";
import { freePort } from "../../../lab/servers/network.js";
import { shareServers, startCluster, testServers } from "../../support/servers.js";

/**
 * Starts an API server with its controllers, and whatever else is asked for. Call it once, before anything that uses
 * `testServers`, which then resolves to this set.
 */
export async function startServers({ aws = false, keycloak = false } = {}) {
  if (!process.env[ISOLATED]) throw new Error("Run this file with `npm run test:operators`.");
  await (keycloak ? shareServers() : shareWithoutKeycloak(aws));
  return testServers();
}

async function shareWithoutKeycloak(withAws) {
  const toolchain = await installToolchain();
  const port = await freePort();
  const [kube] = await Promise.all([
    startCluster({ controllers: true }),
    withAws && startAws(toolchain, { dir: join(tmpdir(), "aws"), port, persistent: false }),
  ]);
  const aws = awsAccess(port);
  const home = join(tmpdir(), "home");
  const env = {
    ...(await toolEnvironment(toolchain, home, aws)),
    PULUMI_CONFIG_PASSPHRASE: "pulumi-test-passphrase",
    HOME: home,
    TMPDIR: tmpdir(),
    LAB_OFFLINE: "1",
  };
  await writeFile(join(ROOT, ".lab/test-servers.json"), JSON.stringify({ env, kube, aws }));
}
