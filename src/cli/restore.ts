import type { Restoration } from "../actions/restore.js";
import { pluralize } from "../core/text.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import { backupDirFlag, configFlag, switchFlag, yesFlag } from "./flags.js";
import { plain, printJson, printProgress, printResult } from "./output.js";
import { watchSignals } from "./signals.js";

export const restoreCommand = defineCommand({
  command: "restore <file>",
  describe: "Undo a state edit from its backup",
  flags: {
    config: configFlag,
    yes: yesFlag,
    "backup-dir": backupDirFlag,
    json: switchFlag("Print the result as JSON"),
  },
  examples: [["unwind restore .unwind/backups/apps.dev.20260101T020304000Z.json", "Bring forgotten entries back"]],
  async run(args) {
    const [{ findConfig, loadConfig }, { restore }] = await Promise.all([
      import("../config/load.js"),
      import("../actions/restore.js"),
    ]);
    const file = args.config ?? findConfig(process.cwd());
    const { signal } = watchSignals(printProgress);
    const confirm = ({ stack, createdAt, reason }: Restoration): Promise<boolean> =>
      confirmByTyping(plain(`This puts back the state of ${createdAt}, from before: ${reason}.`), stack, signal);
    const done = await restore({
      file: String(args.file),
      backupDir: args.backupDir,
      signal,
      config: file === undefined ? undefined : await loadConfig(file),
      confirm: args.yes ? undefined : confirm,
    });
    if (args.json) printJson(done);
    else if (!done.backup) printResult("Not confirmed, so nothing was changed.");
    else
      printResult(
        `${done.stack} holds ${pluralize(done.resources, "resource")} again. What it held is in ${done.backup}.`,
      );
    return done.backup ? 0 : 8;
  },
});
