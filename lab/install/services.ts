import { link, mkdir, readdir, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { cacheFolder, ensure, folderOf, type Part } from "./cache.js";
import { condaPart } from "./conda.js";
import { progressOn } from "./progress.js";
import { pulumiFromSource } from "./pulumi-source.js";
import { installToolchain } from "./toolchain.js";

/** Where PostgreSQL, Vault and their Pulumi providers are. Only tests use them, so the demo doesn't install them. */
export interface Services {
  /** The folder of postgres, initdb, psql and vault. */
  readonly bin: string;
  /** The folder of their providers, for PATH. */
  readonly pluginBin: string;
}

const PROVIDERS = {
  postgresql: { official: "3.18.1", terraform: "1.26.0" },
  vault: { official: "7.8.0", terraform: "5.9.0" },
};

const servers = condaPart("services", "PostgreSQL and Vault", ["postgresql=18.6", "vault=2.0.1"]);

const terraformProviders = condaPart(
  "service-terraform-providers",
  "the PostgreSQL and Vault providers",
  Object.entries(PROVIDERS).map(([name, { terraform }]) => `terraform-provider-${name}=${terraform}`),
);

/** Serves Terraform's providers through the `tfplugin` of the Pulumi that the lab has built. */
const bridgedProviders: Part = {
  name: "service-providers-bridged",
  title: "the PostgreSQL and Vault plug-ins",
  pins: [pulumiFromSource.pins, terraformProviders.pins],
  async install(context) {
    const built = join(await context.need(pulumiFromSource), "bin");
    const plugins = join(await context.need(terraformProviders), "plugins");
    const bridge = "pulumi-resource-terraform-provider";
    await symlink(join(built, bridge), join(context.dir, bridge));
    for (const path of await readdir(plugins, { recursive: true })) {
      const name = /^terraform-provider-(\w+)_v/.exec(basename(path))?.[1];
      if (!name) continue;
      await symlink(join(plugins, path), join(context.dir, `terraform-provider-${name}`));
      // `tfplugin` looks beside its real path, so this can't be a symbolic link.
      await link(join(built, "pulumi-resource-random"), join(context.dir, `pulumi-resource-${name}`));
    }
  },
};

const officialProviders = (pulumi: string): Part => ({
  name: "service-providers",
  title: "the PostgreSQL and Vault plug-ins",
  pins: PROVIDERS,
  async install(context) {
    const home = join(context.dir, "home");
    await mkdir(home);
    const env = { PULUMI_HOME: home, PULUMI_SKIP_UPDATE_CHECK: "true" };
    for (const [name, { official }] of Object.entries(PROVIDERS)) {
      const plugin = `pulumi-resource-${name}`;
      await context.run(pulumi, ["plugin", "install", "resource", name, official], { env });
      await symlink(join(home, "plugins", `resource-${name}-v${official}`, plugin), join(context.dir, plugin));
    }
  },
});

/** Installs whatever the per-user cache lacks, with progress on stderr. It may run beside `installToolchain`. */
export async function installServices(): Promise<Services> {
  const cache = cacheFolder();
  const progress = progressOn(process.stderr);
  const installPlugins = async (): Promise<string> => {
    const { pulumiBin } = await installToolchain();
    const isBuiltHere = dirname(pulumiBin) === folderOf(pulumiFromSource, cache);
    return ensure(isBuiltHere ? bridgedProviders : officialProviders(join(pulumiBin, "pulumi")), cache, progress);
  };
  const [serversDir, pluginBin] = await Promise.all([ensure(servers, cache, progress), installPlugins()]);
  return { bin: join(serversDir, "bin"), pluginBin };
}
