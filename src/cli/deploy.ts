import type { DeployOptions } from "../config/options.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import { environmentFlags, runFlags, selectionFlags } from "./flags.js";
import { Shown } from "./screen/shown.js";

export const deployCommand = defineCommand({
  command: "deploy",
  describe: "Bring an environment up, stage by stage",
  flags: { ...environmentFlags, ...selectionFlags, ...runFlags },
  examples: [
    ["unwind deploy --stack dev", "Deploy every component; only a protected environment asks first"],
    ["unwind deploy -s dev --only keycloak", "Deploy one"],
  ],
  async run(args) {
    const [{ checkReportFile, deliver, inSession, knownOptions }, { deploy }, { settingsOf }] = await Promise.all([
      import("./session.js"),
      import("../actions/deploy.js"),
      import("../config/environment.js"),
    ]);
    await checkReportFile(args.report);
    const shown = new Shown();
    const report = await inSession({ config: args.config, showPlan: true, shown }, (session) => {
      const asks = !args.yes && settingsOf(session.config, args.stack.trim()).protect;
      const confirm = (): Promise<boolean> =>
        confirmByTyping("This environment is protected.", args.stack, session.signal);
      return deploy(
        knownOptions(
          {
            ...args,
            ...session,
            force: args.force as DeployOptions["force"],
            confirm: asks ? confirm : undefined,
          },
          "run",
        ),
      );
    });
    return deliver(report, args, shown);
  },
});
