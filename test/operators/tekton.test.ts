// A teardown beside Tekton's real controller, compared with plain Pulumi.
import assert from "node:assert/strict";
import * as k from "../support/kube.js";
import { unique } from "../support/world.js";
import { assertFinished, deployApps, plainDestroy } from "./support/compare.js";
import { startServers } from "./support/servers.js";
import { startTekton } from "./support/tekton.js";

describe("beside Tekton, a namespace with an unfinished TaskRun", () => {
  let cluster, api;

  before(async () => {
    cluster = (await startServers()).kube;
    api = k.kubeApi(cluster);
    await startTekton(cluster);
  });

  const tools = { "plain Pulumi": plainDestroy, unwind: (world) => world.unwind("destroy") };
  for (const [tool, destroy] of Object.entries(tools)) {
    it(`is deleted by ${tool}, with the run's pod`, async () => {
      const space = unique("builds");
      const world = await deployApps(cluster, (declare) => declare(k.namespace(space)));
      const steps = [{ name: "build", image: "none", command: ["make"] }];
      await api.create(k.object("tekton.dev/v1", "TaskRun", space, "build", { spec: { taskSpec: { steps } } }));
      const pod = k.object("v1", "Pod", space, "build-pod");
      await k.until(() => api.exists(pod));

      assertFinished(await destroy(world));
      assert.deepEqual([await api.exists(pod), await api.exists(k.namespace(space))], [false, false]);
    });
  }
});
