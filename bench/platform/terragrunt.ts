/** The workload as Terragrunt units, with its Helm provider. It is applied once. */
import type { TestServers } from "../../test/support/servers.js";
import type { Contender } from "../contest.js";
import { moduleOf } from "../terragrunt.js";
import { applyUnits, type Unit } from "../units.js";
import type { Bench } from "../work.js";
import { GROUPS, IDENTITY, layoutOf, writeChart, type ClusterPart } from "./layout.js";
import { LivePlatform } from "./objects.js";

function unitOf({ name, dependsOn, namespaces, objects }: ClusterPart, chart: string, { kube }: TestServers): Unit {
  const access = { config_path: kube.kubeconfigPath };
  const each = (make: (namespace: string) => object): object =>
    Object.fromEntries(namespaces.map((it) => [it, make(it)]));
  const manifests = objects.map((manifest, index): [string, object] => {
    const { namespace } = manifest.metadata;
    return [`object${index}`, { manifest, depends_on: namespace ? [`helm_release.${namespace}`] : [] }];
  });
  const resource = {
    kubernetes_namespace_v1: each((it) => ({ metadata: { name: it } })),
    helm_release: each((it) => ({
      name: "app",
      namespace: `\${kubernetes_namespace_v1.${it}.id}`,
      chart,
      wait: false,
    })),
    kubernetes_manifest: Object.fromEntries(manifests),
  };
  return { name, dependsOn, module: { provider: { kubernetes: access, helm: { kubernetes: access } }, resource } };
}

export async function terragruntPlatform(bench: Bench, dir: string): Promise<Contender> {
  const { servers } = bench.replicas;
  const live = new LivePlatform(bench.replicas, layoutOf(`t${process.pid}`));
  const chart = await writeChart(dir);
  const realm = moduleOf({ kind: "realm", count: GROUPS, stacks: 1 }, live.layout.name, servers);
  const units = await applyUnits(bench.env, dir, [
    ...live.layout.parts.map((part) => unitOf(part, chart, servers)),
    { ...IDENTITY, module: realm },
  ]);
  await live.capture();

  let isApplied = true;
  return async () => {
    if (!isApplied) await units.restoreStates(await live.recreate());
    isApplied = false;
    await live.awaitCollector();
    return { run: () => live.withOperator(units.destroy), isGone: () => live.isGone() };
  };
}
