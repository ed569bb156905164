// Usage: node scripts/run.js bench/workspaces.ts [WORKSPACES] [CONCURRENCY]
// A reset of workspaces that each take 1 s to stop, on the tests' classic Che, a real API server and real folders.
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, Connection } from "../src/kubernetes/client/client.js";
import { NAMESPACE } from "../src/kubernetes/objects/kinds.js";
import { loadAccess } from "../src/kubernetes/client/kubeconfig.js";
import { pathOf } from "../src/kubernetes/objects/objects.js";
import { cheToken, startChe } from "../test/support/che.js";
import { shareServers, testServers } from "../test/support/servers.js";
import { unwind } from "./driver.js";

const [workspaces = "200", concurrency] = process.argv.slice(2);
const user = `bench-${process.pid}`;

const stopServers = await shareServers();
const { kube: cluster } = await testServers();
const [che, dir] = await Promise.all([startChe(), mkdtemp(join(tmpdir(), "unwind-bench-"))]);
try {
  const client = new Client(new Connection(await loadAccess(cluster, { env: {}, dir: "." })));
  const body = { metadata: { name: `${user}-che` } };
  await client.request({ method: "POST", path: pathOf({ kind: NAMESPACE }), body });
  for (const id of che.add(user, Number(workspaces), { status: "RUNNING", stopsIn: 1000 })) {
    await mkdir(join(dir, id));
    await Promise.all(Array.from({ length: 20 }, (_, index) => writeFile(join(dir, id, `file-${index}`), "work")));
  }

  const { megabytes, seconds } = await unwind(
    [
      "workspaces",
      "clean",
      "--user",
      user,
      "--delete-all-workspaces",
      "--yes",
      "--che-url",
      che.url,
      "--volume-dir",
      dir,
      "--kubeconfig",
      cluster.kubeconfigPath,
      ...(concurrency ? ["--concurrency", concurrency] : []),
    ],
    { env: { UNWIND_CHE_TOKEN: cheToken(user) } },
  );
  await client.request({ method: "DELETE", path: pathOf({ kind: NAMESPACE, ...body.metadata }) });
  if (che.workspaces.size + (await readdir(dir)).length > 0) throw new Error("Workspaces or folders are left.");
  console.log(`Cleaned ${workspaces} workspaces in ${seconds.toFixed(1)} s; peak memory ${megabytes} MB.`);
} finally {
  che.stop();
  await Promise.all([stopServers?.(), rm(dir, { recursive: true })]);
}
