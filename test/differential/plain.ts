// Destroys a copy as a user without unwind would: stack by stack in reverse, doing what each of Pulumi's errors asks.
import { execa } from "execa";
import { placeOf } from "./deploy.js";
import { hooksRun, observeSettled } from "./observe.js";
import { writeProjectFile } from "./projects.js";
import { protectScript } from "./scars.js";
import { scarsOf } from "./scenario.js";
import { inWorker } from "./workers.js";

/** The first that matches is tried, and each only once for a stack. All but the last stop Pulumi before any delete. */
const REMEDIES = [
  { name: "locks", error: /currently locked|update is currently in progress/, args: ["cancel", "--yes"] },
  { name: "integrity", error: /integrity/i, args: ["state", "repair", "--yes"] },
  { name: "protected", error: /is protected|marked for protection/, args: ["state", "unprotect", "--all", "--yes"] },
  { name: "config", error: /missing configuration value/, args: ["config", "set", "image", "one"] },
  { name: "name", error: /no stack named/, apply: writeProjectFile },
  { name: "runProgram", error: /--run-program/ },
  { name: "refresh", error: /./ },
];

function destroyStack(copy, stack, remedies) {
  const [runProgram, refresh] = ["runProgram", "refresh"].map((name) => remedies.includes(name));
  if (runProgram) {
    return inWorker("destroy", {
      place: placeOf(copy, stack),
      copy: copy.forProgram,
      options: { runProgram, refresh },
    });
  }
  const flags = refresh ? ["--refresh"] : [];
  return copy.pulumi(stack, ["destroy", "--yes", "--skip-preview", "--stack", copy.stackName(stack), ...flags]);
}

export async function destroyPlainly(copy) {
  const outcome = { finished: true, remedies: [], log: [] };
  if (scarsOf(copy.scenario, "protectedLate").length > 0) {
    await execa("sh", [protectScript(copy)], { env: copy.plainEnv, extendEnv: false });
  }
  for (const stack of copy.scenario.stacks.toReversed()) {
    const tried = [];
    while (outcome.finished) {
      const { failed, all } = await destroyStack(copy, stack, tried);
      if (!failed) break;
      outcome.log.push(`--- pulumi destroy of ${stack.name}\n${all}`);
      const remedy = REMEDIES.find(({ name, error }) => !tried.includes(name) && error.test(all));
      outcome.finished = remedy !== undefined;
      if (remedy) tried.push(remedy.name);
      if (remedy?.args) await copy.mustPulumi(stack, remedy.args);
      await remedy?.apply?.(copy, stack);
    }
    outcome.remedies.push(...tried);
  }
  return { ...outcome, live: await observeSettled(copy), hooks: await hooksRun(copy) };
}
