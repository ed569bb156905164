/** Persistent volumes, and the pods that keep their claims in use. */
import type { Client } from "../client/client.js";
import { CLAIM, POD, VOLUME } from "./kinds.js";
import { describe, list, objectOf, type KubeObject, type Manifest } from "./objects.js";

export interface Volume {
  readonly object: KubeObject;
  readonly claim?: Pick<KubeObject, "kind" | "namespace" | "name" | "uid">;
  /** Its disk is deleted once its claim is. */
  readonly deletes: boolean;
  /** What the cloud calls its disk. */
  readonly disk?: string;
  readonly driver?: string;
  readonly phase?: string;
  readonly message?: string;
}

export interface VolumeManifest extends Manifest {
  readonly spec: {
    readonly claimRef?: { namespace: string; name: string; uid?: string };
    readonly persistentVolumeReclaimPolicy?: string;
    readonly csi?: { driver: string; volumeHandle: string };
    readonly awsElasticBlockStore?: { volumeID: string };
  };
  readonly status?: { readonly phase?: string; readonly message?: string };
}

export interface Mount {
  readonly pod: KubeObject;
  readonly claims: readonly string[];
  /** Only a pod that has a node holds its claims. */
  readonly node?: string;
}

export interface PodManifest extends Manifest {
  readonly spec: {
    readonly nodeName?: string;
    readonly volumes?: readonly { name: string; persistentVolumeClaim?: { claimName: string }; ephemeral?: unknown }[];
  };
}

export function volumeOf(manifest: VolumeManifest): Volume {
  const { claimRef, persistentVolumeReclaimPolicy, csi, awsElasticBlockStore } = manifest.spec;
  return {
    object: objectOf(VOLUME, manifest),
    claim: claimRef && { kind: CLAIM, namespace: claimRef.namespace, name: claimRef.name, uid: claimRef.uid ?? "" },
    deletes: persistentVolumeReclaimPolicy === "Delete",
    disk: csi?.volumeHandle ?? awsElasticBlockStore?.volumeID.split("/").at(-1),
    driver: csi?.driver,
    phase: manifest.status?.phase,
    message: manifest.status?.message,
  };
}

export const listVolumes = (client: Client): Promise<Volume[]> => list(client, VOLUME, { whole: true }, volumeOf);

export const describeVolume = ({ object, disk }: Volume): string => describe(object) + (disk ? ` (${disk})` : "");

/** The pods that mount any of these claims. */
export async function mountsOf(client: Client, claims: readonly KubeObject[]): Promise<Mount[]> {
  const wanted = new Set(claims.map(({ namespace, name }) => `${namespace}/${name}`));
  const namespaces = [...new Set(claims.map(({ namespace }) => namespace))];
  const found = namespaces.map((namespace) =>
    list(client, POD, { namespace, whole: true }, (pod: PodManifest) => {
      const names = (pod.spec.volumes ?? [])
        .map((it) => (it.ephemeral ? `${pod.metadata.name}-${it.name}` : (it.persistentVolumeClaim?.claimName ?? "")))
        .filter((name) => wanted.has(`${namespace}/${name}`));
      return names.length > 0 ? { pod: objectOf(POD, pod), claims: names, node: pod.spec.nodeName } : undefined;
    }),
  );
  return (await Promise.all(found)).flat();
}
