// The controller under a real Argo CD, which installs its chart, and deletes policies together with their triggers.
import assert from "node:assert/strict";
import { cp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { ROOT } from "../../lab/checkout.js";
import { HOME, policy, refTo, script, startHome } from "../support/controller.js";
import * as k from "../support/kube.js";
import { application, CASCADE, gitRepository, IN_CLUSTER, startArgoCd } from "./support/argocd.js";
import { scratchFolder } from "./support/process.js";
import { startServers } from "./support/servers.js";

describe("the controller under Argo CD", () => {
  let home, api, argo, dir;

  before(async () => {
    const { kube, env } = await startServers();
    process.env.PATH = env.PATH;
    [home, argo, dir] = await Promise.all([startHome(kube), startArgoCd(kube), scratchFolder("runs")]);
    api = home.api;
    const repository = await gitRepository([], (folder) =>
      cp(join(ROOT, "deploy/chart"), join(folder, "chart"), { recursive: true }),
    );
    const valuesObject = { controller: { replicas: 1 }, rbac: { coreResources: ["configmaps"] } };
    const source = { path: "chart", helm: { valuesObject } };
    const chart = application("unwind", repository, { server: IN_CLUSTER, namespace: HOME }, { source });
    await api.create(k.namespace(HOME), chart);
    await argo.synced(chart);
  });
  after(() => Promise.all([home?.stop(), argo?.stop()]));

  /** An Application of a namespace, a trigger in it, and an armed policy whose script adds a line to a file. */
  async function deploy(name, { annotations, ...spec } = {}) {
    const trigger = k.configMap(name, "installation");
    const steps = [script("count", 'echo run >> "$1"', join(dir, name))];
    const made = policy(name, { trigger: refTo(trigger), steps, ...spec });
    made.metadata.annotations = annotations;
    const repository = await gitRepository([k.namespace(name), trigger, made]);
    const app = k.held(application(name, repository, { server: IN_CLUSTER, namespace: name }), CASCADE);
    await api.create(app);
    await argo.synced(app);
    return { app, made, status: await home.reaches(made, "Armed") };
  }

  /** Resolves to what the script has written. */
  async function remove({ app, made }) {
    const { name } = app.metadata;
    await api.remove(app);
    await k.until(async () => !(await api.exists(app)), 240_000);
    assert.deepEqual([await api.exists(made), await api.exists(k.namespace(name))], [false, false]);
    return readFile(join(dir, name), "utf8").catch(() => "");
  }

  it("is installed from its chart, whose uninstall hook doesn't run", async () => {
    await k.until(async () => (await home.replicas()).some(({ leads }) => leads), 120_000);
    assert.deepEqual(await api.list(k.object("batch/v1", "Job", HOME)), []);
  });

  it("runs the cleanup exactly once when an Application holds the policy, the trigger and their namespace", async () => {
    const runs = [];
    for (const batch of [0, 1]) {
      const shops = await Promise.all(Array.from({ length: 10 }, (_, index) => deploy(`shop-${batch}-${index}`)));
      runs.push(...(await Promise.all(shops.map(remove))));
    }
    assert.deepEqual(runs, Array(20).fill("run\n"));
  }).timeout("10m");

  it("warns of a policy in a later sync wave than its trigger, which onPolicyDelete: Teardown makes work", async () => {
    const annotations = { "argocd.argoproj.io/sync-wave": "1" };
    const [late, advised] = await Promise.all([
      deploy("late", { annotations }),
      deploy("advised", { annotations, onPolicyDelete: "Teardown" }),
    ]);
    assert.match(late.status.warnings.join(), /sync wave is later than its trigger's/);
    assert.deepEqual([advised.status.warnings, await remove(advised)], [undefined, "run\n"]);
  });
});
