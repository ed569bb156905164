/**
 * Asks the servers what a copy has. The answer maps names that are the same in both copies, such as
 * "ConfigMap namespace1/configmap2", to the object's UID; an object that is being deleted has the value "terminating".
 */
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { object } from "../support/kube.js";
import { apis } from "./apis.js";
import { manifest } from "./manifests.js";
import { KINDS, resourcesOf } from "./scenario.js";

const NAMESPACED = ["configMap", "secret", "service", "claim", "deployment"];
const BUILT_IN = /^(kube-root-ca\.crt|default-roles-.*|offline_access|uma_authorization)$/;

/** Every name that a copy can have given to something of this kind outside a namespace or realm. */
function namesOf({ scenario, prefix }, kind) {
  const ids = resourcesOf(scenario).flatMap((it) => (it.kind === kind ? [it.id, `${it.id}-next`] : []));
  const others = { namespace: ["outside"], realm: ["outside"], webhook: ["bystander"] }[kind] ?? [];
  return [...ids, ...others].map((id) => `${prefix}-${id}`);
}

const uses = ({ scenario }, server) => resourcesOf(scenario).some(({ kind }) => KINDS[kind].server === server);

const clusterObjects = (copy) =>
  ["namespace", "clusterRole", "webhook"].flatMap((kind) => namesOf(copy, kind).map((name) => manifest(kind, name)));

async function* inKubernetes(copy) {
  const { kube } = await apis();
  const uid = ({ metadata }) => (metadata.deletionTimestamp ? "terminating" : metadata.uid);
  for (const found of (await Promise.all(clusterObjects(copy).map(kube.get))).filter(Boolean)) {
    const { name } = found.metadata;
    yield [`${found.kind} ${name}`, uid(found)];
    if (found.kind !== "Namespace") continue;
    for (const model of NAMESPACED.map((kind) => manifest(kind, "", name))) {
      for (const item of (await kube.list(model)).filter(({ metadata }) => !BUILT_IN.test(metadata.name))) {
        yield [`${model.kind} ${name}/${item.metadata.name}`, uid(item)];
        if (item.data?.patched !== undefined) yield [`Patch ${name}/${item.metadata.name}`, uid(item)];
      }
    }
  }
}

async function* inKeycloak(copy) {
  const { keycloak } = await apis();
  for (const realm of namesOf(copy, "realm")) {
    const found = await keycloak("GET", `/${realm}`);
    if (!found) continue;
    yield [`Realm ${realm}`, found.id];
    for (const { name, id } of await keycloak("GET", `/${realm}/roles`)) {
      if (!BUILT_IN.test(name)) yield [`Role ${realm}/${name}`, id];
    }
    for (const { name, id, realmRoles = [] } of await keycloak("GET", `/${realm}/groups?briefRepresentation=false`)) {
      yield [`Group ${realm}/${name}`, id];
      const mapping = resourcesOf(copy.scenario).find(({ group, role }) => group === name && realmRoles.includes(role));
      if (mapping) yield [`GroupRoles ${realm}/${mapping.id}`, id];
    }
  }
}

export async function observe(copy) {
  const live = {};
  const sources = [uses(copy, "kubernetes") ? inKubernetes(copy) : [], uses(copy, "keycloak") ? inKeycloak(copy) : []];
  for (const source of sources) for await (const [key, uid] of source) live[key.replace(`${copy.prefix}-`, "")] = uid;
  for (const name of await readdir(join(copy.dir, "files"))) live[`File ${name}`] = name;
  return live;
}

/** What is there once deletes that have begun have had time to end. */
export async function observeSettled(copy) {
  for (const end = Date.now() + 60_000; ; await sleep(500)) {
    const live = await observe(copy);
    if (!Object.values(live).includes("terminating") || Date.now() > end) return live;
  }
}

/** The ids of the resources whose delete hooks have run. */
export const hooksRun = (copy) => readdir(join(copy.dir, "hooks"));

/** Removes all that a copy can have left on the shared servers. */
export async function cleanUp(copy, { keepFiles }) {
  const { kube, keycloak } = await apis();
  const limited = `${copy.prefix}-limited`;
  const rights = [
    object("v1", "ServiceAccount", "default", limited),
    ...["ClusterRole", "ClusterRoleBinding"].map((kind) =>
      object("rbac.authorization.k8s.io/v1", kind, undefined, limited),
    ),
  ];
  for (const it of uses(copy, "kubernetes") ? [...clusterObjects(copy), ...rights] : []) await kube.remove(it);
  for (const realm of uses(copy, "keycloak") ? namesOf(copy, "realm") : []) await keycloak("DELETE", `/${realm}`);
  await copy.backend.remove();
  if (!keepFiles) await rm(copy.dir, { recursive: true, force: true });
}
