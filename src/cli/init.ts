import { relative } from "node:path";
import { UnwindError } from "../core/errors.js";
import { defineCommand } from "./command.js";
import { environmentFlags } from "./flags.js";
import { colorsFor, plain, printProgress, printResult } from "./output.js";
import { watchSignals } from "./signals.js";

/** Ctrl-C at the question ends the command before anything is written. */
async function confirmHost({
  component,
  host,
  urls,
}: {
  component: string;
  host: string;
  urls: readonly string[];
}): Promise<boolean> {
  const { confirm } = await import("@clack/prompts");
  const message = plain(
    `${component} uses ${urls.join(", ")}, which ${host} exposes. Does destroying ${host} end that server and its data?`,
  );
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  if (typeof answer === "boolean") return answer;
  const cause = "the question was cancelled, so nothing was written";
  throw new UnwindError({ code: "cancelled", object: "init", cause, next: "Run the command again." });
}

export const initCommand = defineCommand({
  command: "init [folders..]",
  describe: "Write unwind.yaml from the Pulumi projects here",
  flags: { stack: { ...environmentFlags.stack, describe: "A deployed environment to learn from" } },
  examples: [
    ["unwind init --stack dev", "Look below the working folder"],
    ["unwind init infra platform -s dev", "Look in these folders alone"],
  ],
  async run(args) {
    const [{ init }, { plainScreen }] = await Promise.all([import("../actions/init.js"), import("./screen/plain.js")]);
    const given = (args.folders ?? []) as string[];
    const { onEvent } = plainScreen({});
    const options = { dir: process.cwd(), folders: given.length > 0 ? given : ["."], stack: args.stack, onEvent };
    const hasTerminal = process.stdin.isTTY && process.stderr.isTTY;
    const { file, stages, notes } = await init({
      ...options,
      ...watchSignals(printProgress),
      confirmHost: hasTerminal ? confirmHost : undefined,
    });
    const colors = colorsFor(process.stdout);
    const lines = [
      "A destroy would go in this order:",
      ...stages.map((names, index) => `  ${index + 1}. ${names.join(", ")}`),
      ...(notes.length > 0
        ? ["", "For you to decide:", ...notes.map((note) => `  ${colors.yellow("•")} ${plain(note)}`)]
        : []),
      "",
      `Wrote ${relative(process.cwd(), file)}. Next: unwind plan --stack ${args.stack}`,
    ];
    printResult(lines.join("\n"));
    return 0;
  },
});
