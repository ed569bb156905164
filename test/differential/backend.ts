// One copy's backend: its URL, and its files, which are read directly since that spares a process for each look.
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { userInfo } from "node:os";
import { dirname, join, relative } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { testServers } from "../support/servers.js";
import { BACKEND_PATHS } from "./backend-paths.js";
import { cloudBackend } from "./cloud-backend.js";

export async function createBackend({ backend, backendPath, gzip }, { prefix, repo }) {
  if (backend === "cloud") return cloudBackend();
  const { spelled, stored, query } = BACKEND_PATHS[backendPath] ?? { spelled: "state", stored: "state" };
  const path = [spelled, query].filter(Boolean).join("?");
  // Pulumi takes `~` from the user database, whatever HOME says. This path leads from there to the scratch folder.
  const tilde = `~/${relative(userInfo().homedir, repo)}`;
  const store =
    backend === "s3"
      ? await bucket(prefix, path, stored)
      : await folder(join(repo, stored), `file://${backend === "tilde" ? tilde : repo}/${path}`);
  async function load(file) {
    const bytes = await store.read(file);
    return JSON.parse(file.endsWith(".gz") ? gunzipSync(bytes) : bytes);
  }
  return {
    ...store,
    organization: "organization",
    /** Leaves the lock of a run on another machine. */
    lock(name) {
      const lock = { pid: 1, username: "ci", hostname: "runner-7", timestamp: new Date().toISOString() };
      return store.write(`.pulumi/locks/${name}/other-run.json`, JSON.stringify(lock));
    },
    /** The URL as a file so many folders below the repository would spell it. */
    relativeUrl: (depth) => (backend ? store.url : `file://${"../".repeat(depth) || "./"}${path}`),
    /** The resources in the states of all stacks. */
    async resources() {
      const paths = (await store.list(".pulumi/stacks")).filter((it) => /\.json(\.gz)?$/.test(it)).sort();
      return (await Promise.all(paths.map(load))).flatMap(({ checkpoint }) => checkpoint.latest?.resources ?? []);
    },
    /** Leaves a state as a crash would. `edit` changes it in place. */
    async editState(name, edit) {
      const file = `.pulumi/stacks/${name}.json${gzip ? ".gz" : ""}`;
      const saved = await load(file);
      edit(saved.checkpoint.latest);
      await store.write(file, gzip ? gzipSync(JSON.stringify(saved)) : JSON.stringify(saved));
    },
  };
}

async function folder(root, url) {
  await mkdir(root, { recursive: true });
  return {
    url,
    list: async (under) => (await readdir(join(root, under), { recursive: true })).map((path) => join(under, path)),
    read: (path) => readFile(join(root, path)),
    async write(path, text) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), text);
    },
    async remove() {},
  };
}

async function bucket(Bucket, spelled, root) {
  const { endpoint, region } = (await testServers()).aws;
  const { s3 } = await (await import("../support/aws.js")).moto();
  await s3.createBucket({ Bucket });
  const keys = async (Prefix) => ((await s3.listObjectsV2({ Bucket, Prefix })).Contents ?? []).map(({ Key }) => Key);
  return {
    url: `s3://${Bucket}/${spelled}?endpoint=${endpoint}&region=${region}&s3ForcePathStyle=true&disableSSL=true`,
    list: async (under) => (await keys(join(root, under))).map((key) => key.slice(root.length + 1)),
    async read(path) {
      const { Body } = await s3.getObject({ Bucket, Key: join(root, path) });
      return Buffer.from(await Body.transformToByteArray());
    },
    write: (path, Body) => s3.putObject({ Bucket, Key: join(root, path), Body }),
    async remove() {
      const Objects = (await keys("")).map((Key) => ({ Key }));
      if (Objects.length > 0) await s3.deleteObjects({ Bucket, Delete: { Objects } });
      await s3.deleteBucket({ Bucket });
    },
  };
}
