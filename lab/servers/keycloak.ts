import { cp, mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import type { Toolchain } from "../install/toolchain.js";
import { answers, LOOPBACK } from "./network.js";
import { launch, type Server } from "./process.js";

export interface KeycloakOptions {
  /** A scratch folder, for this server's home and log. */
  readonly dir: string;
  /** The folder of its database. */
  readonly data: string;
  readonly port: number;
  /** Keycloak's own variables, such as KC_BOOTSTRAP_ADMIN_USERNAME. */
  readonly env: Record<string, string>;
}

/** Starts Keycloak without waiting for it; see `keycloakIsReady`. */
export async function launchKeycloak(toolchain: Toolchain, { dir, data, port, env }: KeycloakOptions): Promise<Server> {
  // Keycloak writes beside its start script, so each server gets a home of its own around the shared libraries.
  const home = join(dir, "home");
  await rm(home, { recursive: true, force: true });
  await mkdir(data, { recursive: true });
  for (const name of ["bin/kc.sh", "conf"]) {
    await cp(join(toolchain.keycloakHome, name), join(home, name), { recursive: true });
  }
  for (const name of ["lib", "providers", "themes"])
    await symlink(join(toolchain.keycloakHome, name), join(home, name));
  await symlink(data, join(home, "data"));

  return launch({
    name: "Keycloak",
    command: [
      join(home, "bin/kc.sh"),
      "start",
      "--optimized",
      "--cache=local",
      "--hostname-strict=false",
      "--http-enabled=true",
      `--http-host=${LOOPBACK}`,
      `--http-port=${port}`,
    ],
    env: {
      ...env,
      JAVA_HOME: toolchain.javaHome,
      // A quick start matters more here than peak speed.
      JAVA_OPTS: "-Xms256m -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1",
    },
    log: join(dir, "keycloak.log"),
    stopSignal: "SIGTERM",
  });
}

export function keycloakIsReady(port: number): Promise<boolean> {
  return answers(`http://${LOOPBACK}:${port}/realms/master`);
}
