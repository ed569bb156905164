// What the charts render. The controller's and the service's tests run them.
import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { parseAllDocuments } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { jobOf } from "../../src/controller/job-spec.js";
import { parsePodSettings } from "../../src/kubernetes/objects/pod-settings.js";
import { podManifest } from "../../src/workspaces/volumes/pod-spec.js";
import { testServers } from "../support/servers.js";

const objectsIn = (text) => parseAllDocuments(text).flatMap((it) => it.toJS() ?? []);

async function tool(name, args, input) {
  const { env, kube } = await testServers();
  const options = { cwd: ROOT, env: { ...env, KUBECONFIG: kube.kubeconfigPath }, extendEnv: false };
  return (await execa(name, args, { ...options, input: JSON.stringify(input) })).stdout;
}

const render = async (values, chart = "deploy/chart") =>
  objectsIn(await tool("helm", ["template", "test", chart, "--namespace=default", "-f", "-"], values));

const validate = (items) =>
  tool("kubectl", ["create", "--dry-run=server", "--validate=strict", "-f", "-"], {
    apiVersion: "v1",
    kind: "List",
    items,
  });

describe("the chart", () => {
  it("refuses an unknown key at every level", async () => {
    const slips = [
      { service: { namespace: "a" } },
      { service: { sweepPods: { toleration: [] } } },
      { maintenance: { shedule: "@daily" } },
      { controller: { resources: { limit: {} } } },
      { controller: { tolerations: [{ efect: "NoSchedule" }] } },
      { rbac: { extraRules: [{ resourceName: ["a"] }] } },
    ];
    for (const values of slips) await assert.rejects(render(values), /additional propert/i, JSON.stringify(values));
  });

  it("refuses maintenance that would take classic Che's workspaces for orphans", () =>
    assert.rejects(
      render({ service: { args: ["--che-url=https://che.example.com/api"] }, maintenance: { enabled: true } }),
      /maintenance.args needs it too/,
    ));

  it("places and equips every pod, those that unwind creates too, in a form that the API server takes", async () => {
    const terms = [{ matchExpressions: [{ key: "zone", operator: "Exists" }] }];
    const placement = {
      tolerations: [{ key: "tools", operator: "Exists" }],
      nodeSelector: { pool: "tools" },
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } },
    };
    const variable = { name: "NOTE", value: "costs $(PRICE)" };
    const pod = { ...placement, podAnnotations: { team: "a" }, podLabels: { team: "b" }, extraEnv: [variable] };
    const objects = await render({
      image: { pullSecrets: ["registry"] },
      ca: { configMapName: "company-ca" },
      controller: { ...pod, destroyPods: pod },
      service: {
        ...pod,
        enabled: true,
        issuer: "https://sso",
        name: "cleaner",
        sweepPods: { ...pod, pullSecrets: ["registry"] },
      },
      maintenance: { ...pod, enabled: true },
    });
    const templates = objects.flatMap(({ spec }) => (spec?.jobTemplate?.spec ?? spec)?.template ?? []);
    function settingsOf(name) {
      const { args } = templates.map(({ spec }) => spec.containers[0]).find((it) => it.name === name);
      const argument = args.find((it) => it.startsWith("--pod-settings="));
      return parsePodSettings(argument.replace("--pod-settings=", "").replaceAll("$$", "$"));
    }
    const policy = { metadata: { name: "a" }, spec: { force: [], timeout: "1m" } };
    const controller = { image: "a", podSettings: settingsOf("controller") };
    const job = jobOf({ policy, controller }, "", { name: "a", destroy: { stack: "dev", secretName: "a" } });
    const context = { settings: { podSettings: settingsOf("service") }, timeout: 1000 };
    const sweep = podManifest(context, { name: "sweep", claim: "a", verb: "list", args: [] });

    await validate([
      ...objects,
      { apiVersion: "batch/v1", kind: "Job", ...job },
      { apiVersion: "v1", kind: "Pod", ...sweep },
    ]);

    assert.equal(templates.length, 4);
    for (const template of [...templates, job.spec.template, sweep]) {
      const { metadata, spec } = template;
      const { tolerations, nodeSelector, affinity, imagePullSecrets } = spec;
      const { env } = spec.containers[0];
      assert.deepEqual(
        [{ tolerations, nodeSelector, affinity }, imagePullSecrets],
        [placement, [{ name: "registry" }]],
      );
      assert.deepEqual([metadata.annotations.team, metadata.labels.team], ["a", "b"]);
      assert.deepEqual(
        env.find(({ name }) => name === "NOTE"),
        variable,
      );
      // A sweep pod runs in a user's namespace, and calls no server.
      assert.equal(
        env.some(({ name }) => name === "NODE_EXTRA_CA_CERTS"),
        template !== sweep,
      );
      assert.equal(
        spec.volumes.some((it) => it.configMap?.name === "company-ca"),
        template !== sweep,
      );
    }
    assert.equal(objects.find(({ kind }) => kind === "Service").metadata.name, "cleaner");
  });

  it("of the hook renders no Job that `kubectl apply` would run at once", async () => {
    const hasJob = async (values) =>
      (await render({ args: ["drain"], ...values }, "deploy/hooks/helm")).some(({ kind }) => kind === "Job");
    assert.deepEqual([await hasJob({}), await hasJob({ argoCd: true })], [false, true]);
  });
});

describe("the example manifests", () => {
  it("define every ServiceAccount that they name", async () => {
    const texts = [];
    for (const folder of ["examples", "deploy/hooks"]) {
      const names = (await readdir(join(ROOT, folder))).filter((name) => name.endsWith(".yaml"));
      texts.push(...(await Promise.all(names.map((name) => readFile(join(ROOT, folder, name), "utf8")))));
    }
    const named = texts.flatMap((text) => [...text.matchAll(/serviceAccountName: ([\w-]+)/g)].map(([, name]) => name));
    const defined = texts.flatMap(objectsIn).filter(({ kind }) => kind === "ServiceAccount");
    assert.deepEqual(new Set(named), new Set(defined.map(({ metadata }) => metadata.name)));
  });
});
