/** The pod that mounts a claim. It passes the `restricted` Pod Security level, unless it is told to run as root. */
import { withPodSettings } from "../../kubernetes/objects/pod-settings.js";
import type { NamespaceContext } from "../context.js";
import { PROGRAM } from "./folder.js";

const IMAGE = "node:22-alpine";
const MOUNT = "/mnt/unwind-volume";
const OPERATOR_USER = 1234;
const OPENSHIFT_RANGE = "openshift.io/sa.scc.uid-range";

export const POD_LABELS = { "app.kubernetes.io/name": "unwind-sweep", "app.kubernetes.io/managed-by": "pulumi-unwind" };
/** `sweep` for a pod that was made under the lease, and `preview` for a dry run's, which holds none. */
export const ROLE_LABEL = "app.kubernetes.io/component";

export interface PodTask {
  readonly name: string;
  readonly claim: string;
  readonly verb: "list" | "remove";
  readonly args: readonly string[];
  /** The node that has the claim attached, if one does. */
  readonly node?: string;
}

export function podManifest(
  { settings, liveMetadata, mode, timeout }: Pick<NamespaceContext, "settings" | "liveMetadata" | "mode" | "timeout">,
  { name, claim, verb, args, node }: PodTask,
): object {
  const user = settings.runAsUser ?? (liveMetadata?.annotations?.[OPENSHIFT_RANGE] ? undefined : OPERATOR_USER);
  const readOnly = verb === "list";
  const onNode = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
  const pod = {
    metadata: {
      name,
      labels: {
        ...POD_LABELS,
        [ROLE_LABEL]: mode === "preview" ? "preview" : "sweep",
        "sidecar.istio.io/inject": "false",
      },
    },
    spec: {
      restartPolicy: "Never",
      activeDeadlineSeconds: Math.ceil(timeout / 1000),
      terminationGracePeriodSeconds: 2,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      affinity: node && {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [onNode] } },
      },
      securityContext: {
        runAsNonRoot: user !== 0,
        seccompProfile: { type: "RuntimeDefault" },
        // Not `fsGroup`, for which the kubelet would rewrite the group of every file.
        ...(user !== undefined && { runAsUser: user, runAsGroup: 0, supplementalGroups: [user] }),
      },
      volumes: [{ name: "volume", persistentVolumeClaim: { claimName: claim } }],
      containers: [
        {
          name: "sweep",
          image: settings.image ?? IMAGE,
          command: ["node", "--no-warnings", "-e", PROGRAM, verb, MOUNT, ...args],
          volumeMounts: [{ name: "volume", mountPath: MOUNT, readOnly }],
          terminationMessagePolicy: "FallbackToLogsOnError",
          resources: { requests: { cpu: "50m", memory: "64Mi" }, limits: { cpu: "500m", memory: "256Mi" } },
          securityContext: {
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ["ALL"], add: user === 0 ? ["DAC_OVERRIDE", "FOWNER"] : undefined },
          },
        },
      ],
    },
  };
  return withPodSettings(pod, settings.podSettings);
}
