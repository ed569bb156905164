import assert from "node:assert/strict";
import { Hosting } from "../../../src/core/endpoints/hosting.js";
import { checkDeclaredHosts } from "../../../src/core/endpoints/unproven-hosts.js";
import { member, provider, resource, root } from "../../support/states.js";

describe("a hostedBy whose component isn't shown to end the cluster", () => {
  const url = "https://kube.example.com";
  const uses = [{ kind: "cluster", url, status: "alive", providers: [provider("kubernetes").urn] }];

  function saidOf(resources, facts) {
    const host = member("cluster", { state: { resources: [root(), ...resources] }, facts });
    const stacks = [host, ...["a", "b"].map((id) => member(id, { config: { hostedBy: "cluster" }, facts: { uses } }))];
    const found = stacks.map((it) => checkDeclaredHosts(it, stacks, new Hosting(stacks)));
    return { warnings: found.flatMap((it) => it.warnings), notChecked: found.flatMap((it) => it.notChecked) };
  }

  it("is said once to be unknown where a command, a dynamic resource or an unknown kind may be the cluster", () => {
    for (const pkg of ["command", "pulumi-nodejs", "kind"]) {
      const { warnings, notChecked } = saidOf([resource(pkg, "cluster")]);
      assert.deepEqual([warnings, notChecked.length], [[], 1]);
      assert.match(notChecked[0], /^whether destroying cluster ends the cluster at https:\/\/kube.example.com:/);
    }
  });

  it("is a relay only if it deletes nothing outside that cluster", () => {
    for (const { warnings, notChecked } of [saidOf([]), saidOf([resource("kubernetes", "addon")], { uses })]) {
      assert.deepEqual([warnings.map((it) => /only relays a kubeconfig/.test(it)), notChecked], [[true, true], []]);
    }
  });

  it("is told apart from one that keeps its cluster, or ends it", () => {
    const serving = (ends) => saidOf([resource("aws", "vpc")], { serves: [{ url, ends }] });
    assert.match(serving(false).warnings[0], /retains or only reads it/);
    assert.deepEqual(serving(true), { warnings: [], notChecked: [] });
  });
});
