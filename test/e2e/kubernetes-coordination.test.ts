// Leases and lasting watches, through a relay that can be cut; and the files in deploy/ that no test here can run.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import yargs from "yargs";
import { ROOT } from "../../lab/checkout.js";
import { commands } from "../../src/cli/commands.js";
import { Client, Connection } from "../../src/kubernetes/client/client.js";
import { CONFIG_MAP } from "../../src/kubernetes/objects/kinds.js";
import { loadAccess } from "../../src/kubernetes/client/kubeconfig.js";
import { takeLease } from "../../src/kubernetes/objects/lease.js";
import { follow } from "../../src/kubernetes/objects/watch.js";
import * as k from "../support/kube.js";
import { testServers } from "../support/servers.js";
import { unique } from "../support/world.js";

describe("a connection that comes and goes", () => {
  const sockets = new Set();
  let kube, api, relay, isCut;
  const cut = () => ((isCut = true), sockets.forEach((socket) => socket.destroy()));

  async function clientOf(server, ...signals) {
    const kubeconfig = kube.kubeconfig.replace(kube.server, server);
    return new Client(new Connection(await loadAccess({ kubeconfig }, { env: {}, dir: "." })), ...signals);
  }
  const relayed = (...signals) => clientOf(`https://127.0.0.1:${relay.address().port}`, ...signals);

  before(async () => {
    ({ kube } = await testServers());
    api = k.kubeApi(kube);
    relay = createServer((socket) => {
      if (isCut) return socket.destroy();
      const onward = connect(new URL(kube.server).port, "127.0.0.1");
      for (const end of [socket, onward]) sockets.add(end.on("error", () => {}));
      socket.pipe(onward).pipe(socket);
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
  });
  beforeEach(() => (isCut = false));
  after(() => (relay.close(), cut()));

  it("gives a lease to one of many, and to another only after its holder has stopped", async () => {
    const options = { namespace: "default", name: unique("lease"), duration: 6000 };
    const [far, near] = [await relayed(), await clientOf(kube.server)];
    const [first, ...rivals] = (await Promise.all([1, 2, 3, 4].map(() => takeLease(far, options)))).filter(
      (it) => it.signal,
    );
    assert.deepEqual(rivals, []);
    cut();
    const second = await k.until(() => takeLease(near, options).then((it) => it.signal && it));
    assert.equal(first.signal.reason.code, "lease-lost");

    isCut = false;
    await first.release();
    assert.ok((await takeLease(near, options)).heldBy);
    await second.release();
    assert.equal(await api.exists(k.object("coordination.k8s.io/v1", "Lease", "default", options.name)), false);
  });

  it("lets a watch catch up on what it missed", async () => {
    const [label, stop, told] = [unique("watched"), new AbortController(), []];
    const make = (name) =>
      api.create(k.object("v1", "ConfigMap", "default", `${label}-${name}`, { metadata: { labels: { [label]: "" } } }));
    const listener = {
      seen: ({ metadata }) => told.push(metadata.name.split("-")[2]),
      gap: (error) => told.push(error ? "failed" : "listed"),
    };
    const following = follow(await relayed(stop.signal), CONFIG_MAP, { labelSelector: label }, listener);
    await k.until(() => told.includes("listed"));
    cut();
    await make("missed");
    await k.until(() => told.includes("failed"));
    isCut = false;
    await k.until(() => told.includes("missed"));
    await make("live");
    await k.until(() => told.includes("live"));
    stop.abort();
    await following;
    assert.deepEqual(
      told.filter((it) => it !== "failed"),
      ["listed", "missed", "listed", "live"],
    );
  });
});

describe("the Argo CD hooks and the Tekton Task", () => {
  const load = async (name) => parse(await readFile(join(ROOT, `deploy/hooks/${name}.yaml`), "utf8"));
  const parsed = (args) =>
    yargs(args)
      .command(commands.map((it) => ({ ...it, handler() {} })))
      .strict()
      .fail(false)
      .parseAsync();

  for (const hook of ["argocd-pre-delete", "argocd-post-delete"]) {
    it(`${hook} is a Job that the API server takes, with arguments that unwind takes`, async () => {
      const [{ kube, env }, job] = [await testServers(), await load(hook)];
      const input = JSON.stringify({ ...job, metadata: { ...job.metadata, namespace: "default" } });
      const args = [
        "create",
        "--dry-run=server",
        "--validate=strict",
        "-f",
        "-",
        `--kubeconfig=${kube.kubeconfigPath}`,
      ];
      await execa("kubectl", args, { env, extendEnv: false, input });
      assert.equal((await parsed(job.spec.template.spec.containers[0].args)).yes, true);
    });
  }

  it("the Task passes its parameters as arguments, and has no script", async () => {
    const { params, steps } = (await load("tekton-task")).spec;
    const used = [...JSON.stringify(steps).matchAll(/\$\(params\.(\w+)/g)].map(([, name]) => name);
    assert.deepEqual(used.sort(), params.map(({ name }) => name).sort());
    assert.deepEqual([steps.length, steps[0].command, steps[0].script], [1, ["unwind"], undefined]);
    assert.deepEqual((await parsed(steps[0].args.slice(0, -1))).stack, ["$(params.stack)"]);
  });
});
