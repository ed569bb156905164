import { defineCommand } from "./command.js";
import { environmentFlags, fleetStackFlag, singleName } from "./flags.js";
import { colorsFor, printJson, printResult } from "./output.js";

export const statusCommand = defineCommand({
  command: "status",
  describe: "Show what an environment holds, and its leftovers",
  flags: { ...environmentFlags, stack: { ...fleetStackFlag, demandOption: true } },
  examples: [
    ["unwind status --stack dev", "Stacks, endpoints, locks and leftovers"],
    ["unwind status -s 'pr-*'", "The same for every review environment"],
  ],
  async run(args) {
    const [{ inSession }, { status, statusFleet }, { fleetStatusText, statusText }] = await Promise.all([
      import("./session.js"),
      import("../actions/status.js"),
      import("./screen/status.js"),
    ]);
    const colors = colorsFor(process.stdout);
    const stack = singleName(args);
    if (stack === undefined) {
      const fleet = await inSession({ config: args.config, fleet: true }, (session) =>
        statusFleet({ ...session, stacks: args.stack }),
      );
      if (args.json) printJson(fleet);
      else printResult(fleetStatusText(fleet, colors, Date.now()));
      return Math.min(fleet.blockers.length, 1);
    }
    const found = await inSession({ config: args.config }, (session) => status({ ...session, stack }));
    if (args.json) printJson(found);
    else printResult(statusText(found, colors, Date.now()));
    return 0;
  },
});
