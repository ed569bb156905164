// A checkout in a scratch folder, with a lab of its own, run through the same scripts as `npm run …`.
import { spawn } from "node:child_process";
import { cp, mkdtemp, readdir, readFile, readlink, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse as parseDotenv } from "dotenv";
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import { testServers } from "./servers.js";

/** `env` is laid over this process's environment. */
export async function createCheckout({ env: extra = {} } = {}) {
  const dir = await mkdtemp(join(tmpdir(), "unwind-checkout-"));
  for (const name of ["stacks", "unwind.yaml"]) await cp(join(ROOT, name), join(dir, name), { recursive: true });
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"));
  // A lab outlives the command that starts it, but not its folder, which this removes even if the tests are killed.
  const janitor = spawn("sh", ["-c", 'read -r _; rm -rf "$0"', dir], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const { GOGC, LAB_KEY_CACHE, NODE_OPTIONS } = (await testServers()).env;
  const tuning = { GOGC, LAB_KEY_CACHE, NODE_OPTIONS };
  const env = { ...process.env, ...tuning, LAB_OFFLINE: "1", AWS_EC2_METADATA_DISABLED: "true", ...extra };
  const plain = { extendEnv: false, reject: false, all: true, stdin: "ignore" } as const;

  const checkout = {
    dir,

    /** What `npm run lab -- ARGS` runs; `demo` and `unwind …` are the other scripts. Never throws. */
    lab: (...args) =>
      execa(process.execPath, [join(ROOT, "scripts/run.js"), join(ROOT, "lab/main.ts"), ...args], {
        cwd: dir,
        env,
        ...plain,
      }),

    /** What `npm run COMMAND -- --stack dev --yes --json` runs. */
    async unwind(command) {
      const { exitCode, stdout, stderr } = await checkout.lab("unwind", command, "--stack", "dev", "--yes", "--json");
      return { code: exitCode, stderr, report: stdout ? JSON.parse(stdout) : undefined };
    },

    variables: async () => parseDotenv(await readFile(join(dir, ".lab/env"))),

    /** Plain `pulumi` on a stack's `dev`, as in a shell that has loaded `.lab/env`. Never throws. */
    pulumi: async (stack, ...args) =>
      execa("pulumi", [...args, "--stack", "dev", "--non-interactive"], {
        cwd: join(dir, "stacks", stack),
        env: { ...env, ...(await checkout.variables()) },
        ...plain,
      }),

    outputs: async (stack) =>
      JSON.parse((await checkout.pulumi(stack, "stack", "output", "--json", "--show-secrets")).stdout),

    resources: async (stack) =>
      JSON.parse((await checkout.pulumi(stack, "stack", "export")).stdout).deployment.resources ?? [],

    /** The command lines of all processes that work in this folder, as every process of its lab does. */
    async processes() {
      const found = [];
      for (const pid of (await readdir("/proc")).filter((name) => /^\d+$/.test(name))) {
        const cwd = await readlink(`/proc/${pid}/cwd`).catch(() => "");
        if (!cwd.startsWith(dir)) continue;
        const command = await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "");
        if (command) found.push(command.replaceAll("\0", " "));
      }
      return found;
    },

    async remove() {
      await checkout.lab("down");
      await rm(dir, { recursive: true, force: true });
      janitor.stdin.end();
    },
  };
  return checkout;
}
