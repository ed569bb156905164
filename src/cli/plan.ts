import type { DestroyOptions } from "../config/options.js";
import type { Blocker } from "../core/errors.js";
import { defineCommand } from "./command.js";
import { environmentFlags, fleetFlags, fleetOf, selectionFlags, singleName, teardownFlags } from "./flags.js";
import { colorsFor, printData, printJson, printProgress, printResult } from "./output.js";

const exitCodeFor = (blockers: readonly Blocker[]): number =>
  blockers.some(({ code }) => code === "cancelled") ? 8 : Math.min(blockers.length, 1);

export const planCommand = defineCommand({
  command: "plan",
  describe: "Show what a destroy would do, and what blocks it",
  flags: {
    ...environmentFlags,
    ...fleetFlags,
    ...selectionFlags,
    ...teardownFlags,
    format: { choices: ["text", "json", "mermaid"], describe: "How to print it (text)" },
  } as const,
  examples: [
    ["unwind plan --stack dev", "Exits 1 if a destroy would be refused"],
    ["unwind plan -s dev --format mermaid", "A diagram for a pull request"],
    ["unwind plan --expired", "What tonight's sweep would take, as things stand"],
  ],
  async run(args) {
    const [{ inSession, knownOptions }, { allBlockers }, { planMermaid }] = await Promise.all([
      import("./session.js"),
      import("../core/plan/plan.js"),
      import("../formats/mermaid.js"),
    ]);
    const force = args.force as DestroyOptions["force"];
    const format = args.json ? "json" : args.format;
    const colors = colorsFor(process.stdout);
    const stack = singleName(args);

    if (stack === undefined) {
      const [{ planFleet }, { fleetPlanText }, { fleetFindings }] = await Promise.all([
        import("../actions/fleet.js"),
        import("./screen/fleet.js"),
        import("./screen/diagnostics.js"),
      ]);
      const fleet = await inSession({ config: args.config, command: "plan", fleet: true }, (session) =>
        planFleet(knownOptions({ ...args, ...session, ...fleetOf(args), force }, "fleet")),
      );
      if (format === "json") printJson(fleet);
      else if (format === "mermaid") {
        fleetFindings(fleet, colorsFor(process.stderr)).forEach(printProgress);
        printData(fleet.environments.map((plan) => `%% ${plan.environment}\n${planMermaid(plan)}`).join("\n\n"));
      } else printResult(fleetPlanText(fleet, colors));
      return exitCodeFor([...fleet.blockers, ...fleet.environments.flatMap(allBlockers)]);
    }

    const [{ plan }, { checkedPlanText }] = await Promise.all([
      import("../actions/destroy.js"),
      import("./screen/plan.js"),
    ]);
    const made = await inSession({ config: args.config, command: "plan" }, (session) =>
      plan(knownOptions({ ...args, ...session, stack, force }, "run")),
    );
    if (format === "json") printJson(made);
    else if (format === "mermaid") printData(planMermaid(made));
    else printResult(checkedPlanText(made, colors));
    return exitCodeFor(allBlockers(made));
  },
});
