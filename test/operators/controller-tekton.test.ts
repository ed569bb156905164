// The Tekton Task, under Tekton's real controller. The lab runs the step's command without Tekton's entrypoint program.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import * as k from "../support/kube.js";
import { startNode } from "../support/node.js";
import { deployApps } from "./support/compare.js";
import { startServers } from "./support/servers.js";
import { startTekton } from "./support/tekton.js";

describe("the Tekton Task", () => {
  it("destroys an environment and leaves its report, and fails its TaskRun when unwind fails", async () => {
    const { kube } = await startServers();
    const api = k.kubeApi(kube);
    const [node] = await Promise.all([startNode(kube, (namespace) => namespace === "ci"), startTekton(kube)]);
    const world = await deployApps(kube, (declare) => declare(k.namespace("shop")));
    const { PULUMI_BACKEND_URL, PULUMI_CONFIG_PASSPHRASE } = world.env;
    const task = parse(await readFile(join(ROOT, "deploy/hooks/tekton-task.yaml"), "utf8"));
    const source = k.claim("ci", "source");
    await api.create(
      k.namespace("ci"),
      { ...task, metadata: { ...task.metadata, namespace: "ci" } },
      { ...source, spec: { ...source.spec, storageClassName: undefined } },
      k.object("v1", "Secret", "ci", "pulumi", { stringData: { PULUMI_BACKEND_URL, PULUMI_CONFIG_PASSPHRASE } }),
    );
    const folder = await k.until(() => node.folderOf("ci", "source"));
    await writeFile(join(folder, "unwind.yaml"), "components: { apps: { project: apps } }");

    /** Resolves to the TaskRun's final condition. */
    async function run(name, args) {
      const params = Object.entries({ stack: "dev", secret: "pulumi", args }).map(([name, value]) => ({ name, value }));
      const workspaces = [{ name: "source", persistentVolumeClaim: { claimName: "source" } }];
      const spec = { taskRef: { name: task.metadata.name }, params, workspaces };
      const taskRun = await api.create(k.object("tekton.dev/v1", "TaskRun", "ci", name, { spec }));
      const hasEnded = ({ status }) => status !== "Unknown";
      return k.until(async () => (await api.get(taskRun)).status?.conditions?.find(hasEnded), 180_000);
    }

    try {
      const refused = await run("slip", ["--only=aps"]);
      assert.match(refused.message, /exited with code 2/);
      assert.ok(await api.intact(k.namespace("shop")));

      const { status, message } = await run("destroy", ["--timeout=3m"]);
      assert.equal(status, "True", message);
      assert.equal(await api.exists(k.namespace("shop")), false);
      assert.match(await readFile(join(folder, "teardown.md"), "utf8"), /apps/);
    } finally {
      await node.stop();
    }
  });
});
