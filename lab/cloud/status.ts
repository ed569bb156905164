import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { connect, createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { json } from "node:stream/consumers";

export interface LabStatus {
  readonly pid: number;
  /** Whether everything that should run answers. */
  readonly ready: boolean;
  readonly aws: string;
  readonly cluster?: {
    readonly name: string;
    readonly server: string;
    /** The pods that run for real. */
    readonly pods: string[];
    readonly loadBalancers: { service: string; address: string }[];
  };
}

/** An abstract socket: only one process can hold it, and it goes with that process, so it is never stale. */
function socketOf(dir: string): string {
  const path = join(realpathSync(dirname(dir)), basename(dir));
  return `\0pulumi-unwind-lab-${createHash("sha256").update(path).digest("hex").slice(0, 32)}`;
}

/** Answers `askStatus` for as long as this process lives. Resolves to false if another process does so already. */
export function serveStatus(dir: string, status: () => LabStatus): Promise<boolean> {
  const server = createServer((socket) => socket.on("error", () => {}).end(JSON.stringify(status())));
  return once(server.listen(socketOf(dir)), "listening").then(
    () => true,
    () => false,
  );
}

/** The status of the lab in `dir`, or undefined if it isn't running. */
export async function askStatus(dir: string): Promise<LabStatus | undefined> {
  return (await json(connect(socketOf(dir))).catch(() => undefined)) as LabStatus | undefined;
}
