// What starting any operator takes: its installed files, its CRDs, and a process with a kubeconfig.
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, parseAllDocuments, stringify } from "yaml";
import { cacheFolder, folderOf, isInstalled } from "../../../lab/install/cache.js";
import { launch } from "../../../lab/servers/process.js";
import { kubeApi } from "../../support/kube.js";
import { unique } from "../../support/world.js";

/** A path in an installed part. */
export function installed(part, path = "") {
  if (!isInstalled(part, cacheFolder())) {
    throw new Error(`${part.title} isn't installed. A test file gets the operators that it has in its name.`);
  }
  return join(folderOf(part, cacheFolder()), path);
}

/** The manifests of one kind in a folder's YAML files. */
export async function manifestsIn(folder, kind) {
  const files = (await readdir(folder)).filter((name) => name.endsWith(".yaml"));
  const texts = await Promise.all(files.map((name) => readFile(join(folder, name), "utf8")));
  return texts
    .flatMap((text) => parseAllDocuments(text, { merge: true }).map((it) => it.toJS({ maxAliasCount: -1 })))
    .filter((manifest) => manifest?.kind === kind);
}

/** Creates the CRDs in a folder, unless the cluster has them. */
export async function createCrds(cluster, folder) {
  const api = kubeApi(cluster);
  for (const crd of await manifestsIn(folder, "CustomResourceDefinition")) {
    const versions = crd.spec.versions.filter(({ served }) => served);
    if (!(await api.exists(crd))) await api.create({ ...crd, spec: { ...crd.spec, versions } });
  }
}

/** A new folder for an operator's files. It is kept if a test fails. */
export async function scratchFolder(name) {
  const dir = join(tmpdir(), "operators", unique(name));
  await mkdir(dir, { recursive: true });
  return dir;
}

/** Runs `command` as the cluster's administrator, with `namespace` as its own. */
export async function launchOperator(name, cluster, namespace, command, env = {}) {
  const dir = await scratchFolder(name);
  const kubeconfig = parse(cluster.kubeconfig);
  kubeconfig.contexts[0].context.namespace = namespace;
  await writeFile(join(dir, "kubeconfig"), stringify(kubeconfig));
  return launch({
    name,
    command,
    env: { HOME: dir, TMPDIR: dir, KUBECONFIG: join(dir, "kubeconfig"), ...env },
    log: join(dir, `${name}.log`),
    stopSignal: "SIGKILL",
  });
}

/** A `check` for `until` that holds once the process has logged `pattern`. */
export const logged = (server, pattern) => async () => pattern.test(await readFile(server.log, "utf8"));
