/** The workload as Pulumi stacks, and the two ways of destroying them. It is deployed once. */
import { cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { LocalWorkspace } from "@pulumi/pulumi/automation/index.js";
import { execa } from "execa";
import { CHILD } from "../../test/support/replicas.js";
import type { TestServers } from "../../test/support/servers.js";
import type { Contender } from "../contest.js";
import { unwind } from "../driver.js";
import type { Bench } from "../work.js";
import { GROUPS, IDENTITY, layoutOf, writeChart, type ClusterPart } from "./layout.js";
import { LivePlatform } from "./objects.js";

function declarePart({ namespaces, objects }: ClusterPart, chart: string, { kube }: TestServers): void {
  const provider = new k8s.Provider("cluster", { kubeconfig: pulumi.secret(kube.kubeconfig) });
  const releases = new Map(
    namespaces.map((name) => {
      const namespace = new k8s.core.v1.Namespace(name, { metadata: { name } }, { provider }).metadata.name;
      return [name, new k8s.helm.v3.Release(name, { name: "app", namespace, chart, skipAwait: true }, { provider })];
    }),
  );
  for (const object of objects) {
    const { name, namespace = "" } = object.metadata;
    const Type = namespace ? k8s.apiextensions.CustomResource : k8s.apiextensions.v1.CustomResourceDefinition;
    new Type(`${namespace}${name}`, object as never, { provider, dependsOn: releases.get(namespace) });
  }
}

function declareRealm(name: string, { keycloak: admin }: TestServers): void {
  const settings = { ...admin, password: pulumi.secret(admin.password), clientId: "admin-cli", clientTimeout: 120 };
  const provider = new keycloak.Provider("provider", settings);
  const realm = new keycloak.Realm("realm", { realm: name }, { provider });
  for (let index = 0; index < GROUPS; index++)
    new keycloak.Group(`${CHILD}-${index}`, { realmId: realm.id, name: `${CHILD}-${index}` }, { provider });
}

export async function pulumiPlatform(bench: Bench, model: string): Promise<{ product: Contender; loop: Contender }> {
  const { servers } = bench.replicas;
  const live = new LivePlatform(bench.replicas, layoutOf(`p${process.pid}`));
  const { name: realm, parts } = live.layout;
  const chart = await writeChart(model);
  const envFor = (dir: string): Record<string, string> => ({ ...bench.env, PULUMI_BACKEND_URL: `file://${dir}` });
  const stacks = [
    ...parts.map((part) => ({ ...part, declare: () => declarePart(part, chart, servers) })),
    { ...IDENTITY, declare: () => declareRealm(realm, servers) },
  ];

  process.env.PATH = bench.env.PATH;
  for (const { name, declare } of stacks) {
    const workDir = join(model, name);
    await mkdir(workDir);
    await writeFile(join(workDir, "Pulumi.yaml"), `name: ${name}\nruntime: nodejs\n`);
    const args = { projectName: name, stackName: "dev", program: () => Promise.resolve(declare()) };
    await (await LocalWorkspace.createStack(args, { workDir, envVars: envFor(model) })).up();
  }
  const components = Object.fromEntries(stacks.map(({ name, dependsOn }) => [name, { dir: name, dependsOn }]));
  await writeFile(join(model, "unwind.json"), JSON.stringify({ components }));
  await live.capture();

  let isDeployed = true;
  const contender =
    (act: (dir: string) => Promise<number | void>): Contender =>
    async (dir) => {
      await cp(model, dir, { recursive: true });
      const withNewUids = isDeployed ? (text: string) => text : await live.recreate();
      isDeployed = false;
      for (const { name } of stacks) {
        const path = join(dir, ".pulumi/stacks", name, "dev.json");
        await writeFile(path, withNewUids(await readFile(path, "utf8")));
      }
      await live.awaitCollector();
      return { run: () => live.withOperator(() => act(dir)), isGone: () => live.isGone() };
    };
  return {
    product: contender(
      async (cwd) => (await unwind(["destroy", "--yes", "--stack", "dev"], { cwd, env: envFor(cwd) })).megabytes,
    ),
    loop: contender(async (dir) => {
      const args = ["destroy", "--yes", "--skip-preview", "--non-interactive", "--stack", "dev"];
      for (const { name } of stacks.toReversed())
        await execa("pulumi", args, { cwd: join(dir, name), env: envFor(dir), extendEnv: false });
    }),
  };
}
