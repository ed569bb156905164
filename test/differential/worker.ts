// What needs a program in its own process: plain Pulumi's Automation API, and unwind's library. See workers.ts.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { LocalWorkspace } from "@pulumi/pulumi/automation/index.js";
import { execa } from "execa";
import semver from "semver";
import { makeByHand } from "./by-hand.js";
import { program } from "./program.js";

/** The answers to commands that the Automation API adds to an operation, and that nothing here reads. */
const SPARED = { "stack select": "", "stack history": "[]", "stack output": "{}" };

/** Resolves to `{ failed, all }`, as a process would. */
async function operate({ cwd, env, stackName, projectName }, inline, operation) {
  let outcome;
  const pulumiCommand = {
    command: "pulumi",
    version: semver.parse("3.218.0"),
    async run(args, _cwd, added) {
      const spared = SPARED[args.slice(0, 2).join(" ")];
      if (spared !== undefined) return { stdout: spared };
      const options = { cwd, env: { ...added, ...env }, extendEnv: false, all: true, reject: false, timeout: 300_000 };
      const { failed, all } = await execa("pulumi", [...args, "--non-interactive"], options);
      outcome = { failed, all };
      return { stdout: "", stderr: "" };
    },
  };
  await operation(
    await LocalWorkspace.selectStack({ stackName, projectName, program: inline }, { workDir: cwd, pulumiCommand }),
  );
  return outcome;
}

const calls = {
  async up({ place, copy, step }) {
    const handMade = {};
    const make = async (resource) => (handMade[resource.id] = await makeByHand(copy.prefix, resource));
    const inline = () => program(copy, place.projectName, step, step.first ? make : undefined);
    return { ...(await operate(place, inline, (stack) => stack.up())), handMade };
  },

  destroy: ({ place, copy, options }) =>
    operate(
      place,
      () => program(copy, place.projectName),
      (stack) => stack.destroy(options),
    ),

  async unwind({ checkout, copy, config, options }) {
    const { destroy, UnwindError } = await import(pathToFileURL(join(checkout, "dist/index.js")).href);
    for (const { name, project } of copy.scenario.stacks) {
      if (project === "inline") config.components[name].program = () => program({ ...copy, checkout }, name);
    }
    return destroy({ config, ...options }).catch((error) => {
      if (!(error instanceof UnwindError)) throw error;
      return { result: "refused", exitCode: 2, blockers: [error.blocker], components: [] };
    });
  },
};

// A program that fails leaves rejected promises behind; its `pulumi` process has the error.
process.on("unhandledRejection", () => {});
process.on("disconnect", () => process.exit());
process.on("message", ({ name, request }) =>
  calls[name](request).then(
    (result) => process.send({ result }),
    (error) => process.send({ error: error.stack }),
  ),
);
