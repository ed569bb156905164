import type { DestroyOptions } from "../config/options.js";
import { defineCommand } from "./command.js";
import { environmentFlags, selectionFlags, teardownFlags } from "./flags.js";
import { colorsFor, printJson, printResult } from "./output.js";

export const planCommand = defineCommand({
  command: "plan",
  describe: "Show what a destroy would do, and what blocks it",
  flags: {
    ...environmentFlags,
    ...selectionFlags,
    ...teardownFlags,
    format: { choices: ["text", "json", "mermaid"], describe: "How to print it (text)" },
  } as const,
  examples: [
    ["unwind plan --stack dev", "Exits 1 if a destroy would be refused"],
    ["unwind plan -s dev --format mermaid", "A diagram for a pull request"],
  ],
  async run(args) {
    const [{ inSession, knownOptions }, { plan }, { allBlockers }, { planMermaid }, { blockersText, planText }] =
      await Promise.all([
        import("./session.js"),
        import("../actions/destroy.js"),
        import("../core/plan/plan.js"),
        import("../formats/mermaid.js"),
        import("./screen/plan.js"),
      ]);
    const force = args.force as DestroyOptions["force"];
    const made = await inSession({ config: args.config, command: "plan" }, (session) =>
      plan(knownOptions({ ...args, ...session, force }, "run")),
    );
    const blockers = allBlockers(made);
    const colors = colorsFor(process.stdout);
    if (args.json || args.format === "json") printJson(made);
    else if (args.format === "mermaid") printResult(planMermaid(made));
    else {
      const conclusion = made.steps.length > 0 ? "Nothing blocks this destroy." : "Nothing to destroy.";
      printResult(
        [planText(made, colors), ...(blockers.length > 0 ? blockersText(made, colors) : [conclusion])].join("\n"),
      );
    }
    return blockers.some(({ code }) => code === "cancelled") ? 8 : Math.min(blockers.length, 1);
  },
});
