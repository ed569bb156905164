/** The objects that a step's pod names. The API server accepts a Job whose pod can never start for want of one. */
import { isForbidden } from "../kubernetes/client/client.js";
import type { Kind } from "../kubernetes/client/discovery.js";
import { CLAIM, CONFIG_MAP, SECRET } from "../kubernetes/objects/kinds.js";
import { describe, read, type Manifest } from "../kubernetes/objects/objects.js";
import type { ReconcileContext } from "./context.js";
import { CONFIG_FILE, jobOf } from "./job-spec.js";
import type { PolicyStep } from "./policy.js";

const SERVICE_ACCOUNT: Kind = { ...SECRET, name: "ServiceAccount", plural: "serviceaccounts" };

export const NEEDED_KINDS = [SERVICE_ACCOUNT, SECRET, CONFIG_MAP, CLAIM];

interface Reference {
  readonly name?: string;
  readonly optional?: boolean;
  readonly key?: string;
  readonly items?: readonly { readonly key: string }[];
}

interface Container {
  readonly envFrom?: readonly { secretRef?: Reference; configMapRef?: Reference }[];
  readonly env?: readonly { valueFrom?: { secretKeyRef?: Reference; configMapKeyRef?: Reference } }[];
}

interface Volume {
  readonly secret?: Reference & { readonly secretName?: string };
  readonly configMap?: Reference;
  readonly persistentVolumeClaim?: { readonly claimName: string };
  readonly projected?: { readonly sources?: readonly Volume[] };
}

interface PodSpec {
  readonly serviceAccountName?: string;
  /** Its deprecated name, which Kubernetes still honours. */
  readonly serviceAccount?: string;
  readonly containers: readonly Container[];
  readonly initContainers?: readonly Container[];
  readonly volumes?: readonly Volume[];
}

interface Need {
  readonly kind: Kind;
  readonly name: string;
  readonly keys: readonly string[];
}

function need(kind: Kind, reference: Reference | undefined): Need[] {
  if (!reference?.name || reference.optional) return [];
  const keys = reference.key ? [reference.key] : (reference.items ?? []).map(({ key }) => key);
  return [{ kind, name: reference.name, keys }];
}

const needsOfVolume = ({ secret, configMap, persistentVolumeClaim, projected }: Volume): Need[] => [
  ...need(SECRET, secret && { name: secret.secretName, ...secret }),
  ...need(CONFIG_MAP, configMap),
  ...need(CLAIM, { name: persistentVolumeClaim?.claimName }),
  ...(projected?.sources ?? []).flatMap(needsOfVolume),
];

const needsOfContainer = ({ envFrom, env }: Container): Need[] => [
  ...(envFrom ?? []).flatMap((it) => [...need(SECRET, it.secretRef), ...need(CONFIG_MAP, it.configMapRef)]),
  ...(env ?? []).flatMap(({ valueFrom }) => [
    ...need(SECRET, valueFrom?.secretKeyRef),
    ...need(CONFIG_MAP, valueFrom?.configMapKeyRef),
  ]),
];

/** Describes each object or key that the step's pod needs, and the controller's namespace lacks. */
export async function missingForJob(
  context: Pick<ReconcileContext, "homeClient" | "controller" | "policy">,
  step: PolicyStep,
): Promise<string[]> {
  const { namespace } = context.controller;
  const pod = jobOf(context, "", step).spec.template.spec as PodSpec;
  const needs = [
    ...need(SERVICE_ACCOUNT, { name: pod.serviceAccountName ?? pod.serviceAccount }),
    ...[...(pod.initContainers ?? []), ...pod.containers].flatMap(needsOfContainer),
    ...(pod.volumes ?? []).flatMap(needsOfVolume),
    ...need(CONFIG_MAP, { name: step.destroy?.configMapName, key: CONFIG_FILE }),
  ];
  async function missingFrom({ kind, name, keys }: Need): Promise<string[]> {
    const address = { kind, namespace, name };
    try {
      const found = await read<Manifest & { data?: object; binaryData?: object }>(context.homeClient, address);
      if (!found) return [describe(address)];
      const present = Object.keys({ ...found.data, ...found.binaryData });
      return keys.filter((key) => !present.includes(key)).map((key) => `key ${key} of ${describe(address)}`);
    } catch (error) {
      // What the controller may not read is left to the kubelet, which reports it when the pod starts.
      if (isForbidden(error)) return [];
      throw error;
    }
  }
  return [...new Set((await Promise.all(needs.map(missingFrom))).flat())];
}
