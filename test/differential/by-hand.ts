// Makes and deletes a scenario's resources behind Pulumi's back.
import { until } from "../support/kube.js";
import { apis } from "./apis.js";
import { bundle, containerOf, manifest, nameOf } from "./manifests.js";

/** Resolves to the id by which Pulumi imports or reads it. For a patch, this makes the object to be patched. */
export async function makeByHand(prefix, resource) {
  const { kube, keycloak } = await apis();
  const [name, container] = [nameOf(prefix, resource), containerOf(prefix, resource)];
  if (resource.kind === "realm") {
    await keycloak("POST", "", { realm: name, enabled: true });
    return name;
  }
  if (resource.kind === "group") {
    await keycloak("POST", `/${container}/groups`, { name });
    const { id } = await keycloak("GET", `/${container}/group-by-path/${name}`);
    return `${container}/${id}`;
  }
  const { metadata } = await kube.create(
    manifest(resource.kind === "patch" ? "configMap" : resource.kind, name, container),
  );
  return [metadata.namespace, name].filter(Boolean).join("/");
}

/** Resolves once it is gone. */
export async function deleteByHand(prefix, resource) {
  const { kube, keycloak } = await apis();
  const [name, container] = [nameOf(prefix, resource), containerOf(prefix, resource)];
  if (resource.kind === "realm") return keycloak("DELETE", `/${name}`);
  if (resource.kind === "role") return keycloak("DELETE", `/${container}/roles/${name}`);
  if (resource.kind === "group") {
    const { id } = await keycloak("GET", `/${container}/group-by-path/${name}`);
    return keycloak("DELETE", `/${container}/groups/${id}`);
  }
  const objects =
    resource.kind === "release"
      ? [...bundle(name, container), manifest("secret", `sh.helm.release.v1.${name}.v1`, container)]
      : [manifest(resource.kind, name, container)];
  for (const object of objects) {
    await kube.remove(object);
    await until(async () => !(await kube.exists(object)), 120_000);
  }
}
