import assert from "node:assert/strict";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readProject } from "../../../src/pulumi/project.js";
import { Workspace } from "../../../src/pulumi/workspace.js";

describe("the settings that Pulumi gets", () => {
  let dir;
  beforeEach(async () => {
    dir = await mkdtemp(join(tmpdir(), "unwind-workspace-"));
    await writeFile(join(dir, "Pulumi.yaml"), "\uFEFFname: 007\r\nruntime: nodejs\r\n");
  });
  afterEach(() => rm(dir, { recursive: true }));

  /** Resolves to the text of the file given as `--config-file`, or to "own" where there is none. */
  async function settingsGiven({ own, isCloud = false, secrets = "passphrase", meanwhile }) {
    if (own !== undefined) await writeFile(join(dir, "Pulumi.dev.yaml"), own);
    const backend = { isCloud, env: {}, cli: { options: { env: {} } } };
    const scratch = () => mkdtemp(join(dir, ".scratch-"));
    const workspace = new Workspace(backend, await readProject(dir), { project: "007", stack: "dev" }, scratch);
    workspace.secretsProvider = { type: secrets };
    return workspace.withSettings(async (file) => (await meanwhile?.(), file ? readFile(file, "utf8") : "own"));
  }

  it("are the stack's own where those name a secrets provider", async () => {
    assert.equal(await settingsGiven({ own: "\uFEFFencryptionsalt: v1:a:b\r\n" }), "own");
    assert.equal(await settingsGiven({ own: "secretsprovider: awskms://key\nencryptedkey: abc\n" }), "own");
    assert.equal((await readProject(dir)).name, "007");
  });

  it("are a byte-for-byte copy where Pulumi would write to them", async () => {
    for (const own of ["config:\r\n  a:mode: 0755 # octal\r\n", "secretsprovider: awskms://key\n", "not: [yaml"]) {
      assert.equal(await settingsGiven({ own }), own);
    }
  });

  it("are never replaced for a stack whose config may live in ESC, and no file is left behind", async () => {
    assert.equal(await settingsGiven({ isCloud: true, secrets: "service" }), "own");
    const meanwhile = () => writeFile(join(dir, "Pulumi.dev.yaml"), "encryptionsalt: v1:a:b\n");
    assert.equal(await settingsGiven({ isCloud: true, meanwhile }), "own");
    assert.deepEqual(await readdir(dir), ["Pulumi.yaml"]);
  });
});
