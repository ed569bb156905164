import { formatDuration } from "../src/core/time/duration.js";
import { down, up } from "./cloud/control.js";
import { LabError } from "./errors.js";
import { selectedLab } from "./selection.js";
import { runUnwind } from "./unwind.js";

const DEV = ["--stack", "dev"];

/** Deploys `dev` in the lab, destroys it, and stops the lab. Resolves to the exit code. */
export async function demo(): Promise<number> {
  const dir = await selectedLab(DEV);
  if (!dir) {
    throw new LabError(
      "The demo deploys and destroys without asking, so it runs only in the lab, and unwind.yaml doesn't put dev there. " +
        "Use `npm run deploy` and `npm run destroy`, or restore `environments.dev`.",
    );
  }

  const started = Date.now();
  let code = 0;
  try {
    await up(dir, { attached: true });
    for (const command of ["deploy", "destroy"]) {
      console.error(`\n$ npm run ${command} -- ${DEV.join(" ")} --yes\n`);
      code = await runUnwind([command, ...DEV, "--yes"]);
      if (code !== 0) break;
    }
  } finally {
    await down(dir);
  }

  console.error(
    code === 0
      ? `\nThe demo took ${formatDuration(Date.now() - started)}, and the lab is stopped.\n` +
          "To look around in between: `npm run deploy -- --stack dev`, then `npm run lab -- status`."
      : "\nThe lab is stopped, and keeps its data. `npm run destroy -- --stack dev` restarts it and takes down the rest.",
  );
  return code;
}
