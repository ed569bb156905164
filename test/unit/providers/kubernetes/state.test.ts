// What the provider makes of a state alone. Its cluster is a closed port on loopback.
import assert from "node:assert/strict";
import fc from "fast-check";
import getPort from "get-port";
import { memo } from "../../../../src/core/collections/memo.js";
import { withDependents } from "../../../../src/core/state/dependencies.js";
import { isManaged } from "../../../../src/core/state/state.js";
import { WAVES } from "../../../../src/kubernetes/drain/waves.js";
import { clusterNote, isRemembered } from "../../../../src/providers/kubernetes/cluster/identity.js";
import { provider } from "../../../../src/providers/kubernetes/index.js";
import {
  clientsOfWorkloads,
  groupsBeforeWaves,
  ranksOf,
} from "../../../../src/providers/kubernetes/state/drain-order.js";
import { planNamespaces } from "../../../../src/providers/kubernetes/state/namespace-plan.js";
import { recordedIn } from "../../../../src/providers/kubernetes/state/recorded-objects.js";

const urnOf = (name) => `urn:pulumi:dev::apps::type::${name}`;
const providerWith = (inputs) => ({
  urn: urnOf("provider"),
  type: "pulumi:providers:kubernetes",
  custom: true,
  inputs,
});
const managed = (name, type, rest) => ({
  urn: urnOf(name),
  type,
  custom: true,
  provider: `${urnOf("provider")}::id`,
  ...rest,
});
const other = (name, ...needs) => ({
  urn: urnOf(name),
  type: "sql:index:Thing",
  custom: true,
  dependencies: needs.map(urnOf),
});

function object(apiVersion, kind, namespace, name, { needs = [], outputs, ...rest } = {}) {
  return managed(name, `kubernetes:${apiVersion}:${kind}`, {
    outputs: { apiVersion, kind, metadata: { namespace, name, uid: name }, ...outputs },
    dependencies: needs.map(urnOf),
    ...rest,
  });
}

const namespace = (name, rest) => object("v1", "Namespace", undefined, name, rest);
const release = (name, space, resourceNames) =>
  managed(name, "kubernetes:helm.sh/v3:Release", { outputs: { name, namespace: space, resourceNames, timeout: 300 } });

describe("inspecting a stack whose cluster is dead", () => {
  const ARN = "arn:aws:eks:eu-west-1:123456789012:cluster/main";
  let server, kubeconfig;

  function inspect(inputs, resources, view = {}) {
    const state = { resources: [providerWith(inputs), ...resources] };
    const stack = { component: "apps", name: "o/apps/dev", state, env: { HOME: "/nowhere" }, dir: "/", ...view };
    return provider.inspect(stack, { signal: new AbortController().signal, once: memo(), conceal() {} });
  }

  before(async () => {
    server = `127.0.0.1:${await getPort({ host: "127.0.0.1" })}`;
    const exec = {
      command: "/nowhere/aws",
      args: ["--cluster-name", "main"],
      env: [{ name: "AWS_PROFILE", value: "ci" }],
    };
    kubeconfig = {
      "current-context": ARN,
      contexts: [{ name: ARN, context: { cluster: ARN, user: "aws" } }],
      clusters: [{ name: ARN, cluster: { server: `https://${server}` } }],
      users: [{ name: "aws", user: { exec } }],
    };
  });

  it("gives the host hints that the state records, and what the stack owns and inhabits", async () => {
    const facts = await inspect({ kubeconfig }, [
      namespace("own"),
      namespace("kept", { retainOnDelete: true }),
      namespace("read", { external: true }),
      namespace("patched", { type: "kubernetes:core/v1:NamespacePatch" }),
      namespace("kube-system"),
      release("chart", "tools", { "Namespace/v1": ["by-helm"], "Service/v1": ["web", "far/web"] }),
    ]);
    assert.equal(facts.uses[0].status, "dead");
    const args = ["/nowhere/aws", "--cluster-name", "main"];
    assert.deepEqual(facts.uses[0].hostHints, { names: [ARN], args, env: { AWS_PROFILE: "ci" } });
    const keys = (...names) => names.map((name) => `namespace ${name} at ${server}`);
    assert.deepEqual(facts.inhabits, keys("tools", "far", "patched"));
    assert.deepEqual(
      facts.owns.filter((key) => key.endsWith(server)),
      keys("own", "by-helm"),
    );
  });

  it("gives no host hint from this machine's current context", async () => {
    const facts = await inspect({}, [namespace("own")], { env: { HOME: "/nowhere", KUBECONFIG: "/nowhere/config" } });
    assert.deepEqual([facts.uses[0].status, facts.uses[0].hostHints], ["dead", { names: [] }]);
    assert.match(facts.uses[0].reason, /kubeconfig \/nowhere\/config: there is no such file/);
  });

  it("looks for the kubeconfig under the name that envVarMappings gives it", async () => {
    const inputs = { __internal: { envVarMappings: { STAGING: "KUBECONFIG" } } };
    const env = { HOME: "/nowhere", KUBECONFIG: "/nowhere/config", STAGING: "/nowhere/staging" };
    assert.match((await inspect(inputs, [namespace("own")], { env })).uses[0].reason, /\/nowhere\/staging/);
  });

  it("can't confirm that an object is gone, and exempts a patch", async () => {
    const resources = [namespace("own"), namespace("patched", { type: "kubernetes:core/v1:NamespacePatch" })];
    const state = { resources: [providerWith({ kubeconfig }), ...resources] };
    const stack = { component: "apps", name: "o/apps/dev", state, env: { HOME: "/nowhere" }, dir: "/" };
    const context = { signal: new AbortController().signal, once: memo(), conceal() {} };
    const observations = await provider.observe(stack, resources, context);
    assert.deepEqual(
      observations.map(({ status }) => status),
      ["unknown", "exempt"],
    );
  });

  it("knows from the state alone which data outlives it", async () => {
    const templates = { spec: { volumeClaimTemplates: [{ spec: {} }] } };
    const { keepsData } = await inspect({ kubeconfig }, [
      namespace("own"),
      object("storage.k8s.io/v1", "StorageClass", undefined, "safe", { outputs: { reclaimPolicy: "Retain" } }),
      object("v1", "PersistentVolumeClaim", "own", "db", { outputs: { spec: { storageClassName: "safe" } } }),
      object("v1", "PersistentVolumeClaim", "own", "cache"),
      object("apps/v1", "StatefulSet", "own", "inside", { outputs: templates }),
      object("apps/v1", "StatefulSet", "default", "outside", { outputs: templates }),
    ]);
    assert.deepEqual(keepsData, [
      "the volumes of PersistentVolumeClaim own/db (StorageClass safe retains them)",
      "the claims of StatefulSet default/outside (its namespace stays)",
    ]);
  });

  it("doesn't check what ESC may supply", async () => {
    const facts = await inspect({}, [namespace("own")], { usesEsc: true });
    assert.deepEqual([facts.uses[0].status, facts.blockers], ["unchecked", []]);
    assert.match(facts.notChecked[0], /ESC/);
  });

  it("needs no cluster for what is rendered to files, or retained", async () => {
    assert.deepEqual((await inspect({ renderYamlToDirectory: "out" }, [namespace("own")])).uses, []);
    assert.deepEqual((await inspect({ kubeconfig }, [namespace("own", { retainOnDelete: true })])).uses, []);
  });
});

describe("the order that a state gives", () => {
  const stateOf = (...resources) => ({ resources: [providerWith({}), ...resources] });

  it("sets a Helm release's own time-out, and no other's", () => {
    assert.equal(provider.withDeleteTimeout(release("chart", "tools"), 20).outputs.timeout, 20);
    assert.deepEqual(provider.withDeleteTimeout(namespace("own"), 20), namespace("own"));
  });

  it("puts first what depends on a workload, but not what took a name from a namespace", () => {
    const state = stateOf(
      namespace("own"),
      other("role", "own"),
      object("apps/v1", "StatefulSet", "own", "db", { needs: ["own"] }),
      other("schema", "db"),
    );
    assert.deepEqual(clientsOfWorkloads(state.resources, recordedIn(state)), [urnOf("schema")]);
  });

  it("ranks a custom resource after one that depends on it through something else", () => {
    const state = stateOf(
      object("example.com/v1", "Broker", "own", "broker"),
      object("v1", "Secret", "own", "login", { needs: ["broker"] }),
      object("example.com/v1", "Topic", "own", "topic", { needs: ["login"] }),
    );
    const rankOf = ranksOf(state.resources, recordedIn(state).objects);
    assert.deepEqual(
      ["topic", "broker", "undeclared"].map((uid) => rankOf({ uid, kind: {} })),
      [0, 2, undefined],
    );
  });

  it("drains no object before one that depends on it, whatever their waves, and through components too", () => {
    const part = fc.record({
      wave: fc.constantFrom(...WAVES, "undrained", "component"),
      needs: fc.array(fc.nat(), { maxLength: 2 }),
      parent: fc.option(fc.nat()),
    });
    const property = fc.property(fc.array(part, { maxLength: 15 }), (parts) => {
      const resources = parts.map(({ wave, needs: picks, parent }, index) => {
        const needs = index > 0 ? picks.map((it) => `r${it % index}`) : [];
        const options = { parent: index > 0 && parent !== null ? urnOf(`r${parent % index}`) : undefined };
        if (wave === "component") return { ...other(`r${index}`, ...needs), custom: false, ...options };
        return object("v1", "ConfigMap", "shop", `r${index}`, { needs, ...options });
      });
      const state = stateOf(...resources);
      const { objects } = recordedIn(state);
      const deletions = parts.flatMap(({ wave }, index) =>
        WAVES.includes(wave) ? { object: { uid: `r${index}`, kind: {} }, wave, needsController: true } : [],
      );
      const groups = groupsBeforeWaves(state.resources, objects, deletions);
      const rankOf = ranksOf(state.resources, objects, deletions);
      function timeOf({ object, wave }) {
        const group = groups.findIndex((uids) => uids.has(object.uid));
        return (group < 0 ? groups.length : group) * 10_000 + WAVES.indexOf(wave) * 100 + rankOf(object);
      }
      for (const base of deletions) {
        const dependents = withDependents(state.resources, [urnOf(base.object.uid)]);
        for (const it of deletions.filter((it) => it !== base && dependents.has(urnOf(it.object.uid)))) {
          assert.ok(timeOf(it) < timeOf(base));
        }
      }
    });
    fc.assert(property, { seed: 7, numRuns: 500 });
  });

  it("drops nothing but what is deleted with a namespace, and only after all that depends on it", () => {
    const part = fc.record({
      place: fc.constantFrom("a", "b", "theirs", "other", "component"),
      needs: fc.array(fc.nat(), { maxLength: 3 }),
      flag: fc.constantFrom(...Array(20).fill({}), { protect: true }, { retainOnDelete: true }),
    });
    const property = fc.property(fc.array(part, { maxLength: 30 }), (parts) => {
      const names = ["a", "b", ...parts.map((_, index) => `r${index}`)];
      const resources = parts.map(({ place, needs: picks, flag }, index) => {
        const [name, needs] = [`r${index}`, picks.map((it) => names[it % (index + 2)])];
        if (place === "other" || place === "component") return { ...other(name, ...needs), custom: place === "other" };
        return object("v1", "ConfigMap", place, name, { needs, ...flag });
      });
      const state = stateOf(namespace("a"), namespace("b"), ...resources);
      const records = recordedIn(state);
      const { whole, emptied, destroyFirst, drops } = planNamespaces(
        state.resources,
        records,
        records.objects.slice(0, 2),
        [],
        () => undefined,
      );

      const byPulumi = withDependents(state.resources, destroyFirst);
      const lies = (it, spaces) =>
        spaces.some(({ name }) => it.outputs?.metadata.namespace === name || it.urn === urnOf(name));
      const dying = state.resources.filter((it) => lies(it, [...whole, ...emptied]));
      const above = withDependents(
        state.resources,
        dying.map(({ urn }) => urn),
      );
      for (const it of state.resources.filter(isManaged)) {
        const isShell = emptied.some(({ resource }) => resource === it);
        if (drops.includes(it.urn)) assert.ok(lies(it, whole) && !it.protect && !it.retainOnDelete);
        else if (!isShell) assert.equal(byPulumi.has(it.urn), above.has(it.urn));
      }
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });
});

describe("the note of which cluster a stack is in", () => {
  const [here, elsewhere] = [{ clusterUid: "here" }, { clusterUid: "elsewhere" }];
  const stateOf = (...names) => ({ resources: [providerWith({}), ...names.map((name) => namespace(name))] });
  const noted = { ...providerWith({}), outputs: clusterNote(providerWith({}), here, stateOf("a", "b")) };

  it("proves that cluster for the entries that are left, and no other cluster", () => {
    assert.deepEqual(
      [here, elsewhere].map((api) => isRemembered(noted, api, stateOf("a"))),
      [true, false],
    );
  });

  it("proves nothing once something has been deployed since", () => {
    assert.equal(isRemembered(noted, here, stateOf("a", "new")), false);
  });
});

describe("what is kept of a stack that the config doesn't list", () => {
  it("is a few names and UIDs of each kind in our namespaces, however much it has there", () => {
    const select = provider.selectRelated({ state: { resources: [providerWith({}), namespace("shop")] } });
    const outputs = { data: { text: "x".repeat(2000) } };
    const theirs = [
      ...Array.from({ length: 2500 }, (_, index) => object("v1", "ConfigMap", "shop", `map-${index}`, { outputs })),
      object("apps/v1", "Deployment", "shop", "web"),
      object("v1", "Secret", "elsewhere", "token"),
      release("chart", "tools", { "Ingress.networking.k8s.io/networking.k8s.io/v1": ["own", "shop/in"] }),
      other("database"),
    ];
    const kept = theirs.flatMap((it) => select(it) ?? []);
    assert.ok(JSON.stringify(kept).length < 3000);
    const { objects } = recordedIn({ resources: [providerWith({}), ...kept] });
    assert.deepEqual(
      objects.slice(4).map(({ kind, namespace, name, uid }) => [kind.group, kind.name, namespace, name, uid]),
      [
        ["", "ConfigMap", "shop", "map-4", "map-4"],
        ["apps", "Deployment", "shop", "web", "web"],
        ["networking.k8s.io", "Ingress", "shop", "in", undefined],
      ],
    );
  });
});
