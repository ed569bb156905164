import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { V1Container } from "@kubernetes/client-node";
import { CLI } from "../checkout.js";
import { pulumiEnvironment } from "../environment.js";
import type { Toolchain } from "../install/toolchain.js";
import { keycloakIsReady, launchKeycloak } from "../servers/keycloak.js";
import { answers } from "../servers/network.js";
import { launch, type Server } from "../servers/process.js";

/** What a container would be given. */
export interface ContainerContext {
  readonly toolchain: Toolchain;
  /** Its command and arguments are expanded, and name local folders in place of mount paths. */
  readonly container: V1Container;
  /** A scratch folder that goes with the pod. */
  readonly dir: string;
  /** A loopback address of the pod's own, which it is told is its `status.podIP`. */
  readonly address: string;
  /** A free loopback port, for a program that must be told where to listen. */
  readonly port: number;
  readonly env: Record<string, string>;
  /** The folders of its volumes, by mount path. */
  readonly mounts: Record<string, string>;
  /** A kubeconfig for its ServiceAccount, in place of the files that a kubelet would mount. */
  readonly kubeconfig: () => Promise<string>;
}

/** A local program that runs in place of an image. */
export interface LocalImage {
  readonly matches: RegExp;
  launch(context: ContainerContext): Promise<Server>;
  isReady(context: ContainerContext): Promise<boolean>;
}

const keycloak: LocalImage = {
  matches: /(^|\/)keycloak\/keycloak([:@]|$)/,
  launch: ({ toolchain, dir, port, env, mounts }) =>
    launchKeycloak(toolchain, {
      dir,
      port,
      data: mounts["/opt/keycloak/data"] ?? join(dir, "data"),
      // Its other variables could name ports, hosts or build options that the local server doesn't have.
      env: Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith("KC_BOOTSTRAP_ADMIN_"))),
    }),
  isReady: ({ port }) => keycloakIsReady(port),
};

/** Tekton wraps a step's command in its own program, which waits for the step before. The lab runs one step, directly. */
function commandOf({ command = ["unwind"], args = [] }: V1Container): string[] {
  const isTektonStep = command[0]?.endsWith("/entrypoint") && args.includes("-entrypoint");
  if (!isTektonStep) return [...command, ...args];
  return [args[args.indexOf("-entrypoint") + 1] ?? "", ...args.slice(args.indexOf("--") + 1)];
}

const inFolder = (folder: string, command: string[]): string[] => [
  "sh",
  "-c",
  'cd "$0" && exec "$@"',
  folder,
  ...command,
];

/** The image of deploy/Dockerfile: this checkout's `unwind` as the entry point, beside Node.js and Pulumi. */
const unwind: LocalImage = {
  matches: /(^|\/)pulumi-unwind([:@]|$)/,
  async launch({ toolchain, container, dir, env, kubeconfig }) {
    const bin = join(dir, "bin");
    await rm(bin, { recursive: true, force: true });
    await mkdir(bin);
    await symlink(process.execPath, join(bin, "node"));
    await symlink(CLI, join(bin, "unwind.js"));
    await writeFile(join(bin, "unwind"), '#!/bin/sh\nexec node "$0.js" "$@"\n', { mode: 0o755 });
    await writeFile(join(dir, "kubeconfig"), await kubeconfig(), { mode: 0o600 });
    return launch({
      name: container.name,
      command: inFolder(container.workingDir ?? dir, commandOf(container)),
      log: join(dir, "container.log"),
      env: { ...pulumiEnvironment(toolchain, dir, bin), HOME: dir, KUBECONFIG: join(dir, "kubeconfig"), ...env },
      stopSignal: "SIGTERM",
    });
  },
  async isReady({ container: { readinessProbe, ports = [] }, address }) {
    const probe = readinessProbe?.httpGet;
    if (!probe) return true;
    const port = ports.find(({ name }) => name === probe.port)?.containerPort ?? probe.port;
    return answers(`http://${address}:${port}${probe.path}`).catch(() => false);
  },
};

/** The pods that run for real. All others are only reported ready. */
export const localImages = [keycloak, unwind];
