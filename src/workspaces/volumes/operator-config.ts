/** Reads the DevWorkspace operator's settings, which say which claim a user's workspaces share and who owns the files. */
import { isForbidden } from "../../kubernetes/client/client.js";
import type { Kind } from "../../kubernetes/client/discovery.js";
import { list, type Manifest } from "../../kubernetes/objects/objects.js";
import type { NamespaceContext } from "../context.js";
import type { Workspace } from "../sources/source.js";

const OPERATOR_CONFIG: Kind = {
  group: "controller.devfile.io",
  version: "v1alpha1",
  name: "DevWorkspaceOperatorConfig",
  plural: "devworkspaceoperatorconfigs",
  namespaced: true,
};

/** The operator reads the config of this name in its own namespace, which is usually one of these. */
const GLOBAL_CONFIG = "devworkspace-operator-config";
const OPERATOR_NAMESPACES = ["devworkspace-controller", "openshift-operators"];

interface ConfigManifest extends Manifest {
  readonly config?: {
    readonly workspace?: { readonly pvcName?: string; readonly podSecurityContext?: { readonly runAsUser?: number } };
  };
}

export interface OperatorSettings {
  /** Named by the global config, or by one that a workspace refers to. */
  readonly claims: readonly string[];
  /** Named by any other config. It may be the operator's, in an unusual namespace, or one that some user wrote. */
  readonly possibleClaims: readonly string[];
  readonly runAsUser?: number;
}

export async function readOperatorSettings(
  { client, draft }: Pick<NamespaceContext, "client" | "draft">,
  workspaces: readonly Workspace[],
): Promise<OperatorSettings> {
  const configs = await list(client, OPERATOR_CONFIG, { whole: true }, (it: ConfigManifest) => it).catch((error) => {
    if (!isForbidden(error)) throw error;
    draft.warnings.push(`the operator's pvcName was not checked: ${error.message}`);
    return [];
  });
  const referenced = configs.filter(({ metadata }) =>
    workspaces.some(({ operatorConfig: it }) => it?.name === metadata.name && it.namespace === metadata.namespace),
  );
  const global = configs.filter(
    ({ metadata }) => metadata.name === GLOBAL_CONFIG && OPERATOR_NAMESPACES.includes(metadata.namespace ?? ""),
  );
  // A workspace's own config overrides the global one.
  const inUse = [...referenced, ...global];
  const claimsOf = (all: ConfigManifest[]): string[] => all.flatMap(({ config }) => config?.workspace?.pvcName ?? []);
  return {
    claims: claimsOf(inUse),
    possibleClaims: claimsOf(configs.filter((it) => !inUse.includes(it))),
    // Root is never taken from a config: only --run-as-user asks for it.
    runAsUser: inUse.map(({ config }) => config?.workspace?.podSecurityContext?.runAsUser).find(Boolean),
  };
}
