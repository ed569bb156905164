/** The Job of a `job` or `destroy` step. */
import { createHash } from "node:crypto";
import { parseDuration } from "../core/time/duration.js";
import { withPodSettings, type PodTemplate } from "../kubernetes/objects/pod-settings.js";
import { POLICY_LABEL } from "./names.js";
import type { PolicySpec, PolicyStep } from "./policy.js";
import { invalidPolicy } from "./references.js";
import type { ReconcileContext } from "./context.js";

interface Template {
  readonly metadata?: object;
  readonly spec?: { readonly containers?: readonly { readonly env?: readonly object[] }[] };
}

export interface JobSpec {
  readonly metadata: { readonly name: string; readonly labels: Record<string, string> };
  readonly spec: {
    readonly backoffLimit?: number;
    readonly activeDeadlineSeconds: number;
    readonly template: { readonly spec: object };
  };
}

export const CONFIG_FILE = "unwind.yaml";

const [CONFIG_DIR, WORK_DIR, BACKUP_DIR] = ["/etc/unwind", "/work", "/backups"];

/** Escapes `$`, because Kubernetes expands `$(NAME)` in a variable's value. */
const escapeVariables = (text: string): string => text.replaceAll("$", () => "$$");

/**
 * The Job's name is a hash of the policy, the trigger and the step. So a restarted controller finds the Job that it
 * made, and an edited step gets a new Job.
 */
export function jobOf(
  { policy, controller }: Pick<ReconcileContext, "policy" | "controller">,
  triggerUID: string,
  step: PolicyStep,
): JobSpec {
  const { metadata, spec } = policy;
  const identity = [metadata.uid, triggerUID, step, step.destroy && spec.force];
  const hash = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 10);
  const template = step.destroy
    ? withPodSettings(destroyPod(spec, step.destroy, controller.image), controller.podSettings)
    : scriptPod(policy, step.job!.template);
  return {
    metadata: {
      name: `${`${metadata.name}-${step.name}`.replaceAll(".", "-").slice(0, 45)}-${hash}`,
      labels: { [POLICY_LABEL]: metadata.name },
    },
    spec: {
      backoffLimit: (step.destroy ?? step.job)?.backoffLimit,
      activeDeadlineSeconds: (parseDuration(spec.timeout) ?? 0) / 1000,
      template,
    },
  };
}

function scriptPod({ metadata, spec: { trigger } }: ReconcileContext["policy"], template: Template): { spec: object } {
  if (!Array.isArray(template.spec?.containers)) {
    throw invalidPolicy("the pod template", "it has no list of containers", "Give template.spec.containers.");
  }
  const variables = {
    UNWIND_POLICY: metadata.name,
    UNWIND_TRIGGER_KIND: trigger.kind,
    UNWIND_TRIGGER_NAMESPACE: trigger.namespace ?? "",
    UNWIND_TRIGGER_NAME: trigger.name,
  };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value: escapeVariables(value) }));
  const containers = template.spec?.containers?.map((it: { env?: object[] }) => ({
    ...it,
    env: [...env, ...(it.env ?? [])],
  }));
  return { ...template, spec: { restartPolicy: "Never", ...template.spec, containers } };
}

function destroyPod(
  { force, finalizerGrace }: PolicySpec,
  step: NonNullable<PolicyStep["destroy"]>,
  defaultImage?: string,
): PodTemplate {
  const { stack, only = [], except = [], configMapName, backupClaimName, image = defaultImage } = step;
  if (!image) throw invalidPolicy("the step", "it names no image, nor does the controller's --image", "Give either.");
  const volumes = [
    { mountPath: WORK_DIR, source: { emptyDir: {} } },
    {
      mountPath: BACKUP_DIR,
      source: backupClaimName ? { persistentVolumeClaim: { claimName: backupClaimName } } : { emptyDir: {} },
    },
    ...(configMapName ? [{ mountPath: CONFIG_DIR, source: { configMap: { name: configMapName } } }] : []),
  ];
  const container = {
    name: "unwind",
    image,
    args: [
      "destroy",
      "--yes",
      `--stack=${stack}`,
      `--backup-dir=${BACKUP_DIR}`,
      `--finalizer-grace=${finalizerGrace}`,
      ...(configMapName ? [`--config=${CONFIG_DIR}/${CONFIG_FILE}`] : []),
      ...only.map((name) => `--only=${name}`),
      ...except.map((name) => `--except=${name}`),
      ...force.map((word) => `--force=${word}`),
      ...(step.remove ? ["--remove"] : []),
    ],
    env: [{ name: "TMPDIR", value: WORK_DIR }],
    envFrom: [{ secretRef: { name: step.secretName } }],
    volumeMounts: volumes.map(({ mountPath }, index) => ({ name: `volume-${index}`, mountPath })),
    // The last lines of unwind's log name the blockers, and hold no secret.
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  return {
    spec: {
      restartPolicy: "Never",
      serviceAccountName: step.serviceAccountName,
      // Pulumi gets 30 s to save its checkpoint.
      terminationGracePeriodSeconds: 60,
      securityContext: { runAsNonRoot: true, fsGroup: 1000, seccompProfile: { type: "RuntimeDefault" } },
      containers: [container],
      volumes: volumes.map(({ source }, index) => ({ name: `volume-${index}`, ...source })),
    },
  };
}
