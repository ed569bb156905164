// One copy of a scenario's environment: a user's repository, home and variables, with names of its own on the servers.
import { mkdir, mkdtemp, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { stringify } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { testServers } from "../support/servers.js";
import { unique } from "../support/world.js";
import { createBackend } from "./backend.js";
import { keycloakAccess, kubeAccess, secretsAccess } from "./credentials.js";
import { bundle } from "./manifests.js";

/** `pulumiBin` is a folder whose `pulumi` is taken in place of the lab's. */
export async function createCopy(scenario, pulumiBin) {
  const servers = await testServers();
  const prefix = unique("diff");
  const dir = await mkdtemp(join(tmpdir(), "unwind-differential-"));
  const [home, repo] = [join(dir, "home"), join(dir, scenario.oddFolder ? "my repo (é)" : "repo")];
  const folderOf = ({ name }) => join(repo, "projects", name);
  const places = { prefix, dir, home, repo, projects: scenario.stacks.map(folderOf) };
  for (const folder of [
    home,
    ...places.projects,
    ...["files", "hooks", "chart/templates"].map((it) => join(dir, it)),
  ]) {
    await mkdir(folder, { recursive: true });
  }
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"));
  await writeFile(join(dir, "chart/Chart.yaml"), stringify({ apiVersion: "v2", name: "bundle", version: "1.0.0" }));
  const templates = bundle("{{ .Release.Name }}", "{{ .Release.Namespace }}").map((it) => JSON.stringify(it));
  await writeFile(join(dir, "chart/templates/all.yaml"), templates.join("\n---\n"));

  const backend = await createBackend(scenario, places);
  const kube = await kubeAccess(scenario, servers.kube, places);
  const keycloak = keycloakAccess(scenario, servers.keycloak);
  const secrets = await secretsAccess(scenario, servers.aws, places);
  const env = {
    ...servers.env,
    ...kube.env,
    ...keycloak.env,
    ...secrets.env,
    PATH: [pulumiBin, servers.env.PATH].filter(Boolean).join(delimiter),
    HOME: home,
    PULUMI_HOME: join(home, ".pulumi"),
    PULUMI_BACKEND_URL: scenario.backendFrom ? undefined : backend.url,
    ...(scenario.backendFrom !== "login" && backend.loginEnv),
    ...(scenario.gzip && { PULUMI_DIY_BACKEND_GZIP: "true" }),
    ...(scenario.legacyLayout && { PULUMI_DIY_BACKEND_LEGACY_LAYOUT: "true" }),
  };
  // Plain Pulumi can't read the backend from unwind's config.
  const plainEnv = { ...env, ...(scenario.backendFrom === "unwindConfig" && { PULUMI_BACKEND_URL: backend.url }) };
  // In the legacy layout, all projects share one set of stack names.
  const stackName = ({ name }) => (scenario.legacyLayout ? `dev-${name}` : "dev");
  const fullName = (stack) => (scenario.legacyLayout ? stackName(stack) : `${backend.organization}/${stack.name}/dev`);

  return {
    scenario,
    prefix,
    dir,
    repo,
    backend,
    env,
    plainEnv,
    folderOf,
    stackName,
    fullName,
    // Pulumi Cloud seals the secrets itself, unless another provider is named.
    secretsProvider: secrets.secretsProvider ?? (scenario.backend === "cloud" && scenario.secrets && "passphrase"),

    /** All that `program` needs, as plain data. */
    forProgram: {
      scenario,
      prefix,
      dir,
      kube: servers.kube,
      kubeconfigs: kube.kubeconfigs,
      keycloak: keycloak.keycloak,
      references: scenario.stacks.map(fullName),
      handMade: {},
    },

    async write(path, text) {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, text);
    },

    /** Runs plain `pulumi` in the stack's folder. Resolves to `{ failed, stdout, all }`. */
    pulumi: (stack, args, options = {}) =>
      execa("pulumi", [...args, "--non-interactive"], {
        cwd: folderOf(stack),
        env: plainEnv,
        extendEnv: false,
        all: true,
        reject: false,
        timeout: 300_000,
        ...options,
      }),

    /** Runs it on the stack, and throws where it fails. */
    async mustPulumi(stack, args, options = {}) {
      const result = await this.pulumi(stack, [...args, "--stack", stackName(stack)], options);
      if (result.failed) throw new Error(`pulumi ${args.join(" ")} failed: ${result.all}`);
      return result.stdout;
    },
  };
}
