// Deploys manifests as Pulumi resources, and stands in for the stack that owns a cluster.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as k8s from "@pulumi/kubernetes";
import { stringify } from "yaml";

/** Declares manifests through one provider. No pod ever starts on these clusters, so nothing is awaited. */
export function declarer(providerArgs, name = "cluster") {
  const provider = providerArgs && new k8s.Provider(name, providerArgs);
  function declare({ apiVersion, kind, metadata, ...rest }, options = {}) {
    const [group, version] = apiVersion.includes("/") ? apiVersion.split("/") : ["core", apiVersion];
    const Type = k8s[group.split(".")[0]]?.[version]?.[kind];
    const waits = /^(Deployment|Service|PersistentVolumeClaim)$/.test(kind);
    const annotations = { ...metadata.annotations, ...(waits && { "pulumi.com/skipAwait": "true" }) };
    const args = { apiVersion, kind, metadata: { ...metadata, annotations }, ...rest };
    const id = [metadata.namespace, metadata.name].filter(Boolean).join("-");
    return new (Type ?? k8s.apiextensions.CustomResource)(id, args, { provider, ...options });
  }
  return Object.assign(declare, { provider });
}

/** Writes a chart of these manifests, and resolves to its folder. */
export async function chartOf(dir, name, manifests) {
  const folder = join(dir, "charts", name);
  await mkdir(join(folder, "templates"), { recursive: true });
  await writeFile(join(folder, "Chart.yaml"), stringify({ apiVersion: "v2", name, version: "1.0.0" }));
  await writeFile(join(folder, "templates/all.yaml"), manifests.map((it) => stringify(it)).join("---\n"));
  return folder;
}

const outputsOf = (state) => state.resources?.find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {};

/** A provider for the library, by which a stack with the output `owns` owns the cluster at that address. */
export const clusterOwner = {
  apiVersion: 2,
  name: "owner",
  appliesTo: (state) => "owns" in outputsOf(state),
  inspect: async ({ state }) => ({ serves: [{ url: outputsOf(state).owns, ends: true }] }),
};
