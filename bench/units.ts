/** Writes Terragrunt units, and applies them once. */
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { cacheFolder, ensure } from "../lab/install/cache.js";
import { condaPart } from "../lab/install/conda.js";
import { progressOn } from "../lab/install/progress.js";

const peers = condaPart("peers", "Terragrunt and OpenTofu", [
  ...["terragrunt=1.0", "opentofu=1.11"],
  ...["terraform-provider-keycloak=5.7.0", "terraform-provider-kubernetes", "terraform-provider-helm=3.1"],
]);

export interface Unit {
  readonly name: string;
  readonly dependsOn?: readonly string[];
  /** As `main.tf.json` holds it. */
  readonly module: { readonly provider: object; readonly resource: object };
}

export interface AppliedUnits {
  /** Each unit's state after the apply. */
  readonly states: readonly string[];
  readonly restoreStates: (edit?: (state: string) => string) => Promise<void>;
  readonly destroy: () => Promise<void>;
}

export async function applyUnits(base: Record<string, string>, dir: string, units: Unit[]): Promise<AppliedUnits> {
  const tools = await ensure(peers, cacheFolder(), progressOn(process.stderr));
  // The mirror's layout is HOST/NAMESPACE/NAME, which is also the provider's source.
  const mirror = join(tools, "plugins");
  const paths = await readdir(mirror, { recursive: true });
  const sourceOf = (name: string): [string, object] => [
    name,
    { source: paths.find((it) => it.split("/")[2] === name) },
  ];
  await writeFile(
    join(dir, "tofurc"),
    `provider_installation {\n filesystem_mirror { path = ${JSON.stringify(mirror)} }\n}\n`,
  );

  const stateOf = ({ name }: Unit): string => join(dir, `${name}.tfstate`);
  for (const unit of units) {
    const { name, dependsOn = [], module } = unit;
    const providers = Object.fromEntries(Object.keys(module.provider).map(sourceOf));
    const terraform = { required_providers: providers, backend: { local: { path: stateOf(unit) } } };
    await mkdir(join(dir, name));
    const dependencies = JSON.stringify(dependsOn.map((it) => `../${it}`));
    await writeFile(join(dir, name, "terragrunt.hcl"), `dependencies {\n paths = ${dependencies}\n}\n`);
    await writeFile(join(dir, name, "main.tf.json"), JSON.stringify({ terraform, ...module }));
  }
  const env = {
    ...base,
    PATH: `${join(tools, "bin")}:${base.PATH}`,
    TF_CLI_CONFIG_FILE: join(dir, "tofurc"),
    CHECKPOINT_DISABLE: "1",
  };
  const run = async (...args: string[]): Promise<void> =>
    void (await execa("terragrunt", ["run", "--all", "--non-interactive", ...args], {
      cwd: dir,
      env,
      extendEnv: false,
    }));
  const flags = ["-refresh=false", "-parallelism=16"];
  // Side by side, the units' first runs race on Terragrunt's provider cache.
  await run("--parallelism", "1", "--", "init");
  await run("--", "apply", ...flags);
  const states = await Promise.all(units.map((unit) => readFile(stateOf(unit), "utf8")));
  return {
    states,
    async restoreStates(edit = (state) => state) {
      await Promise.all(units.map((unit, index) => writeFile(stateOf(unit), edit(states[index] ?? ""))));
    },
    destroy: () => run("--", "destroy", ...flags),
  };
}
