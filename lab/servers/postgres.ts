import { chown, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { Services } from "../install/services.js";
import { LOOPBACK } from "./network.js";
import { launch, type Server } from "./process.js";

const NOBODY = 65534;
/** PostgreSQL doesn't run as root. As `nobody`, it needs one capability to reach its files in root's own folders. */
const AS_NOBODY = [
  "setpriv",
  `--reuid=${NOBODY}`,
  `--regid=${NOBODY}`,
  "--clear-groups",
  "--securebits=+no_setuid_fixup",
  "--inh-caps=+dac_override",
  "--ambient-caps=+dac_override",
];

/** Starts a new PostgreSQL in `dir`, whose superuser is `postgres`. */
export async function startPostgres(
  { bin }: Services,
  { dir, port, password }: { dir: string; port: number; password: string },
): Promise<Server> {
  const isRoot = process.getuid?.() === 0;
  const commandOf = (name: string): string[] => [...(isRoot ? AS_NOBODY : []), join(bin, name)];
  const data = join(dir, "data");
  await mkdir(data, { recursive: true });
  if (isRoot) await chown(data, NOBODY, NOBODY);
  await writeFile(join(dir, "password"), password);
  const [initdb = "", ...args] = commandOf("initdb");
  const login = ["--username=postgres", "--auth=scram-sha-256", "--pwfile=password"];
  await execa(initdb, [...args, ...login, "--no-sync", "--no-locale", data], { cwd: dir });

  const server = launch({
    name: "PostgreSQL",
    command: [...commandOf("postgres"), "-D", data, "-h", LOOPBACK, "-p", String(port), "-k", "", "-F"],
    log: join(dir, "postgres.log"),
    // On SIGTERM it would wait for its clients.
    stopSignal: "SIGINT",
  });
  await server.until(() => execa(join(bin, "pg_isready"), ["-h", LOOPBACK, "-p", String(port)]).then(() => true));
  return server;
}
