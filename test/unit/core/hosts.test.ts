import assert from "node:assert/strict";
import fc from "fast-check";
import { placeComponent } from "../../../src/actions/init.js";
import { findCycle } from "../../../src/core/collections/graph.js";
import { destroyMessage, recordEndedEndpoints } from "../../../src/core/endpoints/ends-record.js";
import { Hosting } from "../../../src/core/endpoints/hosting.js";
import { unansweredIn, unprobedResources } from "../../../src/core/endpoints/unanswered.js";
import { decideDeadEndpoints, scopeDestroy } from "../../../src/core/plan/destroy-scope.js";
import { stacksOfEnvironment } from "../../../src/core/plan/discovered-components.js";
import { PassPlanner, targetsWithout } from "../../../src/core/plan/passes.js";
import { withDependents } from "../../../src/core/state/dependencies.js";
import { member, provider, resource, root, SEEDED, states } from "../../support/states.js";

const [KUBE, DB] = ["https://cluster.test", "postgresql://postgres.db.svc.cluster.local:5432"];
const service = (url, more) => ({ kind: "service", url, status: "dead", providers: [], hostMustExpose: true, ...more });
const onCluster = { kind: "cluster", url: KUBE, status: "alive", providers: [] };
const exposing = (id, host, more, rest) => member(id, { exposes: [{ host, object: "Service", ...more }], ...rest });
const using = (id, uses, config, rest) => member(id, { config, facts: { uses: [uses].flat() }, ...rest });
const apps = (rest) => exposing("apps", "postgres.db.svc", { ports: [5432] }, rest);
const edges = (...stacks) => scopeDestroy(stacks, {}).edges.map(({ from, to }) => `${from} > ${to}`);

function verdict(stacks, history = []) {
  const proof = { cloud: new Map(), history: new Map(history) };
  return decideDeadEndpoints(stacks.at(-1), scopeDestroy(stacks, {}), proof).map(
    ({ refusal, after }) => `${refusal?.code ?? "forget"}${after.map(({ id }) => ` after ${id}`)}`,
  );
}
const ended = (url) => ({ kind: "destroy", result: "succeeded", message: destroyMessage([url]), startTime: "then" });

describe("an inferred host", () => {
  it("orders the stacks, but allows no forgetting", () => {
    assert.deepEqual(edges(apps(), using("roles", service(DB))), ["roles > apps"]);
    assert.deepEqual(verdict([apps(), using("roles", service(DB))]), ["endpoint-dead"]);
    assert.deepEqual(verdict([apps(), using("sso", service(DB, { hostMustExpose: false }))]), ["endpoint-dead"]);
    assert.deepEqual(edges(apps(), using("roles", service(DB), { independentOf: "apps" })), []);
  });

  it("isn't written as hostedBy unasked, even where it also owns the stack's cluster", async () => {
    const cluster = exposing("cluster", "vault.test", {}, { facts: { serves: [{ url: KUBE, ends: true }] } });
    async function written(...services) {
      const stacks = [cluster, apps(), using("config", [onCluster, ...services])];
      const component = { name: "config", config: {}, notes: [] };
      return (await placeComponent(component, stacks[2], scopeDestroy(stacks, {}).edges, new Hosting(stacks))).config;
    }
    assert.deepEqual(await written(), { hostedBy: "cluster" });
    assert.equal((await written(service("https://vault.test"), service(DB))).hostedBy, undefined);
  });

  it("must match the name, the port and a whole part of the path", () => {
    const hosts = (url, ...stacks) => new Hosting(stacks).inferredHosts(service(url)).map(({ id }) => id);
    assert.deepEqual(hosts("postgresql://POSTGRES-0.postgres.db.svc.cluster.local.:5432", apps()), ["apps"]);
    assert.deepEqual(hosts("postgresql://postgres.db.svc:5433", apps()), []);
    assert.deepEqual(hosts("postgresql://postgres.db.svc.example.com:5432", apps()), []);
    const shared = [exposing("site", "a.test", { path: "/" }), exposing("vault", "a.test", { path: "/vault" })];
    assert.deepEqual(hosts("https://a.test/vault", ...shared), ["vault"]);
    assert.deepEqual(hosts("https://a.test/vaults", ...shared), ["site"]);
  });

  it("never forms a cycle, and never displaces a declared edge", () => {
    const drawn = fc.array(fc.record({ uses: fc.array(fc.nat(5)), needs: fc.option(fc.nat()) }), { maxLength: 6 });
    const property = fc.property(drawn, (all) => {
      const stacks = all.map(({ uses, needs }, index) =>
        using(
          `s${index}`,
          uses.map((other) => service(`https://s${other}.test`)),
          index > 0 && needs !== null ? { dependsOn: `s${needs % index}` } : {},
          { exposes: [{ host: `s${index}.test`, object: "Ingress" }] },
        ),
      );
      const { graph } = scopeDestroy(stacks, {});
      assert.equal(findCycle(graph), undefined);
      for (const { id, config } of stacks) assert.ok(!config.dependsOn || graph.get(id).includes(config.dependsOn));
    });
    fc.assert(property, SEEDED);
  });
});

describe("a declared host", () => {
  const RDS = "postgresql://shop.abc.eu-west-1.rds.amazonaws.com:5432";
  const keycloak = service("https://sso.test", { hostMustExpose: false });

  it("that was named for Keycloak says nothing of the same stack's other services", () => {
    const stacks = [apps(), member("db"), using("sso", [keycloak, service(RDS)], { hostedBy: "apps", dataIn: "db" })];
    assert.deepEqual(verdict(stacks), ["forget after apps, after db", "endpoint-dead after apps"]);
    for (const holder of stacks.slice(0, 2))
      assert.deepEqual(new Hosting(stacks).addressesEndedBy(holder), [keycloak.url]);
  });

  it("must expose every server of the service, and keep no data", () => {
    const roles = (more, config) => using("roles", service(DB, more), { hostedBy: "apps", ...config });
    assert.deepEqual(verdict([apps(), roles()]), ["forget after apps"]);
    assert.deepEqual(verdict([apps(), roles({ otherUrls: [RDS] })]), ["endpoint-dead after apps"]);
    const retaining = apps({ facts: { keepsData: ["volume"] } });
    assert.deepEqual(verdict([retaining, member("db"), roles({}, { dataIn: "db" })]), ["data-stays after apps"]);
  });

  it("still counts in a rerun, when its Service has gone", () => {
    const roles = using("roles", service(DB), { hostedBy: "apps" });
    const begun = member("apps", { state: recordEndedEndpoints([DB])({ resources: [root("apps")] }) });
    assert.deepEqual(verdict([begun, roles]), ["forget after apps"]);
    const empty = member("apps", { state: {} });
    assert.deepEqual(verdict([empty, roles], [[empty, ended(DB)]]), ["forget"]);
    assert.deepEqual(verdict([empty, roles], [[empty, ended(RDS)]]), ["host-unproven"]);
  });

  it("is never identified, or proven gone, by a tunnel's address", () => {
    const [url, tunnel] = ["https://localhost:8200", { tunnelPorts: [8200] }];
    const local = exposing("apps", "localhost", {}, { facts: { serves: [{ url, ends: true }] } });
    assert.deepEqual(edges(local, using("roles", service(url), {}, tunnel)), []);
    assert.deepEqual(verdict([local, using("roles", service(url), { hostedBy: "apps" }, tunnel)]), [
      "endpoint-dead after apps",
    ]);
    const sso = using("sso", { ...keycloak, url }, { hostedBy: "apps" }, tunnel);
    assert.deepEqual(new Hosting([local, sso]).addressesEndedBy(local), []);
    const empty = member("apps", { state: {} });
    assert.deepEqual(verdict([empty, sso], [[empty, ended(url)]]), ["host-unproven"]);
  });
});

describe("--preserve", () => {
  function preserve(config, { db = {}, facts, cluster = {}, ...selection } = {}) {
    const stacks = [
      member("network"),
      member("cluster", {
        config: { dependsOn: "network" },
        facts: { serves: [{ url: KUBE, ends: true }] },
        ...cluster,
      }),
      member("db", { config: { dependsOn: "network" }, ...db }),
      member("apps", { config: { hostedBy: "cluster" }, facts: { uses: [onCluster], owns: ["namespace sso"] } }),
      member("sso", { config: { hostedBy: "apps", dataIn: "db", ...config }, facts }),
      member("clients", { config: { dependsOn: "sso" } }),
    ];
    const { stages, blockers } = scopeDestroy(stacks, { preserve: ["sso"], ...selection });
    return (
      blockers.get("sso")?.cause ??
      [...stages]
        .sort(([, a], [, b]) => a - b)
        .map(([id]) => id)
        .join()
    );
  }
  const keptCluster = { config: { keep: true }, facts: { serves: [{ url: KUBE, ends: true }] } };
  const rows = [
    ["lets the host go, and keeps what the data stands on", {}, {}, /^clients,apps,cluster$/],
    ["keeps nothing else for external data", { dataIn: "external" }, {}, /^clients,apps,.*network$/],
    ["cuts no other edge", { dependsOn: "cluster" }, {}, /^clients,apps$/],
    ["refuses without a host", { hostedBy: undefined }, {}, /no hostedBy/],
    ["refuses without a dataIn", { dataIn: undefined }, {}, /data is in its host/],
    ["refuses data in the host", { dataIn: "apps" }, {}, /data is in its host/],
    ["refuses data on the host", {}, { db: { config: { dependsOn: "apps" } } }, /stands on its host/],
    ["refuses a store that --only destroys", {}, { only: ["db"] }, /which this run destroys/],
    ["refuses a store that is gone", {}, { db: { state: {} } }, /empty or missing/],
    ["refuses objects in a cluster that goes", {}, { facts: { uses: [onCluster] } }, /would go with cluster/],
    [
      "refuses them where only hostedBy names its owner",
      {},
      { facts: { uses: [onCluster] }, cluster: { facts: [] } },
      /would go with cluster/,
    ],
    [
      "allows objects in a cluster that stays",
      {},
      { facts: { uses: [onCluster] }, cluster: keptCluster },
      /^clients,apps$/,
    ],
    ["refuses objects in the host's namespace", {}, { facts: { inhabits: ["namespace sso"] } }, /would go with apps/],
  ];
  for (const [title, config, more, expected] of rows) it(title, () => assert.match(preserve(config, more), expected));
});

describe("a provider for which nothing answers", () => {
  const other = { provider: `${provider("x").urn}2::id` };
  const resources = [
    ...["a", "b"].map((name) => resource("x", name)),
    resource("x", "elsewhere", other),
    ...["first", "second"].map((name) => resource("pulumi-nodejs", name)),
    ...["gcp", "random", "kubernetes"].map((pkg) => resource(pkg, pkg)),
  ];
  const candidates = unprobedResources(member("it", { state: { resources } }));
  const found = (urn, message) => unansweredIn([`${urn}\n${message}`], candidates).map(({ id }) => id);

  it("takes along its own instance's entries alone, and no cloud's", () => {
    assert.deepEqual(found(resources[0].urn, "dial tcp: connection refused"), ["a", "b"]);
    assert.deepEqual(found(provider("x").urn, "no such host"), ["a", "b"]);
    assert.deepEqual(found(resources[3].urn, "connect ECONNREFUSED"), ["first"]);
    assert.deepEqual(found(resources[5].urn, "no such host"), []);
    const crash = "transport: Error while dialing: dial tcp 127.0.0.1:4000: connect: connection refused";
    assert.deepEqual(found(resources[0].urn, crash), []);
    assert.deepEqual(found(resources[0].urn, "403 Forbidden"), []);
  });

  it("leaves a pass that reaches neither its entries nor what is deletedWith one that stays", () => {
    const property = fc.property(states, fc.nat(), ({ resources: all }, pick) => {
      const waiting = all[pick % all.length].urn;
      const reached = withDependents(all, targetsWithout(all, [root().urn], [waiting]));
      assert.ok(!reached.has(waiting));
      assert.ok(all.every(({ urn, deletedWith }) => !deletedWith || !reached.has(urn) || reached.has(deletedWith)));
    });
    fc.assert(property, SEEDED);
  });
});

describe("the passes of two services", () => {
  it("put last the one that takes a workload along", () => {
    const client = resource("keycloak", "client");
    const resources = [
      ...["keycloak", "grafana", "kubernetes"].map((pkg) => provider(pkg)),
      client,
      resource("kubernetes", "grafana", { dependencies: [client.urn] }),
      resource("kubernetes", "keycloak"),
      resource("grafana", "dashboard"),
    ];
    const providers = ["keycloak", "grafana"].map((name) => ({ provider: { name, phase: "services" }, steps: [] }));
    const passes = new PassPlanner(resources).layOut(providers, true).map(({ action }) => action.targets);
    assert.deepEqual(passes, [[provider("grafana").urn], [provider("keycloak").urn]]);
  });
});

describe("a folder's stacks of the environment dev", () => {
  it("leave out what may be another environment, unless nothing else tells two projects apart", () => {
    assert.deepEqual(stacksOfEnvironment(["orders.dev", "dev-alice", "prod"], "dev", false), ["dev", "orders.dev"]);
    assert.deepEqual(stacksOfEnvironment(["orders.dev", "dev-alice"], "dev", true), ["orders.dev"]);
    assert.deepEqual(stacksOfEnvironment(["orders-dev", "devops"], "dev", true), ["orders-dev"]);
    assert.deepEqual(stacksOfEnvironment(["dev-alice", "dev-bob"], "dev", true), []);
  });
});
