/** Prepares what a kubelet would give a container: its volumes, variables, arguments and token. */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CoreV1Api, V1Container, V1EnvVarSource, V1Pod } from "@kubernetes/client-node";
import { kubeconfigOf, type ApiServerIdentity } from "../servers/kubernetes.js";
import { freePort } from "../servers/network.js";
import { loopbackAddress } from "./addresses.js";
import { refOf } from "./api.js";
import type { ContainerContext } from "./images.js";

type Texts = Record<string, string>;

/** `claims` holds the folders of the pod's claims, by volume name. */
export async function prepareContainer(
  { core, identity }: { core: CoreV1Api; identity: ApiServerIdentity },
  pod: V1Pod,
  container: V1Container,
  { dir, claims }: { dir: string; claims: ReadonlyMap<string, string> },
): Promise<Omit<ContainerContext, "toolchain">> {
  const { name: podName, namespace, uid } = refOf(pod);
  const address = loopbackAddress(uid);

  async function secret(name = ""): Promise<Texts> {
    const { data = {} } = await core.readNamespacedSecret({ namespace, name });
    return Object.fromEntries(Object.entries(data).map(([key, text]) => [key, Buffer.from(text, "base64").toString()]));
  }
  const configMap = async (name = ""): Promise<Texts> =>
    (await core.readNamespacedConfigMap({ namespace, name })).data ?? {};

  const mounts: Texts = {};
  for (const { name, mountPath, subPath = "" } of container.volumeMounts ?? []) {
    const source = pod.spec?.volumes?.find((volume) => volume.name === name);
    const folder = (mounts[mountPath] = join(claims.get(name) ?? join(dir, "volumes", name), subPath));
    await mkdir(folder, { recursive: true });
    const files = source?.secret
      ? secret(source.secret.secretName)
      : source?.configMap && configMap(source.configMap.name);
    for (const [file, text] of Object.entries((await files) ?? {})) await writeFile(join(folder, file), text);
  }

  const env: Texts = {};
  const locate = (path: string): string => {
    const mountPath = Object.keys(mounts).find((it) => path === it || path.startsWith(`${it}/`));
    return mountPath ? mounts[mountPath] + path.slice(mountPath.length) : path;
  };
  const expand = (text: string): string =>
    text
      .replace(/\$\$|\$\((\w+)\)/g, (all, name?: string) => (name ? (env[name] ?? all) : "$"))
      .replace(/(?<=^|^--[\w-]+=)\/.*/s, locate);

  async function valueOf({ secretKeyRef: key, fieldRef }: V1EnvVarSource): Promise<string | undefined> {
    const fields: Texts = { "metadata.name": podName, "metadata.namespace": namespace, "status.podIP": address };
    return key ? (await secret(key.name))[key.key] : fields[fieldRef?.fieldPath ?? ""];
  }
  for (const { secretRef, configMapRef } of container.envFrom ?? []) {
    Object.assign(env, await (secretRef ? secret(secretRef.name) : configMap(configMapRef?.name)));
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    env[name] = valueFrom ? ((await valueOf(valueFrom)) ?? "") : expand(value);
  }

  async function kubeconfig(): Promise<string> {
    const name = pod.spec?.serviceAccountName ?? "default";
    const body = { spec: { audiences: [], expirationSeconds: 86_400 } };
    const { status } = await core.createNamespacedServiceAccountToken({ namespace, name, body });
    return kubeconfigOf({ ...identity, token: status?.token ?? "" });
  }

  const expanded = {
    ...container,
    workingDir: container.workingDir && locate(container.workingDir),
    command: container.command?.map(expand),
    args: container.args?.map(expand),
  };
  return { container: expanded, dir, address, port: await freePort(), env, mounts, kubeconfig };
}
