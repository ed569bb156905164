import type { ArgumentsCamelCase, CommandModule, InferredOptionTypes, Options } from "yargs";
import { UnwindError } from "../core/errors.js";
import { normalizeKey } from "../core/text.js";

export interface Command<Flags extends Record<string, Options>> {
  readonly command: string;
  readonly describe: string;
  readonly flags: Flags;
  /** Each is a command line and what it does. */
  readonly examples: readonly (readonly [string, string])[];
  /** Resolves to the exit code. */
  run(args: ArgumentsCamelCase<InferredOptionTypes<Flags>>): Promise<number>;
}

export type Described = CommandModule & Pick<Command<Record<string, Options>>, "flags" | "examples">;

/** Describes a command as data, for yargs and for the generated reference alike. */
export function defineCommand<Flags extends Record<string, Options>>(command: Command<Flags>): Described {
  return {
    ...command,
    builder: (yargs) =>
      yargs
        .wrap(Math.min(process.stdout.columns || 100, 120))
        .options(command.flags)
        .example(command.examples.map(([line, says]) => [line, says])),
    handler: async (args) => {
      checkSwitches(command.flags, process.argv);
      process.exitCode = await command.run(args as Parameters<typeof command.run>[0]);
    },
  };
}

/** yargs reads `--dry-run=yes`, `=1` and `=True` as false, which would turn a dry run into a real one. */
function checkSwitches(flags: Record<string, Options>, words: readonly string[]): void {
  const switches = Object.entries(flags).filter(([, { type }]) => type === "boolean");
  const names = switches.flatMap(([name, { alias = [] }]) => [name, alias].flat()).map(normalizeKey);
  for (const word of words) {
    const [, flag = "", value] = /^(-[\w-]+)=(.*)$/s.exec(word) ?? [];
    if (!names.includes(normalizeKey(flag)) || value === "true" || value === "false") continue;
    const next = `Write ${flag} alone, or with =true or =false.`;
    throw new UnwindError({ code: "usage", object: flag, cause: `"${value}" is neither true nor false`, next });
  }
}
