// Usage: supervisor.ts DIR. The lab's one long-lived process: it owns every server, and ends on SIGTERM.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "../errors.js";
import { readSettings, settingsFile } from "../folder.js";
import { installToolchain } from "../install/toolchain.js";
import { awsAccess, startAws } from "../servers/aws.js";
import { EksStandIn } from "./eks.js";
import { serveStatus } from "./status.js";

async function supervise(dir: string): Promise<void> {
  const toolchain = await installToolchain();
  const { awsPort, cluster } = await readSettings(dir);
  const aws = awsAccess(awsPort);
  const eks = new EksStandIn(toolchain, join(dir, "clusters"), cluster, aws);
  let ready = false;
  let stopping = false;
  process.on("SIGTERM", () => (stopping = true));
  if (!(await serveStatus(dir, () => ({ pid: process.pid, ready, aws: aws.endpoint, cluster: eks.status() })))) return;

  const moto = await startAws(toolchain, { dir: join(dir, "aws"), port: awsPort, persistent: true, eks: cluster });
  try {
    // The lab also stops when the process that it is attached to ends, or its folder is removed.
    while (!stopping && process.connected !== false && existsSync(settingsFile(dir))) {
      if (moto.ended) throw new LabError(`moto has ended; see ${join(dir, "aws/moto.log")}`);
      ready = await eks.reconcile().catch(logTransientError);
      await sleep(500);
    }
  } finally {
    ready = false;
    await Promise.all([eks.stop(), moto.stop()]);
  }
}

/** A conflict or a lost connection is retried in the next round. A server that can't start is fatal. */
function logTransientError(error: unknown): false {
  if (error instanceof LabError) throw error;
  console.error(new Date().toISOString(), String(error));
  return false;
}

try {
  await supervise(process.argv[2]!);
  process.exit(0);
} catch (error) {
  console.error(error instanceof LabError ? error.message : error);
  process.exit(1);
}
