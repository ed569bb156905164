// Reads a blocker's next step as a user would, and gives the first thing in it that can be done.

/** Returns `{ force }`, `{ option }`, `{ pulumi }`, `{ renameBack }`, `{ rerun }`, or undefined for a dead end. */
export function adviceOf({ code, next, force }) {
  if (code === "renamed-project") return { renameBack: true };
  const word = force ?? /^--force (\w+)/.exec(next)?.[1];
  if (word) return { force: word };
  if (next.includes("--run-program")) return { option: "runProgram" };
  const command = /`pulumi ((?:state|config set) [^`]+)`/.exec(next)?.[1];
  if (command) return { pulumi: command.match(/'[^']*'|\S+/g).map((word) => word.replace(/^'(.*)'$/, "$1")) };
  if (next.includes("--refresh")) return { option: "refresh" };
  if (/\bagain\b/i.test(next)) return { rerun: true };
  return undefined;
}
