import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { toolEnvironment } from "./environment.js";
import { LabError } from "./errors.js";
import type { Toolchain } from "./install/toolchain.js";
import { awsAccess } from "./servers/aws.js";
import { kubeconfigOf, newClusterIdentity, type ApiServerIdentity } from "./servers/kubernetes.js";
import { freePort } from "./servers/network.js";

/** What stays the same for a lab's whole life, because the stacks' state records it. */
export interface LabSettings {
  readonly version: 1;
  readonly awsPort: number;
  readonly cluster: ApiServerIdentity;
}

interface Checkpoint {
  checkpoint?: { latest?: { resources?: unknown[]; pending_operations?: unknown[] } };
}

/** Variables through which a user's own accounts and clusters could reach a provider. */
const AMBIENT = /^(AWS_|KEYCLOAK_|KUBE|HELM_|PULUMI_(K8S_|ACCESS_TOKEN|CONFIG_PASSPHRASE_FILE))/;

export const settingsFile = (dir: string): string => join(dir, "lab.json");
export const stateFolder = (dir: string): string => join(dir, "state");

export async function readSettings(dir: string): Promise<LabSettings> {
  const text = await readFile(settingsFile(dir), "utf8");
  try {
    const settings = JSON.parse(text) as LabSettings;
    if (settings.version === 1) return settings;
  } catch {
    // Reported below, like a file of another version.
  }
  throw new LabError(`${settingsFile(dir)} is damaged, or from another version. Remove ${dir} for a new, empty lab.`);
}

/** Makes `dir` a lab unless it is one, and brings its `env` file up to date. */
export async function prepareFolder(dir: string, toolchain: Toolchain): Promise<void> {
  await mkdir(stateFolder(dir), { recursive: true });
  if (!existsSync(settingsFile(dir))) {
    const cluster = await newClusterIdentity(toolchain, join(dir, "identity"));
    const settings: LabSettings = { version: 1, awsPort: await freePort(), cluster };
    await replace(settingsFile(dir), JSON.stringify(settings, null, 2));
  }
  const { awsPort, cluster } = await readSettings(dir);

  const home = join(dir, "home");
  const tools = await toolEnvironment(toolchain, home, awsAccess(awsPort));
  await replace(join(home, "kubeconfig"), kubeconfigOf(cluster));
  const path = [join(import.meta.dirname, "bin"), ...(tools.PATH ?? "").split(delimiter)];
  const ambient = Object.keys(process.env).filter((name) => AMBIENT.test(name));
  await writeEnvFile(dir, {
    ...Object.fromEntries(ambient.map((name) => [name, ""])),
    ...tools,
    PATH: [...new Set(path)].join(delimiter),
    PULUMI_BACKEND_URL: `file://${stateFolder(dir)}`,
    LAB_KUBE_TOKEN: cluster.token,
  });
}

/** Writes the variables so that dotenv and a shell both read them. */
export async function writeEnvFile(dir: string, variables: Record<string, string>): Promise<void> {
  const lines = Object.entries(variables).map(([name, value]) => {
    if (!value.includes("'")) return `export ${name}='${value}'\n`;
    if (!/["$`\\]/.test(value)) return `export ${name}="${value}"\n`;
    throw new LabError(
      `${name} holds both ' and one of " $ \` \\, which an env file can't. Rename that folder: ${value}`,
    );
  });
  await mkdir(dir, { recursive: true });
  await replace(join(dir, "env"), `# The lab writes this file anew for each command.\n${lines.join("")}`);
}

/** What the lab's backend holds: no stack, only empty ones, or something to destroy. */
export async function contentsOf(dir: string): Promise<"nothing" | "empty stacks" | "resources"> {
  const stacks = join(stateFolder(dir), ".pulumi/stacks");
  const files = existsSync(stacks) ? await readdir(stacks, { recursive: true }) : [];
  const checkpoints = files.filter((file) => /\.json(\.gz)?$/.test(file));
  for (const file of checkpoints) {
    if (!(await isEmpty(join(stacks, file)))) return "resources";
  }
  return checkpoints.length > 0 ? "empty stacks" : "nothing";
}

async function isEmpty(file: string): Promise<boolean> {
  try {
    const latest = (JSON.parse(await readFile(file, "utf8")) as Checkpoint).checkpoint?.latest;
    return !latest?.resources?.length && !latest?.pending_operations?.length;
  } catch {
    return false; // Only Pulumi can tell.
  }
}

async function replace(file: string, text: string): Promise<void> {
  const draft = `${file}.${process.pid}`;
  await writeFile(draft, text, { mode: 0o600 });
  await rename(draft, file);
}
