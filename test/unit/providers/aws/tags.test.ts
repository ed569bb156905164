import assert from "node:assert/strict";
import fc from "fast-check";
import { classifyLeftovers } from "../../../../src/providers/aws/leftovers/classify.js";
import { ownershipOf, isLoadBalancerGroup } from "../../../../src/providers/aws/leftovers/tags.js";

describe("controllers' tags", () => {
  for (const [key, value] of [
    ["kubernetes.io/cluster/dev", "owned"],
    ["elbv2.k8s.aws/cluster", "dev"],
    ["cluster.k8s.amazonaws.com/name", "dev"],
    ["ebs.csi.aws.com/cluster-name", "dev"],
    ["eks:eks-cluster-name", "dev"],
    ["aws:eks:cluster-name", "dev"],
    ["KubernetesCluster", "dev"],
  ]) {
    it(`reads ${key} as ownership`, () => assert.equal(ownershipOf({ [key]: value }, "instance").owner, "dev"));
  }

  it("takes no tag that is only for discovery as a claim", () => {
    assert.equal(ownershipOf({ "karpenter.sh/discovery": "dev", Name: "dev" }, "security group"), undefined);
  });

  it("leaves alone a target group that was only lent to Auto Mode", () => {
    const lent = { "eks:eks-cluster-name": "dev" };
    assert.equal(ownershipOf(lent, "target group").owner, undefined);
    assert.equal(ownershipOf({ ...lent, "ingress.eks.amazonaws.com/stack": "web" }, "target group").owner, "dev");
  });

  it("never waits for the group that EKS itself deletes with the cluster", () => {
    assert.equal(isLoadBalancerGroup("k8s-traffic", { "elbv2.k8s.aws/cluster": "dev" }), true);
    assert.equal(
      isLoadBalancerGroup("eks-cluster-sg", { "elbv2.k8s.aws/cluster": "dev", "aws:eks:cluster-name": "dev" }),
      false,
    );
  });

  it("offers for deletion nothing shared, foreign, managed, elsewhere or possibly retained", () => {
    const name = fc.constantFrom("dev", "dev", "dev-2", "Dev");
    const tag = fc.oneof(
      fc.tuple(
        name.map((it) => `kubernetes.io/cluster/${it}`),
        fc.constantFrom("owned", "owned", "shared", ""),
      ),
      fc.tuple(fc.constantFrom("elbv2.k8s.aws/cluster", "cluster.k8s.amazonaws.com/name", "KubernetesCluster"), name),
    );
    const thing = fc.record({
      tags: fc.array(tag, { minLength: 1, maxLength: 3 }).map(Object.fromEntries),
      kind: fc.constantFrom("volume", "instance", "security group"),
      vpc: fc.constantFrom("vpc-1", "vpc-1", "vpc-2"),
      managed: fc.boolean(),
      seen: fc.constantFrom(undefined, { retained: true }, { retained: false }),
    });
    const property = fc.property(thing, ({ tags, kind, vpc, managed, seen }) => {
      const tagged = { id: "x", kind, tags, vpc, state: "idle", ownership: ownershipOf(tags, kind) };
      const { deletable } = classifyLeftovers(
        [tagged],
        { name: "dev", vpc: "vpc-1" },
        new Set(managed ? ["x"] : []),
        new Map([["x", seen]]),
      );
      const onlyOurs = Object.entries(tags).every(([key, value]) =>
        key.startsWith("kubernetes.io/") ? key.endsWith("/dev") && value === "owned" : value === "dev",
      );
      const expected = onlyOurs && vpc === "vpc-1" && !managed && (kind !== "volume" || seen?.retained === false);
      assert.equal(deletable.length, expected ? 1 : 0);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it("names, but never deletes, a node that its group would replace and a volume without a cluster's name", () => {
    const resources = [
      {
        id: "i-1",
        kind: "instance",
        state: "idle",
        recreatedBy: "Auto Scaling group g",
        ownership: { owner: "dev", clusters: ["dev"] },
      },
      {
        id: "vol-1",
        kind: "volume",
        state: "idle",
        ownership: ownershipOf({ "ebs.csi.aws.com/cluster": "true" }, "volume"),
      },
    ];
    const { deletable, undeletable } = classifyLeftovers(
      resources,
      { name: "dev" },
      new Set(),
      new Map(resources.map(({ id }) => [id, { retained: false }])),
    );
    assert.deepEqual([deletable, undeletable.map(({ object }) => object)], [[], ["instance i-1", "volume vol-1"]]);
  });
});
