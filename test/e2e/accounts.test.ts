import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { deploy, destroy, restore } from "../../src/index.js";
import { blockers, createWorld, outcomes, removeWorlds } from "../support/world.js";

describe("components with variables and backends of their own", () => {
  after(removeWorlds);

  it("are deployed, destroyed and restored, each under its own passphrase", async () => {
    const world = await createWorld();
    await mkdir(join(world.dir, "secrets"));
    await writeFile(join(world.dir, "secrets/network"), "network-passphrase\n");
    await writeFile(join(world.dir, "app.env"), "\uFEFFPULUMI_CONFIG_PASSPHRASE=app-passphrase\r\nACCOUNT=file\r\n");
    const program = async () => {
      new pulumi.ComponentResource("test:index:Thing", "thing", {}, { protect: true });
      return { password: pulumi.secret("database-password") };
    };
    const hooks = { afterDestroy: 'echo "$UNWIND_COMPONENT $ACCOUNT $REGION $PULUMI_CONFIG_PASSPHRASE"' };
    const config = {
      baseDir: world.dir,
      components: {
        network: {
          program,
          hooks,
          backend: "file://network",
          env: { PULUMI_CONFIG_PASSPHRASE_FILE: "secrets/network" },
        },
        app: { program, hooks, dependsOn: "network", envFile: "app.env", env: { ACCOUNT: "apps" } },
      },
      environments: { dev: { env: { ACCOUNT: "main", REGION: "north" } } },
    };
    const [accounts, printed] = [{}, []];
    const asksOnce = {
      apiVersion: 2,
      name: "cloud",
      appliesTo: () => true,
      async inspect({ component, env }, { once }) {
        accounts[component] = await once("account", async () => env.ACCOUNT);
        return {};
      },
    };
    const onEvent = (event) => event.type === "output" && printed.push(event.line);
    const options = { config, stack: "dev", env: world.env };
    const saved = async (folder, project) =>
      JSON.parse(await readFile(join(folder, `.pulumi/stacks/${project}/dev.json`), "utf8")).checkpoint.latest
        .resources;
    const counts = async () =>
      [await saved(join(world.dir, "network"), "network"), await saved(world.backendDir, "app")].map(
        (it) => it?.length,
      );

    assert.deepEqual(blockers(await deploy(options)), []);
    const report = await destroy({ ...options, force: ["protected"], providers: [asksOnce], onEvent });
    assert.deepEqual(outcomes(report), { app: "destroyed", network: "destroyed" });
    assert.deepEqual(await counts(), [undefined, undefined]);
    assert.deepEqual(accounts, { network: "main", app: "apps" });
    assert.deepEqual(printed, ["app apps north [secret]", "network main north "]);

    const files = report.components.flatMap(({ backups }) => backups);
    await assert.rejects(restore({ file: files[0], env: world.env }), { code: "secrets" });
    await Promise.all(files.map((file) => restore({ file, config, env: world.env })));
    assert.deepEqual(await counts(), [2, 2]);
  });
});
