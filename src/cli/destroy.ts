import type { DestroyOptions } from "../config/options.js";
import type { Plan } from "../core/plan/plan.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import {
  backupDirFlag,
  environmentFlags,
  finalizerGraceFlag,
  listFlag,
  runFlags,
  selectionFlags,
  switchFlag,
  teardownFlags,
  textFlag,
} from "./flags.js";

export const destroyCommand = defineCommand({
  command: "destroy",
  describe: "Tear an environment down, stage by stage",
  flags: {
    ...environmentFlags,
    ...selectionFlags,
    ...runFlags,
    ...teardownFlags,
    stack: {
      ...listFlag("The environment: dev or acme/dev. Several names, or a glob, make a fleet"),
      alias: "s",
      demandOption: true,
    },
    "older-than": textFlag("older-than", "Only environments whose newest `up` is older than this, such as 7d"),
    remove: switchFlag("Remove the emptied stacks once the whole run has succeeded"),
    "finalizer-grace": finalizerGraceFlag,
    "backup-dir": backupDirFlag,
  },
  examples: [
    ["unwind destroy --stack dev", "Show the plan, ask, and destroy"],
    ["unwind destroy -s pr-42 --yes --timeout 45m --report teardown.md", "In CI"],
    ["unwind destroy -s dev --only apps --with-dependents", "Leave the cluster"],
    ["unwind destroy -s dev --force finalizers=apps", "Get past a stuck finalizer in one component"],
    ["unwind destroy -s 'pr-*' --older-than 7d --yes --remove", "Sweep old review environments"],
  ],
  async run(args) {
    const [{ checkReportFile, deliver, inSession, knownOptions }, { destroy }] = await Promise.all([
      import("./session.js"),
      import("../actions/destroy.js"),
    ]);
    await checkReportFile(args.report);
    const force = args.force as DestroyOptions["force"];
    const [stack = "", ...more] = args.stack;
    if (more.length > 0 || /[*?]/.test(stack) || args.olderThan !== undefined) {
      return (await import("./fleet.js")).sweep({ ...args, force, stacks: args.stack });
    }
    const report = await inSession({ config: args.config, showPlan: true }, (session) => {
      const confirm = ({ environment }: Plan): Promise<boolean> =>
        confirmByTyping("This destroys all of the above.", environment, session.signal);
      return destroy(
        knownOptions({ ...args, ...session, stack, force, confirm: args.yes ? undefined : confirm }, "run"),
      );
    });
    return deliver(report, args);
  },
});
