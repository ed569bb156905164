// Destroys a copy with a built unwind, and follows its advice until it finishes or has nothing new to say.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { execa } from "execa";
import { stringify } from "yaml";
import { adviceOf } from "./advice.js";
import { hooksRun, observe, observeSettled } from "./observe.js";
import { writeProjectFile } from "./projects.js";
import { protectScript } from "./scars.js";
import { scarsOf, stackOf } from "./scenario.js";
import { inWorker } from "./workers.js";

function configOf(copy) {
  const { scenario } = copy;
  const hooked = scarsOf(scenario, "protectedLate").map((scar) => stackOf(scenario, scar));
  const components = scenario.stacks.map((stack, index) => [
    stack.name,
    {
      dir: stack.project ? undefined : `projects/${stack.name}`,
      project: stack.project === "stateOnly" ? stack.name : undefined,
      stack: scenario.legacyLayout ? `{stack}-${stack.name}` : undefined,
      dependsOn: stack.link ? undefined : scenario.stacks.slice(0, index).map(({ name }) => name),
      hooks: hooked.includes(stack) ? { beforeDestroy: `sh ${protectScript(copy)}` } : undefined,
    },
  ]);
  const environments =
    scenario.backendFrom === "unwindConfig" ? { dev: { backend: copy.backend.relativeUrl(0) } } : undefined;
  return { components: Object.fromEntries(components), environments };
}

/** Resolves to the report and what was printed. Inline programs need the library; all else uses the command line. */
async function runOnce(copy, checkout, options) {
  const config = configOf(copy);
  if (copy.scenario.stacks.some(({ project }) => project === "inline")) {
    const request = { checkout, copy: copy.forProgram, config: { ...config, baseDir: copy.repo } };
    return { report: await inWorker("unwind", { ...request, options: { ...options, env: copy.env } }), printed: "" };
  }
  await copy.write(join(copy.repo, "unwind.yaml"), stringify(config));
  const flags = Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return [value ?? []].flat().map((it) => (it === true ? flag : `${flag}=${it}`));
  });
  const args = [join(checkout, "dist/cli/main.js"), "destroy", "--yes", "--json", ...flags];
  const settings = {
    cwd: copy.repo,
    env: copy.env,
    extendEnv: false,
    reject: false,
    stdin: "ignore",
    timeout: 420_000,
  };
  const { exitCode, stdout, stderr } = await execa(process.execPath, args, settings);
  const said = JSON.parse(stdout || "{}");
  // Bad input ends a run before there is a report.
  const error = {
    result: "refused",
    blockers: [said.error ?? { code: "none", cause: stderr, next: stderr }],
    components: [],
  };
  return { report: { ...(said.components ? said : error), exitCode }, printed: stderr };
}

async function projectFiles({ repo }) {
  const paths = (await readdir(repo, { recursive: true })).filter((path) =>
    /^(projects|settings)\/.*\/.*\./.test(path),
  );
  return Object.fromEntries(await Promise.all(paths.map(async (it) => [it, await readFile(join(repo, it), "utf8")])));
}

const recorded = async (copy) => (await copy.backend.resources()).map(({ urn }) => urn);

export async function destroyWithUnwind(copy, checkout) {
  const { fullOnly, remove } = copy.scenario;
  const options = { stack: "dev", lockWait: "1s", retries: 1, timeout: "3m", grace: "5s", fullOnly, remove, force: [] };
  const [attempts, log, followed] = [[], [], new Set()];
  for (let hasAdvice = true; hasAdvice;) {
    const [live, urns, files] = await Promise.all([observe(copy), recorded(copy), projectFiles(copy)]);
    const { report, printed } = await runOnce(copy, checkout, options);
    const remarks = [report, ...report.components];
    const blockers = remarks.flatMap(({ name, blockers }) => blockers.map((it) => ({ ...it, component: name })));
    const after = await observe(copy);
    attempts.push({
      result: report.result,
      exitCode: report.exitCode,
      forced: [...options.force],
      blockers,
      live: after,
      isIntact: isDeepStrictEqual(after, live) && isDeepStrictEqual(await recorded(copy), urns),
      keptFiles: isDeepStrictEqual(await projectFiles(copy), files),
      retained: remarks.flatMap(({ retained = [] }) => retained.map(({ object }) => object)),
      leaks: remarks.flatMap(({ leaks = [] }) => leaks.map(({ object, reason }) => `${object}: ${reason}`)),
      notes: remarks.flatMap(({ notes = [], warnings = [] }) => [...notes, ...warnings]),
    });
    log.push(
      `--- unwind ${JSON.stringify(options)}: ${report.result}\n${printed}\n${JSON.stringify(blockers, null, 2)}`,
    );

    hasAdvice = false;
    // A renamed project makes its stack look like someone else's, so the other blockers wait until it is named back.
    const renamed = blockers.filter((blocker) => adviceOf(blocker)?.renameBack);
    const due = renamed.length > 0 ? renamed : blockers;
    for (const blocker of report.result === "timed-out" ? [] : due) {
      const advice = adviceOf(blocker);
      // Advice that got past a refusal may be due once more after a failure.
      const key = JSON.stringify([advice, advice?.pulumi && blocker.component, report.result]);
      if (!advice || followed.has(key)) continue;
      followed.add(key);
      log.push(`--- following ${JSON.stringify(advice)}\n${await follow(copy, advice, blocker, options)}`);
      hasAdvice = true;
    }
  }
  return {
    attempts,
    log,
    live: await observeSettled(copy),
    recorded: await recorded(copy),
    hooks: await hooksRun(copy),
  };
}

/** Resolves to what Pulumi printed, if it ran. */
async function follow(copy, advice, { component }, options) {
  const { scenario } = copy;
  if (advice.force) options.force.push(advice.force);
  if (advice.option) options[advice.option] = true;
  if (advice.renameBack) for (const stack of scenario.stacks) await writeProjectFile(copy, stack);
  const stack = stackOf(scenario, { stack: component });
  if (!advice.pulumi || !stack) return "";
  const flags = [...(advice.pulumi[0] === "state" ? ["--yes"] : []), "--stack", copy.stackName(stack)];
  return (await copy.pulumi(stack, [...advice.pulumi, ...flags])).all;
}
