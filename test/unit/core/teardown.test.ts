import assert from "node:assert/strict";
import { scopeDestroy } from "../../../src/core/plan/destroy-scope.js";
import { member } from "../../support/states.js";

const on = (id, dependsOn, config) => member(id, { config: { dependsOn, ...config } });
const referencing = (id, name, config) =>
  member(id, { config, state: { resources: [{ urn: "u", type: "pulumi:pulumi:StackReference", inputs: { name } }] } });
const edges = (members) => scopeDestroy(members, {}).edges.map(({ from, to, source }) => `${from} > ${to}: ${source}`);
const uses = (kind, url) => ({ uses: [{ kind, url, status: "alive", providers: [] }] });

describe("edges", () => {
  it("come from references, served endpoints and containers, each with its source", () => {
    const members = [
      member("cluster", { facts: { serves: [{ url: "https://K.example.com", ends: false }] } }),
      member("apps", { facts: { ...uses("cluster", "https://k.example.com:443"), owns: ["namespace a"] } }),
      member("tenant", { facts: { inhabits: ["namespace a"] } }),
      referencing("dns", "organization/cluster/dev"),
      referencing("elsewhere", "organization/cluster/prod"),
      referencing("loose", "organization/cluster/dev", { independentOf: "cluster" }),
    ];
    assert.deepEqual(edges(members), [
      "apps > cluster: hosted at https://k.example.com:443",
      "tenant > apps: objects in namespace a",
      "dns > cluster: StackReference",
    ]);
  });

  it("that form a cycle are shown as a path, with what made each", () => {
    assert.throws(() => edges([on("a", "b"), referencing("b", "organization/a/dev")]), {
      code: "cycle",
      message: "a → b → a: these components depend on each other (a → b: dependsOn; b → a: StackReference)",
    });
  });

  it("hold a going cluster's other stacks back until its services are unconfigured", () => {
    const members = [
      member("cluster", { facts: { serves: [{ url: "https://k", ends: true }] } }),
      member("apps", { facts: uses("cluster", "https://k") }),
      member("controllers", { config: { dependsOn: "apps" }, facts: uses("cluster", "https://k") }),
      member("keycloak", { config: { hostedBy: "apps" }, facts: uses("service", "https://sso") }),
    ];
    assert.deepEqual(Object.fromEntries(scopeDestroy(members, {}).stages), {
      keycloak: 1,
      controllers: 2,
      apps: 3,
      cluster: 4,
    });
  });
});

describe("selection", () => {
  const chain = (config = {}, more = {}) => [
    on("base"),
    { ...on("mid", "base", config.mid), ...more.mid },
    on("top", "mid", config.top),
    on("aside"),
  ];
  function going(members, selection = {}) {
    const { stages, blockers } = scopeDestroy(members, selection);
    return blockers.size > 0
      ? [...blockers.values()].map(({ cause }) => cause).join()
      : [...stages.keys()].sort().join();
  }
  const rows = [
    ["all", chain(), {}, "aside,base,mid,top"],
    ["keep holds what it needs", chain({ mid: { keep: true } }), {}, "aside,top"],
    ["except holds what it needs", chain(), { except: ["mid"] }, "aside,top"],
    ["only the top", chain(), { only: ["top"] }, "top"],
    ["only refuses beneath a live dependent", chain(), { only: ["mid"] }, "top would stay, and depends on it"],
    [
      "…even through an absent one",
      chain({}, { mid: { state: undefined } }),
      { only: ["base"] },
      "top would stay, and depends on it",
    ],
    ["with dependents", chain(), { only: ["mid"], withDependents: true }, "mid,top"],
    ["only lifts keep", chain({ top: { keep: true } }), { only: ["top", "mid"] }, "mid,top"],
    [
      "with dependents doesn't lift keep",
      chain({ top: { keep: true } }),
      { only: ["base"], withDependents: true },
      "mid, top would stay, and depend on it",
    ],
  ];
  for (const [title, members, selection, expected] of rows)
    it(title, () => assert.equal(going(members, selection), expected));
});
