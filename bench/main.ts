// Usage: npm run bench -- [--rounds N] [PART…]
// Without a part, all of them run. docs/performance.md has the method.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { CLI } from "../lab/checkout.js";
import { cacheFolder, ensure } from "../lab/install/cache.js";
import { progressOn } from "../lab/install/progress.js";
import { newestPulumi } from "../lab/install/pulumi-source.js";
import { Replicas } from "../test/support/replicas.js";
import { testServers } from "../test/support/servers.js";
import { contest, median, type Contender, type Figure } from "./contest.js";
import { pulumiPlatform } from "./platform/pulumi.js";
import { terragruntPlatform } from "./platform/terragrunt.js";
import { timePlanning } from "./planning.js";
import { timeSearch } from "./search.js";
import { terragrunt } from "./terragrunt.js";
import { Bench, type Work } from "./work.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "5" } },
});
const rounds = Number(values.rounds);
const newest = await ensure(newestPulumi, cacheFolder(), progressOn(process.stderr));
const servers = await testServers();
// The tests tune Go's garbage collector and reuse derived keys, and users don't.
const untuned = { GOGC: "100", LAB_KEY_CACHE: "", NODE_OPTIONS: "" };
const env = { ...servers.env, ...untuned, PATH: `${join(newest, "bin")}:${servers.env.PATH}` };
const bench = new Bench(new Replicas(servers), env);
const scratch = await mkdtemp(join(tmpdir(), "unwind-bench-"));

function print(title: string, figures: Record<string, Figure>, conclusion: string, met: boolean): void {
  console.log(title);
  for (const [name, { seconds, all, megabytes }] of Object.entries(figures)) {
    const spread = all.map((time) => time.toFixed(1)).join(" ");
    console.log(
      `  ${name.padEnd(16)}${seconds.toFixed(2).padStart(7)} s  (${spread})${megabytes ? `  ${megabytes} MB` : ""}`,
    );
  }
  console.log(`  ${conclusion}: ${met ? "met" : "MISSED"}\n`);
}

const REALM: Work = { kind: "realm", stacks: 1, count: 500 };

async function race(title: string, work: Work, target: number): Promise<void> {
  const peer = await terragrunt(bench, work, scratch);
  const contenders = { unwind: bench.product(work), Terragrunt: peer, "one API call": bench.bareCall(work) };
  await compare(title, contenders, bench.loop(work), target);
}

async function compare(
  title: string,
  contenders: Record<"unwind" | "Terragrunt", Contender>,
  loop: Contender,
  target: number,
): Promise<void> {
  const figures = await contest(contenders, rounds);
  const slow = await contest({ "pulumi loop": loop }, 1);
  const ratio = figures.Terragrunt.seconds / figures.unwind.seconds;
  print(title, { ...figures, ...slow }, `${ratio.toFixed(2)}× Terragrunt's speed; target ${target}×`, ratio >= target);
}

/** These need no rival, and run as programs of their own, which also take a size. */
const alone = (name: string) => async (): Promise<void> => {
  await execa(process.execPath, ["scripts/run.js", `bench/${name}.ts`], { stdio: "inherit" });
  console.log();
};

const parts: Record<string, () => Promise<void>> = {
  async platform() {
    const { product, loop } = await pulumiPlatform(bench, await mkdtemp(join(scratch, "stacks-")));
    const peer = await terragruntPlatform(bench, await mkdtemp(join(scratch, "units-")));
    await compare("A platform of 4 stacks and 12 Helm releases", { unwind: product, Terragrunt: peer }, loop, 1.5);
  },
  realm: () => race("A realm with 500 groups", REALM, 3.5),
  namespace: () => race("A namespace with 500 ConfigMaps", { kind: "namespace", stacks: 1, count: 500 }, 1.25),
  stacks: () => race("8 independent stacks, a namespace each", { kind: "namespace", stacks: 8, count: 0 }, 1),
  async overhead() {
    const work: Work = { ...REALM, count: 10, owned: false };
    const figures = await contest({ unwind: bench.product(work), "pulumi destroy": bench.loop(work) }, rounds);
    const more = figures.unwind.seconds - figures["pulumi destroy"].seconds;
    print("10 groups in someone else's realm", figures, `${more.toFixed(2)} s more; target 2 s`, more <= 2);

    const all: number[] = [];
    while (all.length < 9)
      all.push((await execa(process.execPath, [CLI, "--help"], { extendEnv: false })).durationMs / 1000);
    print("unwind --help", { unwind: { seconds: median(all), all } }, "target 0.3 s", median(all) <= 0.3);
    const planned = timePlanning(1000);
    print("Planning 1,000 components", { unwind: { seconds: planned, all: [planned] } }, "target 1 s", planned < 1);
  },
  async growth() {
    const sizes = await contest(
      { "500 groups": bench.product(REALM), "5,000 groups": bench.product({ ...REALM, count: 5000 }) },
      1,
    );
    const { seconds, megabytes = Infinity } = sizes["5,000 groups"];
    const larger = seconds / sizes["500 groups"].seconds;
    print(
      "A larger realm",
      sizes,
      `${larger.toFixed(1)}× as long; target 10×, under 400 MB`,
      larger <= 10 && megabytes < 400,
    );

    const work: Work = { kind: "namespace", stacks: 3, count: 0 };
    const fleets = await contest(
      { "5 environments": bench.product(work, 5), "50 environments": bench.product(work, 50) },
      1,
    );
    const more = fleets["50 environments"].seconds / fleets["5 environments"].seconds;
    print("A fleet, 3 stacks of a namespace each", fleets, `${more.toFixed(1)}× as long; target 10×`, more <= 10);
  },
  async search() {
    const { seconds, megabytes } = await timeSearch(bench.env, scratch);
    const figures = { unwind: { seconds, all: [seconds], megabytes } };
    print("A plan beside 200 other stacks of 5 MB", figures, "target under 300 MB", megabytes < 300);
  },
  list: alone("list"),
  drain: alone("drain"),
  controller: alone("controller"),
  workspaces: alone("workspaces"),
};

for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) {
  const part = parts[name];
  if (!part) throw new Error(`There is no part "${name}". Use any of: ${Object.keys(parts).join(", ")}.`);
  await part();
}
await rm(scratch, { recursive: true });
process.exit(0);
