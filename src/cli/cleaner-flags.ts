/** The flags that say where workspaces are, which `workspaces clean` and `serve` share. */
import type { ArgumentsCamelCase, InferredOptionTypes, Options } from "yargs";
import type { CleanerSettings } from "../workspaces/options.js";
import { clusterFlags, listFlag, numberFlag, textFlag } from "./flags.js";

export const cleanerFlags = {
  ...clusterFlags,
  "che-url": textFlag("che-url", "Classic Che's API. DevWorkspaces need no flag"),
  "namespace-template": textFlag(
    "namespace-template",
    "Names a user's namespace, unless Che annotated it ({username}-che)",
  ),
  claims: listFlag("The claims to sweep (claim-devworkspace; claim-che-workspace with --che-url)"),
  "volume-dir": textFlag("volume-dir", "A mounted folder to sweep instead, such as /volumes/{namespace}"),
  image: textFlag("image", "For the pod that mounts a claim: any with node (node:22-alpine)"),
  "run-as-user": numberFlag("run-as-user", "That pod's user (1234, or what OpenShift assigns)"),
  concurrency: numberFlag("concurrency", "Workspaces at once (32)"),
  "lock-wait": textFlag("lock-wait", "How long another cleaning of the namespace is waited for (30s)"),
} as const satisfies Record<string, Options>;

export function cleanerSettingsOf(args: ArgumentsCamelCase<InferredOptionTypes<typeof cleanerFlags>>): CleanerSettings {
  const { kubeconfig, context, cheUrl, namespaceTemplate, claims, volumeDir } = args;
  const { image, runAsUser, concurrency, lockWait } = args;
  return { kubeconfig, context, cheUrl, namespaceTemplate, claims, volumeDir, image, runAsUser, concurrency, lockWait };
}
