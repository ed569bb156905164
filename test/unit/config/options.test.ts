import assert from "node:assert/strict";
import { destroy, UnwindError } from "../../../src/index.js";

const config = {
  components: { cluster: { project: "cluster" } },
  environments: { dev: { backend: "file:///no/such/folder" } },
};
const options = { config, stack: "dev", env: { PATH: "" } };

describe("the library's options", () => {
  const mistakes = [
    [{ only: ["clustr"] }, /--only: unknown component "clustr".*Did you mean "cluster"/],
    [{ only: [] }, /--only: it names no component/],
    [{ force: ["all"] }, /"all" is no force word.*Use one of: environment, protected/],
    [{ force: ["lock"] }, /Did you mean "locks"/],
    [{ force: ["locks=nope"] }, /unknown component "nope"/],
    [{ dryrun: true }, /option dryrun: there is no such option.*Did you mean "dryRun"/],
    [{ previewOnly: true }, /Did you mean "dryRun"/],
    [{ exclude: ["cluster"] }, /Did you mean "except"/],
    [{ dryRnu: true }, /Did you mean "dryRun"/],
    [{ excpt: ["cluster"] }, /Did you mean "except"/],
    [{ force: true }, /--force: it must be a list/],
    [{ stageTimeout: 30 }, /--stage-timeout: "30" is no duration.*90s/],
    [{ concurrency: 0 }, /--concurrency.*whole number/],
    [{ stack: "acme/dev" }, /has no organisations/],
    [{ config: { components: { a: { dirr: "a" } } } }, /config.components.a.dirr: unknown key.*"dir"/],
    [
      { config: { ...config, components: { a: { project: "p" }, b: { project: "p" } } } },
      /components a and b both name this stack/,
    ],
  ];
  for (const [given, message] of mistakes) {
    it(`throws UnwindError for ${JSON.stringify(given).slice(0, 60)}`, async () => {
      await assert.rejects(destroy({ ...options, ...given }), (error) => {
        assert.ok(error instanceof UnwindError);
        assert.match(`${error.message} ${error.next}`, message);
        return true;
      });
    });
  }

  it("finds all absent in a backend folder that doesn't exist, without Pulumi or a question", async () => {
    const report = await destroy({ ...options, confirm: assert.fail });
    assert.deepEqual([report.exitCode, report.components.map(({ outcome }) => outcome)], [0, ["absent"]]);
  });

  it("warns of an option that it doesn't know, or that has another type, and goes on", async () => {
    const { exitCode, warnings } = await destroy({ ...options, retrys: 5, remove: "no" });
    assert.equal(exitCode, 0);
    assert.match(
      warnings.join("\n"),
      /retrys is unknown.*Did you mean "retries"\?\nthe option remove has an unexpected value/,
    );
  });

  it("resolves to a cancelled report when the signal is already aborted", async () => {
    const report = await destroy({ ...options, signal: AbortSignal.abort() });
    assert.deepEqual([report.result, report.exitCode], ["cancelled", 8]);
  });
});
