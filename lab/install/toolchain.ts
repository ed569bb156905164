import { join } from "node:path";
import { LabError } from "../errors.js";
import { cacheFolder, ensure, isInstalled, type Part } from "./cache.js";
import { progressOn, type InstallProgress } from "./progress.js";
import { pulumiRelease } from "./pulumi-release.js";
import { pulumiFromSource } from "./pulumi-source.js";
import { GITHUB, isOffline } from "./releases.js";
import { javaHome, keycloak, moto, programs } from "./servers.js";

/** Where the lab's programs are. */
export interface Toolchain {
  /** The folder of etcd, the Kubernetes servers, kubectl, helm and openssl. */
  readonly bin: string;
  /** The folder of Pulumi and its plugins. */
  readonly pulumiBin: string;
  readonly javaHome: string;
  readonly keycloakHome: string;
  /** A Python that has moto. */
  readonly python: string;
}

/** Installs whatever the per-user cache lacks, with progress on stderr. */
export async function installToolchain(): Promise<Toolchain> {
  if (process.platform !== "linux") {
    throw new LabError(
      "The lab needs Linux, since Kubernetes' servers run nowhere else. Use WSL, a container or a virtual machine; " +
        "`unwind` itself, on your own stacks, runs anywhere.",
    );
  }
  const cache = cacheFolder();
  const progress = progressOn(process.stderr);
  const [programsDir, keycloakHome, motoDir, pulumiDir] = await Promise.all([
    ensure(programs, cache, progress),
    ensure(keycloak, cache, progress),
    ensure(moto, cache, progress),
    firstInstallable(isOffline() ? undefined : pulumiRelease(GITHUB), pulumiFromSource, cache, progress),
  ]);
  return {
    bin: join(programsDir, "bin"),
    pulumiBin: join(pulumiDir, "bin"),
    javaHome: javaHome(programsDir),
    keycloakHome,
    python: join(motoDir, "bin/python"),
  };
}

/** Installs the preferred part, or the fallback if that fails. An installed fallback is used without a new attempt. */
export async function firstInstallable(
  preferred: Part | undefined,
  fallback: Part,
  cache: string,
  progress: InstallProgress,
): Promise<string> {
  if (preferred && (isInstalled(preferred, cache) || !isInstalled(fallback, cache))) {
    try {
      return await ensure(preferred, cache, progress);
    } catch (error) {
      progress.note(`${(error as Error).message.split("\n")[0]}; taking ${fallback.title} instead`);
    }
  }
  return ensure(fallback, cache, progress);
}
