// Usage: npm run differential -- [ROUNDS] [FIRST SEED] [OPTION…]; see docs/differential.md.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import pLimit from "p-limit";
import yargs from "yargs";
import { ROOT } from "../../lab/checkout.js";
import { cacheFolder, ensure } from "../../lab/install/cache.js";
import { progressOn } from "../../lab/install/progress.js";
import { newestPulumi } from "../../lab/install/pulumi-source.js";
import { shareServers } from "../support/servers.js";
import { onCloud } from "./cloud-backend.js";
import { generate } from "./generate.js";
import { repair } from "./repair.js";
import { runRound } from "./round.js";
import { shrink } from "./shrink.js";
import { stopWorkers } from "./workers.js";

const args = yargs(process.argv.slice(2))
  .scriptName("npm run differential --")
  .command("$0 [rounds] [seed]", "Destroy made-up environments with plain Pulumi and with unwind, and compare")
  .options({
    rounds: { type: "number", default: 20, describe: "How many seeds" },
    seed: { type: "number", default: 1, describe: "The first seed" },
    pulumi: { choices: ["lab", "newest", "both"], default: "lab", describe: "`both` gives even seeds the newest" },
    cloud: { type: "boolean", describe: "Keep every state in the stand-in for Pulumi Cloud" },
    checkout: { type: "string", default: ROOT, describe: "The built checkout whose unwind is judged" },
    case: { type: "string", array: true, describe: "Run these scenario files in place of seeds" },
    jobs: { type: "number", default: 3, describe: "Rounds side by side" },
    shrink: { type: "number", default: 30, describe: "Rounds to spend on making each failure small" },
    verbose: { type: "boolean", describe: "Print each round's log, and keep its files" },
  })
  .check(({ rounds, seed, jobs, shrink, checkout }) => {
    if (![rounds - 1, seed, jobs - 1, shrink].every((it) => Number.isInteger(it) && it >= 0)) {
      return "ROUNDS and --jobs must be whole numbers from 1, and SEED and --shrink from 0.";
    }
    return existsSync(join(checkout, "dist/cli/main.js")) || `${checkout} isn't built. Run \`npm run build\` there.`;
  })
  .strict()
  .version(false)
  .parseSync();

const rounds = args.case
  ? args.case.map((file) => ({ title: file, scenario: repair(JSON.parse(readFileSync(file, "utf8"))) }))
  : Array.from({ length: args.rounds }, (_, index) => args.seed + index).map((seed) => ({
      title: `seed ${seed}`,
      scenario: generate(seed),
      isEven: seed % 2 === 0,
    }));
const newestBin =
  args.pulumi === "lab"
    ? undefined
    : join(await ensure(newestPulumi, cacheFolder(), progressOn(process.stderr)), "bin");
const stopServers = await shareServers();
const started = Date.now();
const tally = { agreed: 0, faulty: 0, unstaged: 0, advised: 0, plainStuck: 0 };

async function play({ title, scenario: drawn, isEven }) {
  const scenario = args.cloud ? onCloud(drawn) : drawn;
  // The newest Pulumi can't open the legacy layout.
  const pulumiBin = (args.pulumi === "newest" || isEven) && !scenario.legacyLayout ? newestBin : undefined;
  const setting = { checkout: resolve(args.checkout), pulumiBin, keepFiles: args.verbose };
  const name = `${title}${pulumiBin ? " (newest Pulumi)" : ""}`;
  const round = await runRound(scenario, setting).catch((error) => ({ error }));
  if (round.error) {
    tally.unstaged++;
    return console.log(`? ${name} couldn't be staged: ${round.error.stack}\n${JSON.stringify(scenario)}`);
  }

  const { faults, plain, unwind, log } = round;
  const stops = unwind.attempts.flatMap(({ blockers }) => blockers.map(({ code }) => code));
  const story = [
    unwind.attempts.map(({ result }) => result).join(", then ") +
      (stops.length > 0 ? ` (${[...new Set(stops)].join(", ")})` : ""),
    plain.remedies.length > 0 && `Pulumi needed: ${plain.remedies.join(", ")}`,
    !plain.finished && "Pulumi couldn't finish",
  ];
  const verdict = faults.length > 0 ? "faulty" : plain.finished ? "agreed" : "plainStuck";
  tally[verdict]++;
  if (unwind.attempts.length > 1) tally.advised++;
  console.log(`${{ agreed: "✔", faulty: "✗", plainStuck: "–" }[verdict]} ${name}: ${story.filter(Boolean).join("; ")}`);
  for (const { kind, detail } of faults) console.log(`    unwind ${kind}: ${detail}`);
  if (args.verbose) console.log(log);
  if (faults.length === 0) return;

  const stillFails = (candidate) =>
    runRound(candidate, { ...setting, keepFiles: false }).then(
      (smaller) => smaller.faults.some(({ kind }) => kind === faults[0].kind),
      () => false,
    );
  console.log(`    the smallest case of ${name}: ${JSON.stringify(await shrink(scenario, stillFails, args.shrink))}`);
}

await pLimit(args.jobs).map(rounds, play);
stopWorkers();
await stopServers?.();
console.log(
  `${rounds.length} rounds in ${Math.round((Date.now() - started) / 1000)} s: ${tally.agreed} clean, ` +
    `${tally.faulty} with a fault, ${tally.unstaged} not staged, and ${tally.plainStuck} that plain Pulumi couldn't ` +
    `finish. unwind's advice was followed in ${tally.advised}.`,
);
process.exit(tally.faulty + tally.unstaged > 0 ? 1 : 0);
