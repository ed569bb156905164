// Deleting a namespace whole must end as a plain destroy would. SEED and ROUNDS try other stacks, and more.
import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import fc from "fast-check";
import * as k from "../support/kube.js";
import { chartOf, declarer } from "../support/kube-stacks.js";
import { testServers } from "../support/servers.js";
import { createWorld, removeWorlds, unique } from "../support/world.js";

const SPACES = ["a", "b", "retained", "theirs"];

const blueprint = fc.array(
  fc.record({
    sort: fc.constantFrom("map", "map", "map", "secret", "role", "random", "component", "provider"),
    space: fc.constantFrom(...SPACES),
    needs: fc.array(fc.nat(), { maxLength: 2 }),
    child: fc.boolean(),
    retain: fc.nat(9).map((it) => it === 9),
  }),
  { minLength: 25, maxLength: 25 },
);

function manifestOf(prefix, { sort, space }, index) {
  if (sort === "role") return k.object("rbac.authorization.k8s.io/v1", "ClusterRole", undefined, `${prefix}-${index}`);
  const kind = { map: "ConfigMap", secret: "Secret" }[sort];
  return kind && k.object("v1", kind, `${prefix}-${space}`, `object-${index}`);
}

const release = (name, chart, space, provider) =>
  new k8s.helm.v3.Release(name, { name, chart, namespace: space.metadata.name, skipAwait: true }, { provider });

/** One release lies wholly in the namespace `a`. The other is in `helm`, and reaches outside it. */
const releasesOf = (prefix) => ({
  a: [k.configMap(`${prefix}-a`, "released"), k.deployment(`${prefix}-a`, "released")],
  helm: [k.object("rbac.authorization.k8s.io/v1", "ClusterRole", undefined, `${prefix}-released`)],
});

async function build(prefix, parts, { dir, servers }) {
  const { kubeconfig } = servers.kube;
  let declare = declarer({ kubeconfig });
  const spaces = Object.fromEntries(
    SPACES.slice(0, 3).map((it) => [
      it,
      declare(k.namespace(`${prefix}-${it}`), { retainOnDelete: it === "retained" }),
    ]),
  );
  spaces.helm = declare(k.namespace(`${prefix}-helm`));
  for (const [space, manifests] of Object.entries(releasesOf(prefix)))
    release(`in-${space}`, await chartOf(dir, `${prefix}-${space}`, manifests), spaces[space], declare.provider);
  const made = [];
  for (const [index, part] of parts.entries()) {
    const needs = made.length > 0 ? part.needs.map((it) => made[it % made.length]) : [];
    const options = {
      dependsOn: [...needs, spaces[part.space] ?? []].flat(),
      parent: part.child ? needs[0] : undefined,
    };
    const manifest = manifestOf(prefix, part, index);
    if (manifest) made.push(declare(manifest, { ...options, retainOnDelete: part.retain && part.space !== "a" }));
    else if (part.sort === "random") made.push(new random.RandomId(`id-${index}`, { byteLength: 1 }, options));
    else if (part.sort === "component")
      made.push(new pulumi.ComponentResource("test:index:Group", `group-${index}`, {}, options));
    else if (index % 2) declare = declarer({ kubeconfig, namespace: spaces.a.metadata.name }, `provider-${index}`);
  }
}

describe("deleting a namespace whole", () => {
  after(removeWorlds);
  const seed = Number(process.env.SEED ?? 7);

  for (const [round, parts] of fc.sample(blueprint, { seed, numRuns: Number(process.env.ROUNDS ?? 1) }).entries()) {
    it(`leaves what a plain destroy leaves (seed ${seed}, round ${round + 1})`, async () => {
      const world = await createWorld();
      const api = k.kubeApi(world.servers.kube);
      const copies = { plain: unique("plain"), whole: unique("whole") };
      const objectsOf = (prefix) => [
        ...[...SPACES, "helm"].map((it) => k.namespace(`${prefix}-${it}`)),
        ...Object.values(releasesOf(prefix)).flat(),
        ...parts.flatMap((part, index) => manifestOf(prefix, part, index) ?? []),
      ];
      for (const [project, prefix] of Object.entries(copies)) {
        await api.create(k.namespace(`${prefix}-theirs`));
        await world.up(project, async () => build(prefix, parts, world));
      }
      await world.configure({ components: { whole: {} } });

      const [report, plain] = await Promise.all([
        world.destroy(),
        world.pulumi("plain", ["destroy", "-yf", "-s", "dev"]),
      ]);
      assert.deepEqual([report.result, plain.exitCode], ["succeeded", 0], JSON.stringify(report) + plain.stdout);
      assert.ok(report.steps.some(({ kind, status }) => kind === "container" && status === "done"));
      const byHelm = report.components[0].notes.filter((it) => it.includes("Helm has to uninstall"));
      assert.match(byHelm.join("\n"), /^Namespace \S+-helm .* in-helm: ClusterRole \S+ is outside its namespace$/);
      const left = (prefix) => Promise.all(objectsOf(prefix).map(api.exists));
      assert.deepEqual(await left(copies.whole), await left(copies.plain));
      assert.deepEqual(await world.state("whole"), []);
      await Promise.all(Object.values(copies).flatMap(objectsOf).map(api.remove));
    });
  }

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    it(`finishes unforced after a ${signal} between the delete and the state edit, on this machine's kubeconfig`, async () => {
      const { kube } = await testServers();
      const world = await createWorld({ env: { KUBECONFIG: kube.kubeconfigPath } });
      const api = k.kubeApi(kube);
      const space = k.namespace(unique("stopped"));
      await world.up("apps", async () => {
        const declare = declarer();
        const declared = declare(space);
        declare(k.configMap(space.metadata.name, "settings"), { dependsOn: declared });
        release("app", await chartOf(world.dir, "app", [k.configMap(undefined, "released")]), declared);
      });
      await world.configure({ components: { apps: {} } });

      const child = world.spawn(["destroy", "--stack", "dev", "--yes"]);
      await k.until(async () => !(await api.intact(space)), 90_000);
      child.kill(signal);
      await child;
      assert.equal((await world.state("apps")).length, 5);
      // Nothing in the cluster then has a UID that the state records.
      await k.until(async () => !(await api.exists(space)));

      const { code, report, stdout } = await world.unwind("destroy");
      assert.deepEqual([code, report.components[0].outcome], [0, "destroyed"], stdout);
      assert.deepEqual(await world.state("apps"), []);
    });
  }
});
