// The files of a copy's Pulumi projects. Plain Pulumi has a folder for every stack, even where unwind isn't given it.
import { join } from "node:path";
import { stringify } from "yaml";
import { KINDS } from "./scenario.js";

export function settingsPath(copy, stack) {
  const folder = stack.settingsIn ? join(copy.repo, "settings", stack.name) : copy.folderOf(stack);
  return join(folder, `Pulumi.${copy.stackName(stack)}.yaml`);
}

export async function writeProjectFile(copy, stack, name = stack.name) {
  const url = { project: copy.backend.url, relativeProject: copy.backend.relativeUrl(2) }[copy.scenario.backendFrom];
  const config = {
    tags: { "pulumi:tags": { value: { "pulumi:template": "javascript" } } },
    required: { image: { type: "string" } },
  }[stack.projectConfig];
  const project = {
    name,
    runtime: "nodejs",
    backend: url && { url },
    config,
    ...(stack.settingsIn && { [stack.settingsIn]: `../../settings/${stack.name}` }),
  };
  // Copies are deployed in-process, but --run-program needs a program in the folder too.
  await copy.write(join(copy.folderOf(stack), "index.js"), "");
  return copy.write(join(copy.folderOf(stack), "Pulumi.yaml"), stringify(project));
}

export function writeSettings(copy, stack) {
  const { kubeconfigs, keycloak } = copy.forProgram;
  const uses = (server) =>
    stack.providerSettings &&
    stack.resources.some((it) => it.provider === "default" && KINDS[it.kind].server === server);
  const config = {
    ...(stack.projectConfig === "required" && { [`${stack.name}:image`]: "one" }),
    ...(uses("kubernetes") && { "kubernetes:kubeconfig": kubeconfigs.inline }),
    ...(uses("keycloak") &&
      Object.fromEntries(Object.entries(keycloak).map(([key, it]) => [`keycloak:${key}`, `${it}`]))),
  };
  return copy.write(settingsPath(copy, stack), stringify({ config }));
}
