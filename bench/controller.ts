// Usage: node scripts/run.js bench/controller.ts [POLICIES]
// The controller with many armed policies: its memory, its requests while idle, and how soon a first step acts.
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { Agent, request } from "undici";
import { parse } from "yaml";
import { CLI } from "../lab/checkout.js";
import { freePort } from "../lab/servers/network.js";
import { POLICY, type Policy } from "../src/controller/names.js";
import { waitFor } from "../src/core/time/wait.js";
import { Client, Connection } from "../src/kubernetes/client/client.js";
import type { Kind } from "../src/kubernetes/client/discovery.js";
import { CONFIG_MAP, CRD } from "../src/kubernetes/objects/kinds.js";
import { loadAccess } from "../src/kubernetes/client/kubeconfig.js";
import { list, getObject, pathOf } from "../src/kubernetes/objects/objects.js";
import { startCluster } from "../test/support/servers.js";
import { median } from "./contest.js";

const policies = Number(process.argv[2] ?? 500);
const [IDLE, DELETIONS] = [60_000, 20];
const namespace = "default";

const cluster = await startCluster();
const client = new Client(new Connection(await loadAccess(cluster, { env: {}, dir: "." })));
const create = (kind: Kind, body: object): Promise<unknown> =>
  client.request({ method: "POST", path: pathOf({ kind, namespace }), body });
const configMap = (name: string): object => ({ apiVersion: "v1", kind: "ConfigMap", namespace, name });

/** The API server's own count of the requests for the kinds that policies concern. */
async function requests(): Promise<number> {
  const options = {
    headers: { authorization: `Bearer ${cluster.token}` },
    dispatcher: new Agent({ connect: cluster }),
  };
  const metrics = await text((await request(`${cluster.server}/metrics`, options)).body);
  const kinds = "teardownpolicies|configmaps|jobs|secrets|events|customresourcedefinitions";
  const counts = metrics.matchAll(new RegExp(`^apiserver_request_total{.*resource="(${kinds})".* (\\d+)$`, "gm"));
  return [...counts].reduce((sum, [, , count]) => sum + Number(count), 0);
}

await create(CRD, parse(await readFile("deploy/chart/crds/teardownpolicies.yaml", "utf8")) as object);
await sleep(3000);
await Promise.all(
  Array.from({ length: policies }, async (_, index) => {
    for (const role of ["trigger", "target"]) await create(CONFIG_MAP, { metadata: { name: `${role}-${index}` } });
    const spec = {
      trigger: configMap(`trigger-${index}`),
      steps: [{ name: "it", delete: configMap(`target-${index}`) }],
    };
    await create(POLICY, {
      apiVersion: `${POLICY.group}/v1`,
      kind: POLICY.name,
      metadata: { name: `p-${index}` },
      spec,
    });
  }),
);

const args = ["controller", "-n", namespace, "--kubeconfig", cluster.kubeconfigPath, `--port=${await freePort()}`];
const controller = execa(process.execPath, [CLI, ...args], { extendEnv: false, stdout: "ignore", stderr: "inherit" });
try {
  const began = performance.now();
  const unarmed = (it: Policy): string | undefined => (it.status?.phase === "Armed" ? undefined : it.metadata.name);
  const left = await waitFor(async () => (await list(client, POLICY, { whole: true }, unarmed))[0], {
    within: 300_000,
  });
  if (left) throw new Error(`${left} was not armed.`);
  console.log(`${policies} policies were armed in ${((performance.now() - began) / 1000).toFixed(1)} s.`);

  await sleep(15_000);
  const before = await requests();
  await sleep(IDLE);
  console.log(
    `Requests in ${IDLE / 1000} idle seconds, beside the Lease's renewals: ${(await requests()) - before}; target 0.`,
  );

  const delays: number[] = [];
  for (let index = 0; index < Math.min(DELETIONS, policies); index++, await sleep(500)) {
    const start = performance.now();
    await client.request({ method: "DELETE", path: pathOf({ kind: CONFIG_MAP, namespace, name: `trigger-${index}` }) });
    const pending = async (): Promise<string | undefined> =>
      (await getObject(client, { kind: CONFIG_MAP, namespace, name: `target-${index}` }))?.name;
    if (await waitFor(pending, { within: 30_000, maxPause: 10 })) throw new Error("A target is still there.");
    delays.push(Math.round(performance.now() - start));
  }
  console.log(
    `From a deletion to its first step's effect: median ${median(delays)} ms, longest ${Math.max(...delays)} ms; target 1 s.`,
  );
  const peak = /VmHWM:\s+(\d+)/.exec(await readFile(`/proc/${controller.pid}/status`, "utf8"))?.[1];
  console.log(`Peak memory: ${Math.round(Number(peak) / 1024)} MB; target 200 MB.`);
} finally {
  controller.kill();
  await controller;
  await cluster.stop();
}
