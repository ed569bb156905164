import assert from "node:assert/strict";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { droppedOptions } from "../../../src/core/remote-options.js";
import { Cli } from "../../../src/pulumi/cli.js";
import { parseRetryAfter, retryRateLimited } from "../../../src/pulumi/cloud/rate-limit.js";
import { settingsText } from "../../../src/pulumi/cloud/recorded-settings.js";
import { askForLogin } from "../../../src/pulumi/login.js";
import { forwardedOptions } from "../../../src/resource/forwarded-options.js";

const { signal } = new AbortController();

describe("a rate limit", () => {
  it("is read from seconds or from a date", () => {
    const now = Date.parse("2026-01-01T00:00:00Z");
    const headers = ["7", "Thu, 01 Jan 2026 00:00:30 GMT", "Wed, 31 Dec 2025 00:00:00 GMT", "soon", undefined];
    assert.deepEqual(
      headers.map((it) => parseRetryAfter(it, now)),
      [7000, 30_000, 0, 0, 0],
    );
  });

  it("that lasts longer than we wait is not tried again early", async () => {
    let attempts = 0;
    assert.equal(
      await retryRateLimited(
        async () => ++attempts,
        () => 3_600_000,
        signal,
      ),
      1,
    );
  });
});

describe("recorded config", () => {
  it("is written back as it was: text as text, secrets sealed, and long numbers whole", () => {
    const config = {
      "a:mode": { string: "0755" },
      "a:token": { string: "c2VhbGVk", secret: true },
      "a:list": { string: '[1234567890123456789,{"secure":"eA=="}]', secret: true, object: true },
    };
    assert.deepEqual(parse(settingsText(config, ["lab/dev"]), { intAsBigInt: true }), {
      environment: ["lab/dev"],
      config: {
        "a:mode": "0755",
        "a:token": { secure: "c2VhbGVk" },
        "a:list": [1234567890123456789n, { secure: "eA==" }],
      },
    });
  });
});

describe("the options of a Deployment", () => {
  it("are refused unless they are known to be forwarded or local", () => {
    const harmless = { force: ["locks"], stack: "dev", verbose: true, refresh: false, except: [], only: undefined };
    assert.deepEqual(droppedOptions({ ...harmless, preserve: ["db"], addedLater: 0 }), ["preserve", "addedLater"]);
  });

  it("in UNWIND_OPTIONS are refused unless the resource honours them", () => {
    assert.deepEqual(forwardedOptions({ UNWIND_OPTIONS: '{"retries":0}' }), { retries: 0 });
    for (const UNWIND_OPTIONS of ['{"only":[]}', '{"dryRun":true}', '{"stack":"other"}', "null", "[]", "{"]) {
      assert.throws(() => forwardedOptions({ UNWIND_OPTIONS }), { code: "usage" }, UNWIND_OPTIONS);
    }
  });
});

describe("the login of a CLI that doesn't share it", () => {
  it("pairs a token with the address of the current login, assumes none, and takes no token from the file", async () => {
    const dir = await mkdtemp(join(tmpdir(), "unwind-login-"));
    await writeFile(join(dir, "pulumi"), "#!/bin/sh\nexit 255\n");
    await chmod(join(dir, "pulumi"), 0o755);
    const ask = async (saved, PULUMI_ACCESS_TOKEN) => {
      await writeFile(join(dir, "credentials.json"), JSON.stringify(saved));
      const env = { PATH: dir, PULUMI_HOME: dir, PULUMI_ACCESS_TOKEN };
      return askForLogin(new Cli({ env, grace: 0, redact: String }), { cwd: dir, signal, object: "pulumi" });
    };
    try {
      const address = "https://pulumi.invalid";
      assert.deepEqual(await ask({ current: address }, "given"), { address, token: "given" });
      assert.equal(await ask({ ciphertext: "AAAA" }, "given"), undefined);
      assert.equal(await ask({ current: address, accessTokens: { [address]: "saved" } }), undefined);
    } finally {
      await rm(dir, { recursive: true });
    }
  });
});
