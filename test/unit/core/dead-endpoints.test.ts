import assert from "node:assert/strict";
import { destroyMessage, recordEndedEndpoints } from "../../../src/core/endpoints/ends-record.js";
import { Hosting } from "../../../src/core/endpoints/hosting.js";
import { scopeDestroy, decideDeadEndpoints } from "../../../src/core/plan/destroy-scope.js";
import { member, provider, resource, root } from "../../support/states.js";

const [KUBE, KEYCLOAK] = ["https://ABC.eks.example.com", "https://sso.example.com"];
const endpoint = (kind, url, status = "dead") => ({ kind, url, status, reason: "ECONNREFUSED", providers: [] });
const EMPTY = { state: {} };
const MISSING = { state: undefined };
const ours = (...urls) => ({ kind: "destroy", result: "succeeded", message: destroyMessage(urls), startTime: "then" });

const cluster = (more) =>
  member("cluster", { facts: { serves: [{ url: "abc.eks.example.com:443/", ends: true }] }, ...more });
const noCluster = (more) => member("cluster", more);
const apps = (status, more, facts) =>
  member("apps", {
    config: { hostedBy: "cluster" },
    facts: { uses: [endpoint("cluster", KUBE, status)], ...facts },
    ...more,
  });
const keycloak = (config) =>
  member("keycloak", { config: { hostedBy: "apps", ...config }, facts: { uses: [endpoint("service", KEYCLOAK)] } });

/** What becomes of the last member's dead endpoint: `forget`, `forget after X`, or the refusal's code. */
function verdict(members, { cloud = {}, history = {}, selection = {} } = {}) {
  const endpoints = members.flatMap(({ facts }) => facts.flatMap(({ facts }) => facts.uses ?? []));
  const evidence = {
    cloud: new Map(
      endpoints.filter(({ url }) => cloud[url]).map((it) => [it, { status: cloud[it.url], evidence: "AWS" }]),
    ),
    history: new Map(members.filter(({ id }) => history[id]).map((it) => [it, history[it.id]])),
  };
  const [{ refusal, after }] = decideDeadEndpoints(members.at(-1), scopeDestroy(members, selection), evidence);
  return `${refusal?.code ?? "forget"}${after.length > 0 ? ` after ${after.map(({ id }) => id)}` : ""}`;
}

describe("a dead endpoint", () => {
  const dead = apps("dead");
  const gone = member("apps", EMPTY);
  const retaining = {
    resources: [root("db"), provider("x", "db"), resource("x", "rds", { project: "db", retainOnDelete: true })],
  };
  const both = (status, config) =>
    member("apps", {
      config: { hostedBy: "cluster", ...config },
      facts: { uses: [endpoint("service", KEYCLOAK), endpoint("cluster", KUBE, status)] },
    });
  const hollow = { resources: [root("apps")] };
  const twins = { resources: [root(), provider("x"), { ...provider("x"), id: "old", delete: true }] };
  const replaced = apps(
    "dead",
    { state: twins },
    { uses: [{ ...endpoint("cluster", KUBE), providers: [provider("x").urn] }] },
  );
  const rows = [
    ["its provider has a live twin", [noCluster(EMPTY), replaced], { cloud: { [KUBE]: "gone" } }, "provider-replaced"],
    ["hostedBy speaks of the cluster alone", [cluster(), both("alive")], {}, "endpoint-dead"],
    [
      "the cloud speaks of the cluster alone",
      [noCluster(EMPTY), both("dead")],
      { cloud: { [KEYCLOAK]: "gone" } },
      "host-unproven",
    ],
    [
      "dataIn puts Keycloak in that cluster",
      [cluster(), both("alive", { dataIn: "cluster" })],
      {},
      "forget after cluster",
    ],
    ["its host never held anything", [member("apps", { state: hollow }), keycloak()], {}, "endpoint-dead after apps"],
    [
      "a killed run emptied its host",
      [member("apps", { state: recordEndedEndpoints([KEYCLOAK])(hollow) }), keycloak()],
      {},
      "forget after apps",
    ],
    ["the cloud says its cluster is gone", [noCluster(EMPTY), dead], { cloud: { [KUBE]: "gone" } }, "forget"],
    ["our own destroy recorded it", [noCluster(EMPTY), dead], { history: { cluster: ours(KUBE) } }, "forget"],
    [
      "history says gone, the cloud says not",
      [noCluster(EMPTY), dead],
      { history: { cluster: ours(KUBE) }, cloud: { [KUBE]: "exists" } },
      "cluster-unreachable",
    ],
    [
      "our destroy recorded another endpoint",
      [noCluster(EMPTY), dead],
      { history: { cluster: ours("https://other") } },
      "host-unproven",
    ],
    [
      "our destroy failed",
      [noCluster(EMPTY), dead],
      { history: { cluster: { ...ours(KUBE), result: "failed" } } },
      "host-unproven",
    ],
    [
      "plain Pulumi destroyed the host",
      [noCluster(EMPTY), dead],
      { history: { cluster: { ...ours(), message: "" } } },
      "host-unproven",
    ],
    ["E9: the host's stack is missing", [noCluster(MISSING), dead], { cloud: { [KUBE]: "unknown" } }, "host-unproven"],
    ["E2: its cluster is still in a state", [cluster(), dead], {}, "cluster-unreachable after cluster"],
    [
      "its cluster is in a state that stays",
      [cluster(), dead],
      { selection: { only: ["apps"] } },
      "cluster-unreachable",
    ],
    ["its host only relays a kubeconfig", [noCluster(), dead], {}, "endpoint-dead"],
    ["E5: Keycloak's host goes in this run", [cluster(), apps("alive"), keycloak()], {}, "forget after apps"],
    [
      "Keycloak's host stays",
      [cluster(), apps("alive"), keycloak()],
      { selection: { only: ["keycloak"] } },
      "endpoint-dead",
    ],
    ["E1: its host's host is gone", [noCluster(EMPTY), dead, keycloak()], { cloud: { [KUBE]: "gone" } }, "forget"],
    ["its host would be forgotten on no proof", [noCluster(EMPTY), dead, keycloak()], {}, "endpoint-dead after apps"],
    ["our destroy of Keycloak's host recorded it", [gone, keycloak()], { history: { apps: ours(KEYCLOAK) } }, "forget"],
    ["Keycloak's host is just empty", [gone, keycloak()], {}, "host-unproven"],
    [
      "its host retains a volume",
      [cluster(), apps("alive", {}, { keepsData: ["pv"] }), keycloak()],
      {},
      "data-stays after apps",
    ],
    ["its data is external", [cluster(), apps("alive"), keycloak({ dataIn: "external" })], {}, "data-stays after apps"],
    [
      "E10: its database is kept",
      [gone, member("db", { config: { keep: true } }), keycloak({ dataIn: "db" })],
      { history: { apps: ours(KEYCLOAK) } },
      "data-stays",
    ],
    [
      "its database is retained",
      [gone, member("db", { state: retaining }), keycloak({ dataIn: "db" })],
      { history: { apps: ours(KEYCLOAK) } },
      "data-stays",
    ],
    [
      "its database went unrecorded",
      [gone, member("db", EMPTY), keycloak({ dataIn: "db" })],
      { history: { apps: ours(KEYCLOAK) } },
      "host-unproven",
    ],
    [
      "its host and database go",
      [cluster(), apps("alive"), member("db"), keycloak({ dataIn: "db" })],
      {},
      "forget after apps,db",
    ],
    ["no host is known", [keycloak({ hostedBy: undefined })], { cloud: { [KEYCLOAK]: "gone" } }, "endpoint-dead"],
  ];
  for (const [situation, members, evidence, expected] of rows) {
    it(`${situation}: ${expected}`, () => assert.equal(verdict(members, evidence), expected));
  }

  it("a destroy records only the endpoints that really go with it", () => {
    const ended = (members) => new Hosting(members).addressesEndedBy(members[0]);
    assert.deepEqual(ended([apps("alive"), keycloak()]), [KEYCLOAK]);
    assert.deepEqual(ended([apps("alive", {}, { keepsData: ["pv"] }), keycloak()]), []);
    assert.deepEqual(ended([noCluster(), apps("alive")]), []);
    assert.ok(!ended([cluster(), both("alive")]).includes(KEYCLOAK));
    assert.deepEqual(
      ended([member("cluster", { facts: { serves: [{ url: KUBE, ends: false }] } }), apps("alive")]),
      [],
    );
  });

  it("reads the record as version 1 wrote it", () => {
    assert.equal(destroyMessage(["https://sso.example.com/"]), "unwind destroy; ends/v1: 52fcd2080243e776");
  });
});
