import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { CoreV1Api, V1Container, V1Pod } from "@kubernetes/client-node";
import type { Server } from "../servers/process.js";
import { forEach, ignore, mergePatch, refOf } from "./api.js";
import { prepareContainer } from "./container.js";
import { localImages, type ContainerContext, type LocalImage } from "./images.js";
import type { NodeOptions } from "./options.js";
import { isReported, statusOf, type PodState } from "./pod-status.js";
import type { Volumes } from "./volumes.js";

const RESTART_PAUSE = 10_000;
/** What a kubelet keeps of a failed container's log, for its termination message. */
const LOG_TAIL = 2048;

/** A pod that runs for real. */
export interface LocalPod {
  readonly pod: V1Pod;
  readonly context: ContainerContext;
  readonly server: Server;
  readonly started: number;
  ready: boolean;
}

/** The scheduler and the kubelet. */
export class Pods {
  readonly local = new Map<string, LocalPod>();

  constructor(
    private readonly core: CoreV1Api,
    private readonly volumes: Volumes,
    private readonly options: Required<NodeOptions>,
  ) {}

  async reconcile(): Promise<void> {
    const { items } = await this.core.listPodForAllNamespaces();
    const pods = items.filter((pod) => this.options.serves(refOf(pod).namespace));
    const live = new Set(pods.filter((pod) => !pod.metadata?.deletionTimestamp).map((pod) => refOf(pod).uid));
    await forEach([...this.local], async ([uid, { server, context }]) => {
      if (live.has(uid)) return;
      await server.stop();
      this.local.delete(uid);
      await rm(context.dir, { recursive: true, force: true });
    });
    await forEach(pods, (pod) => this.advance(pod));
  }

  async stop(): Promise<void> {
    await forEach(this.local.values(), ({ server }) => server.stop());
  }

  find(namespace: string, name: string): LocalPod | undefined {
    return [...this.local.values()].find(({ pod }) => refOf(pod).namespace === namespace && refOf(pod).name === name);
  }

  private async advance(pod: V1Pod): Promise<void> {
    const { name, namespace, uid } = refOf(pod);
    if (pod.metadata?.deletionTimestamp) {
      const body = { gracePeriodSeconds: 0, preconditions: { uid } };
      await this.core.deleteNamespacedPod({ name, namespace, body }).catch(ignore(404));
    } else if (!pod.spec?.nodeName) {
      if (!(await this.claimFolders(pod))) return;
      const body = { metadata: { name }, target: { kind: "Node", name: this.options.name } };
      await this.core.createNamespacedPodBinding({ name, namespace, body });
    } else if (!["Succeeded", "Failed"].includes(pod.status?.phase ?? "")) {
      const state = await this.run(pod).catch((error) => ({ phase: "Pending", message: String(error) }) as const);
      if (isReported(pod, state)) return;
      await this.core.patchNamespacedPodStatus({ name, namespace, body: { status: statusOf(pod, state) } }, mergePatch);
    }
  }

  /** Starts the pod's program, if it has one that isn't running. */
  private async run(pod: V1Pod): Promise<PodState> {
    for (const container of pod.spec?.containers ?? []) {
      const image = localImages.find(({ matches }) => matches.test(container.image ?? ""));
      if (!image) continue;
      let local = this.local.get(refOf(pod).uid) ?? (await this.launch(pod, container, image));
      const { exitCode } = local.server;
      if (exitCode !== undefined) {
        const policy = pod.spec?.restartPolicy;
        if (policy === "Never" || (policy === "OnFailure" && exitCode === 0)) return endOf(local, exitCode);
        if (Date.now() > local.started + RESTART_PAUSE) local = await this.launch(pod, container, image);
      }
      local.ready = !local.server.ended && (local.ready || (await image.isReady(local.context)));
      return { phase: "Running", ready: local.ready };
    }
    return { phase: "Running", ready: true };
  }

  private async launch(pod: V1Pod, container: V1Container, image: LocalImage): Promise<LocalPod> {
    const { toolchain, identity } = this.options;
    const { uid } = refOf(pod);
    const dir = join(this.options.dir, "pods", uid);
    await mkdir(dir, { recursive: true });
    const claims = (await this.claimFolders(pod)) ?? new Map<string, string>();
    const given = await prepareContainer({ core: this.core, identity }, pod, container, { dir, claims });
    const context = { ...given, toolchain };
    const local = { pod, context, server: await image.launch(context), started: Date.now(), ready: false };
    this.local.set(uid, local);
    return local;
  }

  /** The folders of the pod's claims by volume name, or undefined while one isn't bound. */
  private async claimFolders(pod: V1Pod): Promise<Map<string, string> | undefined> {
    const folders = new Map<string, string>();
    for (const { name, persistentVolumeClaim: claim } of pod.spec?.volumes ?? []) {
      if (!claim) continue;
      const folder = await this.volumes.folderOf(refOf(pod).namespace, claim.claimName);
      if (!folder) return undefined;
      folders.set(name, folder);
    }
    return folders;
  }
}

async function endOf({ server, context }: LocalPod, exitCode: number): Promise<PodState> {
  if (exitCode === 0) return { phase: "Succeeded", exitCode };
  const quotes = context.container.terminationMessagePolicy === "FallbackToLogsOnError";
  const message = quotes ? (await readFile(server.log, "utf8")).slice(-LOG_TAIL) : undefined;
  return { phase: "Failed", exitCode, message };
}
