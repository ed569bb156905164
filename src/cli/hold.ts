import { describeHold } from "../core/fleet/hold.js";
import { usageError } from "../core/usage.js";
import { defineCommand } from "./command.js";
import { configFlag, environmentFlags, switchFlag, textFlag } from "./flags.js";
import { plain, printJson, printResult } from "./output.js";
import { watchSignals } from "./signals.js";

export const holdCommand = defineCommand({
  command: "hold [environment]",
  describe: "Exempt an environment from fleets for a while",
  flags: {
    for: textFlag("for", "How long from now, such as 2d"),
    reason: textFlag("reason", "Why. Whoever lists or sweeps environments sees it"),
    release: switchFlag("End the hold"),
    stack: { ...textFlag("stack", "The environment, unless it follows the command"), alias: "s" },
    config: configFlag,
    json: environmentFlags.json,
  },
  examples: [
    ["unwind hold pr-42 --for 2d --reason demo", "Keep it through the next two nights"],
    ["unwind hold pr-42 --release", "Let it expire again"],
  ],
  async run(args) {
    const [stack, other] = [args.environment as string | undefined, args.stack].filter((it) => it !== undefined);
    if (stack === undefined || other !== undefined) {
      throw usageError("stack", "a hold is for one environment", "Write `unwind hold NAME --for 2d`.");
    }
    const [{ loadConfig }, { hold }] = await Promise.all([import("../config/load.js"), import("../actions/hold.js")]);
    const done = await hold({
      config: await loadConfig(args.config),
      stack,
      for: args.for,
      reason: args.reason,
      release: args.release,
      signal: watchSignals(() => undefined).signal,
    });
    const lines = [
      ...done.warnings.map((warning) => `warning: ${warning}`),
      `${done.environment} is ${done.hold ? describeHold(done.hold) : "released"}`,
    ];
    if (args.json) printJson(done);
    else printResult(plain(lines.join("\n")));
    return 0;
  },
});
