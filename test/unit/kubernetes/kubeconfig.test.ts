import assert from "node:assert/strict";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import fc from "fast-check";
import { stringify } from "yaml";
import { kubeconfigOf, loadAccess } from "../../../src/kubernetes/client/kubeconfig.js";

const configOf = (name, user = { token: `token-of-${name}` }) =>
  stringify({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: `https://${name}.invalid/`, "certificate-authority": "ca.pem" } }],
    users: [{ name, user }],
  });

describe("loading a kubeconfig", () => {
  let dir;
  const load = (selection, env = {}) => loadAccess(selection, { env: { HOME: dir, ...env }, dir });
  const serverOf = async (...args) => (await load(...args)).cluster.server;

  before(async () => {
    dir = await mkdtemp(join(tmpdir(), "unwind-kubeconfig-"));
    await mkdir(join(dir, ".kube"));
    await writeFile(join(dir, ".kube/config"), configOf("home", { tokenFile: "token" }));
    await writeFile(join(dir, "one"), configOf("one"));
    await writeFile(join(dir, "two"), `\uFEFF${configOf("two").replaceAll("\n", "\r\n")}`);
  });
  after(() => rm(dir, { recursive: true }));

  it("prefers the setting, then KUBECONFIG, then the home folder", async () => {
    assert.equal(await serverOf({ kubeconfig: configOf("saved") }, { KUBECONFIG: "one" }), "https://saved.invalid");
    assert.equal(await serverOf({ kubeconfig: "~/one" }, { KUBECONFIG: "two" }), "https://one.invalid");
    assert.equal(await serverOf({}, { KUBECONFIG: "one" }), "https://one.invalid");
    assert.equal(await serverOf({}), "https://home.invalid");
  });

  it("merges files so that the first wins, skips missing ones, and reads a BOM and CRLF", async () => {
    const env = { KUBECONFIG: ["missing", "one", "two"].join(delimiter) };
    assert.equal(await serverOf({}, env), "https://one.invalid");
    assert.equal(await serverOf({ context: "two" }, env), "https://two.invalid");
    const mixed = await load({ cluster: "two" }, env);
    assert.deepEqual([mixed.cluster.name, mixed.user.name], ["two", "one"]);
  });

  it("resolves paths from the file that names them", async () => {
    const { cluster, user, inline } = await load({});
    assert.deepEqual(
      [cluster.caFile, user.tokenFile, inline],
      [join(dir, ".kube/ca.pem"), join(dir, ".kube/token"), false],
    );
  });

  it("exports one context, and no other's credentials", async () => {
    const access = await load({ context: "two" }, { KUBECONFIG: ["one", "two"].join(delimiter) });
    const exported = kubeconfigOf(access);
    assert.ok(!exported.includes("token-of-one"));
    const again = await load({ kubeconfig: exported });
    assert.deepEqual([again.cluster, again.user], [access.cluster, access.user]);
  });

  it("takes null for unset, YAML 1.1's booleans and anchors, and names a field of the wrong type", async () => {
    const kubeconfig = `
current-context: 1
preferences: {}
contexts: [{ name: 1, context: { cluster: b, user: u, namespace: null } }]
clusters:
  - { name: a, cluster: &shared { server: "https://a.invalid/k8s/", insecure-skip-tls-verify: yes } }
  - { name: b, cluster: { <<: *shared, proxy-url: "" } }
users: [{ name: u, user: { token: null, exec: { command: ./login, args: null, env: null } } }]`;
    const { cluster, user } = await load({ kubeconfig });
    assert.deepEqual(
      [cluster.server, cluster.skipTLSVerify, cluster.proxyUrl],
      ["https://a.invalid/k8s", true, undefined],
    );
    assert.deepEqual([user.token, user.exec.command], [undefined, join(dir, "login")]);
    await assert.rejects(
      load({ kubeconfig: "users: [{ user: { token: [] } }]" }),
      /users.0.user.token has the wrong type/,
    );
  });

  it("names what is missing", async () => {
    await assert.rejects(load({ context: "other" }), /has no context "other"/);
    await assert.rejects(load({ kubeconfig: "./nowhere" }), /kubeconfig .\/nowhere: there is no such file/);
  });

  it("reads any damaged kubeconfig, or refuses it without quoting a secret", async () => {
    const text = configOf("x", { token: "very-secret" });
    const damage = fc.tuple(fc.nat(text.length), fc.nat(20), fc.constantFrom("", ":", "[", "\t", "{", "- ", "*a", '"'));
    const property = fc.asyncProperty(damage, async ([at, cut, inserted]) => {
      await load({ kubeconfig: text.slice(0, at) + inserted + text.slice(at + cut) }).catch((error) => {
        assert.equal(error.code, "kubeconfig-unusable");
        assert.doesNotMatch(error.message, /secret/);
      });
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
