/** The Job of a `job` or `destroy` step. */
import { createHash } from "node:crypto";
import { parseDuration } from "../core/time/duration.js";
import { POLICY_LABEL } from "./names.js";
import type { Spec, Step } from "./policy.js";
import { invalid } from "./references.js";
import type { Task } from "./task.js";

interface Template {
  readonly metadata?: object;
  readonly spec?: { readonly containers?: readonly { readonly env?: readonly object[] }[] };
}

export interface JobSpec {
  readonly metadata: { readonly name: string; readonly labels: Record<string, string> };
  readonly spec: object;
}

const [CONFIG, WORK, BACKUPS] = ["/etc/unwind", "/work", "/backups"];

/** Kubernetes would expand `$(NAME)`. */
const literal = (text: string): string => text.replaceAll("$", () => "$$");

/**
 * Its name follows from the run and from what the Job does, so a controller that starts afresh finds the Job that it
 * made, and an edited step gets a new one.
 */
export function jobOf({ policy, self }: Pick<Task, "policy" | "self">, triggerUID: string, step: Step): JobSpec {
  const { metadata, spec } = policy;
  const identity = [metadata.uid, triggerUID, step, step.destroy && spec.force];
  const hash = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 10);
  const template = step.destroy ? destroyPod(spec, step.destroy, self.image) : scriptPod(policy, step.job!.template);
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

function scriptPod({ metadata, spec: { trigger } }: Task["policy"], template: Template): object {
  if (!Array.isArray(template.spec?.containers)) {
    throw invalid("the pod template", "it has no list of containers", "Give template.spec.containers.");
  }
  const variables = {
    UNWIND_POLICY: metadata.name,
    UNWIND_TRIGGER_KIND: trigger.kind,
    UNWIND_TRIGGER_NAMESPACE: trigger.namespace ?? "",
    UNWIND_TRIGGER_NAME: trigger.name,
  };
  const env = Object.entries(variables).map(([name, value]) => ({ name, value: literal(value) }));
  const containers = template.spec?.containers?.map((it: { env?: object[] }) => ({
    ...it,
    env: [...env, ...(it.env ?? [])],
  }));
  return { ...template, spec: { restartPolicy: "Never", ...template.spec, containers } };
}

function destroyPod({ force, finalizerGrace }: Spec, step: NonNullable<Step["destroy"]>, ours?: string): object {
  const { stack, only = [], except = [], configMapName, backupClaimName, image = ours } = step;
  if (!image) throw invalid("the step", "it names no image, nor does the controller's --image", "Give either.");
  const volumes = [
    { mountPath: WORK, source: { emptyDir: {} } },
    {
      mountPath: BACKUPS,
      source: backupClaimName ? { persistentVolumeClaim: { claimName: backupClaimName } } : { emptyDir: {} },
    },
    ...(configMapName ? [{ mountPath: CONFIG, source: { configMap: { name: configMapName } } }] : []),
  ];
  const container = {
    name: "unwind",
    image,
    args: [
      ...["destroy", "--yes", `--stack=${stack}`, `--backup-dir=${BACKUPS}`, `--finalizer-grace=${finalizerGrace}`],
      ...(configMapName ? [`--config=${CONFIG}/unwind.yaml`] : []),
      ...only.map((name) => `--only=${name}`),
      ...except.map((name) => `--except=${name}`),
      ...force.map((word) => `--force=${word}`),
      ...(step.remove ? ["--remove"] : []),
    ],
    env: [{ name: "TMPDIR", value: WORK }],
    envFrom: [{ secretRef: { name: step.secretName } }],
    volumeMounts: volumes.map(({ mountPath }, index) => ({ name: `volume-${index}`, mountPath })),
    // Its last lines name the blockers, and hold no secret.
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
