import { readdirSync, readFileSync } from "node:fs";
import { copyFile, cp, link, mkdir, readdir, rename, rm, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import type { InstallContext, Part } from "./cache.js";
import { condaPart } from "./conda.js";
import { findGo, GO_ENV, QUICK_BUILD } from "./go-compiler.js";

const SOURCES = join(import.meta.dirname, "go");
/** Modules that the engine is built with a copy of. In each, the file at `path` comes from `go/NAME.txt`. */
const PATCHED = [
  { module: "github.com/pulumi/pulumi-kubernetes/sdk/v4", version: "v4.24.0", path: "go/kubernetes/yaml/v2/kinds.go" },
  { module: "golang.org/x/crypto", version: "v0.47.0", path: "pbkdf2/pbkdf2.go" },
];
const LINKER_FLAGS = [
  "-s -w",
  "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=3.218.0",
  "-X github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=4.24.1",
];
/** The tests spend most of their time in Pulumi's own packages and in these parsers, so they are optimised. */
const OPTIMISED = [
  ...["github.com/pulumi", "google.golang.org/protobuf", "gopkg.in", "go.yaml.in", "github.com/santhosh-tekuri"],
  ...["github.com/nbutton23", "github.com/ccojocar", "github.com/google/gnostic-models", "sigs.k8s.io/json"],
];
const COMPILER_FLAGS = [...QUICK_BUILD, ...OPTIMISED.map((prefix) => `-gcflags=${prefix}/...=-dwarf=false`)];
const BRIDGED = { aws: "6.46.0", keycloak: "5.7.0", random: "3.9.0" };

const terraformProviders = condaPart(
  "terraform-providers",
  "the AWS, Keycloak and random providers",
  Object.entries(BRIDGED).map(([name, version]) => `terraform-provider-${name}=${version}`),
);

/**
 * Pulumi, its Node.js language host and its providers in `bin`, built from Go modules. The official AWS, Keycloak and
 * random providers wrap Terraform's; here `tfplugin` serves those under the official type tokens.
 */
export const pulumiFromSource: Part = {
  name: "pulumi-source",
  title: "Pulumi, built from Go modules",
  pins: [sourceTexts(), PATCHED, LINKER_FLAGS, terraformProviders.pins],
  async install(context) {
    const bin = join(context.dir, "bin");
    const work = join(context.dir, "work");
    await mkdir(bin);
    await cp(SOURCES, work, { recursive: true });
    const compiler = await findGo(context);
    const [providersDir] = await Promise.all([
      context.need(terraformProviders),
      buildHost(context, compiler, work, bin),
      buildEngine(context, compiler, work, bin),
    ]);

    await rename(join(work, "pulumi-resource-pulumi-nodejs"), join(bin, "pulumi-resource-pulumi-nodejs"));
    await rename(join(bin, "dynamic"), join(bin, "pulumi-resource-terraform-provider"));
    await rename(join(bin, "kubernetes"), join(bin, "pulumi-resource-kubernetes"));
    const plugins = join(providersDir, "plugins");
    for (const path of await readdir(plugins, { recursive: true })) {
      const name = /^terraform-provider-(\w+)_v/.exec(basename(path))?.[1];
      if (!name) continue;
      await symlink(join(plugins, path), join(bin, `terraform-provider-${name}`));
      await link(join(bin, "tfplugin"), join(bin, `pulumi-resource-${name}`));
    }
    await rm(join(bin, "tfplugin"));
    await rm(work, { recursive: true });
  },
};

const NEWEST = "3.277.0";

/** A recent Pulumi CLI, as users have. It works with the language host and providers above. */
export const newestPulumi: Part = {
  name: "pulumi-newest",
  title: `Pulumi ${NEWEST}, built from Go modules`,
  pins: NEWEST,
  async install(context) {
    const [compiler, options] = [await findGo(context), { env: GO_ENV }];
    const command = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi";
    const version = `-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=${NEWEST}`;
    await context.run(compiler, ["mod", "init", "newest"], options);
    await context.run(compiler, ["get", "-tool", `${command}@v${NEWEST}`], options);
    await context.run(compiler, ["build", ...COMPILER_FLAGS, "-ldflags", version, "-o", "bin/", command], options);
  },
};

function sourceTexts(): string[] {
  return readdirSync(SOURCES, { recursive: true, encoding: "utf8" })
    .filter((path) => /\.(go|mod|txt)$|pulumi-resource/.test(path))
    .sort()
    .map((path) => readFileSync(join(SOURCES, path), "utf8"));
}

/** The language host is a module of its own: the last one that can be fetched is far older than the engine. */
async function buildHost(context: InstallContext, compiler: string, work: string, bin: string): Promise<void> {
  const host = "github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs";
  await context.run(compiler, ["build", ...COMPILER_FLAGS, "-o", `${bin}/`, host], {
    cwd: join(work, "host"),
    env: GO_ENV,
  });
}

async function buildEngine(context: InstallContext, compiler: string, work: string, bin: string): Promise<void> {
  const options = { cwd: join(work, "engine"), env: GO_ENV };
  const modules = (await execa(compiler, ["env", "GOMODCACHE"])).stdout;
  for (const { module, version, path } of PATCHED) {
    const [release, copy] = [`${module}@${version}`, join(work, module)];
    await context.run(compiler, ["mod", "download", release], { ...options, cwd: work });
    await mkdir(dirname(copy), { recursive: true });
    await context.run("cp", ["-r", "--no-preserve=mode", join(modules, release), copy]);
    await copyFile(join(work, `${basename(path)}.txt`), join(copy, path));
    await context.run(compiler, ["mod", "edit", "-replace", `${module}=../${module}`], options);
  }

  const commands = [
    "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    "github.com/pulumi/pulumi-terraform-bridge/v3/dynamic",
    "./kubernetes",
    "./tfplugin",
  ];
  const flags = [...COMPILER_FLAGS, "-ldflags", LINKER_FLAGS.join(" "), "-o", `${bin}/`];
  await context.run(compiler, ["build", ...flags, ...commands], options);
}
