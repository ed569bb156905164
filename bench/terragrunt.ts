/** The same work as Terragrunt units. It is applied once; later rounds put the same objects and state back. */
import { mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { CHILD } from "../test/support/replicas.js";
import type { TestServers } from "../test/support/servers.js";
import type { Contender } from "./contest.js";
import { applyUnits, type Unit } from "./units.js";
import type { Bench, Work } from "./work.js";

interface TofuState {
  resources: { name: string; instances: { attributes: { id: string } }[] }[];
}

export function moduleOf({ kind, count }: Work, name: string, { keycloak, kube }: TestServers): Unit["module"] {
  const child = `${CHILD}-\${count.index}`;
  if (kind === "realm") {
    return {
      provider: { keycloak: { ...keycloak, client_id: "admin-cli", client_timeout: 120 } },
      resource: {
        keycloak_realm: { container: { realm: name } },
        keycloak_group: { children: { count, realm_id: "${keycloak_realm.container.id}", name: child } },
      },
    };
  }
  const metadata = { name: child, namespace: "${kubernetes_namespace_v1.container.id}" };
  return {
    provider: { kubernetes: { config_path: kube.kubeconfigPath } },
    resource: {
      kubernetes_namespace_v1: { container: { metadata: { name } } },
      kubernetes_config_map_v1: { children: { count, metadata, data: { a: "b" } } },
    },
  };
}

export async function terragrunt(bench: Bench, work: Work, scratch: string): Promise<Contender> {
  const { replicas } = bench;
  const dir = await mkdtemp(join(scratch, "units-"));
  const names = Array.from({ length: work.stacks }, (_, index) => `${basename(dir).toLowerCase()}-${index}`);
  const units = names.map((name) => ({ name, module: moduleOf(work, name, replicas.servers) }));
  const { states, restoreStates, destroy } = await applyUnits(bench.env, dir, units);

  let applied = true;
  return async () => {
    for (const [index, name] of applied ? [] : names.entries()) {
      const { resources } = JSON.parse(states[index] ?? "") as TofuState;
      const groups =
        resources.find((it) => it.name === "children")?.instances.map(({ attributes }) => attributes.id) ?? [];
      if (work.kind === "realm") await replicas.makeRealm(name, groups);
      else await replicas.makeNamespace(name, work.count);
    }
    await restoreStates();
    applied = false;
    return { run: destroy, isGone: () => bench.isGone(work, names) };
  };
}
