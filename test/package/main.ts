// Installs the package as users do, with the newest allowed dependencies: from a tarball and from a git URL (of the last
// commit), on this Node and on Node 24. It needs the npm registry and some minutes, so CI runs a lighter check.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import { cacheFolder, ensure } from "../../lab/install/cache.js";
import { condaPart } from "../../lab/install/conda.js";
import { progressOn } from "../../lab/install/progress.js";
import { assertAutomationBends } from "../support/automation.js";
import { assertUsable, pack } from "../support/consumer.js";
import { createWorld, removeWorlds } from "../support/world.js";

const node24 = await ensure(condaPart("node", "Node 24", ["nodejs=24"]), cacheFolder(), progressOn(process.stderr));
const TYPED =
  'import { destroy, type Report } from "pulumi-unwind";\nexport const run = (): Promise<Report> => destroy({ config: { components: {} }, stack: "dev" });\n';
const userPath = process.env.PATH;

for (const [bin, source] of [
  [dirname(process.execPath), "tarball"],
  [join(node24, "bin"), "tarball"],
  [dirname(process.execPath), "git"],
]) {
  const world = await createWorld();
  const spec = source === "git" ? `git+file://${ROOT}` : (await pack(world.dir)).tarball;
  const options = { cwd: world.dir, env: { PATH: `${bin}:${userPath}` } };
  await writeFile(join(world.dir, "package.json"), "{}");
  await execa("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", spec], options);
  for (const sdk of ["aws", "kubernetes", "keycloak"])
    assert.ok(!existsSync(join(world.dir, "node_modules/@pulumi", sdk)));
  await assertUsable(world, { ...world.env, PATH: `${bin}:${world.env.PATH}` });

  await assertAutomationBends(
    (await import(join(world.dir, "node_modules/pulumi-unwind/dist/pulumi/automation.js"))).selectStack,
  );

  for (const file of ["typed.mts", "typed.cts"]) await writeFile(join(world.dir, file), TYPED);
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "typed.mts", "typed.cts"];
  await execa(join(ROOT, "node_modules/.bin/tsc"), flags, options);
  const { version } = JSON.parse(await readFile(join(world.dir, "node_modules/@pulumi/pulumi/package.json"), "utf8"));
  console.log(
    `✔ from a ${source}, on Node ${(await execa("node", ["-v"], options)).stdout}, with @pulumi/pulumi ${version}`,
  );
}
await removeWorlds();
process.exit(0);
