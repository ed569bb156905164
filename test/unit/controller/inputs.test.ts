import assert from "node:assert/strict";
import fc from "fast-check";
import { stringify } from "yaml";
import { jobOf } from "../../../src/controller/job-spec.js";
import { remoteAccess } from "../../../src/controller/remote-kubeconfig.js";
import { selectorText } from "../../../src/controller/targets.js";

const kubeconfig = ({ user = { token: "very-secret" }, cluster = {} } = {}) =>
  stringify({
    "current-context": "it",
    contexts: [{ name: "it", context: { cluster: "it", user: "it", namespace: "any" } }],
    clusters: [{ name: "it", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "it", user }],
  });

describe("a remote kubeconfig", () => {
  it("is read as people save it", async () => {
    const { cluster, user } = await remoteAccess(`\ufeff${kubeconfig().replaceAll("\n", " \r\n")}`, "it");
    assert.deepEqual([cluster.server, user.token], ["https://127.0.0.1:1", "very-secret"]);
  });

  it("may not run a command or name a file, in any spelling", async () => {
    const users = ["exec", "auth-provider", "tokenFile", "token-file", "client-key", "client-certificate", "<<"];
    const texts = [
      ...users.map((key) => kubeconfig({ user: { [key]: "absent" } })),
      kubeconfig({ cluster: { "certificate-authority": "absent" } }),
      kubeconfig({ cluster: { "proxy-url": "pac+file:///absent" } }),
      "absent",
      "",
    ];
    for (const text of texts) await assert.rejects(remoteAccess(text, "it"), { code: "policy-kubeconfig" }, text);
  });

  it("never quotes its token, wherever it is cut off", () => {
    const whole = kubeconfig({ user: { token: 'very-secret: "' } });
    const check = async (at, junk) => {
      const error = await remoteAccess(whole.slice(0, at) + junk, "it").then(
        () => undefined,
        (it) => it,
      );
      assert.ok(!error || (error.next && !error.message.includes("very-secret")));
    };
    return fc.assert(fc.asyncProperty(fc.nat(whole.length), fc.string(), check), { seed: 8 });
  });
});

describe("the text in a policy", () => {
  it("becomes a label selector, and can't widen it", () => {
    const matchExpressions = [
      { key: "tier", operator: "NotIn", values: ["a", "b"] },
      { key: "kept", operator: "DoesNotExist" },
    ];
    assert.equal(selectorText({ matchLabels: { app: "shop" }, matchExpressions }), "app=shop,tier notin (a,b),!kept");
    for (const wrong of [
      { matchLabels: { "app!": "shop" } },
      { matchExpressions: [{ key: "a", operator: "NotIn" }] },
    ]) {
      assert.throws(() => selectorText(wrong), { code: "policy-invalid" });
    }
  });

  it("reaches a job as text, in a Job whose name stays the same for one run of one step", () => {
    const step = { name: "s".repeat(63), job: { template: { spec: { containers: [{ name: "a" }] } } } };
    const policy = {
      metadata: { name: "a.b", uid: "1" },
      spec: { trigger: { kind: "K", name: "$(TOKEN)" }, timeout: "1m" },
    };
    const job = (trigger, it = step) => jobOf({ policy, controller: {} }, trigger, it);
    assert.deepEqual(job("one").spec.template.spec.containers[0].env.at(-1), {
      name: "UNWIND_TRIGGER_NAME",
      value: "$$(TOKEN)",
    });
    // Existing Jobs have this name. If it changed, an upgraded controller would run a finished Job again.
    assert.equal(job("one").metadata.name, "a-b-sssssssssssssssssssssssssssssssssssssssss-1c6ca8be50");
    const names = [job("one"), job("two"), job("one", { ...step, job: { ...step.job, backoffLimit: 1 } })];
    assert.equal(new Set(names.map(({ metadata }) => metadata.name)).size, 3);
  });
});
