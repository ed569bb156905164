import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LabError } from "../errors.js";
import { prepareFolder } from "../folder.js";
import { installToolchain } from "../install/toolchain.js";
import { logTail } from "../log.js";
import { askStatus, type LabStatus } from "./status.js";

const START_MINUTES = 5;
const STOP_SECONDS = 60;

/**
 * Installs what is missing, starts the lab in `dir` unless it runs, and waits until all its servers answer.
 * A lab started as `attached` stops when this process ends, however it ends.
 */
export async function up(dir: string, { attached = false } = {}): Promise<LabStatus> {
  await prepareFolder(dir, await installToolchain());
  const running = await askStatus(dir);
  if (running?.ready) return running;

  const log = join(dir, "lab.log");
  const supervisor = running ? undefined : startSupervisor(dir, log, attached);
  console.error(`lab: starting in ${dir}`);
  for (const deadline = Date.now() + START_MINUTES * 60_000; Date.now() < deadline; await sleep(200)) {
    const status = await askStatus(dir);
    if (status?.ready) return status;
    if (!status && !supervisor?.isAlive()) throw new LabError(`The lab could not start:\n${await logTail(log)}`);
  }
  throw new LabError(`The lab did not start within ${START_MINUTES} minutes:\n${await logTail(log)}`);
}

/** Stops the lab in `dir`, keeping its data. Resolves to whether it was running. */
export async function down(dir: string): Promise<boolean> {
  const status = await askStatus(dir);
  if (!status) return false;
  process.kill(status.pid, "SIGTERM");
  for (const deadline = Date.now() + STOP_SECONDS * 1000; await askStatus(dir); await sleep(100)) {
    if (Date.now() > deadline) process.kill(status.pid, "SIGKILL"); // Its servers follow it.
  }
  return true;
}

function startSupervisor(dir: string, log: string, attached: boolean): { isAlive(): boolean } {
  const output = openSync(log, "w");
  const args = [
    "--no-warnings",
    "--import",
    import.meta.resolve("tsx"),
    join(import.meta.dirname, "supervisor.ts"),
    dir,
  ];
  const child = spawn(process.execPath, args, {
    detached: true,
    stdio: ["ignore", output, output, attached ? "ipc" : "ignore"],
  });
  closeSync(output);
  child.unref();
  child.channel?.unref();
  return { isAlive: () => child.exitCode === null && child.signalCode === null };
}
