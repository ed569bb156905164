import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import type { Part } from "./cache.js";
import { downloadRelease } from "./releases.js";

// The versions of the SDKs in package-lock.json; a unit test holds them together.
export const PULUMI_VERSION = "3.248.0";
export const PROVIDER_VERSIONS = { aws: "7.48.0", keycloak: "6.13.0", kubernetes: "4.34.2", random: "4.21.6" };

/** Pulumi and its providers in `bin`, from their official releases on `site`. */
export function pulumiRelease(site: string): Part {
  return {
    name: "pulumi-release",
    title: `Pulumi ${PULUMI_VERSION} and its providers`,
    pins: [PULUMI_VERSION, PROVIDER_VERSIONS],
    async install(context) {
      const release = `${site}/pulumi/pulumi/releases/download/v${PULUMI_VERSION}`;
      const archive = join(context.dir, "pulumi.tar.gz");
      const bin = join(context.dir, "bin");
      await downloadRelease(
        `${release}/pulumi-v${PULUMI_VERSION}-linux-${process.arch}.tar.gz`,
        `${release}/pulumi-${PULUMI_VERSION}-checksums.txt`,
        archive,
      );
      await mkdir(bin);
      await context.run("tar", ["-xzf", archive, "--strip-components=1", "-C", bin]);
      await rm(archive);

      // Every lab has a PULUMI_HOME of its own, so the shared providers are found on PATH.
      const env = { PULUMI_HOME: context.dir, PULUMI_SKIP_UPDATE_CHECK: "true" };
      for (const [name, version] of Object.entries(PROVIDER_VERSIONS)) {
        const plugin = `pulumi-resource-${name}`;
        await context.run(join(bin, "pulumi"), ["plugin", "install", "resource", name, version], { env });
        await symlink(join(context.dir, "plugins", `resource-${name}-v${version}`, plugin), join(bin, plugin));
      }
    },
  };
}
