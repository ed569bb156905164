import assert from "node:assert/strict";
import { clusterArnsFor } from "../../../../src/providers/aws/find-host.js";

const arn = (name, region = "eu-west-1") => `arn:aws:eks:${region}:123456789012:cluster/${name}`;
const BLUE = "https://B1.gr7.eu-west-1.eks.amazonaws.com";
const GREEN = "https://62.gr7.eu-west-1.eks.amazonaws.com";
const kubeconfig = (server) => `clusters:\n- cluster:\n    server: ${server}\n  name: it\n`;

function tied(endpoint, ...references) {
  const resources = references.map((outputs) => ({ type: "pulumi:pulumi:StackReference", outputs: { outputs } }));
  return clusterArnsFor({ url: BLUE, kind: "cluster", ...endpoint }, { state: { resources } }).map(({ name }) => name);
}

describe("the cluster ARN behind an endpoint", () => {
  it("is the one that the kubeconfig names", () => {
    assert.deepEqual(tied({ hostHints: { names: [arn("blue")] } }, { url: BLUE, arn: arn("green") }), ["blue"]);
  });

  it("is the one exported beside the address, however that is written", () => {
    for (const held of [
      BLUE.toLowerCase(),
      `${BLUE}:443/`,
      kubeconfig(BLUE),
      JSON.stringify({ server: BLUE }),
      { server: BLUE },
    ]) {
      assert.deepEqual(tied({}, { held, arn: arn("blue") }), ["blue"]);
    }
  });

  it("is none from a reference that lacks the address", () => {
    assert.deepEqual(tied({}, { url: BLUE }, { arn: arn("green"), url: GREEN }), []);
    assert.deepEqual(tied({ url: "https://127.0.0.1:644" }, { url: "https://127.0.0.1:6443", arn: arn("blue") }), []);
    assert.deepEqual(
      tied({ url: "https://rancher.test/k8s/a" }, { url: "https://rancher.test", arn: arn("blue") }),
      [],
    );
  });

  it("is told from others in the same reference by nesting, or by the token command", () => {
    const nested = {
      clusters: [
        { url: GREEN, arn: arn("green") },
        { url: BLUE, arn: arn("blue") },
      ],
    };
    assert.deepEqual(tied({}, nested), ["blue"]);
    const flat = { blueUrl: BLUE, blueArn: arn("blue"), greenUrl: GREEN, greenArn: arn("green") };
    assert.deepEqual(tied({ hostHints: { args: ["eks", "get-token", "--cluster-name=blue"] } }, flat), ["blue"]);
    assert.deepEqual(tied({}, flat), ["blue", "green"]);
  });

  it("is none where the only ARN may be another cluster's", () => {
    assert.deepEqual(tied({}, { blue: kubeconfig(BLUE), green: kubeconfig(GREEN), arn: arn("green") }), []);
    assert.deepEqual(tied({ hostHints: { args: ["--cluster-name", "blue"] } }, { url: BLUE, arn: arn("green") }), []);
    assert.deepEqual(tied({ hostHints: { names: [arn("blue", "us-east-1")] } }), []);
  });

  it("may lie beside a service's address without its base path", () => {
    const keycloak = { url: "https://id.test/auth", kind: "service" };
    assert.deepEqual(tied(keycloak, { keycloakUrl: "https://id.test", arn: arn("blue") }), ["blue"]);
  });
});
