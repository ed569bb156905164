// Usage: node scripts/run.js bench/list.ts [ENVIRONMENTS]
// Lists environments of 3 stacks on a file backend. Each stack has 50 resources in 100 kB, and 20 updates on record.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { HOLD_TAG, holdTag } from "../src/core/fleet/hold.js";
import type { EnvironmentList } from "../src/index.js";
import { median } from "./contest.js";
import { unwind } from "./driver.js";

const count = Number(process.argv[2] ?? 200);
const PROJECTS = ["cluster", "apps", "keycloak"];
const DAY = 86_400_000;
const dir = await mkdtemp(join(tmpdir(), "unwind-bench-"));

async function save(path: string, content: unknown): Promise<void> {
  await mkdir(dirname(join(dir, path)), { recursive: true });
  await writeFile(join(dir, path), typeof content === "string" ? content : JSON.stringify(content));
}

async function plant(project: string, index: number): Promise<void> {
  const stack = `pr-${index}`;
  const resources = Array.from({ length: 50 }, (_, n) => ({
    urn: `urn:pulumi:${stack}::${project}::x:y:Z::r${n}`,
    type: "x:y:Z",
    custom: true,
    outputs: Object.fromEntries(Array.from({ length: 20 }, (_, key) => [`key${key}`, `${n}`.padEnd(88, "x")])),
  }));
  await save(`.pulumi/stacks/${project}/${stack}.json`, { version: 3, checkpoint: { stack, latest: { resources } } });
  const tags = index % 10 === 0 ? { [HOLD_TAG]: holdTag(Date.now() + DAY, "bench") } : {};
  await save(`.pulumi/stacks/${project}/${stack}.pulumi-tags`, { version: 1, tags });
  const updates = Array.from({ length: 20 }, async (_, n) => {
    const time = Date.now() - (index % 7) * DAY - n * 60_000;
    const prefix = `.pulumi/history/${project}/${stack}/${stack}-${time}000000`;
    await save(`${prefix}.history.json`, { kind: n < 2 ? "refresh" : "update", startTime: Math.floor(time / 1000) });
    await save(`${prefix}.checkpoint.json`, {});
  });
  await Promise.all(updates);
}

try {
  await save(".pulumi/meta.yaml", "version: 1\n");
  for (const project of PROJECTS) {
    await save(`${project}/Pulumi.yaml`, { name: project, runtime: "nodejs" });
    for (let index = 0; index < count; index++) await plant(project, index);
  }
  await save("unwind.json", {
    components: Object.fromEntries(PROJECTS.map((project) => [project, { dir: project }])),
    environments: { "pr-*": { ttl: "3d" } },
  });

  const runs = [];
  while (runs.length < 3) {
    runs.push(await unwind(["list", "--json"], { cwd: dir, env: { PULUMI_BACKEND_URL: `file://${dir}` } }));
  }
  const { environments } = JSON.parse(runs[0]?.stdout ?? "") as EnvironmentList;
  const isWhole = environments.length === count && environments.every((it) => it.resources === 150 && it.expiresAt);
  if (!isWhole || !environments[0]?.hold) throw new Error("The list is wrong.");
  const seconds = median(runs.map((run) => run.seconds));
  const megabytes = Math.max(...runs.map((run) => run.megabytes));
  const verdict = seconds < 3 && megabytes < 300 ? "met" : "MISSED";
  console.log(`Listed ${count} environments of 3 stacks in ${seconds.toFixed(2)} s; peak memory ${megabytes} MB.`);
  console.log(`  target for 200: under 3 s and 300 MB: ${verdict}`);
} finally {
  await rm(dir, { recursive: true });
}
