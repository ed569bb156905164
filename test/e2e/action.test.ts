// Runs action.yml's own shell steps as a runner would, in a repository without Node code.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { cacheFolder, ensure } from "../../lab/install/cache.js";
import { condaPart } from "../../lab/install/conda.js";
import { progressOn } from "../../lab/install/progress.js";
import { memo } from "../../src/core/collections/memo.js";
import { backupKey, hasEmptyPassphrase, readBackup, writeBackup } from "../../src/pulumi/backup.js";
import { plantStack } from "../support/backend.js";
import { createWorld, removeWorlds } from "../support/world.js";

const action = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
const EXAMPLES = ["destroy-review-environment.yml", "reap-review-environments.yml"];

/** Steps that use another action aren't run; `used` has their inputs. */
async function runAction(world, given) {
  const temp = await mkdtemp(join(world.dir, "runner-"));
  const defaults = Object.entries(action.inputs).map(([name, it]) => [name, it.default ?? ""]);
  const inputs = { ...Object.fromEntries(defaults), ...given };
  const context = { inputs, steps: {}, github: { action_path: ROOT } };
  const valueOf = (expression) => {
    if (expression === "toJSON(inputs)") return JSON.stringify(inputs);
    return expression.split(".").reduce((value, key) => value?.[key], context) ?? "";
  };
  const fill = (text) => text.replace(/\$\{\{ (.*?) \}\}/g, (_, expression) => valueOf(expression));
  const filled = (map = {}) => Object.fromEntries(Object.entries(map).map(([key, text]) => [key, fill(text)]));
  const holds = (clause) => {
    const [, left, right] = /^(\S+) != '(.*)'$/.exec(clause) ?? [];
    return clause === "always()" || valueOf(left) !== right;
  };

  const result = { code: 0, log: "", used: {} };
  const summary = join(temp, "summary.md");
  for (const [index, step] of action.runs.steps.entries()) {
    const clauses = step.if?.split(" && ") ?? [];
    if ((result.code !== 0 && !clauses.includes("always()")) || !clauses.every(holds)) continue;
    if (step.uses) {
      result.used[step.uses.split("@")[0]] = filled(step.with);
      continue;
    }
    const output = join(temp, `output-${index}`);
    await writeFile(output, "");
    const runner = { CI: "true", GITHUB_ACTOR: "octocat", GITHUB_WORKSPACE: world.dir, RUNNER_TEMP: temp };
    const { exitCode, all } = await execa("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", fill(step.run)], {
      cwd: fill(step["working-directory"]),
      env: { ...world.env, ...runner, GITHUB_OUTPUT: output, GITHUB_STEP_SUMMARY: summary, ...filled(step.env) },
      extendEnv: false,
      reject: false,
      all: true,
    });
    const lines = (await readFile(output, "utf8")).split("\n").filter(Boolean);
    context.steps[step.id] = { outputs: Object.fromEntries(lines.map((line) => /^(.*?)=(.*)$/.exec(line).slice(1))) };
    result.code ||= exitCode;
    result.log += `${all}\n`;
  }
  return { ...result, result: fill(action.outputs.result.value), summary: await readFile(summary, "utf8") };
}

describe("the GitHub Action", () => {
  let world;
  before(async () => {
    world = await createWorld();
    // Lifting the protection is a state edit, and so makes a backup.
    const resources = (entry) => [entry("my:index:Thing", "thing", { custom: false, id: undefined, protect: true })];
    for (const project of ["locked", "open"]) await plantStack(world, project, "pr-7", { resources });
    await world.configure({
      components: {
        locked: { hooks: { beforeDestroy: "echo ::error::from a hook" } },
        open: { env: { PULUMI_CONFIG_PASSPHRASE: "" } },
      },
    });
  });
  after(removeWorlds);

  it("takes a name from a pull request as one name, and as nothing else", async () => {
    assert.doesNotMatch(action.runs.steps.map(({ run }) => run).join(), /\$\{\{/);
    const stack = `pr-*,pr-7 $(touch ${world.dir}/ran)\n::warning::x`;
    const { code, log, summary } = await runAction(world, { command: "destroy", stack, force: "protected" });
    assert.equal(code, 2);
    assert.match(log, /^::error::The input stack must be one name/m);
    assert.doesNotMatch(log, /^::warning::/m);
    assert.match(summary, /without a report/);
    assert.deepEqual(
      [existsSync(join(world.dir, "ran")), (await world.state("open", { stack: "pr-7" })).length],
      [false, 2],
    );
  });

  it("fails a plan that would be refused, and changes nothing", async () => {
    const { code, result, summary } = await runAction(world, { command: "plan", fleet: "pr-*" });
    assert.deepEqual([code, result], [1, "refused"]);
    assert.match(summary, /^\| pr-7 \| refused \|[^]*--force protected=open/m);
    assert.equal((await world.state("open", { stack: "pr-7" })).length, 2);
  });

  it("destroys, and uploads the report, the logs and each backup that a passphrase locks", async () => {
    const ran = await runAction(world, { command: "destroy", stack: "pr-7", force: "protected" });
    assert.deepEqual([ran.code, ran.result], [0, "succeeded"], ran.log);
    for (const project of ["locked", "open"]) assert.deepEqual(await world.state(project, { stack: "pr-7" }), []);
    assert.match(ran.log, /^::stop-commands::(\S+)$[^]*::error::from a hook[^]*^::\1::$/m);
    assert.ok(!ran.log.includes("\x1b"));
    assert.match(ran.summary, /were not uploaded \(1\)[^]*## unwind destroy pr-7: succeeded[^]*by octocat/);
    assert.deepEqual(Object.keys(ran.used), ["actions/setup-node", "actions/upload-artifact"]);

    const files = await readdir(ran.used["actions/upload-artifact"].path, { recursive: true });
    const backups = files.filter((file) => file.startsWith("backups/"));
    assert.deepEqual(
      backups.map((file) => file.split(".")[0]),
      ["backups/locked"],
    );
    assert.ok(ran.summary.includes(`backup: ${backups[0]}`));
    assert.ok(files.includes("report.md") && files.some((file) => /^logs\/.*\.log$/.test(file)), files.join());
  });

  it("tells a backup whose key comes from an empty passphrase", async () => {
    const isEmpty = async (PULUMI_CONFIG_PASSPHRASE) => {
      const workspace = { secretsProvider: { type: "passphrase" }, env: { PULUMI_CONFIG_PASSPHRASE } };
      const stack = { workspace, fullName: "o/p/s", name: { project: "p", stack: "s" }, backend: { shown: "" } };
      const label = { reason: "", environment: "", component: "" };
      return hasEmptyPassphrase(
        await readBackup(await writeBackup(world.dir, stack, "{}", await backupKey(stack, memo()), label)),
      );
    };
    assert.deepEqual([await isEmpty(""), await isEmpty("x")], [true, false]);
  });

  it("has examples that read the default branch, and that actionlint passes with the action's own inputs", async () => {
    const part = condaPart("actionlint", "actionlint", ["actionlint=1.7"]);
    const tool = join(await ensure(part, cacheFolder(), progressOn(process.stderr)), "bin/actionlint");
    const repository = join(world.dir, "repository");
    for (const folder of [".git", ".github/workflows"]) await mkdir(join(repository, folder), { recursive: true });
    await copyFile(join(ROOT, "action.yml"), join(repository, "action.yml"));
    for (const name of EXAMPLES) {
      const text = await readFile(join(ROOT, "examples", name), "utf8");
      assert.match(Object.values(parse(text).jobs)[0].steps[0].with.ref, /default_branch/);
      await writeFile(join(repository, ".github/workflows", name), text.replace("OWNER/pulumi-unwind@v1", "./"));
    }
    const { exitCode, all } = await execa(tool, [], { cwd: repository, reject: false, all: true });
    assert.equal(exitCode, 0, all);
  });
});
