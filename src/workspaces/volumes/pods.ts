/** Runs one short-lived pod to its end, and removes it whatever happens. */
import { randomBytes } from "node:crypto";
import { messageOf } from "../../core/errors.js";
import { waitFor } from "../../core/time/wait.js";
import { Client } from "../../kubernetes/client/client.js";
import { POD } from "../../kubernetes/objects/kinds.js";
import {
  describe,
  list,
  getObject,
  pathOf,
  read,
  remove,
  type Address,
  type Manifest,
} from "../../kubernetes/objects/objects.js";
import type { NamespaceContext } from "../context.js";
import { POD_LABELS, podManifest, ROLE_LABEL, type PodTask } from "./pod-spec.js";
import { volumeFailure } from "./volume.js";

interface StatusDetail {
  readonly reason?: string;
  readonly message?: string;
}

export interface Pod extends Manifest {
  readonly metadata: Manifest["metadata"] & { readonly creationTimestamp: string };
  readonly spec: {
    readonly nodeName?: string;
    readonly activeDeadlineSeconds?: number;
    readonly volumes?: readonly { readonly persistentVolumeClaim?: { readonly claimName: string } }[];
  };
  readonly status: StatusDetail & {
    readonly phase?: string;
    readonly conditions?: readonly (StatusDetail & { readonly status: string })[];
    readonly containerStatuses?: readonly { readonly state?: { waiting?: StatusDetail; terminated?: StatusDetail } }[];
  };
}

const REMOVAL_TIMEOUT_MS = 8000;
const FATAL_REASONS = ["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

function detailOf({ status }: Pod): StatusDetail {
  const state = status.containerStatuses?.[0]?.state;
  return state?.terminated ?? state?.waiting ?? status.conditions?.find((it) => it.status === "False") ?? status;
}

function statusOf(pod: Pod): string {
  const { reason, message } = detailOf(pod);
  return [pod.status.phase, reason, message?.trim().slice(0, 300)].filter(Boolean).join(": ");
}

async function removePod(client: Client, address: Address): Promise<void> {
  const poll = async (): Promise<string | undefined> => {
    const pod = await getObject(client, address);
    if (pod && !pod.terminating) await remove(client, pod);
    return pod && describe(pod);
  };
  await waitFor(poll, { within: Infinity, signal: client.signal, maxPause: 500 });
}

/** A cleaning that was killed may have left a pod, which may still be removing. Call this under the lease. */
export async function removeStalePods({
  client,
  namespace,
  waiting,
}: Pick<NamespaceContext, "client" | "namespace" | "waiting">): Promise<void> {
  const labelSelector = String(Object.entries(POD_LABELS).map((label) => label.join("=")));
  const names = await list(client, POD, { namespace, labelSelector, whole: true }, ({ metadata, spec }: Pod) => {
    const isOverdue = Date.parse(metadata.creationTimestamp) + (spec.activeDeadlineSeconds ?? 0) * 1000 < Date.now();
    return metadata.labels?.[ROLE_LABEL] === "sweep" || isOverdue ? metadata.name : undefined;
  });
  for (const name of names) {
    waiting(`Pod ${namespace}/${name} of an earlier cleaning to go`);
    await removePod(client, { kind: POD, namespace, name });
  }
}

/** Resolves to what the pod printed, or to undefined if its claim went before it could start. */
export async function runPod<T>(
  context: NamespaceContext,
  task: Omit<PodTask, "name">,
  hasClaim: () => Promise<boolean>,
): Promise<T | undefined> {
  const { client, namespace } = context;
  const address = { kind: POD, namespace, name: `unwind-sweep-${randomBytes(5).toString("hex")}` };
  const fail = (cause: string): never => {
    const next = "Check --image and --run-as-user, and the namespace's quota and events. Running it again is safe.";
    throw volumeFailure(describe(address), cause, next);
  };
  let hasRun = false;
  async function poll(): Promise<string | undefined> {
    const pod = (await read<Pod>(client, address)) ?? fail("someone deleted it");
    const { phase } = pod.status;
    if (phase === "Failed" || FATAL_REASONS.includes(detailOf(pod).reason ?? "")) fail(statusOf(pod));
    hasRun = phase === "Succeeded";
    if (hasRun || (phase === "Pending" && !(await hasClaim()))) return undefined;
    return `${describe(address)} (${statusOf(pod)})`;
  }

  client.signal.throwIfAborted();
  try {
    // This request can't be aborted. Otherwise the pod might be created after the removal below has found nothing.
    const body = podManifest(context, { ...task, name: address.name });
    await new Client(client.connection).request({ method: "POST", path: pathOf({ kind: POD, namespace }), body });
    await waitFor(poll, { within: Infinity, signal: client.signal, onWaiting: context.waiting, maxPause: 500 });
    return hasRun ? await client.request<T>({ path: `${pathOf(address)}/log`, accept: "*/*" }) : undefined;
  } finally {
    await removePod(new Client(client.connection, AbortSignal.timeout(REMOVAL_TIMEOUT_MS)), address).catch((error) => {
      context.draft.warnings.push(`${describe(address)} may be left, until the next cleaning: ${messageOf(error)}`);
    });
  }
}
