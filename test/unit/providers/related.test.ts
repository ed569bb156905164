import assert from "node:assert/strict";
import { selectRelated as forAws } from "../../../src/providers/aws/related.js";
import { entriesInRealm, resourcesByProvider } from "../../../src/providers/keycloak/entries.js";
import { selectRelated as forKeycloak } from "../../../src/providers/keycloak/related.js";
import { stackOf } from "../../support/aws-stack.js";
import { provider, resource } from "../../support/states.js";

const padding = "x".repeat(5000);
const kept = (select, resources) => resources.flatMap((it) => select(it) ?? []);

describe("what is kept of an unlisted stack", () => {
  it("is, for AWS, only the ids that could be taken for leftovers, a cluster's subnets and KMS aliases", () => {
    const { resources } = stackOf(
      [
        ["ec2/securityGroup:SecurityGroup", "sg-here", { vpcId: "vpc-1" }],
        ["ec2/securityGroup:SecurityGroup", "sg-elsewhere", { vpcId: "vpc-2" }],
        ["ebs/volume:Volume", "vol-1"],
        ["elb/loadBalancer:LoadBalancer", "classic"],
        ["ec2/subnet:Subnet", "subnet-1", { vpcId: "vpc-1" }],
        ["kms/alias:Alias", "alias/a", { targetKeyId: "k" }],
        ["iam/role:Role", "role"],
      ].map(([type, id, outputs]) => ({ type: `aws:${type}`, id, outputs: { padding, ...outputs } })),
    ).state;
    const idsFor = (own) => {
      const selected = kept(forAws(stackOf([own])), resources);
      assert.ok(JSON.stringify(selected).length < 1500);
      return selected.map(({ id }) => id);
    };
    assert.deepEqual(idsFor({ type: "aws:s3/bucket:Bucket", id: "b" }), []);
    assert.deepEqual(idsFor({ type: "aws:kms/key:Key", id: "k" }), ["alias/a"]);
    assert.deepEqual(idsFor({ type: "aws:ec2/vpc:Vpc", id: "vpc-1" }), ["sg-here", "vol-1", "classic"]);
    assert.deepEqual(
      idsFor({ type: "aws:eks/cluster:Cluster", id: "c", outputs: { vpcConfig: { subnetIds: ["subnet-1"] } } }),
      ["sg-here", "sg-elsewhere", "vol-1", "classic", "subnet-1"],
    );
  });

  it("is, for Keycloak, the id of a shared realm and one entry in it", () => {
    const inRealm = (realmId, name) => resource("keycloak", name, { outputs: { realmId, padding } });
    const theirs = [
      resource("keycloak", "shop", { type: "keycloak:index/realm:Realm", outputs: { internalId: "7", padding } }),
      ...["a", "b", "c"].map((name) => inRealm("shop", name)),
      inRealm("other", "d"),
    ];
    const select = forKeycloak({ state: { resources: [inRealm("shop", "ours")] } });
    const selected = kept(select, theirs);
    assert.deepEqual(kept(select, theirs), selected);
    const resources = [{ ...provider("keycloak"), inputs: { url: "https://sso" } }, ...selected];
    assert.deepEqual(
      entriesInRealm(resourcesByProvider({ resources }, {}), "https://sso", "shop").map(({ outputs }) => outputs),
      [{ internalId: "7" }, { realmId: "shop" }],
    );
    assert.equal(selected.length, 2);
  });
});
