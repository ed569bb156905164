import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unwind } from "./driver.js";

/** Plans one stack in a backend that has 200 others, each with 1,000 resources and 5 MB. */
export async function timeSearch(env: Record<string, string>, dir: string): ReturnType<typeof unwind> {
  async function plant(project: string, stack: string, count: number): Promise<void> {
    const urn = (type: string, name: string): string => `urn:pulumi:${stack}::${project}::${type}::${name}`;
    const others = Array.from({ length: count }, (_, n) => ({
      urn: urn("x:y:Z", `r${n}`),
      type: "x:y:Z",
      outputs: Object.fromEntries(Array.from({ length: 50 }, (_, key) => [`key${key}`, `${n}`.padEnd(88, "x")])),
    }));
    const resources = [{ urn: urn("pulumi:pulumi:Stack", "root"), type: "pulumi:pulumi:Stack" }, ...others];
    const latest = { manifest: { time: new Date().toISOString(), magic: "", version: "" }, resources };
    const folder = join(dir, ".pulumi/stacks", project);
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, `${stack}.json`), JSON.stringify({ version: 3, checkpoint: { stack, latest } }));
  }
  await plant("app", "dev", 0);
  for (let n = 0; n < 200; n++) await plant("other", `s${n}`, 1000);
  await writeFile(join(dir, ".pulumi/meta.yaml"), "version: 1\n");
  await writeFile(join(dir, "unwind.json"), JSON.stringify({ components: { app: { project: "app" } } }));
  return unwind(["plan", "--stack", "dev"], { cwd: dir, env: { ...env, PULUMI_BACKEND_URL: `file://${dir}` } });
}
