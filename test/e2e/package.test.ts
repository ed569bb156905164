import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import { plantStack } from "../support/backend.js";
import { assertUsable, pack } from "../support/consumer.js";
import { createWorld, removeWorlds } from "../support/world.js";

// The packed files, outside the checkout, beside links to the declared dependencies alone.
// `npm run test:package` does real installs, on two versions of Node.
describe("the package", () => {
  let world, packed;
  before(async () => {
    world = await createWorld();
    packed = await pack(world.dir);
    const modules = join(world.dir, "node_modules");
    await mkdir(join(modules, "pulumi-unwind"), { recursive: true });
    await execa("tar", ["-xzf", packed.tarball, "--strip-components=1", "-C", join(modules, "pulumi-unwind")]);
    const { dependencies, bin } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
    const links = Object.keys(dependencies).map((name) => [join(ROOT, "node_modules", name), join(modules, name)]);
    for (const [target, path] of [
      ...links,
      [join(modules, "pulumi-unwind", bin.unwind), join(modules, ".bin/unwind")],
    ]) {
      await mkdir(dirname(path), { recursive: true });
      await symlink(target, path);
    }
    await execa("chmod", ["+x", join(modules, "pulumi-unwind", bin.unwind)]);
    await writeFile(join(world.dir, "package.json"), '{ "type": "module" }');
  });
  after(removeWorlds);

  it("holds the build, the schemas and the deploy folder alone, and depends on no provider SDK", async () => {
    assert.deepEqual([...new Set(packed.files.map((path) => path.split("/")[0]))].sort(), [
      "LICENSE",
      "README.md",
      "deploy",
      "dist",
      "package.json",
      "schema",
    ]);
    assert.deepEqual(await readdir(join(world.dir, "node_modules/@pulumi")), ["pulumi"]);
  });

  it("passes publint and attw", async () => {
    const checks = [
      ["publint", "run", "--strict", packed.tarball],
      // Node 20.19 and later can `require` an ES module.
      ["attw", packed.tarball, "--profile", "node16", "--ignore-rules", "cjs-resolves-to-esm", "--no-definitely-typed"],
    ];
    for (const [command, ...args] of checks) {
      const { exitCode, all } = await execa(command, args, { preferLocal: true, reject: false, all: true });
      assert.equal(exitCode, 0, all);
    }
  });

  it("takes a user's stack down by npx, import and require", () => assertUsable(world));

  async function example(name, ...args) {
    await copyFile(join(ROOT, "examples", name), join(world.dir, name));
    const options = { cwd: world.dir, env: world.env, extendEnv: false, reject: false, all: true };
    return execa("node", ["--import", import.meta.resolve("tsx"), name, ...args], options);
  }

  it("runs the example with inline programs", async () => {
    const { exitCode, all } = await example("inline-programs.ts");
    assert.equal(exitCode, 0, all);
    assert.match(all, /network: deploy\nservice: deploy\n[^]*service is destroyed\nnetwork is destroyed$/);
  });

  it("runs the example with a custom provider", async () => {
    const folder = join(world.dir, "uploads");
    await mkdir(folder);
    await writeFile(join(folder, "photo.png"), "");
    // Like the provider that the example speaks of, this one can delete only an empty folder.
    const main =
      'require("@pulumi/pulumi").provider.main({ delete: (id) => require("fs/promises").rmdir(id) }, process.argv.slice(1))';
    const plugin = join(world.dir, "node_modules/.bin/pulumi-resource-files");
    await writeFile(plugin, `#!/bin/sh\nexec node -e '${main}' -- "$@"\n`, { mode: 0o755 });
    world.env.PATH += `:${dirname(plugin)}`;
    const resources = (entry) => {
      const provider = entry("pulumi:providers:files", "default");
      return [provider, entry("files:index:Folder", "uploads", { id: folder, provider: `${provider.urn}::default` })];
    };
    await plantStack(world, "files", "dev", { resources });
    await world.configure({ components: { files: {} } });
    assert.match((await example("custom-provider.ts", "dev")).all, /^files is blocked \(.*uploads: it holds files\)$/);
    assert.deepEqual(await readdir(folder), ["photo.png"]);
    assert.deepEqual(
      [(await example("custom-provider.ts", "dev", "data")).all, existsSync(folder)],
      ["files is destroyed", false],
    );
  });

  it("loads a plug-in that the config names, on the command line", async () => {
    const blocker = { code: "from-plugin", object: "it", cause: "the plug-in says so", next: "Remove it." };
    const source = `import { UnwindError } from "pulumi-unwind/provider";
      export default { apiVersion: 2, name: "mine", packages: ["other", "pulumi"], inspect() { throw new UnwindError(${JSON.stringify(blocker)}); } };`;
    await writeFile(join(world.dir, "plugin.js"), source);
    await plantStack(world, "plugged", "dev");
    await world.configure({ plugins: ["./plugin.js"], components: { plugged: {} } });
    const options = { cwd: world.dir, env: world.env, extendEnv: false, reject: false };
    const { stdout } = await execa(
      join(world.dir, "node_modules/.bin/unwind"),
      ["plan", "-s", "dev", "--json"],
      options,
    );
    assert.deepEqual(JSON.parse(stdout).components[0].blockers, [blocker]);
  });
});
