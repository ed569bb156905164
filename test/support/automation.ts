// What src/pulumi/automation.ts relies on. `npm run test:package` asks the same of the newest SDK.
import assert from "node:assert/strict";
import { appendFile, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SemVer } from "semver";

const SUMMARY = { summaryEvent: { maybeCorrupt: false, durationSeconds: 0, resourceChanges: {}, policyPacks: {} } };

export async function assertAutomationBends(selectStack) {
  const cwd = await mkdtemp(join(tmpdir(), "unwind-automation-"));
  await writeFile(join(cwd, "Pulumi.yaml"), "name: p\nruntime: nodejs\n");
  const differs = "This @pulumi/pulumi differs from what src/pulumi/automation.ts expects";

  async function commandLine(verb, options, request = {}) {
    const calls = [];
    async function spawn(args) {
      calls.push(args.join(" "));
      if (args.includes("--event-log"))
        await appendFile(args[args.indexOf("--event-log") + 1], `${JSON.stringify(SUMMARY)}\n`);
      return { code: 0, stdout: "", stderr: "" };
    }
    // A real `pulumi` would fail on this stack, so a call that goes past `spawn` shows too.
    const stack = await selectStack({ cwd, stack: "acme/p/dev", version: new SemVer("3.181.0"), spawn, ...request });
    await stack[verb](options);
    assert.equal(calls.length, 1, `${differs}: ${verb} runs ${calls.join("; ")}`);
    assert.match(calls[0], /--stack acme\/p\/dev/, differs);
    return calls[0];
  }

  try {
    const options = { configFile: "settings.yaml", onEvent() {} };
    for (const verb of ["up", "preview", "refresh", "destroy"]) {
      assert.match(
        await commandLine(verb, options),
        new RegExp(`^${verb} (?=.*--config-file settings.yaml)(?=.*--event-log)`),
        differs,
      );
    }
    assert.match(
      await commandLine("destroy", { target: ["urn"], targetDependents: true }),
      /--target urn.*--target-dependents/,
      differs,
    );
    assert.match(
      await commandLine("previewDestroy", {}, { program: async () => {} }),
      /^destroy --preview-only.*--client=127/,
      differs,
    );
  } finally {
    await rm(cwd, { recursive: true });
  }
}
