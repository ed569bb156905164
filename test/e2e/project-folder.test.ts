import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as pulumi from "@pulumi/pulumi";
import { execa } from "execa";
import { ROOT } from "../../lab/checkout.js";
import { deploy } from "../../src/index.js";
import { keycloakAdmin, keycloakProvider } from "../support/keycloak.js";
import { configMap, kubeApi } from "../support/kube.js";
import { declarer } from "../support/kube-stacks.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const RUNTIME = "runtime: { name: nodejs, options: { typescript: false } }";

/** Writes files below the world's folder, in which programs find the checkout's packages. */
async function write(world, files) {
  if (!existsSync(join(world.dir, "node_modules")))
    await symlink(join(ROOT, "node_modules"), join(world.dir, "node_modules"));
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(world.dir, path)), { recursive: true });
    await writeFile(join(world.dir, path), text);
  }
}
const plainPulumi = (world, folder, ...args) =>
  execa("pulumi", [...args, "--non-interactive"], { cwd: join(world.dir, folder), env: world.env, extendEnv: false });
const outputsOf = async (world, project, options) => (await world.state(project, options))[0].outputs;

describe("Pulumi runs as it would for the user", () => {
  let admin;
  before(async () => (admin = await keycloakAdmin()));
  after(() => Promise.all([admin.cleanUp(), removeWorlds()]));

  it("destroys in the project's folder, without a settings file or a value that the project requires", async () => {
    const world = await createWorld();
    const api = kubeApi(world.servers.kube);
    const map = configMap("default", unique("relative"));
    const marker = join(world.dir, "made");
    const project = (config) =>
      `name: app\n${RUNTIME}\nmain: src/\nconfig:\n  pulumi:tags: { value: { team: a } }\n${config}`;
    await write(world, {
      "app/Pulumi.yaml": project(""),
      "app/src/kubeconfig": world.servers.kube.kubeconfig,
      "app/src/index.js": `
        const pulumi = require("@pulumi/pulumi");
        const provider = {
          create: async ({ path }) => (require("fs").writeFileSync(path, ""), { id: path }),
          delete: async (id) => require("fs").rmSync(id),
        };
        new pulumi.dynamic.Resource(provider, "file", { path: ${JSON.stringify(marker)} });
        const cluster = new pulumi.ProviderResource("kubernetes", "cluster", { kubeconfig: "./kubeconfig" });
        new pulumi.CustomResource("kubernetes:core/v1:ConfigMap", "map", ${JSON.stringify(map)}, { provider: cluster });`,
    });
    await plainPulumi(world, "app", "stack", "init", "dev");
    await plainPulumi(world, "app", "up", "--yes", "--skip-preview");
    await rm(join(world.dir, "app/Pulumi.dev.yaml"));
    await write(world, {
      "app/Pulumi.yaml": project("  size: { type: integer }\n  token: { type: string, secret: true }\n"),
    });
    await world.configure({ components: { app: { dir: "app" } } });

    const { code, report, stderr } = await world.unwind("destroy");
    assert.equal(code, 0, JSON.stringify(blockers(report)) + stderr);
    assert.deepEqual([existsSync(marker), await api.exists(map)], [false, false]);
    assert.deepEqual(report.components[0].verified, { gone: 1, retained: 0, unchecked: 1 });
    assert.deepEqual(await readdir(join(world.dir, "app")), ["Pulumi.yaml", "src"]);
  });

  it("deploys the very values that the settings hold, wherever they are kept, and those that a hook has just set", async () => {
    const world = await createWorld();
    const program = 'exports.seen = require("@pulumi/pulumi").runtime.allConfig();';
    const settings = "config:\n  odd:id: 1234567890123456789\n  odd:mode: 0755\n  odd:sha: 1234e56\n";
    await write(world, {
      "odd/Pulumi.yaml": `name: odd\n${RUNTIME}\nconfig: ../settings\n`,
      "odd/index.js": program,
      "settings/Pulumi.dev.yaml": settings,
      "hooked/Pulumi.yaml": `name: hooked\n${RUNTIME}\n`,
      "hooked/index.js": program,
    });
    const beforeDeploy = 'cd hooked && pulumi stack select --create dev && pulumi config set image "$IMAGE"';
    await world.configure({ components: { odd: { dir: "odd" }, hooked: { dir: "hooked", hooks: { beforeDeploy } } } });

    const first = await world.unwind("deploy", { env: { IMAGE: "one" } });
    assert.equal(first.code, 0, first.stdout);
    assert.equal((await outputsOf(world, "hooked")).seen["hooked:image"], "one");
    const ours = (await outputsOf(world, "odd")).seen;
    assert.equal(ours["odd:id"], "1234567890123456789");
    assert.equal(await readFile(join(world.dir, "settings/Pulumi.dev.yaml"), "utf8"), settings);
    await plainPulumi(world, "odd", "up", "--yes", "--skip-preview", "--stack", "dev");
    assert.deepEqual(ours, (await outputsOf(world, "odd")).seen);

    await world.unwind("deploy", "--only", "hooked", { env: { IMAGE: "two" } });
    assert.equal((await outputsOf(world, "hooked")).seen["hooked:image"], "two");
  });

  it("previews a deploy, counts the same when it runs, and leaves a protected environment's stack alone", async () => {
    const world = await createWorld();
    const api = kubeApi(world.servers.kube);
    const [kept, changed, replaced, removed, added, shared] = ["a", "b", "c", "d", "e", "f"].map((it) =>
      configMap("default", unique(it)),
    );
    const labelled = { ...changed, metadata: { ...changed.metadata, labels: { release: "two" } } };
    const program = (manifests, value) => async () => {
      const declare = declarer({ kubeconfig: world.servers.kube.kubeconfig });
      manifests.forEach((it) => declare(it));
      if (value) declare({ ...replaced, data: { value } }, { replaceOnChanges: ["data"], deleteBeforeReplace: true });
    };
    await Promise.all([
      world.up("app", program([kept, changed, removed], "one"), { stack: "pr-1" }),
      world.up("registry", program([shared]), { stack: "common" }),
    ]);
    const config = {
      baseDir: world.dir,
      components: {
        app: { program: program([kept, labelled, added], "two") },
        registry: { program: async () => {}, stack: "common", keep: true },
        fresh: { program: async () => void pulumi.log.warn("look at this") },
      },
      environments: { prod: { protect: true } },
    };
    const events = [];
    const run = (more) => deploy({ config, stack: "pr-1", env: world.env, onEvent: (it) => events.push(it), ...more });
    const byName = (report) => Object.fromEntries(report.components.map((it) => [it.name, it]));

    const dry = await run({ dryRun: true });
    const counts = { create: 1, update: 1, replace: 1, delete: 1 };
    assert.deepEqual([dry.exitCode, byName(dry).app.changes], [0, counts]);
    assert.match(dry.steps[0].details.join("\n"), new RegExp(`delete ConfigMap default-${removed.metadata.name}`));
    assert.match(byName(dry).fresh.notChecked[0], /doesn't exist yet/);
    assert.deepEqual([await api.exists(removed), await api.exists(added)], [true, false]);

    const real = await run();
    assert.deepEqual(
      [outcomes(real), byName(real).app.changes],
      [{ app: "deployed", fresh: "deployed", registry: "kept" }, counts],
    );
    assert.match(byName(real).registry.reason, /protected environment prod/);
    assert.deepEqual(
      [await api.exists(removed), await api.exists(added), await api.exists(shared)],
      [false, true, true],
    );
    assert.deepEqual(byName(real).fresh.warnings, ["look at this"]);
    assert.deepEqual(
      events.filter(({ type }) => type === "warning").map(({ message }) => message),
      ["look at this"],
    );

    await run({ only: ["registry"], force: ["environment=registry"] });
    assert.equal(await api.exists(shared), false);
  });

  it("finds a relative passphrase file, and refuses with all intact where no backup can be written", async () => {
    const world = await createWorld();
    const realm = admin.realmName();
    await Promise.all([
      world.up(
        "base",
        async () => void new keycloak.Realm("realm", { realm }, { provider: keycloakProvider(world.servers) }),
      ),
      world.up("app", async () => {}),
    ]);
    await world.configure({ components: { base: { dir: "projects/base" }, app: { dependsOn: "base" } } });
    await write(world, { passphrase: `${world.env.PULUMI_CONFIG_PASSPHRASE}\n` });
    const env = { PULUMI_CONFIG_PASSPHRASE: undefined, PULUMI_CONFIG_PASSPHRASE_FILE: "passphrase" };

    const refused = await world.unwind("destroy", "--backup-dir", "passphrase/backups", { env });
    assert.deepEqual(
      [refused.report.result, blockers(refused.report).map(({ code }) => code)],
      ["refused", ["backup"]],
    );
    assert.deepEqual([await admin.hasRealm(realm), (await world.state("app")).length], [true, 1]);

    const { code, report } = await world.unwind("destroy", "--backup-dir", "backups", { env });
    assert.deepEqual([code, await admin.hasRealm(realm), await world.state("base")], [0, false, []]);
    const written = (await readdir(join(world.dir, "backups"))).map((name) => join(world.dir, "backups", name));
    assert.deepEqual(
      written,
      report.components.flatMap(({ backups }) => backups),
    );
  });
});
