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
  "user-annotation": textFlag("user-annotation", "Where Che names a namespace's user (che.eclipse.org/username)"),
  claims: listFlag("The claims to sweep; by default those that Che and the DevWorkspace operator use"),
  "volume-dir": textFlag("volume-dir", "A mounted folder to sweep instead, such as /volumes/{namespace}"),
  image: textFlag("image", "For the pod that mounts a claim: any with node (node:22-alpine)"),
  "run-as-user": numberFlag("run-as-user", "That pod's user; by default as the DevWorkspace operator has it"),
  "pod-settings": textFlag("pod-settings", "For that pod, as JSON: tolerations, nodeSelector, env and the like"),
  concurrency: numberFlag("concurrency", "Workspaces at once (32)"),
  "lock-wait": textFlag("lock-wait", "How long another cleaning of the namespace is waited for (30s)"),
} as const satisfies Record<string, Options>;

export async function cleanerSettingsOf(
  args: ArgumentsCamelCase<InferredOptionTypes<typeof cleanerFlags>>,
): Promise<CleanerSettings> {
  const { parsePodSettings } = await import("../kubernetes/objects/pod-settings.js");
  return {
    kubeconfig: args.kubeconfig,
    context: args.context,
    cheUrl: args.cheUrl,
    namespaceTemplate: args.namespaceTemplate,
    userAnnotation: args.userAnnotation,
    claims: args.claims,
    volumeDir: args.volumeDir,
    image: args.image,
    runAsUser: args.runAsUser,
    podSettings: parsePodSettings(args.podSettings),
    concurrency: args.concurrency,
    lockWait: args.lockWait,
  };
}
