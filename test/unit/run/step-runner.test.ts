import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SemVer } from "semver";
import { Run } from "../../../src/run/run.js";
import { StepRunner } from "../../../src/run/step-runner.js";
import { newProgress } from "../../../src/core/report/report.js";
import { parseFailure } from "../../../src/pulumi/failures.js";
import { member, provider, resource, root } from "../../support/states.js";

// Pulumi Cloud's rights can't be had here, and the races can't be timed, so the stack is a fake.
describe("before a direct delete or a forgetting", () => {
  const realm = resource("x", "realm");
  const sealed = { resources: [root(), provider("x"), realm] };
  let backupDir;
  before(async () => (backupDir = await mkdtemp(join(tmpdir(), "unwind-backups-"))));
  after(() => rm(backupDir, { recursive: true }));

  /** Resolves to what was done, in order, and the code of the failure. */
  async function perform(action, { state = sealed, locks = [], denied = false, facts = [] } = {}) {
    const done = [];
    const backend = { shown: "", cli: { options: { redact: String } } };
    backend.cli.spawn = async (args) => {
      done.push(`destroy ${args[args.indexOf("--target") + 1]}`);
      state = { resources: [root()] };
      return { code: 0, stdout: "", stderr: "" };
    };
    const workspace = {
      backend,
      project: { workDir: backupDir },
      env: { PULUMI_CONFIG_PASSPHRASE: "" },
      secretsProvider: { type: "passphrase" },
      stackFlag: "dev",
      call: async ({ signal }) => ({ signal, cwd: backupDir }),
      withSettings: (operation) => operation(),
    };
    const handle = {
      fullName: "acme/p/dev",
      name: { project: "p", stack: "dev" },
      backend,
      workspace,
      read: async () => state,
      export: async () => ({ deployment: state }),
      locks: async () => locks,
      import: async () => (denied ? Promise.reject(parseFailure("p", "[403] denied")) : done.push("import")),
    };
    const preview = { removed: new Set([realm.urn]), retained: new Set() };
    const step = {
      kind: "container",
      title: "delete it",
      drops: [realm.urn],
      run: async () => void done.push("delete"),
    };
    const options = { config: { components: { p: { project: "p" } } }, stack: "dev", backupDir };
    await Run.with(options, (run) =>
      new StepRunner(
        { ...run, pulumi: { version: async () => new SemVer("3.181.0") } },
        { ...member("p"), facts, handle, sealed },
        newProgress(),
        { preview, ends: [] },
      ).perform({ action: { provider: {}, step, ...action } }, run.signal),
    ).catch(({ code }) => done.push(code));
    return done;
  }
  const direct = { type: "provider" };

  it("shows that the state can be written", async () => assert.deepEqual(await perform(direct), ["import", "delete"]));

  it("leaves the delete to Pulumi where it can't", async () =>
    assert.deepEqual(await perform(direct, { denied: true }), [`destroy ${realm.urn}`]));

  it("stops at a lock that has come since", async () =>
    assert.deepEqual(await perform(direct, { locks: [{ holder: "ci" }] }), ["locked"]));

  it("stops at a resource that has come since", async () => {
    const state = { resources: [...sealed.resources, resource("x", "new")] };
    assert.deepEqual(await perform(direct, { state }), ["state-moved"]);
  });

  it("forgets only what is still dead", async () => {
    const forget = { type: "forget", endpoint: { url: "https://sso", providers: [provider("x").urn] }, evidence: "" };
    const probing = (status) => [
      {
        provider: { inspect: async () => ({ uses: [{ url: "https://sso", status, providers: [provider("x").urn] }] }) },
      },
    ];
    assert.deepEqual(await perform(forget, { facts: probing("alive") }), ["endpoint-returned"]);
    assert.deepEqual(await perform(forget, { facts: probing("dead") }), ["import"]);
  });
});
