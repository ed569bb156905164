import type { DestroyOptions } from "../config/options.js";
import type { Plan } from "../core/plan/plan.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import {
  backupDirFlag,
  environmentFlags,
  finalizerGraceFlag,
  fleetFlags,
  runFlags,
  selectionFlags,
  singleName,
  switchFlag,
  teardownFlags,
} from "./flags.js";
import { Shown } from "./screen/shown.js";

export const destroyCommand = defineCommand({
  command: "destroy",
  describe: "Tear an environment down, stage by stage",
  flags: {
    ...environmentFlags,
    ...fleetFlags,
    ...selectionFlags,
    ...runFlags,
    ...teardownFlags,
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
    ["unwind destroy --expired --yes --remove", "Sweep all that has outlived its ttl, and isn't held"],
  ],
  async run(args) {
    const stack = singleName(args);
    const [{ checkReportFile, deliver, inSession, knownOptions }, { destroy }, { whatGoes }] = await Promise.all([
      import("./session.js"),
      import("../actions/destroy.js"),
      import("./screen/plan.js"),
    ]);
    await checkReportFile(args.report);
    const force = args.force as DestroyOptions["force"];
    if (stack === undefined) return (await import("./fleet.js")).sweep({ ...args, force });
    const shown = new Shown();
    const report = await inSession({ config: args.config, showPlan: true, shown }, (session) => {
      const confirm = (plan: Plan): Promise<boolean> =>
        confirmByTyping(`This destroys ${whatGoes(plan)}.`, plan.environment, session.signal);
      return destroy(
        knownOptions({ ...args, ...session, stack, force, confirm: args.yes ? undefined : confirm }, "run"),
      );
    });
    return deliver(report, args, shown);
  },
});
