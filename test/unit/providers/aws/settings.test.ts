import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { customEndpoint, lacksCustomEndpoint } from "../../../../src/providers/aws/access/endpoints.js";
import { readProfiles } from "../../../../src/providers/aws/access/profiles.js";
import { settingsOf } from "../../../../src/providers/aws/access/settings.js";
import { withProxySettings } from "../../../../src/providers/aws/access/transport.js";
import { proxyFor } from "../../../../src/system/http/proxy.js";

const read = (inputs, env = {}) => settingsOf(inputs, { env, dir: "/" });
const NO_FILES = { sections: new Map(), current: {} };

describe("the AWS provider's settings", () => {
  it("read the same as JSON text and as values", () => {
    const inputs = fc.record(
      {
        skipMetadataApiCheck: fc.boolean(),
        sharedConfigFiles: fc.array(fc.string()),
        assumeRoles: fc.array(
          fc.record({ roleArn: fc.string(), tags: fc.dictionary(fc.constantFrom("a", "b"), fc.string()) }),
        ),
        endpoints: fc.array(fc.record({ s3: fc.webUrl() })),
      },
      { requiredKeys: [] },
    );
    const property = fc.property(inputs, (values) => {
      const texts = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, JSON.stringify(value)]));
      assert.deepEqual(read(texts), read(values));
    });
    fc.assert(property, { seed: 1 });
  });

  it("take empty and null as unset, and a lone value as a list", () => {
    const settings = read({ profile: "", region: null, assumeRole: "null", endpoints: "", sharedConfigFiles: "~/c" });
    assert.deepEqual(settings, { ...read({}), sharedConfigFiles: ["~/c"] });
  });

  it("name an unknown shape without quoting it", () => {
    assert.throws(() => read({ assumeRole: "hunter2" }), {
      message: /^the provider's setting assumeRole.0 has a shape that isn't known$/,
    });
  });

  it("rank a saved endpoint, the service's variable, the general one, and the profile's", () => {
    const profiles = {
      sections: new Map([["services.local", { "elastic_load_balancing_v2.endpoint_url": "http://services" }]]),
      current: { services: "local", endpoint_url: "http://profile" },
    };
    const env = { AWS_ENDPOINT_URL: "http://general", AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2: "http://own" };
    const endpoints = '[{"elasticloadbalancingv2":"saved"}]';
    assert.equal(customEndpoint("elbv2", read({ endpoints }, env), profiles), "https://saved");
    assert.equal(customEndpoint("elbv2", read({}, env), profiles), "http://own");
    assert.equal(customEndpoint("elb", read({}, env), profiles), "http://general");
    assert.equal(customEndpoint("elbv2", read({}), profiles), "http://services");
    assert.equal(customEndpoint("elb", read({}), profiles), "http://profile");
    assert.equal(
      customEndpoint("elb", read({}, { ...env, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "true" }), profiles),
      undefined,
    );
  });

  it("keep another store's keys away from AWS, but not those of a user of private endpoints", () => {
    const endpoints = [{ s3: "http://store" }];
    const otherStore = read({ endpoints, skipCredentialsValidation: "true" });
    assert.equal(lacksCustomEndpoint("sts", otherStore, NO_FILES), true);
    assert.equal(lacksCustomEndpoint("s3", otherStore, NO_FILES), false);
    assert.equal(lacksCustomEndpoint("sts", read({ endpoints }), NO_FILES), false);
    assert.equal(lacksCustomEndpoint("sts", read({ skipCredentialsValidation: true }), NO_FILES), false);
  });

  it("choose a proxy as the provider does", () => {
    const proxyOf = (url, settings) => proxyFor(url, withProxySettings(settings)) ?? "";
    const sts = new URL("https://sts.eu-west-1.amazonaws.com");
    assert.equal(proxyOf(sts, read({}, { https_proxy: "gate:3128" })), "http://gate:3128");
    assert.equal(proxyOf(sts, read({ httpsProxy: "http://saved" }, { HTTPS_PROXY: "gate" })), "http://saved");
    assert.equal(proxyOf(sts, read({ httpProxy: "http://saved" })), "http://saved");
    assert.equal(proxyOf(sts, read({}, { HTTP_PROXY: "gate" })), "");
    assert.equal(proxyOf(sts, read({ noProxy: "naws.com" }, { HTTPS_PROXY: "gate" })), "http://gate");
    for (const NO_PROXY of ["*", "a.test, .amazonaws.com", "*.AmazonAWS.com", "amazonaws.com"]) {
      assert.equal(proxyOf(sts, read({}, { HTTPS_PROXY: "gate", NO_PROXY })), "");
    }
    assert.equal(proxyOf(new URL("http://127.0.0.1:4566"), read({ httpProxy: "gate" })), "");
  });
});

describe("AWS's shared config file", () => {
  let dir;
  before(async () => (dir = await mkdtemp(join(tmpdir(), "unwind-profiles-"))));
  after(() => rm(dir, { recursive: true }));

  async function sectionsOf(lines) {
    await writeFile(join(dir, "config"), lines.join("\n"));
    return Object.fromEntries((await readProfiles(read({}, { HOME: dir, AWS_CONFIG_FILE: "~/config" }))).sections);
  }

  it("has comments, quotes and nested keys, and no profile without that word", async () => {
    const sections = await sectionsOf([
      "[default] ; the usual one",
      "Region = eu-west-1 # Ireland",
      "# output = text",
      '[profile "my team"]',
      '  credential_process = "/opt/my keys" --for "a=b#c"',
      "[stray]",
      "region = us-east-1",
      "[services local]",
      "s3 =",
      "  endpoint_url = http://127.0.0.1:9000",
    ]);
    assert.deepEqual(sections, {
      default: { region: "eu-west-1" },
      "my team": { credential_process: '"/opt/my keys" --for "a=b#c"' },
      "services.local": { "s3.endpoint_url": "http://127.0.0.1:9000" },
    });
  });

  it("reads back any profiles that were written to it", async () => {
    const word = fc.stringMatching(/^[a-z][a-z_]{0,8}$/);
    const profiles = fc.dictionary(word, fc.dictionary(word, fc.stringMatching(/^[\w/+=:.-]{1,20}$/)));
    const property = fc.asyncProperty(profiles, fc.constantFrom("=", " = ", "\t=  "), async (written, equals) => {
      const lines = Object.entries(written).flatMap(([name, keys]) => [
        `[profile ${name}]`,
        ...Object.entries(keys).map((pair) => pair.join(equals)),
      ]);
      assert.equal(JSON.stringify(await sectionsOf(lines)), JSON.stringify(written));
    });
    await fc.assert(property, { seed: 1 });
  });
});
