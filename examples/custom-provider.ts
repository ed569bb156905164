// Teaches unwind about one more Pulumi package. Here, `files` resources are folders that their provider can delete only
// when empty: the plug-in finds that out before anything is destroyed, and empties them under the force word `data`.
//   npx tsx custom-provider.ts STACK [data]
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { destroy, loadConfig } from "pulumi-unwind";
import type { Provider } from "pulumi-unwind/provider";

const files: Provider = {
  apiVersion: 2,
  name: "files",
  inspect: () => Promise.resolve({}),
  async prepare(stack) {
    const owned = (stack.state.resources ?? []).filter(
      (it) => it.type === "files:index:Folder" && !it.external && !it.retainOnDelete,
    );
    const listed = await Promise.all(
      owned.map(async ({ urn, id = "" }) => ({ urn, path: id, names: await readdir(id) })),
    );
    const full = listed.filter(({ names }) => names.length > 0);
    return {
      // The core drops a blocker whose word was given, and runs no step while one stands.
      blockers: full.map(({ path }) => ({
        code: "folder-not-empty",
        object: path,
        cause: "it holds files",
        next: "Move them away, or accept their loss with the force word `data`.",
        force: "data",
      })),
      steps: full.map(({ urn, path }) => ({
        kind: "empty",
        title: `empty ${path}`,
        deletes: [urn],
        async run() {
          for (const name of await readdir(path)) await rm(join(path, name), { recursive: true });
        },
      })),
    };
  },
};

const [stack = "dev", word] = process.argv.slice(2);
const report = await destroy({ config: await loadConfig(), stack, providers: [files], force: word ? ["data"] : [] });
for (const { name, outcome, blockers } of report.components) {
  console.log(`${name} is ${outcome}`, ...blockers.map(({ object, cause }) => `(${object}: ${cause})`));
}
process.exitCode = report.exitCode;
