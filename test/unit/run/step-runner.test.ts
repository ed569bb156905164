import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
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
    const stack = {
      ...{
        fullName: "acme/p/dev",
        name: { project: "p", stack: "dev" },
        project: {},
        backend: { shown: "", isWritable: async () => undefined },
      },
      ...{
        read: async () => state,
        export: async () => ({ deployment: state }),
        locks: async () => locks,
        passphrase: async () => "",
      },
      import: async () => (denied ? Promise.reject(parseFailure("p", "[403] denied")) : done.push("import")),
      destroy: async ({ targets }) => (done.push(`destroy ${targets}`), (state = { resources: [root()] })),
    };
    const step = {
      kind: "container",
      title: "delete it",
      drops: [realm.urn],
      run: async () => void done.push("delete"),
    };
    const options = { config: { components: { p: { project: "p" } } }, stack: "dev", backupDir };
    await Run.with(options, (run) =>
      new StepRunner(run, { ...member("p"), facts, stack, sealed }, newProgress()).perform(
        { action: { provider: {}, step, ...action } },
        run.signal,
      ),
    ).catch(({ code }) => done.push(code));
    return done;
  }
  const direct = { type: "provider" };

  it("shows that the state can be written", async () => assert.deepEqual(await perform(direct), ["import", "delete"]));

  it("goes the plain way where it can't", async () =>
    assert.deepEqual(await perform(direct, { denied: true }), [`destroy ${realm.urn}`]));

  it("stops at a lock that has come since", async () =>
    assert.deepEqual(await perform(direct, { locks: [{ holder: "ci" }] }), ["locked"]));

  it("stops at a resource that has come since", async () => {
    const state = { resources: [...sealed.resources, resource("x", "new")] };
    assert.deepEqual(await perform(direct, { state }), ["state-moved"]);
  });

  it("forgets only what is still dead", async () => {
    const forget = { type: "forget", endpoint: { url: "https://sso", providers: [provider("x").urn] }, evidence: "" };
    const probing = (status) => [{ provider: { inspect: async () => ({ uses: [{ url: "https://sso", status }] }) } }];
    assert.deepEqual(await perform(forget, { facts: probing("alive") }), ["endpoint-returned"]);
    assert.deepEqual(await perform(forget, { facts: probing("dead") }), ["import"]);
  });
});
