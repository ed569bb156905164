#!/usr/bin/env node
import yargs from "yargs";
import { hideBin } from "yargs/helpers";
import { UnwindError } from "../core/errors.js";
import { commands } from "./commands.js";
import { exitCodeOf, printError } from "./output.js";
import { VERSION } from "../system/version.js";

// A reader that has gone, as in `unwind destroy | head`, must not end a teardown halfway.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

const parser = yargs(hideBin(process.argv))
  .scriptName("unwind")
  .detectLocale(false)
  .usage("$0 <command>\n\nTears down an environment of several Pulumi stacks, in reverse dependency order.")
  .parserConfiguration({ "parse-numbers": false, "parse-positional-numbers": false, "dot-notation": false })
  .command(commands)
  .completion("completion", "Print a completion script for bash or zsh")
  .demandCommand(1, "no command is named")
  .recommendCommands()
  .strict()
  .version(VERSION)
  .alias("help", "h")
  .wrap(null) // its lines are short, and measuring them takes yargs 50 ms
  .fail((message, error: Error | undefined) => {
    if (error && error.name !== "YError") throw error;
    const forms = commands.map(({ command }) => String(command).split(" "));
    const [form = []] = hideBin(process.argv).flatMap((word) => forms.filter(([name]) => name === word));
    const cause = /^Not enough non-option/.test(message) ? `it is written \`unwind ${form.join(" ")}\`` : message;
    const next = `See \`${["unwind", ...form.slice(0, 1)].join(" ")} --help\`.`;
    throw new UnwindError({ code: "usage", object: "unwind", cause: cause ?? error?.message, next });
  });

try {
  await parser.parseAsync();
} catch (error) {
  printError(error);
  process.exitCode = exitCodeOf(error);
}
