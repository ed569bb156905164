import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "yaml";
import { loadConfig } from "../../src/index.js";
import { plantStack } from "../support/backend.js";
import { pulumiCloud } from "../support/pulumi-cloud/index.js";
import { createWorld, removeWorlds } from "../support/world.js";

describe("unwind init", () => {
  after(removeWorlds);

  it("orders 80 projects in three languages by their states, and says what it can't know", async () => {
    const world = await createWorld();
    const project = async (dir, name, runtime = "nodejs") => {
      await mkdir(join(world.dir, dir), { recursive: true });
      await writeFile(join(world.dir, dir, "Pulumi.yaml"), `\uFEFFname: ${name}\r\nruntime: ${runtime}\r\n`);
    };
    const using = (pkg, inputs, type, more) => (entry) => {
      const provider = entry(`pulumi:providers:${pkg}`, "it", { inputs });
      return [provider, entry(type, "thing", { provider: `${provider.urn}::it`, ...more })];
    };
    const { kube, keycloak } = world.servers;
    const services = Array.from({ length: 74 }, (_, index) => `service-${index}`);
    for (const [index, name] of services.entries()) {
      await project(`services/${name}`, name, ["nodejs", "python", "go"][index % 3]);
      await plantStack(world, name, "dev", {
        references: [index < 4 ? "organization/infra/operations.dev" : `organization/service-${index % 4}/dev`],
      });
    }
    const dirs = ["infra", "apps", "sso", "unused"];
    await Promise.all([
      ...dirs.map((name) => project(name, name)),
      project("a/twin", "twin"),
      project("b/twin", "twin"),
    ]);
    await project("node_modules/library", "library");
    for (const name of ["orders", "billing"]) {
      await project(name, "shop");
      await writeFile(join(world.dir, name, `Pulumi.${name}.dev.yaml`), "config: {}\n");
      await plantStack(world, "shop", `${name}.dev`, { references: name === "billing" ? ["orders.dev"] : [] });
    }
    await writeFile(join(world.dir, ".gitignore"), "bin\r\nnode_modules");
    const cluster = using("gcp", {}, "gcp:container/cluster:Cluster", { outputs: { endpoint: kube.server } });
    await plantStack(world, "infra", "dev", { resources: cluster, references: ["organization/network/shared"] });
    await plantStack(world, "infra", "operations.dev");
    await plantStack(world, "network", "shared");
    await plantStack(world, "twin", "dev");
    await plantStack(world, "apps", "dev", {
      resources: using("kubernetes", { kubeconfig: kube.kubeconfig }, "kubernetes:core/v1:ConfigMap", {
        id: "default/thing",
        outputs: { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "thing", namespace: "default" } },
      }),
    });
    const login = {
      url: keycloak.url,
      clientId: "admin-cli",
      username: keycloak.username,
      password: keycloak.password,
    };
    await plantStack(world, "sso", "dev", { resources: using("keycloak", login, "keycloak:index/group:Group") });

    assert.match((await world.spawn(["plan", "-s", "dev"])).stderr, /no unwind\.yaml[^]*unwind init/);
    const { exitCode, stdout, stderr } = await world.spawn(["init", "--stack", "dev"]);
    assert.equal(exitCode, 0, stderr);
    assert.match(
      stdout,
      /1\. apps, service-10, .*\n {2}2\. infra, service-0, service-1, service-2, service-3, shop-billing\n {2}3\. /,
    );
    assert.match(stdout, /a\/twin, b\/twin all hold a project named twin/);
    assert.match(stdout, /sso: No state shows what runs http/);

    const text = await readFile(join(world.dir, "unwind.yaml"), "utf8");
    const { components } = parse(text);
    assert.match(text, /^# yaml-language-server: \$schema=.*config\.schema\.json\n/);
    assert.deepEqual(Object.fromEntries(Object.entries(components).filter(([name]) => !name.startsWith("service-"))), {
      "network-shared": { project: "network", stack: "shared", keep: true },
      "infra-operations": { dir: "infra", stack: "operations.{stack}" },
      infra: { dir: "infra", dependsOn: ["network-shared"] },
      apps: { dir: "apps", hostedBy: "infra" },
      sso: { dir: "sso" },
      "shop-orders": { dir: "orders", stack: "orders.{stack}" },
      "shop-billing": { dir: "billing", stack: "billing.{stack}", dependsOn: ["shop-orders"] },
    });
    assert.equal(await readFile(join(world.dir, ".gitignore"), "utf8"), "bin\r\nnode_modules\r\n.unwind/\r\n");
    assert.equal(parse(text).environments, undefined);
    assert.deepEqual(components["service-9"], { dir: "services/service-9", dependsOn: ["service-1"] });
    assert.match((await world.spawn(["init", "-s", "dev"])).stderr, /unwind\.yaml: it exists already/);

    // The config works as written, and a destroy needs neither Python nor Go.
    const { code, report } = await world.unwind("destroy", "--only", "service-4", "service-5");
    assert.deepEqual([code, report.components.filter(({ outcome }) => outcome === "destroyed").length], [0, 2]);
  });

  it("requires the stacks that it read from Pulumi Cloud to exist", async () => {
    const cloud = await pulumiCloud();
    try {
      const world = await createWorld({ env: cloud.env });
      assert.equal((await world.pulumi("app", ["stack", "init", "acme/dev"])).exitCode, 0);
      const { exitCode, stderr } = await world.spawn(["init", "--stack", "acme/dev"]);
      assert.equal(exitCode, 0, stderr);
      const { environments } = await loadConfig(join(world.dir, "unwind.yaml"));
      assert.deepEqual(environments, { "acme/dev": { requireExisting: true } });
    } finally {
      await cloud.stop();
    }
  });
});
