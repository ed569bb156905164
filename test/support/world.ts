// A user's repository in a scratch folder: a backend of its own, stacks deployed by plain Pulumi, and unwind.
import { existsSync, writeFileSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { randomBytes } from "node:crypto";
import { LocalWorkspace, PulumiCommand } from "@pulumi/pulumi/automation/index.js";
import { execa } from "execa";
import { stringify } from "yaml";
import { CLI } from "../../lab/checkout.js";
import { holdsSecrets } from "../../src/core/state/secrets.js";
import { testServers } from "./servers.js";

/** A name that no other test uses on the shared servers. */
export const unique = (prefix) => `${prefix}-${randomBytes(4).toString("hex")}`;

const folders = [];
let pulumiCommand;

/** Does what `pulumi stack init` does on a file backend, but leaves the salt to the first `up`. */
async function createStack(backendDir, project, stack) {
  const folder = join(backendDir, ".pulumi/stacks", project);
  await mkdir(folder, { recursive: true });
  const empty = { version: 3, checkpoint: { stack: `organization/${project}/${stack}` } };
  const files = {
    [join(backendDir, ".pulumi/meta.yaml")]: "version: 1\n",
    [join(folder, `${stack}.json`)]: JSON.stringify(empty),
  };
  for (const [path, text] of Object.entries(files)) if (!existsSync(path)) writeFileSync(path, text);
}

/**
 * Spares the processes that would take longer than the deployment. `readOutputs` is given on the world's own backend,
 * where the stack has been created already.
 */
const frugal = (exported, readOutputs) => ({
  ...pulumiCommand,
  async run(args, ...rest) {
    const asked = args.slice(0, 2).join(" ");
    if (asked === "stack history") return { stdout: "[]" };
    if (asked === "stack select" && readOutputs) return { stdout: "" };
    if (asked === "stack output" && !(exported() && args.includes("--show-secrets"))) return { stdout: "{}" };
    const outputs = asked === "stack output" && (await readOutputs?.());
    return outputs && !holdsSecrets(outputs) ? { stdout: outputs } : pulumiCommand.run(args, ...rest);
  },
});

/** `env` is laid over the servers' environment, for plain Pulumi and unwind alike. */
export async function createWorld({ env: extra = {} } = {}) {
  const servers = await testServers();
  const dir = await mkdtemp(join(tmpdir(), "unwind-test-"));
  folders.push(dir);
  const backendDir = join(dir, "backend");
  await mkdir(backendDir);
  const env = { ...servers.env, PULUMI_BACKEND_URL: `file://${backendDir}`, ...extra };
  // The Automation API looks for `pulumi` on this process's PATH.
  process.env.PATH = env.PATH;
  pulumiCommand ??= await PulumiCommand.get();
  let config;

  async function folderOf(project) {
    const folder = join(dir, "projects", project);
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, "Pulumi.yaml"), stringify({ name: project, runtime: "nodejs" }));
    return folder;
  }

  const world = {
    dir,
    backendDir,
    env,
    servers,

    createStack: (project, stack = "dev") => createStack(backendDir, project, stack),

    /** Deploys an inline program with plain Pulumi. */
    async up(project, program, { stack = "dev", config = {}, env: more = {}, ...options } = {}) {
      let exported;
      const envVars = { ...env, ...more };
      const isPlain =
        envVars.PULUMI_BACKEND_URL === `file://${backendDir}` &&
        !stack.includes("/") &&
        !envVars.PULUMI_DIY_BACKEND_LEGACY_LAYOUT;
      if (isPlain) await createStack(backendDir, project, stack);
      const readOutputs = async () => JSON.stringify((await world.state(project, { stack }))[0].outputs ?? {});
      const selected = await LocalWorkspace.createOrSelectStack(
        { projectName: project, stackName: stack, program: async () => (exported = await program()) },
        {
          workDir: await folderOf(project),
          envVars,
          pulumiCommand: frugal(() => exported, isPlain ? readOutputs : undefined),
        },
      );
      if (Object.keys(config).length > 0) {
        await selected.setAllConfig(Object.fromEntries(Object.entries(config).map(([key, value]) => [key, { value }])));
      }
      return selected.up(options);
    },

    /** Runs plain `pulumi` in the project's folder. Never throws. */
    async pulumi(project, args, { env: more = {}, ...options } = {}) {
      const cwd = await folderOf(project);
      const settings = { cwd, env: { ...env, ...more }, extendEnv: false, reject: false, ...options };
      return execa("pulumi", [...args, "--non-interactive"], settings);
    },

    /** The stack's exported `deployment`, secrets sealed. */
    async deployment(project, { stack = "dev" } = {}) {
      const { stdout, stderr, failed } = await world.pulumi(project, ["stack", "export", "--stack", stack]);
      if (failed) throw new Error(stderr);
      return JSON.parse(stdout).deployment;
    },

    /** The resources in the stack's state. A file backend is read directly, which spares a process. */
    async state(project, { stack = "dev" } = {}) {
      const saved = await readFile(join(backendDir, ".pulumi/stacks", project, `${stack}.json`), "utf8").catch(
        () => "",
      );
      return (
        (saved ? JSON.parse(saved).checkpoint.latest : await world.deployment(project, { stack }))?.resources ?? []
      );
    },

    /** `edit` changes the `deployment` in place. */
    async editState(project, edit, { stack = "dev" } = {}) {
      const deployment = await world.deployment(project, { stack });
      edit(deployment);
      const input = JSON.stringify({ version: 3, deployment });
      const { failed, stderr } = await world.pulumi(project, ["stack", "import", "--stack", stack], { input });
      if (failed) throw new Error(stderr);
    },

    /** Writes unwind.yaml. A component without `dir` or `project` is the project of its own name. */
    async configure({ components, ...rest }) {
      const named = Object.entries(components).map(([name, it]) => [name, it.dir ? it : { project: name, ...it }]);
      config = { components: Object.fromEntries(named), ...rest };
      await writeFile(join(dir, "unwind.yaml"), stringify(config));
    },

    /** Starts the built command line with exactly these arguments. */
    spawn: (args, { env: more = {}, ...options } = {}) =>
      execa(process.execPath, [CLI, ...args], {
        cwd: dir,
        env: { ...env, ...more },
        extendEnv: false,
        reject: false,
        stdin: "ignore",
        ...options,
      }),

    /** `unwind COMMAND --stack dev --json ARGS`, with `--yes` where it applies. A last argument may be `{ env }`. */
    async unwind(command, ...args) {
      const options = typeof args.at(-1) === "object" ? args.pop() : {};
      const stack = args.includes("--stack") ? [] : ["--stack", "dev"];
      const yes = ["destroy", "deploy"].includes(command) ? ["--yes"] : [];
      const { exitCode, stdout, stderr } = await world.spawn([command, ...stack, "--json", ...yes, ...args], options);
      return { code: exitCode, stdout, stderr, report: stdout ? JSON.parse(stdout) : undefined };
    },

    /** The library's `destroy`, in this process. Resolves to the report. */
    async destroy(options = {}) {
      const { destroy } = await import("../../src/index.js");
      return destroy({ config: { ...config, baseDir: dir }, stack: "dev", env, ...options });
    },
  };
  return world;
}

/** `{ component: outcome }`. */
export const outcomes = (report) => Object.fromEntries(report.components.map(({ name, outcome }) => [name, outcome]));

/** The blockers of the run and of all its components. */
export const blockers = (report) => [...report.blockers, ...report.components.flatMap(({ blockers }) => blockers)];

/** For an `after` hook. */
export const removeWorlds = () =>
  Promise.all(folders.splice(0).map((dir) => rm(dir, { recursive: true, force: true })));
