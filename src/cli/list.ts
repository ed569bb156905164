import { defineCommand } from "./command.js";
import { configFlag, environmentFlags, listFlag } from "./flags.js";
import { colorsFor, printJson, printResult } from "./output.js";
import { watchSignals } from "./signals.js";

export const listCommand = defineCommand({
  command: "list [names..]",
  describe: "List environments, with their age, expiry and holds",
  flags: {
    stack: { ...listFlag("Only these names or globs, which may also follow the command"), alias: "s" },
    config: configFlag,
    json: environmentFlags.json,
  },
  examples: [
    ["unwind list", "Every environment, on each backend that the config names"],
    ["unwind list 'pr-*' --json", "Review environments, for a script"],
  ],
  async run(args) {
    const [{ loadConfig }, { list }, { listText }] = await Promise.all([
      import("../config/load.js"),
      import("../actions/list.js"),
      import("./screen/list.js"),
    ]);
    const names = [...((args.names ?? []) as string[]), ...(args.stack ?? [])];
    const found = await list({
      config: await loadConfig(args.config),
      stacks: names.length > 0 ? names : undefined,
      signal: watchSignals(() => undefined).signal,
    });
    if (args.json) printJson(found);
    else printResult(listText(found, colorsFor(process.stdout), Date.now()));
    return Math.min(found.blockers.length, 1);
  },
});
