// Usage: node scripts/run.js bench/drain.ts [OBJECTS]
// The drain's peak memory at its worst: each object holds a finalizer, which the drain has to wait for and then strip.
import type { DrainReport } from "../src/index.js";
import { Client, Connection } from "../src/kubernetes/client/client.js";
import { CONFIG_MAP, NAMESPACE } from "../src/kubernetes/objects/kinds.js";
import { loadAccess } from "../src/kubernetes/client/kubeconfig.js";
import { getObject, pathOf } from "../src/kubernetes/objects/objects.js";
import { startCluster } from "../test/support/servers.js";
import { unwind } from "./driver.js";

const objects = Number(process.argv[2] ?? 10_000);
const name = "crowded";

const cluster = await startCluster({ controllers: true });
try {
  const client = new Client(new Connection(await loadAccess(cluster, { env: {}, dir: "." })));
  await client.request({ method: "POST", path: pathOf({ kind: NAMESPACE }), body: { metadata: { name } } });
  const path = pathOf({ kind: CONFIG_MAP, namespace: name });
  await Promise.all(
    Array.from({ length: objects }, (_, index) => {
      const metadata = { name: `object-${index}`, finalizers: ["example.com/cleanup"] };
      return client.request({ method: "POST", path, body: { metadata, data: { text: "x".repeat(2000) } } });
    }),
  );

  const { stdout, megabytes, seconds } = await unwind([
    ...["drain", "--namespace", name, "--kubeconfig", cluster.kubeconfigPath],
    ...["--yes", "--json", "--force", "finalizers", "--finalizer-grace", "1s"],
  ]);
  const { forced } = JSON.parse(stdout) as DrainReport;
  if (await getObject(client, { kind: NAMESPACE, name })) throw new Error("The namespace is still there.");
  console.log(`Drained ${forced.length} objects in ${Math.round(seconds)} s; peak memory ${megabytes} MB.`);
} finally {
  await cluster.stop();
}
