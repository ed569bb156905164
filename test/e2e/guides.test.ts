// Runs the guides' commands as they are written, on the guides' own configs and plug-ins. The stacks are empty, so this
// shows that each command is accepted and gets through. The other tests show what it does to live resources.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { CLI, ROOT } from "../../lab/checkout.js";
import { createWorld, removeWorlds } from "../support/world.js";

const GUIDES = join(ROOT, "docs/guides");
const USUAL = "components:\n  cluster: { dir: cluster }\n  apps: { dir: apps, hostedBy: cluster }\n";

describe("the guides' commands", () => {
  after(removeWorlds);

  for (const name of readdirSync(GUIDES)) {
    const text = readFileSync(join(GUIDES, name), "utf8");
    const blocks = (language) =>
      [...text.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g"))].map((it) => it[1]);
    // A deploy needs programs, which no guide shows.
    const commands = blocks("sh").flatMap((code) => code.split("\n").filter((it) => /^unwind (?!deploy)/.test(it)));
    if (commands.length === 0) continue;

    it(`get through in ${name}`, async () => {
      const world = await createWorld();
      const config = blocks("yaml").find((it) => it.startsWith("components:")) ?? USUAL;
      const { components, plugins = [] } = parse(config);
      for (const [project, { dir }] of Object.entries(components)) {
        await mkdir(join(world.dir, dir), { recursive: true });
        await writeFile(join(world.dir, dir, "Pulumi.yaml"), `name: ${project}\nruntime: nodejs\n`);
        for (const stack of ["dev", "staging"]) await world.createStack(project, stack);
      }
      if (!commands[0].includes(" init ")) await writeFile(join(world.dir, "unwind.yaml"), config);
      for (const [index, plugin] of plugins.entries()) {
        await Promise.all([join(plugin, ".."), "node_modules"].map((it) => mkdir(join(world.dir, it))));
        await symlink(ROOT, join(world.dir, "node_modules/pulumi-unwind"));
        await writeFile(join(world.dir, plugin), blocks("ts")[index]);
      }

      const env = { ...world.env, KUBECONFIG: world.servers.kube.kubeconfigPath };
      for (const command of commands) {
        const script = `unwind() { "${process.execPath}" "${CLI}" "$@"; }; ${command}`;
        const options = { cwd: world.dir, env, extendEnv: false, reject: false, all: true, stdin: "ignore" };
        const { exitCode, all } = await execa("sh", ["-c", script], options);
        assert.equal(exitCode, 0, `${command}\n${all}`);
      }
    });
  }
});
