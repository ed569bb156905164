// Usage: test.ts [unit | operators] [FILE…] [MOCHA OPTION…]
// Runs the unit tests, then sets up the servers and runs the rest. The last line is the total.
// `operators` runs the tests beside real operators instead, which nothing else runs.
import { existsSync, readdirSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { execa } from "execa";
import { LabError } from "../lab/errors.js";
import { installOperators } from "../lab/install/operators.js";
import { installToolchain } from "../lab/install/toolchain.js";
import { isolatingCommand } from "../lab/operators/isolation.js";

interface Tally {
  passes: number;
  failures: number;
}

/** These take minutes, most of it waiting, so they start first and the others fill the time. */
const LONGEST = ["test/e2e/lab.test.ts", "test/e2e/lab-control.test.ts", "test/e2e/controller.test.ts"];

const suite = ["unit", "operators"].find((name) => name === process.argv[2]);
const args = process.argv.slice(suite ? 3 : 2);
const isPath = (arg: string): boolean => existsSync(arg) && /^test(\/|$)/.test(relative(".", arg));
const chosen = args.filter(isPath).map((path) => relative(".", path));
const options = args.filter((arg) => !isPath(arg));

function testsIn(folder: string): string[] {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((path) => join(folder, path))
    .filter((file) => file.endsWith(".test.ts"))
    .filter((file) => chosen.length === 0 || chosen.some((path) => file === path || file.startsWith(`${path}/`)))
    .sort();
  return [...new Set([...LONGEST.filter((file) => files.includes(file)), ...files])];
}

/** `launcher` is a command that runs the rest of its arguments. */
async function mocha(files: string[], more: string[] = [], launcher: string[] = []): Promise<Tally> {
  const dir = await mkdtemp(join(tmpdir(), "unwind-tally-"));
  const file = join(dir, "tally.json");
  const reporter = ["--reporter", "./test/support/tally.js", "--reporter-option", `tally=${file}`];
  const [program = "", ...rest] = [...launcher, "mocha", ...reporter, "--exit", ...more, ...options, ...files];
  const run = await execa(program, rest, {
    preferLocal: true,
    stdio: "inherit",
    reject: false,
  });
  const { passes = 0, failures = 0 } = JSON.parse(await readFile(file, "utf8").catch(() => "{}")) as Partial<Tally>;
  await rm(dir, { recursive: true });
  // A file that can't be loaded, or a crash, fails the run without failing any test.
  return { passes, failures: Math.max(failures, run.failed ? 1 : 0) };
}

async function withServers(files: string[]): Promise<Tally> {
  console.log("Setting up the lab's servers for the end-to-end tests…");
  const { shareServers } = await import("../test/support/servers.js");
  let stop;
  try {
    stop = await shareServers();
    return await mocha(files, files.length > 1 ? ["--parallel", "--jobs", "4"] : []);
  } finally {
    await stop?.();
  }
}

/** Runs one file in a network of its own, where it starts the servers that it needs. */
async function isolated(file: string): Promise<Tally> {
  const dir = await mkdtemp(join(tmpdir(), "unwind-operators-"));
  const tally = await mocha([file], [], await isolatingCommand(dir));
  if (tally.failures > 0) console.error(`The operators' logs are in ${join(dir, "operators")}`);
  else await rm(dir, { recursive: true, maxRetries: 5 });
  return tally;
}

const tallies: Tally[] = [];
try {
  if (suite === "operators") {
    const files = testsIn("test/operators");
    // Installs need the network, so they come first.
    await installToolchain();
    await installOperators(files);
    for (const file of files) tallies.push(await isolated(file));
  } else {
    const [unit, e2e] = [testsIn("test/unit"), suite === "unit" ? [] : testsIn("test/e2e")];
    if (unit.length > 0) tallies.push(await mocha(unit));
    if (e2e.length > 0) tallies.push(await withServers(e2e));
  }
} catch (error) {
  if (!(error instanceof LabError)) throw error;
  console.error(error.message);
  tallies.push({ passes: 0, failures: 1 });
}

const passed = tallies.reduce((sum, { passes }) => sum + passes, 0);
const failed = tallies.reduce((sum, { failures }) => sum + failures, 0);
if (passed + failed === 0) console.error("No test matches these arguments.");
// Exiting also ends the installs that still run beside a failed one.
process.stdout.write(`${passed} passed, ${failed} failed\n`, () => process.exit(failed === 0 && passed > 0 ? 0 : 1));
